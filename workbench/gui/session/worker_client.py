"""The window's connection to a child process. The window never forks: it starts a new interpreter."""

import os
import signal
import subprocess
from contextlib import suppress
from typing import Any

from msgspec import DecodeError
from PySide6.QtCore import QObject, Signal

from workbench.gui.session.tasks import event_loop
from workbench.worker.framing import Channel
from workbench.worker.protocol import server_command


class WorkerClient(QObject):
    """Exchanges messages with one program of `workbench.server`, without ever blocking the window.

    Sending a request starts the process if it is not running, so it is replaced after a crash.
    """

    received = Signal(object)
    died = Signal()  # The process could not start, or it ended although `close` was not called.

    def __init__(self, server: str, report_type: Any) -> None:
        super().__init__()
        self.process: subprocess.Popen[bytes] | None = None
        self._server = server
        self._report_type = report_type
        self._channel: Channel[Any] | None = None  # It is set while the event loop watches the pipes.

    def start(self) -> subprocess.Popen[bytes]:
        """Start the process unless it is running. This works before there is an event loop."""
        # With a separate session, Ctrl+C in the terminal reaches only the window.
        self.process = self.process or subprocess.Popen(
            server_command(self._server),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        return self.process

    def send(self, request: object) -> None:
        if self._channel is None:
            try:
                process = self.start()
            except OSError:
                event_loop().call_soon(self.died.emit)
                return
            assert process.stdin and process.stdout
            reading, writing = process.stdout.fileno(), process.stdin.fileno()
            os.set_blocking(reading, False)
            self._channel = Channel(reading, writing, self._report_type, blocking=False)
            event_loop().add_reader(reading, self._read)
        self._channel.send(request)
        self._write()

    def close(self) -> None:
        """Kill the process and its forked children, which share its process group."""
        channel, process, self._channel, self.process = self._channel, self.process, None, None
        if channel:
            event_loop().remove_reader(channel.reading)
            event_loop().remove_writer(channel.writing)
        if process:
            with process, suppress(ProcessLookupError, PermissionError):  # They have all ended already.
                os.killpg(process.pid, signal.SIGKILL)

    def _write(self) -> None:
        if channel := self._channel:
            channel.flush()
            if channel.unsent:
                event_loop().add_writer(channel.writing, self._write)
            else:
                event_loop().remove_writer(channel.writing)

    def _read(self) -> None:
        try:
            reports = self._channel.read() if self._channel else []
        except BlockingIOError:
            return
        except (EOFError, DecodeError):
            self.close()
            self.died.emit()
            return
        for report in reports:
            self.received.emit(report)
