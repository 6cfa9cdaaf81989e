"""Notices when another program changes a project's files."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal
from PySide6.QtGui import QGuiApplication

_SETTLE_MS = 80  # Editors save in several steps.


def read_file(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError:
        return None


class FileWatcher(QObject):
    file_changed = Signal(str, object)  # A file, and its bytes or None.

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._paths: Mapping[str, Path] = {}
        self._stamps: dict[str, object] = {}
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(self._look)
        self._system = QFileSystemWatcher(self)
        self._system.fileChanged.connect(self._soon)
        self._system.directoryChanged.connect(self._soon)
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        application.applicationStateChanged.connect(self._soon)  # A network file system tells nothing.

    def watch(self, paths: Mapping[str, Path]) -> None:
        self._paths = paths
        self._stamps = {file: _stamp(path) for file, path in paths.items()}
        if watched := self._system.files() + self._system.directories():
            self._system.removePaths(watched)
        self._arm()

    def _arm(self) -> None:
        """A file that is saved by renaming drops out of the watch."""
        wanted = {str(each) for path in self._paths.values() for each in (path, path.parent) if _stamp(each)}
        if missing := wanted.difference(self._system.files(), self._system.directories()):
            self._system.addPaths(sorted(missing))

    def _soon(self) -> None:
        self._timer.start()

    def _look(self) -> None:
        self._arm()
        for file, path in self._paths.items():
            if (stamp := _stamp(path)) != self._stamps.get(file):
                self._stamps[file] = stamp
                self.file_changed.emit(file, read_file(path))


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
