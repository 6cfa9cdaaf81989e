"""Lint as the user types. It runs in a process: a thread would share the interpreter's lock with typing."""

import sys
from collections.abc import Callable
from functools import partial

import msgspec
from PySide6.QtCore import QCoreApplication, QObject, QProcess, QTimer, Signal

from workbench.trace.declarations import Declaration
from workbench.trace.model import LuaVersion
from workbench.trace.problems import Problem

_QUIET_MS = 300


class Request(msgspec.Struct):
    check: list[str]
    files: dict[str, bytes]
    declarations: tuple[Declaration, ...]
    lua: LuaVersion


class Linter(QObject):
    answered = Signal(object)  # The problems of each file.

    def __init__(self, request: Callable[[], Request], parent: QObject) -> None:
        super().__init__(parent)
        self._request = request
        self._busy = False
        self._stale = False  # The text has changed since the last request.
        self._timer = QTimer(self, singleShot=True, interval=_QUIET_MS)
        self._timer.timeout.connect(self._ask)
        self._process = QProcess(self)
        self._process.setProcessChannelMode(QProcess.ProcessChannelMode.ForwardedErrorChannel)
        self._process.readyReadStandardOutput.connect(self._read)
        self._process.finished.connect(self._release)
        self.destroyed.connect(partial(_end, self._process))
        application = QCoreApplication.instance()
        assert application
        application.aboutToQuit.connect(self.stop)

    def lint_soon(self) -> None:
        self._stale = True
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()
        self._stale = False
        _end(self._process)

    def _ask(self) -> None:
        if self._busy or not (request := self._request()).check:
            return
        if self._process.state() == QProcess.ProcessState.NotRunning:
            # -P: nothing is imported from the folder that the window was started in.
            self._process.start(sys.executable, ["-P", "-m", "workbench.gui.editor.lint_process"])
        self._busy, self._stale = True, False
        self._process.write(msgspec.json.encode(request) + b"\n")

    def _read(self) -> None:
        if self._process.canReadLine():
            answer = msgspec.json.decode(self._process.readLine().data(), type=dict[str, list[Problem]])
            if not self._stale:
                self.answered.emit(answer)
            self._release()

    def _release(self) -> None:
        self._busy = False
        if self._stale and not self._timer.isActive():
            self._timer.start()


def _end(process: QProcess, *_: object) -> None:
    if process.state() != QProcess.ProcessState.NotRunning:
        process.kill()
        process.waitForFinished()
