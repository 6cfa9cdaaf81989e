"""The window's settings, stored in one versioned file outside all projects."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from PySide6.QtCore import QObject, QTimer, Signal

from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput
from workbench.worker.protocol import Breakpoint

VERSION = 1
_RECENT_LIMIT = 10
_READ_ERRORS = (OSError, ValueError, RecursionError, msgspec.DecodeError)


class TabState(Struct, frozen=True):
    """An open tab of the editor, with the position of its cursor."""

    file: str
    line: Annotated[int, Meta(ge=1, lt=2**31)] = 1
    column: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    scroll: Annotated[int, Meta(ge=0, lt=2**31)] = 0  # The number of lines above the first visible one.


class ProjectPreferences(Struct, omit_defaults=True):
    """One project's settings. They are not stored in its folder, which may be read-only or /etc/slurm."""

    breakpoints: tuple[Breakpoint, ...] = (Breakpoint("error"),)
    watches: list[str] = []
    scenario: str | None = None
    tabs: list[TabState] = []
    current_tab: str | None = None


class StoredSettings(Struct):
    """The content of settings.json. The field names are the keys in that file."""

    version: int = VERSION
    theme: Literal["system", "light", "dark"] = "system"
    geometry: bytes = b""
    docks: bytes = b""
    merged_docks: bytes = b""  # The layout in which all panels below the editor are tabs of one group.
    fit_timeline: bool = True  # This is true until the user resizes or moves the timeline.
    font_zoom: int = 0  # The points that are added to the editor's default font size.
    recent: list[str] = []
    histories: dict[str, list[str]] = {}  # The history of each prompt, by the prompt's name.
    projects: dict[str, ProjectPreferences] = {}


class Preferences(QObject):
    """Loads and saves the settings file. Several windows share it, so each writes only its own changes."""

    save_failed = Signal(str)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self._file = folder / "settings.json"
        self.load_error = ""  # This explains why the settings file could not be used.
        self.values = self._load()
        self._saved = _as_json(self.values)  # This window's values when it last read or wrote the file.
        self.output_folder = Path.cwd()  # File dialogs start here. This is not saved.
        self._timer = QTimer(self, singleShot=True, interval=300)
        self._timer.timeout.connect(self.save)

    def _load(self) -> StoredSettings:
        try:
            values = msgspec.json.decode(self._file.read_bytes(), type=StoredSettings)
        except FileNotFoundError:
            return StoredSettings()
        except _READ_ERRORS as error:
            return self._reset_to_defaults(f"could not be read ({error})")
        if values.version != VERSION:
            return self._reset_to_defaults("were saved by another version of the workbench")
        return values

    def _reset_to_defaults(self, reason: str) -> StoredSettings:
        self.load_error = f"Your settings {reason}, so the defaults are used."
        with suppress(OSError):
            backup = self._file.replace(self._file.with_suffix(".json.old"))
            self.load_error += f" The old file was renamed to {backup}."
        return StoredSettings()

    def save_soon(self) -> None:
        self._timer.start()

    def save(self) -> None:
        self._timer.stop()
        ours, theirs = _as_json(self.values), self._read_again()
        merged = _merge(self._saved, ours, theirs)
        if ours["recent"] != self._saved["recent"]:
            merged["recent"] = [*dict.fromkeys(ours["recent"][:1] + theirs["recent"] + ours["recent"])]
            del merged["recent"][_RECENT_LIMIT:]
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._file, msgspec.json.encode(merged))
            self._saved = ours
        except (OSError, BadInput) as error:
            self.save_failed.emit(f"Settings and breakpoints are not being saved. {error}")

    def _read_again(self) -> Any:
        """Return the settings as another window may have left them."""
        with suppress(*_READ_ERRORS):
            stored = msgspec.json.decode(self._file.read_bytes(), type=StoredSettings)
            if stored.version == VERSION:
                return _as_json(stored)
        return self._saved

    def project(self, path: Path) -> ProjectPreferences:
        return self.values.projects.setdefault(_as_text(path), ProjectPreferences())

    def history(self, prompt: str) -> list[str]:
        return self.values.histories.setdefault(prompt, [])

    def last_project(self) -> Path | None:
        """Return the most recently opened path that still exists."""
        return next((Path(path) for path in self.values.recent if os.path.exists(path)), None)

    def add_recent(self, path: Path) -> None:
        others = [recent for recent in self.values.recent if recent != _as_text(path)]
        self.values.recent = [_as_text(path), *others][:_RECENT_LIMIT]
        self.save_soon()


def _as_json(values: StoredSettings) -> Any:
    return msgspec.json.decode(msgspec.json.encode(values))


def _merge(before: Any, ours: Any, theirs: Any) -> Any:
    """Apply the changes from `before` to `ours` to `theirs`. None stands for a key that is missing."""
    if ours == before:
        return theirs
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return ours
    before = before or {}
    merged = {key: _merge(before.get(key), ours.get(key), theirs.get(key)) for key in theirs | ours}
    return {key: value for key, value in merged.items() if value is not None}


def _as_text(path: Path) -> str:
    """Return the path as valid Unicode, because JSON cannot store a file name that is not UTF-8."""
    return bytes(path).decode(errors="replace")
