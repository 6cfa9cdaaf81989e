"""Remembers each project's tabs and cursor positions, and the editor's font size."""

from PySide6.QtCore import QObject

from workbench.gui.state.preferences import ProjectPreferences
from workbench.gui.workspace import Workspace


class SavedTabs(QObject):
    """Stores the tabs when the user changes to another tab or project, and when the window closes."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self._editor, self._project = workspace.editor, workspace.project
        self._preferences = workspace.preferences
        self._settings: ProjectPreferences | None = None  # Those of the project that the editor shows.
        self._editor.zoom(self._preferences.values.font_zoom)
        self._editor.strip.page_shown.connect(self.store)
        self._editor.zoom_changed.connect(self._store_zoom)

    def store(self) -> None:
        if self._settings:
            self._settings.tabs, self._settings.current_tab = self._editor.tabs(), self._editor.current_file
            self._preferences.save_soon()

    def leave_project(self) -> None:
        """Store the tabs, and ignore changes to them until the next `restore`."""
        self.store()
        self._settings = None

    def restore(self) -> bool:
        """Open the tabs of the project that was just loaded, and return whether it had any."""
        settings = self._project.settings
        self._editor.restore_tabs(settings.tabs, settings.current_tab)
        if self._project.files:  # If the project could not be read, its stored tabs must not be lost.
            self._settings = settings
        return any(tab.file in self._project.files for tab in settings.tabs)

    def _store_zoom(self, points: int) -> None:
        self._preferences.values.font_zoom = points
        self._preferences.save_soon()
