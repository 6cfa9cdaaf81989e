"""Ctrl+C and SIGTERM, taken at points where what has been written so far can still be completed."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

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
def uninterrupted() -> Iterator[None]:
    """The first signal waits for the end of the block. A second does not, as a full pipe may never drain."""
    waiting: list[int] = []

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def put_off(number: int, _frame: object) -> None:
        waiting.append(number)
        restore()

    handlers = {number: signal.getsignal(number) for number in _SIGNALS}
    for number in _SIGNALS:
        signal.signal(number, put_off)
    try:
        yield
    finally:
        restore()
        for caught in waiting:
            signal.raise_signal(caught)
