"""Backups of unsaved text, stored outside the project so that the text survives a crash."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from workbench.gui.editor.text_file import write_file


class _Draft(msgspec.Struct):
    text: str
    base: str  # The SHA-256 digest of the file when editing began.
    version: int = 1


class Drafts:
    """A folder with one backup for each file that has unsaved changes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, path: Path, text: str, base: bytes) -> None:
        """Back up the text that was edited from the file content `base`. Raises OSError on failure."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_file(self._draft_path(path), msgspec.json.encode(_Draft(text, sha256(base).hexdigest())))

    def find(self, path: Path, on_disk: bytes) -> tuple[str, bool] | None:
        """Return the backed-up text, if any, and whether the file has changed since the backup."""
        try:
            draft = msgspec.json.decode(self._draft_path(path).read_bytes(), type=_Draft)
        except (OSError, msgspec.DecodeError, UnicodeDecodeError):
            return None
        return draft.text, draft.base != sha256(on_disk).hexdigest()

    def delete(self, path: Path) -> None:
        with suppress(OSError):
            self._draft_path(path).unlink()

    def _draft_path(self, path: Path) -> Path:
        return self._folder / f"{sha256(os.fsencode(path.absolute())).hexdigest()[:32]}.json"
