"""Fits the window to the screen, and the panels to the window. Nothing here depends on the run."""

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QMainWindow

from workbench.gui.main_window.docked_timeline import DockedTimeline
from workbench.gui.main_window.docks import Docks
from workbench.gui.workspace import Workspace


class ScreenFitter(QObject):
    """Shrinks and moves a new window, so that it fits the screen together with its frame.

    The size of the frame is only known once the window manager has shown the window.
    """

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint:
            self._window.removeEventFilter(self)
            QTimer.singleShot(0, self, self._fit)
        return False

    def _fit(self) -> None:
        window = self._window
        screen, frame = window.screen().availableGeometry(), window.frameGeometry()
        if window.isMaximized() or window.isFullScreen() or screen.contains(frame):
            return
        size = frame.size().boundedTo(screen.size())
        window.resize(window.size() - (frame.size() - size))
        window.move(
            min(max(frame.left(), screen.left()), screen.right() + 1 - size.width()),
            min(max(frame.top(), screen.top()), screen.bottom() + 1 - size.height()),
        )


class PanelSizer(QObject):
    """Fits the panels below the editor to the window's height, until the user resizes or undocks them."""

    def __init__(self, workspace: Workspace, docks: Docks) -> None:
        super().__init__(workspace.window)
        self._settings, self._docks = workspace.preferences.values, docks
        self._heights_at_press: list[int] | None = None
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._fit)
        docks.rearranged.connect(self._timer.start)
        docks.of(DockedTimeline).topLevelChanged.connect(self._stop_auto_sizing)
        workspace.window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Detect that the user dragged a dock separator. QMainWindow has no signal for that."""
        kind = event.type()
        if kind == QEvent.Type.MouseButtonPress:
            self._heights_at_press = self._heights()
        elif kind == QEvent.Type.MouseButtonRelease and self._heights_at_press:
            if self._heights_at_press != self._heights():
                self._stop_auto_sizing()
            self._heights_at_press = None
        elif kind == QEvent.Type.Resize:
            self._timer.start()
        return False

    def _heights(self) -> list[int]:
        return [dock.height() for dock in self._docks.in_slot("timeline")]

    def _stop_auto_sizing(self) -> None:
        self._settings.fit_timeline = False

    def _fit(self) -> None:
        if self._settings.fit_timeline and not self._heights_at_press:
            self._docks.fit_bottom_panels()
