"""The main window: the editor in the middle, the panels around it."""

from pathlib import Path

from PySide6.QtCore import QMimeData, QSize, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QPaintEvent
from PySide6.QtWidgets import QMainWindow, QVBoxLayout, QWidget

from workbench.gui.session.link import EngineLink
from workbench.gui.shell.announcer import Announcer
from workbench.gui.shell.docks import Docks
from workbench.gui.shell.editor_link import EditorLink
from workbench.gui.shell.menus import Menus
from workbench.gui.shell.status import StatusBar
from workbench.gui.shell.toolbar import Toolbar
from workbench.gui.state.preferences import Preferences
from workbench.gui.theme import current_theme
from workbench.gui.workspace import Workspace

NAME = "Slurm Lua Workbench"
_PANELS_WAIT_MS = 400  # At most, for a large trace.
_LARGEST_DEFAULT = (1720, 1040)


class Window(QMainWindow):
    def __init__(
        self, preferences: Preferences, link: EngineLink, path: Path, size: tuple[int, int] | None = None
    ) -> None:
        """`path` is opened as soon as the window has been painted."""
        current_theme().choose(preferences.values.theme)
        super().__init__()
        self._first_path: Path | None = path
        self.setWindowTitle(NAME)
        self.setAcceptDrops(True)
        if not self.restoreGeometry(preferences.values.geometry):
            room = self.screen().availableSize()
            self.resize(QSize(*size) if size else room.boundedTo(QSize(*_LARGEST_DEFAULT)))
        self.workspace = workspace = Workspace(self, preferences, link)
        workspace.project.reading = path
        self.setCentralWidget(self._middle())
        self.menus = Menus(self.menuBar(), workspace)
        self.toolbar = Toolbar(workspace, self.menus.by_title["What if"])
        self.addToolBar(self.toolbar)
        self.status = StatusBar(workspace)
        self.setStatusBar(self.status)
        workspace.docks = Docks(self, workspace)
        EditorLink(workspace)
        self.announcer = Announcer(workspace)
        workspace.project.loaded.connect(self._show_title)

    def _middle(self) -> QWidget:
        middle = QWidget()
        column = QVBoxLayout(middle)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.workspace.notices)
        column.addWidget(self.workspace.editor, 1)
        return middle

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if path := self._first_path:
            self._first_path = None
            QTimer.singleShot(0, self, lambda: self._wake(path))

    def _wake(self, path: Path) -> None:
        self.activateWindow()  # Where no window manager does it, as in a bare VNC session, no key would work.
        self.workspace.project.open(path)
        self.workspace.project.changed.connect(self._wake_panels)
        QTimer.singleShot(_PANELS_WAIT_MS, self, self.workspace.docks.wake)

    def _wake_panels(self) -> None:
        """After the script has been painted, so that it comes first."""
        self.workspace.project.changed.disconnect(self._wake_panels)
        QTimer.singleShot(1, self, self.workspace.docks.wake)

    def _show_title(self) -> None:
        path = self.workspace.project.path
        self.setWindowTitle(f"{path.name.replace('[*]', '[*][*]')} - {NAME}" if path else NAME)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped_path(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if path := _dropped_path(event.mimeData()):
            event.acceptProposedAction()
            self.workspace.project.open(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        """Nothing is asked: the editor keeps unsaved text as a draft, and brings it back."""
        workspace = self.workspace
        workspace.preferences.values.geometry = bytes(self.saveGeometry().data())
        workspace.docks.remember()
        workspace.preferences.save()
        workspace.session.close()
        super().closeEvent(event)


def _dropped_path(data: QMimeData) -> Path | None:
    return next((Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()), None)
