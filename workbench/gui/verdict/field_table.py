"""The table of a request's fields: as typed, as the script got each, and as it left it."""

from collections.abc import Iterable
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QApplication, QFrame, QTreeWidget, QTreeWidgetItem

from workbench.gui.state.selection import SelectionTarget
from workbench.gui.theme import color, icon, mono_font
from workbench.gui.verdict import submissions
from workbench.gui.widgets.labels import plain_tooltip
from workbench.reports import values
from workbench.trace.index import TraceIndex
from workbench.trace.records import CallRecord
from workbench.util.text import counted, one_line

_COLUMNS = ("Field", "As typed", "The script got", "The script left")
_WIDEST = (0.21, 0.21, 0.36)  # Of the table; the last column has the rest.
_LONGEST_CELL = 300


class _Item(QTreeWidgetItem):
    def __init__(self, parent: QTreeWidgetItem, cells: Iterable[str], picked: SelectionTarget) -> None:
        super().__init__(parent, [one_line(cell, _LONGEST_CELL) for cell in cells])
        self.picked = picked


class FieldTable(QTreeWidget):
    chosen = Signal(object)  # A `Picked`.

    def __init__(self) -> None:
        super().__init__()
        self._all_open: set[str] = set()  # Hooks whose other fields the user has opened.
        self._others: dict[str, _Item] = {}
        self.setAccessibleName("Fields")
        self.setHeaderLabels(_COLUMNS)
        self.setUniformRowHeights(True)
        self.setIndentation(self.fontMetrics().height() - 3)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.header().setDefaultSectionSize(self.header().minimumSectionSize())
        self.itemClicked.connect(self._choose)
        self.itemActivated.connect(self._choose)
        self.itemExpanded.connect(self._fit_columns)

    def show_calls(self, index: TraceIndex, calls: list[CallRecord]) -> None:
        for hook, item in self._others.items():
            (self._all_open.add if item.isExpanded() else self._all_open.discard)(hook)
        self._others = {}
        self.clear()
        for call in calls:
            hook, touched = call.started.hook, list(submissions.touched_fields(index, call))
            others = list(submissions.other_fields(index, call))
            changed = sum(bool(it.after or it.dropped) for it in touched)
            group = self.invisibleRootItem()
            if len(calls) > 1:
                group = self._heading(group, f"{hook}: {counted(changed, 'change')}", call)
                group.setForeground(0, color("text"))
            self._add(group, touched, call)
            self._others[hook] = self._heading(group, f"The other {len(others)} fields", call)
            self._add(self._others[hook], others, call)
            self._others[hook].setExpanded(hook in self._all_open)
            # With several hooks, those that did nothing make room.
            group.setExpanded(bool(changed) or call is calls[-1])
        self._fit_columns()

    def _heading(self, parent: QTreeWidgetItem, text: str, call: CallRecord) -> _Item:
        item = _Item(parent, [text], SelectionTarget(call.id))
        item.setFirstColumnSpanned(True)
        item.setForeground(0, color("muted"))
        return item

    def _add(self, parent: QTreeWidgetItem, lines: Iterable[submissions.FieldRow], call: CallRecord) -> None:
        font = mono_font()
        for line in lines:
            left = f"{line.dropped} was dropped" if line.dropped else line.after
            item = _Item(
                parent, (line.name, line.typed, line.before, left), SelectionTarget(call.id, place=line.place)
            )
            where = f"\nSet at {values.place(line.place)}" if line.place else ""
            for column, tip in enumerate((line.doc, line.typed, line.before, left + where)):
                item.setFont(column, font)
                item.setToolTip(column, plain_tooltip(tip.strip()))
            item.setForeground(2, color("muted" if line.is_unset else "text"))
            item.setForeground(3, color("error" if line.dropped else "changed"))
            if line.dropped:
                item.setIcon(3, icon("circle-slash", "error"))

    def _fit_columns(self) -> None:
        for column, share in enumerate(_WIDEST):
            wanted = max(self.sizeHintForColumn(column), self.header().sectionSizeHint(column)) + 8
            self.setColumnWidth(column, min(wanted, round(share * self.viewport().width())))

    def _choose(self, item: QTreeWidgetItem) -> None:
        self.chosen.emit(cast(_Item, item).picked)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy) and (item := self.currentItem()):
            QApplication.clipboard().setText("\t".join(map(item.text, range(len(_COLUMNS)))).rstrip())
        else:
            super().keyPressEvent(event)
