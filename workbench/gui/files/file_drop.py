"""Opens a file that the user drops anywhere on the window."""

from pathlib import Path

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QDropEvent

from workbench.gui.workspace import Workspace


class FileDrop(QObject):
    """Takes a dropped file before any text field can, because a field would insert the file's URL."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self._window, self._project, self._editor = workspace.window, workspace.project, workspace.editor
        self._window.setAcceptDrops(True)
        self._window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QDropEvent):
            path = next(
                (Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()), None
            )
            if path:
                event.acceptProposedAction()
                if event.type() == QEvent.Type.Drop:
                    self._open(path)
                return True
        elif event.type() == QEvent.Type.Show and watched is self._window:
            self._window.windowHandle().installEventFilter(self)  # It gets each event before any widget.
        return False

    def _open(self, path: Path) -> None:
        """Show a file of the open project in a tab. Open anything else in place of the project."""
        folder = self._project.folder
        if folder and path.is_relative_to(folder) and self._editor.open_file(str(path.relative_to(folder))):
            self._editor.focus()
        else:
            self._project.open(path)
