"""The toolbar: the debugger's buttons, what to run and how fast, the cluster's clock, and Export."""

from collections.abc import Iterable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QComboBox, QMenu, QSizePolicy, QToolBar, QToolButton, QWidget

from workbench.gui.main_window.option_pickers import LUA_VERSIONS, PACES
from workbench.gui.theme import icon, mono_font
from workbench.gui.theme.buttons import tool_button
from workbench.gui.widgets.labels import plain_label
from workbench.gui.widgets.layout import hbox
from workbench.gui.workspace import Workspace
from workbench.project.scenario.file_names import scenario_stem
from workbench.reports import values


def _combo(name: str, tip: str) -> QComboBox:
    combo = QComboBox()
    combo.setAccessibleName(name)
    combo.setToolTip(tip)
    combo.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return combo


class RunSelectors(QWidget):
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
        self.seed.clicked.connect(workspace.actions.choose_seed.trigger)
        self.pace = _combo("Pace", "How fast cluster time passes")
        for title, pace in PACES.items():
            self.pace.addItem(title, pace)
        hbox(self, self.scenario, self.lua, self.pace, self.seed, spacing=4)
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
        playing = project.settings.scenario if project.error else setup and setup.scenario
        self.scenario.clear()
        for file in dict.fromkeys((*project.scenarios, *([playing] if playing else []))):
            self.scenario.addItem(icon("beaker", "muted"), scenario_stem(file), file)
        self.scenario.setCurrentIndex(self.scenario.findData(playing))
        self.scenario.view().setMinimumWidth(self.scenario.view().sizeHintForColumn(0) + 20)
        self.lua.setCurrentIndex(self.lua.findData(setup.lua if setup else "5.4"))
        self.seed.setText(f"Seed {setup.seed if setup else 0}")
        for part in (self.scenario, self.lua, self.seed):
            part.setEnabled(project.folder is not None)


class Toolbar(QToolBar):
    def __init__(self, workspace: Workspace, what_if: QMenu) -> None:
        super().__init__("Debugger")
        self._workspace, actions = workspace, workspace.actions
        self.setObjectName("toolbar")
        self.setMovable(False)
        self.setIconSize(QSize(1, 1) * (self.fontMetrics().height() + 1))
        self.toggleViewAction().setVisible(False)
        steps = actions.step_over, actions.step_into, actions.step_out
        self._named_if_room = (  # In a narrow window, the last group loses its labels first.
            (*steps, actions.step_back),
            (actions.pause, actions.stop),
            (actions.previous_hook, actions.restart),
        )
        for group in (
            (actions.run, actions.pause),
            (actions.next_hook, *steps),
            (actions.step_back, actions.previous_hook),
            (actions.restart, actions.stop),
        ):
            self.addActions(group)
            self.addSeparator()
        self.what_if = tool_button("wand", "What if: change the run by hand", lambda: None)
        self.what_if.setText("What if")
        self.what_if.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.what_if.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.what_if.setMenu(what_if)
        self.selectors = RunSelectors(workspace)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.clock = plain_label("00:00.000")
        self.clock.setFont(mono_font())
        self.clock.setToolTip("Cluster time since the start")
        for widget in (self.what_if, gap, self.selectors):
            self.addWidget(widget)
        self.addSeparator()
        self.addWidget(self.clock)
        self.addSeparator()
        self.addAction(actions.export)
        self._label_buttons((actions.run, actions.next_hook, actions.export), named=True)
        workspace.project.changed.connect(self._fit_labels)
        workspace.recording.clock_moved.connect(self._show_time)
        workspace.recording.replaced.connect(self._show_time)

    def button(self, action: QAction) -> QToolButton:
        button = self.widgetForAction(action)
        assert isinstance(button, QToolButton)
        return button

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit_labels()

    def _fit_labels(self) -> None:
        for actions in self._named_if_room:
            self._label_buttons(actions, named=True)
        for actions in reversed(self._named_if_room):
            if self._needed_width() > self.width():
                self._label_buttons(actions, named=False)

    def _needed_width(self) -> int:
        widgets = (self.widgetForAction(action) for action in self.actions())
        return sum(max(widget.sizeHint().width(), 0) + 2 for widget in widgets) + 24

    def _label_buttons(self, actions: Iterable[QAction], named: bool) -> None:
        styles = Qt.ToolButtonStyle
        for action in actions:
            self.button(action).setToolButtonStyle(
                styles.ToolButtonTextBesideIcon if named else styles.ToolButtonIconOnly
            )

    def _show_time(self) -> None:
        self.clock.setText(values.clock(self._workspace.recording.now_us))
