"""The base classes of the panels, which provide a placeholder for the empty state and lazy refreshing."""

from collections.abc import Sequence
from time import monotonic

from PySide6.QtCore import QSize, QTimer, SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from workbench.gui.session.debug_client import ClientState
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.widgets.layout import hbox, surface, vbox
from workbench.gui.widgets.placeholder import EmptyState, Placeholder
from workbench.gui.widgets.row_tree import RowTree
from workbench.gui.widgets.rows import TreeRow
from workbench.gui.workspace import Workspace

_PACED_REFRESH_MS = 100
_STREAMING_REFRESH_MS = 300  # At full speed, fewer refreshes leave more CPU time for the simulation.
_REFRESH_GAP_MS = 8


class Panel(QWidget):
    """A dockable panel. Subclasses fill `body` and implement `refresh`, which runs only while visible."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.recording = workspace.recording
        self.session = workspace.session
        self.shared_actions = workspace.actions
        self.placeholder = Placeholder()
        content = QWidget()
        self.body = vbox(content, spacing=0)
        self._pages = QStackedLayout()
        self._column = vbox(self, self._pages, spacing=0, stretch=self._pages)
        self._pages.addWidget(content)
        self._pages.addWidget(self.placeholder)
        self._stale = True
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._on_refresh_timer)
        recording = self.recording
        self.refresh_on(recording.replaced, recording.extended, recording.cursor_moved)
        self.refresh_on(self.session.changed, workspace.project.changed)

    def refresh(self) -> EmptyState | None:
        """Update the content, or return the empty state to show in its place."""
        raise NotImplementedError

    def add_banner(self, banner: QWidget) -> None:
        """Add a message at the top that stays visible when the placeholder replaces the content."""
        self._column.insertWidget(0, banner)

    def add_footer(self, first: QWidget, *others: QWidget) -> None:
        """Add a row of controls that stays visible when the placeholder replaces the content."""
        footer = surface("base")
        hbox(footer, first, *others, margins=(6, 1, 6, 3), stretch=first)
        self._column.addWidget(footer)

    def pick(self, picked: SelectionTarget | None) -> None:
        """Make this the window's selection, with this panel as its origin."""
        if picked:
            self.workspace.selection.pick(picked, self)

    def refresh_on(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(self.invalidate)

    def pick_row(self, row: TreeRow) -> None:
        self.pick(row.picked)

    def invalidate(self) -> None:
        self._stale = True
        if not self.session.is_running:
            self._timer.start(0)
        elif self.session.state is ClientState.RUNNING and not self._timer.isActive():
            self._timer.start(_PACED_REFRESH_MS if self.session.pace else _STREAMING_REFRESH_MS)

    def _on_refresh_timer(self) -> None:
        """Refresh the panel. During a run, panels leave a gap between their refreshes for user input."""
        if self.session.is_running and monotonic() < self.workspace.next_panel_refresh_time:
            self._timer.start(_REFRESH_GAP_MS)
        elif self._stale and self.isVisible():
            self.refresh_if_stale()
            self.workspace.next_panel_refresh_time = monotonic() + _REFRESH_GAP_MS / 1000

    def refresh_if_stale(self) -> None:
        if self._stale and self.isVisible():
            self._stale = False
            if empty_state := self.refresh():
                self.placeholder.show_state(empty_state)
            self._pages.setCurrentIndex(1 if empty_state else 0)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh_if_stale()

    def minimumSizeHint(self) -> QSize:
        return QSize(8, 3) * self.fontMetrics().height()


class TreePanel(Panel):
    """A panel that consists of one tree. Choosing a row makes the row's target the window's selection."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(workspace)
        self.tree = RowTree(name)
        self.body.addWidget(self.tree, 1)
        self.setFocusProxy(self.tree)
        self.tree.chosen.connect(self.pick_row)

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        raise NotImplementedError

    def refresh(self) -> EmptyState | None:
        rows = self.rows()
        self.tree.show_rows(() if isinstance(rows, EmptyState) else rows)
        return rows if isinstance(rows, EmptyState) else None
