"""The menu bar and the command palette. Their actions are enabled according to the state of the run."""

from typing import cast

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QMenuBar, QWidget

from workbench.gui.main_window.docks import Docks
from workbench.gui.main_window.menu_contents import MenuContents
from workbench.gui.main_window.menu_item import Groups, MenuItem
from workbench.gui.widgets.quick_pick import PickItem
from workbench.gui.workspace import Workspace

_RESERVED_KEYS = ("Ctrl+E", "Ctrl+K", "Ctrl+B", "Ctrl+H", "Ctrl+W")


class Menus(QObject):
    """Fills the menu bar, and keeps text fields from taking the window's shortcuts."""

    def __init__(self, bar: QMenuBar, workspace: Workspace, docks: Docks) -> None:
        super().__init__(bar)
        self._bar, self._workspace = bar, workspace
        self.items: list[tuple[QMenu, MenuItem]] = []
        contents = self._contents = MenuContents(workspace, docks, self._show_palette)
        self._add_menu("&File", contents.file())
        self._add_menu("&Edit", contents.edit())
        self._add_menu("&View", contents.view())
        self._add_menu("&Go", contents.go())
        self._add_menu("&Run", contents.run())
        self.what_if = self._add_menu("&What if", contents.what_if())
        self._add_menu("&Help", contents.help())
        session, project, recording = workspace.session, workspace.project, workspace.recording
        for signal in (session.changed, project.changed, recording.replaced, recording.cursor_moved):
            signal.connect(self._update_enabled)
        self._update_enabled()
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._on_focus_changed)

    def _on_focus_changed(self, old: QWidget | None, focused: QWidget | None) -> None:
        if focused and focused.window() is self._workspace.window:
            focused.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Reserve the window's shortcuts, which text fields would otherwise use as Emacs editing keys."""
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

    def _update_enabled(self) -> None:
        for _, item in self.items:
            item.action.setEnabled(item.is_enabled())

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
