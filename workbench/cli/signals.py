"""Ctrl+C and SIGTERM, taken at points where what has been written so far can still be completed."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn, Self, TextIO

OUTPUT_TIMEOUT_S = 5
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Terminated(KeyboardInterrupt):
    """As by `timeout`, or at a CI job's time limit."""


def _terminate(*_: object) -> NoReturn:
    raise Terminated


@contextmanager
def interrupted_by_sigterm() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """The first Ctrl+C, or Slurm's SIGTERM at the time limit, only asks to stop. The second does not ask."""
    came: list[int] = []

    def note(number: int, _frame: object) -> None:
        if came:
            raise KeyboardInterrupt
        came.append(number)

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield lambda: bool(came)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def discard_output(*streams: TextIO) -> None:
    """Redirect streams to the null device, so that writing to them can neither block nor fail."""
    with open(os.devnull, "wb") as null:
        for stream in streams:
            os.dup2(null.fileno(), stream.fileno())


def discard_output_after_timeout() -> None:
    """After SIGTERM, a reader that has stalled must not keep the process alive."""
    signal.signal(signal.SIGALRM, lambda *_: discard_output(sys.stdout, sys.stderr))
    signal.alarm(OUTPUT_TIMEOUT_S)


class DeferredSignals:
    """The first signal waits for the end of the block. A second does not."""

    def __enter__(self) -> Self:
        self._pending_signal: int | None = None
        self._is_printing = False
        self._handlers = {number: signal.signal(number, self._defer) for number in _SIGNALS}
        return self

    def __exit__(self, *_: object) -> None:
        self._restore()
        if self._pending_signal:
            signal.alarm(0)
            self._deliver()

    def begin_printing(self) -> None:
        """From here on a signal waits for a few seconds only, since a pipe may never drain."""
        self._is_printing = True
        if self._pending_signal:
            signal.signal(signal.SIGALRM, self._deliver)
            signal.alarm(OUTPUT_TIMEOUT_S)

    def _defer(self, number: int, _frame: object) -> None:
        self._pending_signal = number
        self._restore()
        if self._is_printing:
            self.begin_printing()

    def _deliver(self, *_: object) -> None:
        number, self._pending_signal = self._pending_signal, None
        if number:
            signal.raise_signal(number)

    def _restore(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
