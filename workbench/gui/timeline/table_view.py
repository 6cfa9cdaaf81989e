"""The timeline as a table, which also works with a screen reader."""

from bisect import bisect_left
from collections.abc import Sequence
from math import inf

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, Qt, Signal
from PySide6.QtWidgets import QTableView

from workbench.gui.state.recording import Recording
from workbench.gui.theme import color
from workbench.gui.timeline import style
from workbench.gui.timeline.viewport import Viewport
from workbench.gui.widgets.layout import fix_row_height
from workbench.gui.widgets.row_delegate import Index
from workbench.reports.values import clock, duration
from workbench.util.text import one_line

_ROOT = QModelIndex()
_COLUMNS = ("Time", "Lane", "Duration", "Description")
_DESCRIPTION_COLUMN = 3
_Role = Qt.ItemDataRole


class SpanModel(QAbstractTableModel):
    """A table model with one row for each span."""

    def __init__(self, recording: Recording, time_view: Viewport, parent: QObject) -> None:
        super().__init__(parent)
        self._recording, self._time_view = recording, time_view
        self.spans: Sequence[int] = ()
        self._count = 0

    def show(self, spans: Sequence[int]) -> None:
        """Show these spans. Call this again with the same sequence whenever it has grown."""
        if spans is not self.spans:
            self.beginResetModel()
            self.spans, self._count = spans, len(spans)
            self.endResetModel()
        elif len(spans) > self._count:
            self.beginInsertRows(_ROOT, self._count, len(spans) - 1)
            self._count = len(spans)
            self.endInsertRows()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else self._count

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(_COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> object:
        is_title = orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole
        return _COLUMNS[section] if is_title else None

    def data(self, index: Index, role: int = _Role.DisplayRole) -> object:
        if not index.isValid() or role not in (_Role.DisplayRole, _Role.ForegroundRole):
            return None
        span, upto = self.spans[index.row()], self._recording.upto
        if role == _Role.ForegroundRole:
            return color("muted") if span > upto else None
        location = self._time_view.chart.locate(span)
        assert location
        if index.column() == _DESCRIPTION_COLUMN:
            return one_line(style.title(self._time_view.chart, span, upto), 400)
        length = (
            duration(int(location.end_us - location.start_us))
            if location.start_us < location.end_us < inf
            else ""
        )
        return (clock(int(location.start_us), 6), location.row.title, length)[index.column()]


class SpanTable(QTableView):
    """The table of spans, whose selection follows the timeline's."""

    picked = Signal(object)
    span_activated = Signal(int)

    def __init__(self, recording: Recording, time_view: Viewport) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.spans = SpanModel(recording, time_view, self)
        self._revealing = False
        self.setModel(self.spans)
        self.setAccessibleName("Timeline table")
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        line = self.fontMetrics().height()
        fix_row_height(self, line + 4)
        self.horizontalHeader().setDefaultSectionSize(line * 8)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setStretchLastSection(True)
        self.selectionModel().selectionChanged.connect(self._on_selected)
        self.activated.connect(self._on_activated)

    def reveal(self, span: int | None) -> None:
        spans = self.spans.spans
        row = bisect_left(spans, -1 if span is None else span)
        self._revealing = True
        if row < self.spans.rowCount() and spans[row] == span:
            self.setCurrentIndex(self.spans.index(row, _DESCRIPTION_COLUMN))
        else:
            self.clearSelection()
        self._revealing = False

    def _on_selected(self) -> None:
        if not self._revealing and (chosen := self.selectedIndexes()):
            self.picked.emit(self.spans.spans[chosen[0].row()])

    def _on_activated(self, index: QModelIndex) -> None:
        self.span_activated.emit(self.spans.spans[index.row()])
