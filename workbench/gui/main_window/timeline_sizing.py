"""Automatic sizing of the timeline panel."""

from PySide6.QtCore import QEvent, QObject, QTimer

from workbench.gui.main_window.docked_timeline import DockedTimeline
from workbench.gui.main_window.docks import Docks
from workbench.gui.workspace import Workspace

# These are the largest fractions of the window's height that the timeline takes.
_SHARE_WHILE_DEBUGGING, _SHARE_AFTER_RUN = 0.33, 0.46


class TimelineSizer(QObject):
    """Fits the timeline's height to its lanes, until the user resizes or undocks the panel."""

    def __init__(self, workspace: Workspace, docks: Docks) -> None:
        super().__init__(workspace.window)
        self._workspace, self._docks = workspace, docks
        self._panel = docks.of(DockedTimeline).panel
        self._needed_height = 0  # It never shrinks during a run, so filtering does not move the panel.
        self._is_editing = False
        self._heights_at_press: list[int] | None = None
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._fit)
        self._panel.laid_out.connect(self._fit_soon)
        self._docks.rearranged.connect(self._fit_soon)
        docks.of(DockedTimeline).topLevelChanged.connect(self._stop_auto_sizing)
        workspace.project.loaded.connect(self._on_loaded)
        workspace.session.halted.connect(self._on_halt)
        workspace.editor.edited.connect(self._on_edit)
        workspace.window.installEventFilter(self)
        self._fit_soon()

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
            self._fit_soon()
        return False

    def _heights(self) -> list[int]:
        return [dock.height() for dock in self._docks.in_slot("timeline")]

    def _stop_auto_sizing(self) -> None:
        self._workspace.preferences.values.fit_timeline = False

    def _on_loaded(self) -> None:
        self._needed_height = 0
        self._on_halt()

    def _on_halt(self) -> None:
        self._is_editing = False
        if not self._workspace.session.pause:  # The user may have collapsed lanes in the meantime.
            self._needed_height = 0
        self._fit_soon()

    def _on_edit(self) -> None:
        if not self._is_editing:
            self._is_editing = True
            self._fit_soon()

    def _fit_soon(self) -> None:
        self._timer.start()

    def _fit(self) -> None:
        workspace = self._workspace
        if not workspace.preferences.values.fit_timeline or self._heights_at_press:
            return
        is_over = workspace.recording.index.ended is not None and not workspace.session.pause
        share = _SHARE_AFTER_RUN if is_over and not self._is_editing else _SHARE_WHILE_DEBUGGING
        self._needed_height = max(self._needed_height, self._panel.needed_height)
        self._docks.size_timeline(min(self._needed_height, round(share * workspace.window.height())))
