"""Runs lint as the user types. It uses a process, because a thread would compete with typing for the GIL."""

from collections.abc import Callable

from msgspec import structs
from PySide6.QtCore import QCoreApplication, QObject, QTimer, Signal

from workbench.gui.editor.lexing import language_of
from workbench.gui.session.worker_client import WorkerClient
from workbench.worker.protocol import LintReport, LintRequest

_DEBOUNCE_MS = 300


class Linter(QObject):
    """The client of the lint server. It sends one request at a time, after a pause in typing."""

    report_received = Signal(object)  # Carries the problems in each file.

    def __init__(self, make_request: Callable[[], LintRequest], parent: QObject) -> None:
        super().__init__(parent)
        self._make_request = make_request
        self._busy = False
        self._stale = False  # The text has changed since the last request.
        self._timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._timer.timeout.connect(self._send_request)
        self._client = client = WorkerClient("lint", LintReport)
        client.received.connect(self._on_report)
        client.died.connect(self._finish_request)
        self.destroyed.connect(lambda: client.close())
        application = QCoreApplication.instance()
        assert application
        application.aboutToQuit.connect(self.stop)

    def lint_soon(self) -> None:
        self._stale = True
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()
        self._busy = self._stale = False
        self._client.close()

    def _send_request(self) -> None:
        if self._busy or not (request := self._make_request()).check:
            return
        self._busy, self._stale = True, False
        lua_files = tuple(file for file in request.check if language_of(file) == "lua")
        self._client.send(structs.replace(request, lua_files=lua_files))

    def _on_report(self, report: LintReport) -> None:
        if not self._stale:
            self.report_received.emit(report)
        self._finish_request()

    def _finish_request(self) -> None:
        self._busy = False
        if self._stale and not self._timer.isActive():
            self._timer.start()
