"""Handles Ctrl+C and SIGTERM so that the output and the trace can still be completed."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn, Self, TextIO

OUTPUT_TIMEOUT_S = 5
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Terminated(KeyboardInterrupt):
    """Raised on SIGTERM, for example from `timeout` or at a CI job's time limit."""


def _terminate(*_: object) -> NoReturn:
    raise Terminated


@contextmanager
def interrupted_by_sigterm() -> Iterator[None]:
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Yield a function that tells whether SIGINT or SIGTERM has arrived. A second signal interrupts."""
    received: list[int] = []

    def on_signal(number: int, _frame: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    previous = {number: signal.signal(number, on_signal) for number in _SIGNALS}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def discard_output(*streams: TextIO) -> None:
    """Redirect streams to the null device, so that writing to them can neither block nor fail."""
    with open(os.devnull, "wb") as null:
        for stream in streams:
            os.dup2(null.fileno(), stream.fileno())


def discard_output_after_timeout() -> None:
    """Discard the output after a few seconds, so that a stalled reader cannot keep the process alive."""
    signal.signal(signal.SIGALRM, lambda *_: discard_output(sys.stdout, sys.stderr))
    signal.alarm(OUTPUT_TIMEOUT_S)


class DeferredSignals:
    """A context manager that delays the first signal until its block ends. A second signal is not delayed."""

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
        """From now on, delay a signal for only a few seconds, because a write to a pipe may block forever."""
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
