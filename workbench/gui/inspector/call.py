"""The Call panel."""

from bisect import bisect_right

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QTabWidget, QWidget

from workbench.gui.inspector.call_header import CallHeader
from workbench.gui.inspector.effects import effect_positions, effect_rows
from workbench.gui.inspector.value_copier import ValueCopier
from workbench.gui.inspector.value_rows import CopyValue, stack_rows
from workbench.gui.panel import Panel
from workbench.gui.trace_rows import call_row
from workbench.gui.widgets.labels import plain_label
from workbench.gui.widgets.layout import vbox
from workbench.gui.widgets.notices import link_button
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.row_tree import RowTree
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, group_row, note_row
from workbench.gui.widgets.text_view import TextView
from workbench.gui.workspace import Workspace
from workbench.reports import describe, values
from workbench.reports.hook_names import call_location
from workbench.reports.payload_history import payload_hooks
from workbench.trace.events import CallEnded
from workbench.trace.records import CallRecord
from workbench.util.text import counted, one_line

_MAX_PAYLOAD_BYTES = 64 * 1024
_HEX_WIDTH = 8
_MIN_TABS_LINES = 5


class _DetailTabs(QTabWidget):
    """Tabs that ask for only a few lines, so that the panel scrolls only if even those do not fit."""

    def sizeHint(self) -> QSize:
        return QSize(8, _MIN_TABS_LINES) * self.fontMetrics().height()

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()


class CallPanel(Panel):
    """Shows the selected call's result, Lua C stack, payload and effects."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.state_change = plain_label(wrap=True)
        self.state_change.setProperty("banner", "note")
        self.state_change.setContentsMargins(8, 4, 8, 4)
        self.heading = CallHeader()
        self._copy = ValueCopier(workspace, self).copy
        self.stack = RowTree("Lua C stack")
        self.payload = TextView("Payload", wrap=True)
        self.effects = RowTree("Effects")
        self.tabs = _DetailTabs()
        self.tabs.setAccessibleName("Call details")
        self.tabs.setDocumentMode(True)
        self.tabs.tabBar().setExpanding(False)
        for widget, title in ((self.stack, "Stack"), (self.payload, "Payload"), (self.effects, "Effects")):
            self.tabs.addTab(widget, title)
        show_payload = self.shared_actions.show_payload
        self.follow_payload = link_button(UiCommand("Follow payload", show_payload.trigger))
        self.follow_payload.setToolTip(
            f"Follow this job's payload through its hooks ({show_payload.shortcut().toString()})"
        )
        self.follow_payload.setFixedHeight(self.tabs.tabBar().sizeHint().height())
        self.tabs.setCornerWidget(self.follow_payload)
        self.interpretation = plain_label(wrap=True)
        self.interpretation.setProperty("surface", "base")
        self.interpretation.setContentsMargins(8, 0, 8, 5)
        page = QWidget()
        vbox(
            page,
            self.state_change,
            self.heading,
            self.interpretation,
            self.tabs,
            spacing=0,
            stretch=self.tabs,
        )
        scroll_area = QScrollArea(widgetResizable=True)  # In a short window, the labels would overlap.
        scroll_area.setAccessibleName("Selected call")
        scroll_area.setFrameShape(QFrame.Shape.NoFrame)
        scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll_area.setWidget(page)
        self.body.addWidget(scroll_area)
        self.effects.chosen.connect(self.pick_row)
        self.refresh_on(workspace.selection.changed, self.recording.clock_moved)

    def refresh(self) -> EmptyState | None:
        recording = self.recording
        call = self.workspace.selected_call()
        change = self._selected_change_text()
        if call is None:
            if change:
                return EmptyState("info", change, role="accent")
            return self.workspace.empty_state(
                "inspect", "Select a call in the Jobs panel or the timeline.", self.shared_actions.next_hook
            )
        self.state_change.setText(change)
        self.state_change.setVisible(bool(change))
        self.heading.show_call(recording, call, is_paused=self.session.pause is not None)
        ended = call.ended if call.end_position <= recording.upto else None
        self.interpretation.setText(ended.reading if ended else "")
        self.interpretation.setVisible(bool(ended and ended.reading))
        self.stack.show_rows(
            _stack_groups(call, ended, self._copy) + ([] if ended else self._last_ended_rows())
        )
        self.payload.show_text(_payload_report(call, ended))
        kinds = (kind for kind in recording.index.header.declarations if kind.kind == call.started.plugin)
        self.follow_payload.setVisible(any(call.started.hook in payload_hooks(kind) for kind in kinds))
        self.effects.show_rows(effect_rows(recording, call))
        payload = ended.payload if ended and ended.payload is not None else call.started.payload
        effects = len(effect_positions(recording, call))
        self.tabs.setTabText(1, "Payload" if payload is None else f"Payload · {len(payload):,} B")
        self.tabs.setTabText(2, f"Effects · {effects:,}" if effects else "Effects")
        return None

    def _last_ended_rows(self) -> list[TreeRow]:
        """Return a row for the call that ended last, so that stepping from hook to hook shows results too."""
        index = self.recording.index
        endings = index.positions(CallEnded)
        count = bisect_right(endings, self.recording.upto)
        ended = index.events[endings[count - 1]] if count else None
        if not isinstance(ended, CallEnded) or ended.call not in index.calls:
            return []
        call = index.calls[ended.call]
        row = call_row(self.workspace, call)
        row.key = "last"
        row.spans = [
            TextSpan("Last result", bold=True),
            *row.spans,
            TextSpan(call_location(index, call.started), "muted"),
        ]
        row.icon, row.picked, row.starts_open = "", None, True
        row.children = lambda: stack_rows(ended, self._copy)
        return [row]

    def _selected_change_text(self) -> str:
        """Describe the selected state change and its cause. Return "" if none is selected."""
        position = self.workspace.selection.picked.event
        event = self.recording.events[position] if position is not None else None
        if event is None or not (describe.change(event) or hasattr(event, "reason")):
            return ""
        description = one_line(describe.event(event, self.recording.index), 400)
        return f"At {values.clock(event.time_us, 1)}, {description}"


def _stack_groups(call: CallRecord, ended: CallEnded | None, copy: CopyValue) -> list[TreeRow]:
    """Return the stack after and before the call. Only the first group has column headings."""
    before = group_row(
        "In", lambda: stack_rows(call.started, copy, with_heading=not ended), "the C stack before the call"
    )
    if ended is None:
        return [before]
    after = group_row(
        "Out", lambda: stack_rows(ended, copy, with_heading=True) or [note_row("empty")], "after the call"
    )
    after.tail = TextSpan(f"returned {counted(ended.returned, 'value')}", "muted")
    return [after, before]


def _payload_report(call: CallRecord, ended: CallEnded | None) -> str:
    parts = []
    for title, payload in (
        ("Returned by", ended.payload if ended else None),
        ("Passed to", call.started.payload),
    ):
        if payload is not None:
            shown = payload[:_MAX_PAYLOAD_BYTES]
            truncation = f" (showing the first {len(shown):,})" if shown != payload else ""
            size = counted(len(payload), "byte")
            text, dump = values.payload_text(shown), values.hex_dump(shown, _HEX_WIDTH)
            parts.append(f"{title} this call: {size}{truncation}\n{text}\n\n{dump}")
    return "\n\n".join(parts) or "This call received no payload" + (" and returned none." if ended else ".")
