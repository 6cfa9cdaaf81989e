"""Handles Ctrl+C, SIGTERM and SIGHUP so that the output and the trace can still be completed."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NoReturn, Self, TextIO

OUTPUT_TIMEOUT_S = 5


class Terminated(KeyboardInterrupt):
    """Raised on SIGTERM, for example at a CI job's time limit, and on SIGHUP, when the terminal closes."""

    def __init__(self, signal_number: int) -> None:
        super().__init__()
        self.signal_number = signal_number


def _termination_signals() -> list[int]:
    """SIGHUP is left out while it is ignored, as it is under `nohup`."""
    return [signal.SIGTERM, *([signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else [])]


def _terminate(number: int, _frame: object) -> NoReturn:
    # When a terminal closes, both the shell and the kernel send SIGHUP. The second must not end the cleanup.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    raise Terminated(number)


@contextmanager
def _handled_by(handler: Callable[[int, object], None], numbers: list[int]) -> Iterator[None]:
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous_handler in previous.items():
            signal.signal(number, previous_handler)


def interrupted_by_termination() -> AbstractContextManager[None]:
    """Make SIGTERM and SIGHUP raise `Terminated`."""
    return _handled_by(_terminate, _termination_signals())


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Yield a function that tells whether a signal has arrived. A second SIGINT or SIGTERM interrupts."""
    received: list[int] = []

    def on_signal(number: int, _frame: object) -> None:
        if received and number != signal.SIGHUP:
            raise KeyboardInterrupt
        received.append(number)

    with _handled_by(on_signal, [signal.SIGINT, *_termination_signals()]):
        yield lambda: bool(received)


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
    """Delays the first signal until the end of a `with` block. A second SIGINT or SIGTERM is not delayed."""

    def __enter__(self) -> Self:
        self._pending_signal: int | None = None
        self._is_printing = False
        numbers = [signal.SIGINT, *_termination_signals()]
        self._handlers = {number: signal.signal(number, self._defer) for number in numbers}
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
        self._pending_signal = self._pending_signal or number
        self._restore(except_for=signal.SIGHUP)
        if self._is_printing:
            self.begin_printing()

    def _deliver(self, *_: object) -> None:
        number, self._pending_signal = self._pending_signal, None
        if number:
            self._restore()
            signal.raise_signal(number)

    def _restore(self, except_for: int | None = None) -> None:
        for number in self._handlers.keys() - {except_for}:
            signal.signal(number, self._handlers.pop(number, signal.getsignal(number)))
