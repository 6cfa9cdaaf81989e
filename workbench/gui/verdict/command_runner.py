"""Runs a pasted line once the scenario is over, so that it cannot disturb the scenario's job ids."""

import re

from PySide6.QtCore import QObject, Signal

from workbench.gui.session.debug_client import ClientState
from workbench.gui.workspace import Workspace
from workbench.trace.journal import RunCommand
from workbench.worker import protocol as p


def as_command(pasted: str) -> str:
    """Without a shell's prompt and continued lines. Bare options are sbatch's."""
    line = re.sub(r"^\$\s+", "", re.sub(r"\s+\\\s+|\s*\\?[\r\n]\s*", " ", pasted.strip()))
    return f"sbatch {line}" if line.startswith("-") else line


class PastedCommandRunner(QObject):
    changed = Signal()
    ended = Signal()  # The last line has been tried.

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.waiting: list[RunCommand] = []
        self.error = ""
        self._is_under_way = False
        self._commands_before: int | None = None  # When the last line was sent.
        workspace.session.halted.connect(self._on_halt)
        workspace.project.loaded.connect(self._on_loaded)

    def start(self, pasted: str, user: str) -> None:
        workspace = self._workspace
        self.waiting.append(RunCommand(as_command(pasted), user))
        self.error, self._is_under_way, self._commands_before = "", True, None
        workspace.recording.move_cursor(None)
        workspace.editor.save_all()
        if workspace.session.state is ClientState.IDLE:
            self._send()
        elif workspace.session.state is not ClientState.RUNNING:
            workspace.debugger.run()
        self.changed.emit()

    def _on_loaded(self, is_new: bool) -> None:
        if is_new:
            self.waiting, self._is_under_way = [], False

    def _on_halt(self) -> None:
        session = self._workspace.session
        if not self._is_under_way:
            return
        if session.pause:
            if session.pause.reason in ("error", "failure"):  # The verdict will show it.
                session.resume("run")
        elif session.is_alive and len(self._workspace.recording.index.commands) == self._commands_before:
            return  # A saved edit went ahead of the line.
        elif self.waiting and session.state is ClientState.IDLE:
            self._send()
        else:
            self.error = "The run ended before your line could be tried." if self.waiting else self.error
            self.waiting, self._is_under_way = [], False
            self.ended.emit()
            self.changed.emit()

    def _send(self) -> None:
        self._commands_before = len(self._workspace.recording.index.commands)
        self._workspace.debugger.act(self.waiting.pop(0), self._on_answer)

    def _on_answer(self, answer: p.EngineReport) -> None:
        if isinstance(answer, p.RequestFailed):
            self.error = str(answer.problem)
        elif isinstance(answer, p.ActionResult) and answer.error:
            self.error = answer.text
        self.changed.emit()
