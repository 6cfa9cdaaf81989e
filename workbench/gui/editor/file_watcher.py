"""Detects changes that other programs make to a project's files."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal
from PySide6.QtGui import QGuiApplication

from workbench.util.symlinks import is_inside

_DEBOUNCE_MS = 80  # Other editors save in several steps, so wait for the last one.


class ProjectFile:
    """A file of the open project on disk."""

    def __init__(self, name: str, path: Path) -> None:
        self._path, self._folder = path, path.parents[name.count("/")]
        self._first_target = os.path.realpath(path)

    def became_outside_link(self) -> bool:
        """Return whether a link out of the project has replaced the file, for example in a `git pull`."""
        return os.path.realpath(self._path) != self._first_target and not is_inside(self._path, self._folder)

    def read(self) -> bytes | None:
        try:
            return (
                self._path.read_bytes() if self._path.is_file() and not self.became_outside_link() else None
            )
        except OSError:
            return None


class FileWatcher(QObject):
    """Watches files, and reports the new content of each one that changes."""

    file_changed = Signal(str, object)  # The file's name and its content, or None if it is unreadable.
    folder_changed = Signal()  # A folder that contains a watched file has gained or lost an entry.

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._paths: Mapping[str, Path] = {}
        self._files: dict[str, ProjectFile] = {}
        self._signatures: dict[str, object] = {}
        self._entries: set[Path] = set()
        self._timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._timer.timeout.connect(self._check_files)
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(self._schedule_check)
        self._watcher.directoryChanged.connect(self._schedule_check)
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        # Network file systems send no notifications, so also check when the window is activated.
        application.applicationStateChanged.connect(self._schedule_check)

    def watch(self, paths: Mapping[str, Path]) -> None:
        self._paths = paths
        self._files = {file: ProjectFile(file, path) for file, path in paths.items()}
        self._signatures = {file: _signature(path) for file, path in paths.items()}
        self._entries = self._list_entries()
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        self._add_missing_paths()

    def _add_missing_paths(self) -> None:
        """Add the paths that are not being watched. Qt stops watching a file that is replaced by a rename."""
        wanted = {
            str(target)
            for path in self._paths.values()
            for target in (path, path.parent)
            if _signature(target)
        }
        if missing := wanted.difference(self._watcher.files(), self._watcher.directories()):
            self._watcher.addPaths(sorted(missing))

    def _schedule_check(self) -> None:
        self._timer.start()

    def _check_files(self) -> None:
        self._add_missing_paths()
        for file, path in self._paths.items():
            if (signature := _signature(path)) != self._signatures.get(file):
                self._signatures[file] = signature
                self.file_changed.emit(file, self._files[file].read())
        known, self._entries = self._entries, self._list_entries()
        if self._entries != known:
            self.folder_changed.emit()

    def _list_entries(self) -> set[Path]:
        entries: set[Path] = set()
        for folder in {path.parent for path in self._paths.values()}:
            with suppress(OSError):
                entries.update(folder.iterdir())
        return entries


def _signature(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
