"""The main window: the editor in the middle, the panels around it."""

from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QMainWindow, QWidget

from workbench.gui.files.file_drop import FileDrop
from workbench.gui.files.saved_tabs import SavedTabs
from workbench.gui.main_window.docks import Docks
from workbench.gui.main_window.editor_sync import EditorSync
from workbench.gui.main_window.menus import Menus
from workbench.gui.main_window.notifications import Notifications
from workbench.gui.main_window.sizing import PanelSizer, ScreenFitter
from workbench.gui.main_window.status_bar import StatusBar
from workbench.gui.main_window.toolbar import Toolbar
from workbench.gui.session.engine_client import EngineClient
from workbench.gui.state.preferences import Preferences
from workbench.gui.theme import current_theme
from workbench.gui.widgets.layout import vbox
from workbench.gui.workspace import Workspace

NAME = "Slurm Lua Workbench"

_MAX_DEFAULT_SIZE = (1720, 1040)


class MainWindow(QMainWindow):
    """The main window, which opens the project, scenario, script or trace at `path`."""

    def __init__(
        self, preferences: Preferences, client: EngineClient, path: Path, size: tuple[int, int] | None = None
    ) -> None:
        current_theme().choose(preferences.values.theme)
        super().__init__()
        self.setWindowTitle(NAME)
        if not self.restoreGeometry(preferences.values.geometry):
            available = self.screen().availableSize()
            self.resize(QSize(*size) if size else available.boundedTo(QSize(*_MAX_DEFAULT_SIZE)))
        self.workspace = workspace = Workspace(self, preferences, client)
        middle = QWidget()
        vbox(middle, workspace.editor, workspace.notices, spacing=0, stretch=workspace.editor)
        workspace.editor.file_banner_changed.connect(workspace.notices.set_suppressed)
        self.setCentralWidget(middle)
        self.docks = Docks(self, workspace)
        self.menus = Menus(self.menuBar(), workspace, self.docks)
        self.toolbar = Toolbar(workspace, self.menus.what_if)
        self.addToolBar(self.toolbar)
        self.status = StatusBar(workspace)
        self.setStatusBar(self.status)
        self._saved_tabs = SavedTabs(workspace)
        EditorSync(workspace, self._saved_tabs)
        FileDrop(workspace)
        self.notifications = Notifications(workspace, self.docks)
        PanelSizer(workspace, self.docks)
        if size is None:
            ScreenFitter(self)
        workspace.project.loaded.connect(self._show_title)
        workspace.project.open(path)

    def _show_title(self) -> None:
        path = self.workspace.project.path
        self.setWindowTitle(f"{path.name.replace('[*]', '[*][*]')} - {NAME}" if path else NAME)

    def closeEvent(self, event: QCloseEvent) -> None:
        """Save the settings and close without asking, because the editor keeps unsaved text as a draft."""
        workspace = self.workspace
        workspace.preferences.values.geometry = bytes(self.saveGeometry().data())
        self.docks.save_layout()
        self._saved_tabs.store()
        workspace.preferences.save()
        workspace.session.close()
        super().closeEvent(event)
