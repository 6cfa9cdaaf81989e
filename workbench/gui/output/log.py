"""The Log panel."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QAbstractListModel, QItemSelectionModel, QModelIndex, QSignalBlocker, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QCheckBox, QFrame, QLineEdit, QTableView

from workbench.gui.panel import Panel
from workbench.gui.state.recording import Recording
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.widgets.layout import fix_row_height
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.row_delegate import Index, RowDelegate, row_height
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand
from workbench.gui.workspace import Workspace
from workbench.reports import values
from workbench.trace.events import Logged, Printed
from workbench.util.text import escape_controls

ROOT = QModelIndex()
_HOST_WIDTH = 14


class LogModel(QAbstractListModel):
    """The log lines that match the filter. It stores only event positions, to keep long logs small."""

    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._recording = recording
        self.positions: list[int] = []
        self._events_read = 0
        self._filter_text, self._with_muted = "", False
        recording.replaced.connect(self._reset)

    def set_filter(self, text: str, with_muted: bool) -> None:
        self._filter_text, self._with_muted = text.casefold(), with_muted
        self._reset()

    def catch_up(self) -> None:
        """Add or remove lines so that the log ends at the history cursor."""
        index = self._recording.index
        event_count = min(len(index.events), self._recording.upto + 1)
        if (kept := bisect_left(self.positions, event_count)) < len(self.positions):
            self.beginRemoveRows(ROOT, kept, len(self.positions) - 1)
            del self.positions[kept:]
            self.endRemoveRows()
        new = list(
            filter(
                self._matches_filter, self._recording.positions_since(self._events_read, (Logged, Printed))
            )
        )
        self._events_read = event_count
        if new:
            self.beginInsertRows(ROOT, len(self.positions), len(self.positions) + len(new) - 1)
            self.positions += new
            self.endInsertRows()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.positions)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        return self.row(index).text if index.isValid() and role == Qt.ItemDataRole.DisplayRole else None

    def row(self, index: Index) -> TreeRow:
        position = self.positions[index.row()]
        line = self._line(position)
        if isinstance(line, Logged):
            source = f"{line.host} {line.daemon}"
            role = "error" if line.level in ("error", "fatal") else "muted" if line.muted else "text"
        else:
            source, role = f"{line.host} {line.stream}", "text"
        call = self._recording.index.calls.get(line.call or 0)
        return TreeRow(
            position,
            [
                TextSpan(f"{values.clock(line.time_us)} {source:<{_HOST_WIDTH}}", "muted"),
                TextSpan(escape_controls(line.text.rstrip("\n")), role),
            ],
            mono=True,
            picked=SelectionTarget(line.call, call.started.job if call else None, event=position),
        )

    def _line(self, position: int) -> Logged | Printed:
        line = self._recording.events[position]
        assert isinstance(line, Logged | Printed)
        return line

    def _matches_filter(self, position: int) -> bool:
        line = self._line(position)
        if isinstance(line, Logged) and line.muted and not self._with_muted:
            return False
        return not self._filter_text or self._filter_text in f"{line.host} {line.text}".casefold()

    def _reset(self) -> None:
        self.beginResetModel()
        self.positions, self._events_read = [], 0
        self.endResetModel()


class LogView(QTableView):
    """The list of log lines. It is a one-column table, since a QListView lays out all rows on each change."""

    def __init__(self, lines: LogModel) -> None:
        super().__init__()
        self.lines = lines
        self.setAccessibleName("Log")
        self.setModel(lines)
        self.setItemDelegate(RowDelegate(self, lines.row))
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.horizontalHeader().hide()
        self.horizontalHeader().setStretchLastSection(True)
        fix_row_height(self, row_height(self) - 2)

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Put the keyboard cursor on the first visible line, without selecting that line."""
        if not self.currentIndex().isValid():
            with QSignalBlocker(self.selectionModel()):
                first = self.lines.index(max(self.rowAt(0), 0))
                self.selectionModel().setCurrentIndex(first, QItemSelectionModel.SelectionFlag.NoUpdate)
        super().focusInEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            chosen = sorted(self.selectedIndexes(), key=QModelIndex.row)
            QApplication.clipboard().setText("\n".join(self.lines.row(index).text for index in chosen))
        else:
            super().keyPressEvent(event)


class LogPanel(Panel):
    """Shows the daemons' logs and the scripts' own output in order of time."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._is_updating, self._needs_reveal = False, True
        self.lines = LogModel(self.recording)
        self.lines.setParent(self)
        self.view = LogView(self.lines)
        self.filter = QLineEdit(placeholderText="Filter by text or host", clearButtonEnabled=True)
        self.filter.setAccessibleName("Filter the log")
        self.muted = QCheckBox("Show debug lines")
        self.muted.setToolTip("Also show lines below the daemon's log level, which a real log would omit")
        self.body.addWidget(self.view, 1)
        self.add_footer(self.filter, self.muted)
        self.setFocusProxy(self.view)
        self.filter.textChanged.connect(self._on_filter)
        self.muted.toggled.connect(self._on_filter)
        for signal in (self.view.selectionModel().currentChanged, self.view.pressed, self.view.activated):
            signal.connect(self._on_chosen)
        workspace.selection.changed.connect(self._on_selection)

    def refresh(self) -> EmptyState | None:
        bar = self.view.verticalScrollBar()
        was_at_end = bar.value() >= bar.maximum() - 1
        self._without_selecting(self.lines.catch_up)
        if was_at_end or (self.session.is_running and not self.view.hasFocus()):
            self.view.scrollToBottom()
        if self._needs_reveal:
            self._needs_reveal = False
            self._reveal()
        if self.lines.positions:
            return None
        if self.filter.text():
            return EmptyState(
                "filter", "No log line matches the filter.", UiCommand("Clear the filter", self.filter.clear)
            )
        return self.workspace.empty_state(
            "output", "Nothing has been logged yet.", self.shared_actions.next_hook
        )

    def _without_selecting(self, change: Callable[[], object]) -> None:
        self._is_updating = True
        change()
        self._is_updating = False

    def _on_filter(self) -> None:
        self.lines.set_filter(self.filter.text(), self.muted.isChecked())
        self.invalidate()

    def _on_chosen(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_updating:
            self.pick(self.lines.row(index).picked)

    def _on_selection(self, origin: object) -> None:
        if origin is not self:
            self._needs_reveal = True
            self.invalidate()

    def _reveal(self) -> None:
        """Select the selected event's line or the selected call's first line, or else scroll to its time."""
        call, event = self.workspace.selected_call(), self.workspace.selection.picked.event
        positions = self.lines.positions
        self.view.clearSelection()
        for position in (*([] if event is None else [event]), *(call.effects if call else ())):
            row = bisect_left(positions, position)
            if positions[row : row + 1] == [position]:
                self._without_selecting(partial(self.view.setCurrentIndex, self.lines.index(row)))
                return
        if moment := event or (call and call.position):
            row = min(bisect_left(positions, moment), len(positions) - 1)
            self.view.scrollTo(self.lines.index(row), QTableView.ScrollHint.PositionAtCenter)
