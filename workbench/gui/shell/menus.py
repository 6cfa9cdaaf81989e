"""Turns the action table into Qt's actions and menus, and keeps them enabled as the run's state allows."""

from typing import cast

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QMenuBar, QWidget

from workbench.gui.shell.actions import ACTIONS, MENUS, Action
from workbench.gui.theme import icon
from workbench.gui.workspace import Workspace

_CONTESTED_KEYS = ("Ctrl+E", "Ctrl+K", "Ctrl+B", "Ctrl+H", "Ctrl+W")
_ICON_ROLES = {"run": "success", "restart": "success", "stop": "text", "export": "text"}


class Menus(QObject):
    def __init__(self, bar: QMenuBar, workspace: Workspace) -> None:
        super().__init__(bar)
        self._workspace = workspace
        self.by_title: dict[str, QMenu] = {}
        for title, groups in MENUS.items():
            menu = self.by_title[title.replace("&", "")] = bar.addMenu(title)
            for group in groups:
                menu.addSeparator()
                menu.addActions([self._make(action, title.replace("&", "")) for action in group])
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
        return QKeySequence(cast(QKeyEvent, event).keyCombination()).toString() in _CONTESTED_KEYS

    def _make(self, action: Action, menu: str) -> QAction:
        made = self._workspace.actions[action.name] = QAction(action.title, self._workspace.window)
        plain = action.title.replace("&", "").removesuffix("…")
        made.setIconText(action.short or action.title.replace("&", ""))
        made.setShortcuts(QKeySequence.listFromString(action.keys) if action.keys else [])
        made.setToolTip(f"{plain} ({made.shortcut().toString()})" if action.keys else plain)
        made.setData(menu)
        if action.icon:
            made.setIcon(icon(action.icon, _ICON_ROLES.get(action.name, "accent")))
        made.triggered.connect(lambda: action.run(self._workspace))
        return made

    def _enable(self) -> None:
        for action in ACTIONS:
            self._workspace.actions[action.name].setEnabled(action.when(self._workspace))
