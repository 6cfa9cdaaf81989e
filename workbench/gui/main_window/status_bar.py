"""The status bar: its colour says what state the run is in, and its words why it stopped."""

from collections import Counter
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QStatusBar

from workbench.gui.session.debug_client import ClientState
from workbench.gui.widgets.labels import ElidedLabel, IconLabel, plain_label, restyle
from workbench.gui.workspace import Workspace
from workbench.reports import describe, values
from workbench.trace.events import ExpectationChecked
from workbench.util.text import counted
from workbench.worker.protocol import Paused

_PAUSES = {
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
    style: str  # The style sheet's name for the bar's colour.
    icon: str
    text: str


def status(workspace: Workspace) -> StatusMessage:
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
        return _paused(workspace, session.pause)
    if trouble := project.error or session.error:
        return StatusMessage("failed", "error", str(trouble))
    if workspace.recording.trace:
        return _ended(workspace)
    return StatusMessage("", "circle-large", "Ready")


def _paused(workspace: Workspace, pause: Paused) -> StatusMessage:
    call = workspace.recording.index.calls.get(pause.call or 0)
    if pause.reason == "stuck":
        return StatusMessage(
            "paused", "lock", "Paused: the rest waits for a held thread. Release it in Threads."
        )
    words = [_PAUSES[pause.reason]]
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


def _ended(workspace: Workspace) -> StatusMessage:
    index = workspace.recording.index
    checks = index.all(ExpectationChecked)
    unmet = sum(not check.ok for check in checks)
    ending = describe.event(index.ended, index) if index.ended else "the run was cut off"
    refused = workspace.recording.failed_daemon_start
    lead = "Trace" if workspace.project.opened_trace and not workspace.session.halt else "Ended"
    parts = [
        f"{lead}: {describe.event(refused, index) if refused else ending}",
        counted(len(index.calls), "hook call"),
        checks and (f"{unmet} of {len(checks)} expectations failed" if unmet else "all expectations held"),
        workspace.recording.findings and counted(len(workspace.recording.findings), "finding"),
        workspace.session.is_alive and not refused and "the console still works",
    ]
    is_bad = unmet or refused or (index.ended and index.ended.reason == "limit")
    return StatusMessage(
        "failed" if is_bad else "", "error" if is_bad else "check", " · ".join(p for p in parts if p)
    )


class StatusBar(QStatusBar):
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
        self._release = plain_label()
        self.addWidget(self._icon)
        self.addWidget(self.label, 1)
        self.addPermanentWidget(self.problems)
        self.addPermanentWidget(self._release)
        session, recording = workspace.session, workspace.recording
        for signal in (
            session.changed,
            session.progressed,
            workspace.project.changed,
            recording.cursor_moved,
        ):
            signal.connect(self._show_status)
        for signal in (
            session.halted,
            workspace.project.changed,
            recording.findings_changed,
            workspace.editor.lint_changed,
        ):
            signal.connect(self._count_problems)
        self._show_status()
        self._count_problems()

    def _show_status(self) -> None:
        if self._workspace.session.state is ClientState.STEPPING:
            return
        now = status(self._workspace)
        restyle(self, "state", now.style)
        restyle(self.problems, "state", now.style)
        self._icon.show_icon(now.icon, "on_status" if now.style else "muted")
        self.label.show_text(now.text)
        header = self._workspace.recording.index.header
        self._release.setText(" · ".join([*(kind.title for kind in header.declarations), header.lua_release]))

    def _count_problems(self) -> None:
        counts = Counter(problem.severity for problem in self._workspace.problems())
        self.problems.setText(", ".join(counted(n, kind) for kind, n in counts.items()) or "No problems")
