"""Runs coroutines on Qt's event loop, through qasync."""

import asyncio
import sys
from asyncio import AbstractEventLoop, Task
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import qasync

T = TypeVar("T")


def event_loop() -> AbstractEventLoop:
    """Return the process's only asyncio loop. Qt drives it, so never run or stop it."""
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        loop: AbstractEventLoop = qasync.QEventLoop(already_running=True)
        # qasync's own QThreads abort the process if they outlive the application.
        loop.set_default_executor(ThreadPoolExecutor(2))
        return loop


def in_thread(work: Callable[[], T]) -> Awaitable[T]:
    """Run a function on another thread. Use this for large files, which would freeze the window."""
    return event_loop().run_in_executor(None, work)


class WindowTasks:
    """The coroutines of one window, which are cancelled when it closes."""

    def __init__(self) -> None:
        self._running: set[Task[Any]] = set()

    def start(self, coroutine: Coroutine[Any, Any, object]) -> Task[Any]:
        task = event_loop().create_task(coroutine)
        self._running.add(task)
        task.add_done_callback(self._on_done)
        return task

    def cancel_all(self) -> None:
        for task in self._running:
            task.cancel()

    def _on_done(self, task: Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            sys.excepthook(type(error), error, error.__traceback__)
