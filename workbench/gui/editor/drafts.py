"""Backups of unsaved text, stored outside the project so that the text survives a crash.

Each window writes its own backup of a file, and holds a lock on it. The system releases the lock when the
window's process ends, so a backup that is not locked is one that another window may restore.
"""

import fcntl
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from workbench.util.atomic_write import atomic_writer
from workbench.util.problems import BadInput


class DraftContent(msgspec.Struct):
    """The content of a backup. The field names are the keys in its file."""

    text: str
    base: str  # The digest of the file when editing began.
    version: int = 1


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()


class Draft:
    """One window's backup of one file."""

    def __init__(self, folder: Path, edited_file: Path) -> None:
        self._folder = folder
        self._prefix = digest(os.fsencode(edited_file.absolute()))[:32]
        self._path = self._new_path()
        self._lock: int | None = None  # The file descriptor that holds the lock.

    def save(self, content: DraftContent) -> None:
        """Write the backup. Raises OSError on failure."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with atomic_writer(self._path) as stream:
                stream.write(msgspec.json.encode(content))
                lock = _try_lock(os.dup(stream.fileno()))
        except BadInput as error:
            raise error.__cause__ or error from None
        self._hold(lock)

    def delete(self) -> None:
        with suppress(OSError):
            self._path.unlink()
        self._hold(None)

    def release(self) -> None:
        """Leave the backup for another window to restore. A later `save` starts a new one."""
        self._hold(None)
        self._path = self._new_path()

    def abandoned(self) -> dict[Path, DraftContent]:
        """Return the file's backups that no open window is using, the oldest first."""
        found = []
        for path in self._folder.glob(f"{self._prefix}*.json"):
            with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
                if path != self._path and (lock := _try_lock(os.open(path, os.O_RDWR))) is not None:
                    os.close(lock)
                    content = msgspec.json.decode(path.read_bytes(), type=DraftContent)
                    found.append((path.stat().st_mtime_ns, path, content))
        return {path: content for _, path, content in sorted(found)}

    def take_over(self, path: Path) -> bool:
        """Continue an abandoned backup instead of this one. Return False if another window was faster."""
        with suppress(OSError):
            if (lock := _try_lock(os.open(path, os.O_RDWR))) is not None:
                self._hold(lock)
                self._path = path
                return True
        return False

    def _hold(self, lock: int | None) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock = lock

    def _new_path(self) -> Path:
        return self._folder / f"{self._prefix}-{os.urandom(6).hex()}.json"


def _try_lock(descriptor: int) -> int | None:
    """Lock an open file and return its descriptor. If another window has the lock, close the file."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    except OSError:
        pass  # Some network file systems have no locks. The backup must still work there.
    return descriptor
