"""The status bar. Its colour shows the state of the run, and its text says why the run stopped."""

from collections import Counter
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QStatusBar

from workbench.gui.editor.cursor_position import CursorPosition
from workbench.gui.session.debug_client import ClientState
from workbench.gui.widgets.labels import ElidedLabel, IconLabel, plain_label, restyle
from workbench.gui.workspace import Workspace
from workbench.reports import describe, values
from workbench.trace.events import ExpectationChecked
from workbench.util.text import counted
from workbench.worker.protocol import Paused

_PAUSE_LABELS = {
    "pause": "Paused",
    "step": "Paused after a step",
    "hook": "Paused at the start",
    "breakpoint": "Paused at a breakpoint",
    "error": "Paused on a Lua error",
    "failure": "Paused on a non-zero result",
    "timeout": "Paused on a timeout",
    "history": "Paused",
}


class StatusMessage(NamedTuple):
    """The colour, icon and text that the status bar shows."""

    style: str  # The style sheet's name for the bar's colour.
    icon: str
    text: str


def current_status(workspace: Workspace) -> StatusMessage:
    session, project, index = workspace.session, workspace.project, workspace.recording.index
    if session.is_running:
        replay = session.progress is not None and f"Replaying to that line: {session.progress:.0%}"
        return StatusMessage(
            "running", "play", replay or f"Running: {counted(len(index.calls), 'hook call')} so far"
        )
    if project.loading_path:
        return StatusMessage("", "loading", f"Opening {project.loading_path.name}…")
    if call := workspace.debugger.call_at_cursor:
        number = f"call {index.calls_started(call.position):,} of {len(index.calls):,}"
        return StatusMessage("history", "history", f"History: {describe.call_title(call)}, {number}")
    if session.pause:
        return _paused_status(workspace, session.pause)
    if error := project.error or session.error:
        return StatusMessage("failed", "error", str(error))
    if workspace.recording.trace:
        return _ended_status(workspace)
    return StatusMessage("", "circle-large", "Ready")


def _paused_status(workspace: Workspace, pause: Paused) -> StatusMessage:
    call = workspace.recording.index.calls.get(pause.call or 0)
    if pause.reason == "stuck":
        return StatusMessage(
            "paused", "lock", "Paused: the run is waiting for a held thread. Release it in the Threads panel."
        )
    if pause.reason == "command":
        text = "Paused after your command. Enter another one, or press F5 to let the jobs run."
        return StatusMessage("paused", "debug-pause", text)
    words = [_PAUSE_LABELS[pause.reason]]
    if call and call.ended and pause.reason == "step":
        words = ["Paused at the end of", describe.call_title(call)]
    elif call:
        words.append(f"{'of' if pause.reason == 'hook' else 'in'} {describe.call_title(call)}")
    text = " ".join(words) + (f", {values.place(pause.place)}" if pause.place else "")
    text += f": {pause.message}" if pause.message else ""
    if pause.in_past:
        return StatusMessage("history", "history", f"History. {text}")
    return StatusMessage(
        "failed" if pause.reason in ("error", "failure", "timeout") else "paused", "debug-pause", text
    )


def _ended_status(workspace: Workspace) -> StatusMessage:
    index = workspace.recording.index
    checks = index.all(ExpectationChecked)
    failed = sum(not check.ok for check in checks)
    ending = describe.event(index.ended, index) if index.ended else "the run is incomplete"
    failed_start = workspace.recording.failed_daemon_start
    prefix = "Trace" if workspace.project.opened_trace and not workspace.session.halt else "Ended"
    parts = [
        f"{prefix}: {describe.event(failed_start, index) if failed_start else ending}",
        counted(len(index.calls), "hook call"),
        checks
        and (f"{failed} of {len(checks)} expectations failed" if failed else "all expectations passed"),
        workspace.recording.findings and counted(len(workspace.recording.findings), "finding"),
        workspace.session.is_alive and not failed_start and "the console still accepts commands",
    ]
    has_failed = failed or failed_start or (index.ended and index.ended.reason == "limit")
    return StatusMessage(
        "failed" if has_failed else "",
        "error" if has_failed else "check",
        " · ".join(part for part in parts if part),
    )


class StatusBar(QStatusBar):
    """Shows the state of the run, the number of problems, the plugins and the Lua version."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.setSizeGripEnabled(False)
        self.setContentsMargins(6, 0, 0, 0)
        self._icon = IconLabel(-1)
        self.label = ElidedLabel()
        self.label.setAccessibleName("Status")
        self.problems = QPushButton()
        self.problems.setCursor(Qt.CursorShape.PointingHandCursor)
        self.problems.clicked.connect(workspace.actions.show_problems.trigger)
        self._versions = plain_label()
        self.addWidget(self._icon)
        self.addWidget(self.label, 1)
        self.cursor_position = CursorPosition(workspace.editor)
        self.addPermanentWidget(self.cursor_position)
        self.addPermanentWidget(self.problems)
        self.addPermanentWidget(self._versions)
        session, recording = workspace.session, workspace.recording
        project, editor = workspace.project, workspace.editor
        for signal in (session.changed, session.progressed, project.changed, recording.cursor_moved):
            signal.connect(self._show_status)
        for signal in (session.halted, project.changed, recording.findings_changed, editor.lint_changed):
            signal.connect(self._count_problems)
        self._show_status()
        self._count_problems()

    def _show_status(self) -> None:
        if self._workspace.session.state is ClientState.STEPPING:
            return
        message = current_status(self._workspace)
        restyle(self, "state", message.style)
        restyle(self.problems, "state", message.style)
        self._icon.show_icon(message.icon, "on_status" if message.style else "muted")
        self.label.show_text(message.text)
        header = self._workspace.recording.index.header
        self._versions.setText(
            " · ".join([*(kind.title for kind in header.declarations), header.lua_release])
        )

    def _count_problems(self) -> None:
        counts = Counter(problem.severity for problem in self._workspace.problems())
        self.problems.setText(
            ", ".join(counted(count, kind) for kind, count in counts.items()) or "No problems"
        )
