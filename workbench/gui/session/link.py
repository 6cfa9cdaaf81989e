"""The pipes to the engine's process. Nothing here waits for it, and it is started again if it dies."""

import os
import subprocess
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING

from msgspec import DecodeError
from PySide6.QtCore import QObject, Signal

from workbench.engine import protocol
from workbench.engine.framing import Unframer, frame
from workbench.gui.session.tasks import event_loop
from workbench.trace.problems import Problem

if TYPE_CHECKING:
    from asyncio import Future

_READ_SIZE = 1 << 18  # Little enough that the window answers input between two reads.
_EXIT_WAIT_S = 0.5
ENGINE_DIED = Problem(
    "engine-died",
    "The engine's process ended unexpectedly. The trace so far and your edits are kept.",
    fix="Run again to start a new engine.",
)


class EngineLink(QObject):
    reported = Signal(object)  # A `Report` that answers no numbered request.
    died = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.process: subprocess.Popen[bytes] | None = None
        self._numbers = count(1)
        self._waiting: dict[int, Future[protocol.Report]] = {}
        self._unsent = bytearray()
        self._reports: Unframer[protocol.Report] | None = None
        self._start_process()  # At once, so that the engine loads while the window is built.

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def _start_process(self) -> None:
        if self.process is None:
            # In a session of its own, Ctrl+C in the terminal reaches the window alone.
            self.process = subprocess.Popen(
                protocol.CHILD_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
            for descriptor in self._descriptors():
                os.set_blocking(descriptor, False)

    def send(self, request: protocol.Request) -> None:
        self._start_process()
        if self._reports is None:
            self._reports = Unframer(protocol.Report)
            event_loop().add_reader(self._descriptors()[1], self._read)
        self._unsent += frame(request)
        self._write()

    def ask(self, request: Callable[[int], protocol.Request]) -> "Future[protocol.Report]":
        """Send a request, made from its number. If the engine dies, the answer is `Refused`."""
        number = next(self._numbers)
        answer = self._waiting[number] = event_loop().create_future()
        self.send(request(number))
        return answer

    def close(self) -> None:
        if not self.process:
            return
        if self._reports:
            event_loop().remove_writer(self._descriptors()[0])
            event_loop().remove_reader(self._descriptors()[1])
        process, self.process, self._reports = self.process, None, None
        self._unsent.clear()
        for pipe in (process.stdin, process.stdout):
            assert pipe
            pipe.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_EXIT_WAIT_S)
        process.kill()
        process.wait()

    def _descriptors(self) -> tuple[int, int]:
        assert self.process and self.process.stdin and self.process.stdout
        return self.process.stdin.fileno(), self.process.stdout.fileno()

    def _write(self) -> None:
        if not self.process:
            return
        descriptor = self._descriptors()[0]
        try:
            del self._unsent[: os.write(descriptor, self._unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:  # `_read` will meet the end, after the engine's last words.
            self._unsent.clear()
        if self._unsent:
            event_loop().add_writer(descriptor, self._write)
        else:
            event_loop().remove_writer(descriptor)

    def _read(self) -> None:
        if not self._reports:
            return
        try:
            data = os.read(self._descriptors()[1], _READ_SIZE)
            reports = self._reports.feed(data)
        except BlockingIOError:
            return
        except DecodeError:
            data, reports = b"", []
        for report in reports:
            self._deliver(report)
        if not data:
            self.close()
            self.died.emit()
            for number in list(self._waiting):
                self._deliver(protocol.Refused(number, ENGINE_DIED))

    def _deliver(self, report: protocol.Report) -> None:
        answer = self._waiting.pop(getattr(report, "request", 0), None)
        if answer is None:
            self.reported.emit(report)
        elif not answer.cancelled():
            answer.set_result(report)
