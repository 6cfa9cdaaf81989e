"""Coroutines on Qt's event loop, through qasync."""

import asyncio
import sys
from asyncio import AbstractEventLoop, Task
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import qasync

T = TypeVar("T")


def event_loop() -> AbstractEventLoop:
    """The process's one loop. Qt drives it, so nobody runs or stops it."""
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        loop: AbstractEventLoop = qasync.QEventLoop(already_running=True)
        # qasync's own QThreads abort the process if they outlive the application.
        loop.set_default_executor(ThreadPoolExecutor(2))
        return loop


def in_thread(work: Callable[[], T]) -> Awaitable[T]:
    """For reading and writing large files, which would freeze the window."""
    return event_loop().run_in_executor(None, work)


class WindowTasks:
    """One window's coroutines, which end with it."""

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
