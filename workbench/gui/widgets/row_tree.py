"""The tree widget that most panels use."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import cast

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QFrame, QMenu, QTreeWidget, QTreeWidgetItem

from workbench.gui.widgets.labels import without_mnemonic
from workbench.gui.widgets.row_delegate import RowDelegate
from workbench.gui.widgets.row_editor import RowEditor
from workbench.gui.widgets.rows import TreeRow

Path = tuple[Hashable, ...]
_INDICATOR = QTreeWidgetItem.ChildIndicatorPolicy


class RowItem(QTreeWidgetItem):
    """The Qt item for a `TreeRow`. Its path is the sequence of keys from the root."""

    def __init__(self, row: TreeRow, path: Path) -> None:
        super().__init__()
        self.row = row
        self.path = path


def _children(item: QTreeWidgetItem) -> list[RowItem]:
    return [cast(RowItem, item.child(i)) for i in range(item.childCount())]


def _path_to(rows: Sequence[TreeRow], keys: Sequence[Hashable]) -> Path:
    """Return the longest path that follows these keys, including the keys of any range rows on the way."""
    for row in rows if keys else ():
        is_range = row.contains_key is not None and row.contains_key(keys[0])
        if is_range or row.key == keys[0]:
            rest = keys if is_range else keys[1:]
            return (row.key, *_path_to(row.children() if row.children and rest else (), rest))
    return ()


class RowTree(QTreeWidget):
    """A tree that builds only the expanded rows, and keeps its selection and expansion when rows change."""

    chosen = Signal(object)  # Carries the `TreeRow` that the user selected.

    def __init__(self, name: str) -> None:
        super().__init__()
        self._expanded: dict[Path, bool] = {}  # The rows that the user expanded or collapsed.
        self._revealed: set[Path] = set()  # These stay expanded only until another row is revealed.
        self._rows: Sequence[TreeRow] = ()
        self._is_syncing = False
        self.setAccessibleName(name)
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(self.fontMetrics().height() - 3)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(RowDelegate(self, lambda index: cast(RowItem, self.itemFromIndex(index)).row))
        self.itemExpanded.connect(self._on_toggled)
        self.itemCollapsed.connect(self._on_toggled)
        self.currentItemChanged.connect(self._on_chosen)
        self.itemPressed.connect(self._on_chosen)
        self.itemClicked.connect(lambda item: item.row.click and item.row.click())
        self.itemDoubleClicked.connect(self._run_first_command)

    def show_rows(self, rows: Sequence[TreeRow]) -> None:
        self._rows = rows
        self.setRootIsDecorated(any(row.children for row in rows))
        self._without_signals(lambda: self._sync_items(self.invisibleRootItem(), (), rows))

    def shown_items(self, parent: QTreeWidgetItem | None = None) -> Iterator[RowItem]:
        for item in _children(parent or self.invisibleRootItem()):
            yield item
            yield from self.shown_items(item)

    def reveal(self, path: Sequence[Hashable]) -> None:
        """Expand to a row and select it, or its nearest existing ancestor, without taking the focus."""
        found_path = _path_to(self._rows, path)
        self._revealed = {found_path[:depth] for depth in range(1, len(found_path))}
        self.show_rows(self._rows)
        self.select_item(next((item for item in self.shown_items() if item.path == found_path), None))

    def select_item(self, item: RowItem | None) -> None:
        if item:
            self._without_signals(lambda: self.setCurrentItem(item))
            self.scrollToItem(item)
        else:
            self.clearSelection()

    @property
    def current_row(self) -> TreeRow | None:
        item = self.currentItem()
        return item.row if isinstance(item, RowItem) else None

    def _without_signals(self, change: Callable[[], object]) -> None:
        """Make a change without treating it as a user action."""
        was_syncing, self._is_syncing = self._is_syncing, True
        try:
            change()
        finally:
            self._is_syncing = was_syncing

    def _sync_items(self, parent: QTreeWidgetItem, path: Path, rows: Sequence[TreeRow]) -> None:
        wanted = {row.key for row in rows}
        for position, item in reversed(list(enumerate(_children(parent)))):
            if item.row.key not in wanted:
                self._remove_child(parent, position)
        for position, row in enumerate(rows):
            item = cast(RowItem, parent.child(position))
            if item is None or item.row.key != row.key:
                item = RowItem(row, (*path, row.key))
                parent.insertChild(position, item)
            item.row = row
            item.setText(0, row.text[:500])  # This is for screen readers and type-ahead search.
            item.setChildIndicatorPolicy(
                _INDICATOR.ShowIndicator if row.children else _INDICATOR.DontShowIndicator
            )
            self._sync_children(item)
        while parent.childCount() > len(rows):
            self._remove_child(parent, len(rows))
        self.viewport().update()

    def _remove_child(self, parent: QTreeWidgetItem, position: int) -> None:
        """Remove a child. If it is selected, clear the selection, which Qt would move to a neighbour."""
        if (current := self.currentItem()) and isinstance(current, RowItem):
            path = cast(RowItem, parent.child(position)).path
            if current.path[: len(path)] == path:
                self.selectionModel().clear()
        parent.takeChild(position)

    def _sync_children(self, item: RowItem) -> None:
        is_open = item.path in self._revealed or self._expanded.get(item.path, item.row.starts_open)
        children = item.row.children if is_open else None
        self._sync_items(item, item.path, children() if children else ())
        item.setExpanded(children is not None)

    def _on_toggled(self, item: RowItem) -> None:
        if not self._is_syncing:
            self._revealed.discard(item.path)
            self._expanded[item.path] = item.isExpanded()
            self._without_signals(lambda: self._sync_children(item))

    def _on_chosen(self, item: RowItem | None) -> None:
        if item and not self._is_syncing:
            row = item.row
            self._expanded |= dict.fromkeys((item.path[:depth] for depth in range(1, len(item.path))), True)
            if row.choose:
                row.choose()
            self.chosen.emit(row)

    def _run_first_command(self, item: RowItem) -> None:
        if item.row.commands:
            item.row.commands[0].run()
        elif not item.row.children:  # A double-click on any other row expands it.
            self.edit_current_row()

    def edit_current_row(self) -> None:
        item = self.currentItem()
        if isinstance(item, RowItem) and item.row.edit:
            self.scrollToItem(item)
            RowEditor(self, self.visualItemRect(item), item.row.edit)

    def event(self, event: QEvent) -> bool:
        """Keep F2 for editing the row, although the window has the same shortcut."""
        is_override = event.type() == QEvent.Type.ShortcutOverride
        row = self.current_row if is_override and cast(QKeyEvent, event).key() == Qt.Key.Key_F2 else None
        if row and row.edit:
            event.accept()
            return True
        return super().event(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Qt makes the first row current on focus, which must not count as the user selecting it."""
        self._without_signals(partial(super().focusInEvent, event))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        row = self.current_row
        if row and event.matches(QKeySequence.StandardKey.Copy):
            _copy(row)
        elif row and event.key() == Qt.Key.Key_Space and row.toggle:
            row.toggle()
        elif row and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._on_chosen(cast(RowItem, self.currentItem()))
            if row.click:
                row.click()
            elif row.commands:
                row.commands[0].run()
            else:
                self.edit_current_row()
        elif event.key() == Qt.Key.Key_F2:
            self.edit_current_row()
        elif row and event.key() == Qt.Key.Key_Delete and row.remove:
            row.remove()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if row := self.current_row:
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            for command in row.all_commands:
                menu.addAction(without_mnemonic(command.title)).triggered.connect(
                    lambda _=False, c=command: c.run()
                )
            if row.edit:
                menu.addAction(row.edit.title).triggered.connect(self.edit_current_row)
            menu.addAction("Copy").triggered.connect(lambda: _copy(row))
            menu.popup(event.globalPos())


def _copy(row: TreeRow) -> None:
    if row.copy:
        row.copy()
    else:
        QApplication.clipboard().setText(row.clipboard_text or row.text)
