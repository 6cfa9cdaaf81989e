"""The table of job request fields in the Verdict panel."""

from collections.abc import Iterable, Sequence
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QApplication, QFrame, QTreeWidget, QTreeWidgetItem

from workbench.gui.state.selection import SelectionTarget
from workbench.gui.theme import color, icon, mono_font
from workbench.gui.widgets.labels import plain_tooltip
from workbench.reports import submissions, values
from workbench.trace.index import TraceIndex
from workbench.trace.records import CallRecord
from workbench.util.text import counted, one_line

_COLUMNS = ("Field", "Option", "Before", "After")
_MAX_COLUMN_FRACTIONS = (0.21, 0.21, 0.36)  # The last column takes the remaining width.
_MAX_CELL_LENGTH = 300


class _Item(QTreeWidgetItem):
    def __init__(self, parent: QTreeWidgetItem, cells: Sequence[str], picked: SelectionTarget) -> None:
        super().__init__(parent, [one_line(cell, _MAX_CELL_LENGTH) for cell in cells])
        self.cells, self.picked = cells, picked


class FieldTable(QTreeWidget):
    """Shows each field of a request: the option that set it, and its value before and after the script."""

    chosen = Signal(object)  # The argument is a `SelectionTarget`.

    def __init__(self) -> None:
        super().__init__()
        self._expanded_hooks: set[str] = set()  # The user expanded the other fields of these hooks.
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
            (self._expanded_hooks.add if item.isExpanded() else self._expanded_hooks.discard)(hook)
        self._others = {}
        self.clear()
        for call in calls:
            hook, touched = call.started.hook, list(submissions.touched_fields(index, call))
            others = list(submissions.other_fields(index, call))
            changed = sum(bool(field.after or field.dropped) for field in touched)
            group = self.invisibleRootItem()
            if len(calls) > 1:
                group = self._add_heading(group, f"{hook}: {counted(changed, 'change')}", call)
                group.setForeground(0, color("text"))
            self._add_fields(group, touched, call)
            self._others[hook] = self._add_heading(group, counted(len(others), "other field"), call)
            self._add_fields(self._others[hook], others, call)
            self._others[hook].setExpanded(hook in self._expanded_hooks)
            # An earlier hook that changed nothing is collapsed to save space.
            group.setExpanded(bool(changed) or call is calls[-1])
        self._fit_columns()

    def _add_heading(self, parent: QTreeWidgetItem, text: str, call: CallRecord) -> _Item:
        item = _Item(parent, [text], SelectionTarget(call.id))
        item.setFirstColumnSpanned(True)
        item.setForeground(0, color("muted"))
        return item

    def _add_fields(
        self, parent: QTreeWidgetItem, fields: Iterable[submissions.FieldRow], call: CallRecord
    ) -> None:
        font = mono_font()
        for field in fields:
            after = f"{field.dropped} was ignored" if field.dropped else field.after
            item = _Item(
                parent,
                (field.name, field.typed, field.before, after),
                SelectionTarget(call.id, place=field.place),
            )
            where = f"\nSet at {values.place(field.place)}" if field.place else ""
            for column, tooltip in enumerate((field.doc, field.typed, field.before, after + where)):
                item.setFont(column, font)
                item.setToolTip(column, plain_tooltip(tooltip.strip()))
            item.setForeground(2, color("muted" if field.is_unset else "text"))
            item.setForeground(3, color("error" if field.dropped else "changed"))
            if field.dropped:
                item.setIcon(3, icon("circle-slash", "error"))

    def _fit_columns(self) -> None:
        for column, fraction in enumerate(_MAX_COLUMN_FRACTIONS):
            needed = max(self.sizeHintForColumn(column), self.header().sectionSizeHint(column)) + 8
            self.setColumnWidth(column, min(needed, round(fraction * self.viewport().width())))

    def _choose(self, item: QTreeWidgetItem) -> None:
        self.chosen.emit(cast(_Item, item).picked)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy) and (item := self.currentItem()):
            QApplication.clipboard().setText("\t".join(cast(_Item, item).cells).rstrip())
        else:
            super().keyPressEvent(event)
