"""The toolbar: the debugger's buttons, what to run and how fast, the cluster's clock, and Export."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QMenu, QSizePolicy, QToolBar, QToolButton, QWidget

from workbench.gui.shell.choices import LUA_VERSIONS, PACES
from workbench.gui.theme import icon, mono_font
from workbench.gui.theme.controls import tool_button
from workbench.gui.widgets.text import plain_label
from workbench.gui.workspace import Workspace
from workbench.reports import values

_BUTTONS = (
    ("run", "pause"),
    ("next-hook", "over", "into", "out"),
    ("back", "previous-hook"),
    ("restart", "stop"),
)
_ALWAYS_NAMED = ("run", "next-hook", "export")
_NAMED_IF_ROOM = (("over", "into", "out", "back"), ("pause", "stop"), ("previous-hook", "restart"))


def _combo(name: str, tip: str) -> QComboBox:
    combo = QComboBox()
    combo.setAccessibleName(name)
    combo.setToolTip(tip)
    combo.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return combo


class Choosers(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._project = workspace.project
        self.scenario = _combo("Scenario", "The scenario to play")
        self.scenario.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.scenario.setMaximumWidth(self.fontMetrics().height() * 13)
        self.lua = _combo("Lua version", "The Lua that your site's Slurm links")
        for version in LUA_VERSIONS:
            self.lua.addItem(f"Lua {version}", version)
        self.seed = QToolButton()
        self.seed.setToolTip("The seed decides the order of threads that could run at once")
        self.seed.clicked.connect(workspace.actions["seed"].trigger)
        self.pace = _combo("Pace", "How fast cluster time passes")
        for title, pace in PACES.items():
            self.pace.addItem(title, pace)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(4)
        for part in (self.scenario, self.lua, self.pace, self.seed):
            row.addWidget(part)
        restart_with = workspace.debugger.restart_with
        self.scenario.activated.connect(lambda: restart_with(scenario=self.scenario.currentData()))
        self.lua.activated.connect(lambda: restart_with(lua=self.lua.currentData()))
        self.pace.activated.connect(lambda: workspace.session.set_pace(self.pace.currentData()))
        workspace.session.pace_changed.connect(
            lambda pace: self.pace.setCurrentIndex(self.pace.findData(int(pace)))
        )
        self._project.changed.connect(self._show_project)
        self._show_project()

    def _show_project(self) -> None:
        project = self._project
        setup = project.header.setup if project.header else None
        playing = project.memory.scenario if project.trouble else setup and setup.scenario
        self.scenario.clear()
        for file in dict.fromkeys((*project.scenarios, *([playing] if playing else []))):
            self.scenario.addItem(icon("beaker", "muted"), file.removesuffix(".scenario.yaml"), file)
        self.scenario.setCurrentIndex(self.scenario.findData(playing))
        self.scenario.view().setMinimumWidth(self.scenario.view().sizeHintForColumn(0) + 20)
        self.lua.setCurrentIndex(self.lua.findData(setup.lua if setup else "5.4"))
        self.seed.setText(f"Seed {setup.seed if setup else 0}")
        for part in (self.scenario, self.lua, self.seed):
            part.setEnabled(project.folder is not None)


class Toolbar(QToolBar):
    def __init__(self, workspace: Workspace, what_if: QMenu) -> None:
        super().__init__("Debugger")
        self._workspace = workspace
        self.setObjectName("toolbar")
        self.setMovable(False)
        self.setIconSize(QSize(1, 1) * (self.fontMetrics().height() + 1))
        self.toggleViewAction().setVisible(False)
        for group in _BUTTONS:
            self.addActions([workspace.actions[name] for name in group])
            self.addSeparator()
        self.what_if = tool_button("wand", "What if: change the run by hand", lambda: None)
        self.what_if.setText("What if")
        self.what_if.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.what_if.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.what_if.setMenu(what_if)
        self.choosers = Choosers(workspace)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.clock = plain_label("00:00.000")
        self.clock.setFont(mono_font())
        self.clock.setToolTip("Cluster time since the start")
        for widget in (self.what_if, gap, self.choosers):
            self.addWidget(widget)
        self.addSeparator()
        self.addWidget(self.clock)
        self.addSeparator()
        self.addAction(workspace.actions["export"])
        self._name_buttons(_ALWAYS_NAMED, True)
        workspace.project.changed.connect(self._fit_names)
        workspace.recording.clock_moved.connect(self._show_time)
        workspace.recording.replaced.connect(self._show_time)

    def button(self, name: str) -> QToolButton:
        button = self.widgetForAction(self._workspace.actions[name])
        assert isinstance(button, QToolButton)
        return button

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit_names()

    def _fit_names(self) -> None:
        for names in _NAMED_IF_ROOM:
            self._name_buttons(names, True)
        for names in reversed(_NAMED_IF_ROOM):
            if self._needed_width() > self.width():
                self._name_buttons(names, False)

    def _needed_width(self) -> int:
        widgets = (self.widgetForAction(action) for action in self.actions())
        return sum(max(widget.sizeHint().width(), 0) + 2 for widget in widgets) + 24

    def _name_buttons(self, names: tuple[str, ...], named: bool) -> None:
        styles = Qt.ToolButtonStyle
        for name in names:
            self.button(name).setToolButtonStyle(
                styles.ToolButtonTextBesideIcon if named else styles.ToolButtonIconOnly
            )

    def _show_time(self) -> None:
        self.clock.setText(values.clock(self._workspace.recording.now_us))
