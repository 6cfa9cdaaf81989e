"""What the window remembers between sessions, in one versioned file outside every project."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from PySide6.QtCore import QObject, QTimer, Signal

from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput
from workbench.worker.protocol import Breakpoint

VERSION = 1
_RECENT_LIMIT = 10


class ProjectPreferences(Struct, omit_defaults=True):
    """Kept here and not in the project's folder, which may be read-only or be /etc/slurm."""

    breakpoints: tuple[Breakpoint, ...] = (Breakpoint("error"),)
    watches: list[str] = []
    scenario: str | None = None


class StoredSettings(Struct):
    version: int = VERSION
    theme: Literal["system", "light", "dark"] = "system"
    geometry: bytes = b""
    docks: bytes = b""
    fit_timeline: bool = True  # Until the user gives it a height or a place.
    recent: list[str] = []
    histories: dict[str, list[str]] = {}  # Of each prompt, by its name.
    projects: dict[str, ProjectPreferences] = {}


class Preferences(QObject):
    save_failed = Signal(str)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self._file = folder / "settings.json"
        self.load_error = ""  # Why the file could not be used.
        self.values = self._load()
        self.output_folder = Path.cwd()  # Where a file dialog starts. It lasts for this session.
        self._timer = QTimer(self, singleShot=True, interval=300)
        self._timer.timeout.connect(self.save)

    def _load(self) -> StoredSettings:
        try:
            values = msgspec.json.decode(self._file.read_bytes(), type=StoredSettings)
        except FileNotFoundError:
            return StoredSettings()
        except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
            return self._reset_to_defaults(f"could not be read ({error})")
        if values.version != VERSION:
            return self._reset_to_defaults("come from another version of the workbench")
        return values

    def _reset_to_defaults(self, why: str) -> StoredSettings:
        self.load_error = f"Your settings {why}, so the defaults apply."
        with suppress(OSError):
            self.load_error += (
                f" The old file is now {self._file.replace(self._file.with_suffix('.json.old'))}."
            )
        return StoredSettings()

    def save_soon(self) -> None:
        self._timer.start()

    def save(self) -> None:
        self._timer.stop()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._file, msgspec.json.encode(self.values))
        except (OSError, BadInput) as error:
            self.save_failed.emit(f"Settings and breakpoints are not being saved. {error}")

    def project(self, path: Path) -> ProjectPreferences:
        return self.values.projects.setdefault(_as_text(path), ProjectPreferences())

    def history(self, prompt: str) -> list[str]:
        return self.values.histories.setdefault(prompt, [])

    def add_recent(self, path: Path) -> None:
        others = [recent for recent in self.values.recent if recent != _as_text(path)]
        self.values.recent = [_as_text(path), *others][:_RECENT_LIMIT]


def _as_text(path: Path) -> str:
    """JSON cannot hold a file name that is not UTF-8."""
    return bytes(path).decode(errors="replace")
