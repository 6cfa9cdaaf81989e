"""The toolbar: the debugger's buttons, the options of the run, the simulated time and Export."""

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
from workbench.slurm.releases import DEFAULT_RELEASE, RELEASES


def _combo(name: str, tooltip: str) -> QComboBox:
    combo = QComboBox()
    combo.setAccessibleName(name)
    combo.setToolTip(tooltip)
    combo.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return combo


class RunSelectors(QWidget):
    """The controls that select the scenario, the Slurm release, the Lua version, the speed and the seed."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._project = workspace.project
        self.scenario = _combo("Scenario", "The scenario to run")
        self.scenario.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.scenario.setMaximumWidth(self.fontMetrics().height() * 13)
        self.slurm = _combo("Slurm release", "Select the Slurm release that your site runs")
        for release in reversed(RELEASES):
            self.slurm.addItem(f"Slurm {release}", release.name)
        self.lua = _combo("Lua version", "Select the Lua version that your Slurm is built with")
        for version in LUA_VERSIONS:
            self.lua.addItem(f"Lua {version}", version)
        self.seed = QToolButton()
        self.seed.setToolTip("The seed sets the order in which concurrent threads run")
        self.seed.clicked.connect(workspace.actions.choose_seed.trigger)
        self.pace = _combo("Speed", "How fast simulated time passes")
        for title, pace in PACES.items():
            self.pace.addItem(title, pace)
        hbox(self, self.scenario, self.slurm, self.lua, self.pace, self.seed, spacing=4)
        restart_with = workspace.debugger.restart_with
        self.scenario.activated.connect(lambda: restart_with(scenario=self.scenario.currentData()))
        self.slurm.activated.connect(lambda: restart_with(slurm=self.slurm.currentData()))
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
        current = project.settings.scenario if project.error else setup and setup.scenario
        self.scenario.clear()
        for file in dict.fromkeys((*project.scenarios, *([current] if current else []))):
            self.scenario.addItem(icon("beaker", "muted"), scenario_stem(file), file)
        self.scenario.setCurrentIndex(self.scenario.findData(current))
        self.scenario.view().setMinimumWidth(self.scenario.view().sizeHintForColumn(0) + 20)
        # After a failed load, the header still describes the previous choice.
        release = project.slurm or (setup.slurm if setup else DEFAULT_RELEASE.name)
        self.slurm.setCurrentIndex(self.slurm.findData(release))
        self.lua.setCurrentIndex(self.lua.findData(setup.lua if setup else "5.4"))
        self.seed.setText(f"Seed {setup.seed if setup else 0}")
        for part in (self.scenario, self.slurm, self.lua, self.seed):
            part.setEnabled(project.folder is not None)


class Toolbar(QToolBar):
    """The main toolbar, which hides some labels and selectors when the window is narrow."""

    def __init__(self, workspace: Workspace, what_if: QMenu) -> None:
        super().__init__("Debugger")
        self._workspace, actions = workspace, workspace.actions
        self.setObjectName("toolbar")
        self.setMovable(False)
        self.setIconSize(QSize(1, 1) * (self.fontMetrics().height() + 1))
        self.toggleViewAction().setVisible(False)
        steps = actions.step_over, actions.step_into, actions.step_out
        self._optional_labels = (  # In a narrow window, the last group loses its labels first.
            (actions.next_hook, actions.export),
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
        self.what_if = tool_button(
            "wand", "What if: force a result, or inject a fault into the run", lambda: None
        )
        self.what_if.setText("What if")
        self.what_if.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.what_if.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.what_if.setMenu(what_if)
        self.selectors = RunSelectors(workspace)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.clock = plain_label("00:00.000")
        self.clock.setFont(mono_font())
        self.clock.setToolTip("Simulated time since the start of the run")
        for widget in (self.what_if, gap, self.selectors):
            self.addWidget(widget)
        self.addSeparator()
        self.addWidget(self.clock)
        self.addSeparator()
        self.addAction(actions.export)
        self._label_buttons((actions.run,), labelled=True)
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
        optional = self.selectors.seed, self.selectors.pace, self.selectors.lua  # The Run menu has them too.
        for selector in optional:
            selector.show()
        for actions in self._optional_labels:
            self._label_buttons(actions, labelled=True)
        for actions in reversed(self._optional_labels):
            if self._needed_width() > self.width():
                self._label_buttons(actions, labelled=False)
        for selector in optional:
            if self._needed_width() > self.width():
                selector.hide()

    def _needed_width(self) -> int:
        widgets = (self.widgetForAction(action) for action in self.actions())
        return sum(max(widget.sizeHint().width(), 0) + 2 for widget in widgets) + 24

    def _label_buttons(self, actions: Iterable[QAction], labelled: bool) -> None:
        styles = Qt.ToolButtonStyle
        for action in actions:
            self.button(action).setToolButtonStyle(
                styles.ToolButtonTextBesideIcon if labelled else styles.ToolButtonIconOnly
            )

    def _show_time(self) -> None:
        self.clock.setText(values.clock(self._workspace.recording.now_us))
