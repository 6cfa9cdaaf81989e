"""The daemons' logs and the scripts' own output, merged by time."""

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
    """Holds only positions in the trace, so that a million lines cost little."""

    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._recording = recording
        self.positions: list[int] = []
        self._read = 0
        self._words, self._with_muted = "", False
        recording.replaced.connect(self._start_over)

    def set_filter(self, words: str, with_muted: bool) -> None:
        self._words, self._with_muted = words.casefold(), with_muted
        self._start_over()

    def catch_up(self) -> None:
        index = self._recording.index
        known = min(len(index.events), self._recording.upto + 1)
        if (kept := bisect_left(self.positions, known)) < len(self.positions):
            self.beginRemoveRows(ROOT, kept, len(self.positions) - 1)
            del self.positions[kept:]
            self.endRemoveRows()
        new = list(filter(self._passes, self._recording.positions_since(self._read, (Logged, Printed))))
        self._read = known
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

    def _passes(self, position: int) -> bool:
        line = self._line(position)
        if isinstance(line, Logged) and line.muted and not self._with_muted:
            return False
        return not self._words or self._words in f"{line.host} {line.text}".casefold()

    def _start_over(self) -> None:
        self.beginResetModel()
        self.positions, self._read = [], 0
        self.endResetModel()


class LogView(QTableView):
    """A table of one column: unlike a list, it does not lay out all its rows at each change."""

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
        """Arriving by keyboard picks nothing, and the arrows start from the lines in sight."""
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
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._revealing, self._reveal_due = False, True
        self.lines = LogModel(self.recording)
        self.lines.setParent(self)
        self.view = LogView(self.lines)
        self.filter = QLineEdit(placeholderText="Filter by text or host", clearButtonEnabled=True)
        self.filter.setAccessibleName("Filter the log")
        self.muted = QCheckBox("Debug lines")
        self.muted.setToolTip("Also the lines below the daemon's log level, which a real log would lack")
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
        self._quietly(self.lines.catch_up)
        if was_at_end or (self.session.is_running and not self.view.hasFocus()):
            self.view.scrollToBottom()
        if self._reveal_due:
            self._reveal_due = False
            self._reveal()
        if self.lines.positions:
            return None
        if self.filter.text():
            return EmptyState(
                "filter", "No log line matches the filter.", UiCommand("Clear the filter", self.filter.clear)
            )
        return self.workspace.empty_state("output", "Nothing is logged yet.", self.shared_actions.next_hook)

    def _quietly(self, change: Callable[[], object]) -> None:
        self._revealing = True
        change()
        self._revealing = False

    def _on_filter(self) -> None:
        self.lines.set_filter(self.filter.text(), self.muted.isChecked())
        self.invalidate()

    def _on_chosen(self, index: QModelIndex) -> None:
        if index.isValid() and not self._revealing:
            self.pick(self.lines.row(index).picked)

    def _on_selection(self, origin: object) -> None:
        if origin is not self:
            self._reveal_due = True
            self.invalidate()

    def _reveal(self) -> None:
        """Select the picked line, or the picked call's first; failing that, scroll to that moment."""
        call, event = self.workspace.selected_call(), self.workspace.selection.picked.event
        positions = self.lines.positions
        self.view.clearSelection()
        for position in (*([] if event is None else [event]), *(call.effects if call else ())):
            row = bisect_left(positions, position)
            if positions[row : row + 1] == [position]:
                self._quietly(partial(self.view.setCurrentIndex, self.lines.index(row)))
                return
        if moment := event or (call and call.position):
            row = min(bisect_left(positions, moment), len(positions) - 1)
            self.view.scrollTo(self.lines.index(row), QTableView.ScrollHint.PositionAtCenter)
