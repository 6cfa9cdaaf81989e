"""The menu bar and the command palette. Their actions are enabled according to the state of the run."""

from typing import cast

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QMenuBar, QWidget

from workbench.gui.main_window.docks import Docks
from workbench.gui.main_window.menu_contents import Groups, MenuContents, MenuItem
from workbench.gui.widgets.quick_pick import PickItem
from workbench.gui.workspace import Workspace

_RESERVED_KEYS = ("Ctrl+E", "Ctrl+K", "Ctrl+B", "Ctrl+H", "Ctrl+W")


class Menus(QObject):
    """Fills the menu bar, and keeps text fields from taking the window's shortcuts."""

    def __init__(self, bar: QMenuBar, workspace: Workspace, docks: Docks) -> None:
        super().__init__(bar)
        self._bar, self._workspace = bar, workspace
        self.items: list[tuple[QMenu, MenuItem]] = []
        contents = MenuContents(workspace, docks, self._show_palette)
        self._add_menu("&File", contents.file())
        self._add_menu("&Edit", contents.edit())
        self._add_menu("&View", contents.view())
        self._add_menu("&Go", contents.go())
        self._add_menu("&Run", contents.run())
        self.what_if = self._add_menu("&What if", contents.what_if())
        self._add_menu("&Help", contents.help())
        recording = workspace.recording
        for signal in (
            workspace.session.changed,
            workspace.project.changed,
            recording.replaced,
            recording.cursor_moved,
        ):
            signal.connect(self._enable)
        self._enable()
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._guard_keys_in)

    def _guard_keys_in(self, old: QWidget | None, focused: QWidget | None) -> None:
        if focused and focused.window() is self._workspace.window:
            focused.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Text fields would claim these keys for Emacs's commands."""
        if event.type() != QEvent.Type.ShortcutOverride:
            return False
        return QKeySequence(cast(QKeyEvent, event).keyCombination()).toString() in _RESERVED_KEYS

    def _add_menu(self, title: str, groups: Groups) -> QMenu:
        menu = self._bar.addMenu(title)
        for group in groups:
            menu.addSeparator()
            for item in group:
                item.action.triggered.connect(lambda _checked=False, run=item.run: run())
                menu.addAction(item.action)
                self.items.append((menu, item))
        return menu

    def _enable(self) -> None:
        for _, item in self.items:
            item.action.setEnabled(item.when())

    def _show_palette(self, only_with_keys: bool) -> None:
        choices = []
        for menu, (action, _, _) in self.items:
            keys = action.shortcut().toString()
            if keys if only_with_keys else action.isEnabled():
                title, menu_title = action.text().replace("&", ""), menu.title().replace("&", "")
                choices.append(PickItem(title, action.trigger, detail=menu_title, tail=keys))
        self._workspace.quick_pick("Keyboard shortcuts" if only_with_keys else "Type a command").show_items(
            choices
        )
