"""Unsaved text, kept outside the project so that it survives a crash."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from workbench.gui.editor.text_file import write_file


class _Draft(msgspec.Struct):
    text: str
    base: str  # The digest of the file that the edit began from.
    version: int = 1


class Drafts:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, path: Path, text: str, base: bytes) -> None:
        """Raises OSError."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_file(self._place(path), msgspec.json.encode(_Draft(text, sha256(base).hexdigest())))

    def find(self, path: Path, on_disk: bytes) -> tuple[str, bool] | None:
        """The text, and whether the file has changed since it was typed."""
        try:
            draft = msgspec.json.decode(self._place(path).read_bytes(), type=_Draft)
        except (OSError, msgspec.DecodeError, UnicodeDecodeError):
            return None
        return draft.text, draft.base != sha256(on_disk).hexdigest()

    def delete(self, path: Path) -> None:
        with suppress(OSError):
            self._place(path).unlink()

    def _place(self, path: Path) -> Path:
        return self._folder / f"{sha256(os.fsencode(path.absolute())).hexdigest()[:32]}.json"
