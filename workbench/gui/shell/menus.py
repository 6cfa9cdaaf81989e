"""Turns the action table into Qt's actions and menus, and keeps them enabled as the run's state allows."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from workbench.gui.shell.actions import ACTIONS, MENUS, Action
from workbench.gui.theme import icon

if TYPE_CHECKING:
    from workbench.gui.window import Window

_ICON_ROLES = {"run": "success", "restart": "success", "stop": "text", "export": "text"}


class Menus(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._workspace = window, window.workspace
        self.by_title: dict[str, QMenu] = {}
        for title, groups in MENUS.items():
            menu = self.by_title[title.replace("&", "")] = window.menuBar().addMenu(title)
            for group in groups:
                menu.addSeparator()
                menu.addActions([self._make(action, title.replace("&", "")) for action in group])
        workspace = self._workspace
        recording = workspace.recording
        for signal in (
            workspace.session.changed,
            workspace.project.changed,
            recording.replaced,
            recording.cursor_moved,
        ):
            signal.connect(self._enable)
        self._enable()

    def _make(self, action: Action, menu: str) -> QAction:
        made = self._workspace.actions[action.name] = QAction(action.title, self._window)
        plain = action.title.replace("&", "").removesuffix("…")
        made.setIconText(action.short or action.title.replace("&", ""))
        made.setShortcuts(QKeySequence.listFromString(action.keys) if action.keys else [])
        made.setToolTip(f"{plain} ({made.shortcut().toString()})" if action.keys else plain)
        made.setData(menu)
        if action.icon:
            made.setIcon(icon(action.icon, _ICON_ROLES.get(action.name, "accent")))
        made.triggered.connect(lambda: action.run(self._window))
        return made

    def _enable(self) -> None:
        for action in ACTIONS:
            self._workspace.actions[action.name].setEnabled(action.when(self._workspace))
