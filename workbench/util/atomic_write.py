"""Atomic file writes: if a write fails, the previous content of the file is kept."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from workbench.util.problems import BadInput


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces `path` once all of it has been written to disk."""
    try:
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            with path.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        temporary = target.with_name(f".{os.urandom(6).hex()}.part")
        try:
            with temporary.open("xb") as stream:
                if target.exists():
                    old = target.stat()
                    temporary.chmod(old.st_mode & 0o777)
                    with suppress(PermissionError):
                        os.chown(temporary, old.st_uid, old.st_gid)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        fix = "Choose an existing folder that is writable and has free space."
        raise BadInput(f"Cannot write the file: {error.strerror}.", str(path), fix=fix) from error


def write_atomically(path: Path, data: bytes) -> None:
    with atomic_writer(path) as stream:
        stream.write(data)
