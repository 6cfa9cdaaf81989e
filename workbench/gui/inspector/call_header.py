"""The header of the Call panel."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QWidget

from workbench.gui.state.recording import Recording
from workbench.gui.theme import color, small_font
from workbench.gui.trace_rows import outcome_icon
from workbench.gui.widgets.labels import ElidedLabel, IconLabel, plain_label, plain_tooltip, restyle
from workbench.gui.widgets.layout import hbox, vbox
from workbench.reports import describe, values
from workbench.reports.hook_names import call_location
from workbench.slurm.declarations import EVIDENCE_TEXTS
from workbench.trace.events import CallEnded, CallStarted, Journaled
from workbench.trace.journal import ForceResult, SlowCall
from workbench.trace.records import CallRecord
from workbench.util.text import one_line

_WARNING_FRACTION = 0.75
_MAX_RESULT_LENGTH = 220
_NOTICEABLE_DELAY_US = 100_000


class DeadlineBar(QWidget):
    """A progress bar that shows how much of a call's time limit has been used."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Deadline")
        self.setFont(small_font())
        self._fraction = 0.0
        self.text = ""

    def show_progress(self, fraction: float, text: str) -> None:
        self._fraction, self.text = fraction, text
        self.setAccessibleDescription(text)
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(100, self.fontMetrics().height() + 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, label = self.fontMetrics(), "Deadline"
        left = metrics.horizontalAdvance(label) + 8
        length = max(self.width() - left - metrics.horizontalAdvance(self.text) - 8, 30)
        track = QRect(left, self.height() // 2 - 3, length, 6)
        role = (
            "error" if self._fraction >= 1 else "warning" if self._fraction >= _WARNING_FRACTION else "accent"
        )
        with QPainter(self) as painter:
            painter.fillRect(track, color("border"))
            painter.fillRect(QRect(left, track.top(), round(length * min(self._fraction, 1)), 6), color(role))
            painter.setPen(color("muted"))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, label)
            painter.setPen(color("text" if role == "accent" else role))
            area = self.rect().adjusted(track.right() + 6, 0, 0, 0)
            text = metrics.elidedText(self.text, Qt.TextElideMode.ElideRight, area.width())
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)


def _ran_well_past_deadline(started: CallStarted, ended: CallEnded) -> bool:
    late_us = ended.time_us - (started.deadline_us or ended.time_us)
    return ended.overrun == "raised" and late_us >= _NOTICEABLE_DELAY_US


def _what_if_note(recording: Recording, call: CallRecord) -> str:
    """Say that a what-if changed the call, because its result then does not follow from the script."""
    actions = (event.action for event in recording.index.all(Journaled))
    changes = [a for a in actions if isinstance(a, ForceResult | SlowCall) and a.call == call.id]
    notes = ("result forced" if isinstance(action, ForceResult) else "slowed" for action in changes)
    return "".join(f" · {note} by a what-if" for note in dict.fromkeys(notes))


class CallHeader(QFrame):
    """Shows a call's hook, where it runs, its result, its deadline, and what its simulation is based on."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("surface", "base")
        self._icon = IconLabel()
        self.hook = ElidedLabel("heading")
        self.where = ElidedLabel("muted")
        self.result = plain_label(wrap=True)
        self.result.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.deadline = DeadlineBar()
        self.caveat = plain_label(tone="warning", wrap=True)
        self.caveat.setFont(small_font())
        self.evidence = ElidedLabel("muted")
        self.evidence.setFont(small_font())
        title = hbox(None, self._icon, self.hook, spacing=5, stretch=self.hook)
        parts = self.where, self.evidence, self.result, self.deadline, self.caveat
        vbox(self, title, *parts, margins=(8, 6, 8, 5), spacing=2)

    def show_call(self, recording: Recording, call: CallRecord, is_paused: bool) -> None:
        index, started = recording.index, call.started
        outcome, hook = call.outcome_at(recording.upto), index.hook(call)
        icon, role = outcome_icon(outcome)
        self._icon.show_icon(icon, role)
        self.hook.show_text(started.hook)
        self.hook.setToolTip(plain_tooltip(f"{started.hook}\n{hook.doc}" if hook else started.hook))
        state = index.states.get(started.state)
        parts = (
            call_location(index, started),
            describe.call_subject(started),
            started.user,
            state and f"{state.opened.kind} state",
        )
        self.where.show_text(" · ".join(part for part in parts if part))
        result = describe.call_result(call, recording.upto, success="succeeded")
        elapsed_us = (call.duration_us or 0) if outcome else recording.now_us - started.time_us
        timing = f"{' · took' if outcome else ' for'} {values.duration(elapsed_us)}" if elapsed_us > 0 else ""
        if is_paused and not outcome:
            result, timing = "paused", f" after {values.duration(elapsed_us)}" if elapsed_us > 0 else ""
        if outcome == "timeout" and call.ended and _ran_well_past_deadline(started, call.ended):
            timing += ", because Slurm checks the deadline only at every 1,000th Lua instruction"
        timing += _what_if_note(recording, call)
        locks = f" · {'held' if outcome else 'holds'} slurmctld's locks" if started.locked else ""
        self.result.setText(
            one_line(result[0].upper() + result[1:].removesuffix("."), _MAX_RESULT_LENGTH) + timing + locks
        )
        self.result.setToolTip(plain_tooltip(result))
        restyle(self.result, "tone", role if role in ("error", "warning") else "")
        self.deadline.setVisible(started.deadline_us is not None)
        if started.deadline_us is not None:
            fraction = elapsed_us / max(started.deadline_us - started.time_us, 1)
            self.deadline.show_progress(fraction, describe.deadline(call, recording.now_us))
        evidence = EVIDENCE_TEXTS[hook.evidence if hook else "unknown"]
        self.evidence.show_text(evidence.label)
        self.evidence.setToolTip(plain_tooltip(evidence.explanation))
        self.evidence.setVisible(bool(evidence.label))
        self._show_caveat(recording, call)

    def _show_caveat(self, recording: Recording, call: CallRecord) -> None:
        kinds, hook = recording.index.header.declarations, recording.index.hook(call)
        caveat = next((kind.caveat for kind in kinds if kind.kind == call.started.plugin), "")
        if hook and hook.invented and not caveat:
            caveat = "This hook exists only in the workbench. A real Slurm never calls it."
        self.caveat.setText(caveat)
        self.caveat.setVisible(bool(caveat))
