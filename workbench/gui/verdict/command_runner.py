"""Runs the commands that the user enters in the Verdict panel."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from workbench.gui.command_input import split_commands
from workbench.gui.session.debug_client import ClientState
from workbench.gui.workspace import Workspace
from workbench.trace.journal import RunCommand
from workbench.util.text import one_line
from workbench.worker import protocol as p


def as_commands(pasted: str) -> list[str]:
    """Split pasted text into commands. If a line has only options, prefix "sbatch"."""
    return [f"sbatch {line}" if line.startswith("-") else line for line in split_commands(pasted)]


class PastedCommandRunner(QObject):
    """Queues commands until the scenario has ended, so that they do not change the scenario's job ids."""

    changed = Signal()
    ended = Signal()  # The queue is finished.

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.waiting: list[RunCommand] = []
        self.error = ""
        self.pasted_count = 0  # The number of commands that the user entered last.
        self._is_active = False
        self._commands_before: int | None = None  # How many commands had run when the last one was sent.
        workspace.session.halted.connect(self._on_halt)
        workspace.project.loaded.connect(self._on_loaded)

    def start(self, pasted: str, user: str) -> None:
        workspace = self._workspace
        lines = as_commands(pasted)
        if not lines:
            return
        self.waiting += [RunCommand(line, user) for line in lines]
        self.pasted_count = len(lines)
        self.error, self._is_active, self._commands_before = "", True, None
        workspace.recording.move_cursor(None)
        workspace.editor.save_all()
        if workspace.session.state is ClientState.IDLE:
            self._send()
        elif workspace.session.state is not ClientState.RUNNING:
            workspace.debugger.run()
        self.changed.emit()

    def _on_loaded(self, is_new: bool) -> None:
        if is_new:
            self.waiting, self._is_active = [], False

    def _on_halt(self) -> None:
        session = self._workspace.session
        if not self._is_active:
            return
        if session.pause:
            if session.pause.reason in ("error", "failure"):  # The verdict reports the error.
                session.resume("run")
        elif session.is_alive and len(self._workspace.recording.index.commands) == self._commands_before:
            return  # This halt follows a saved edit, and the command has not run yet.
        elif self.waiting and session.state is ClientState.IDLE:
            self._send()
        else:
            self.error = "The run ended before your command could start." if self.waiting else self.error
            self.waiting, self._is_active = [], False
            self.ended.emit()
            self.changed.emit()

    def _send(self) -> None:
        self._commands_before = len(self._workspace.recording.index.commands)
        command = self.waiting.pop(0)
        self._workspace.debugger.perform_action(command, partial(self._on_answer, command))

    def _on_answer(self, command: RunCommand, answer: p.EngineReport) -> None:
        if isinstance(answer, p.RequestFailed):
            self.error = f"{one_line(command.line, 80)}: {answer.problem}"
            if self.waiting and self._workspace.session.is_alive:
                self._send()
        elif isinstance(answer, p.ActionResult) and answer.error:
            self.error = answer.text
        self.changed.emit()
