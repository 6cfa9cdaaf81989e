"""Writing a file so that a failure leaves what was there before."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from workbench.util.problems import BadInput


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` once all of it is on disk."""
    try:
        if path.exists() and not path.is_file():  # A pipe or a device must stay one.
            with path.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{os.urandom(6).hex()}.part")
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    old = target.stat()
                    draft.chmod(old.st_mode & 0o777)
                    with suppress(PermissionError):
                        os.chown(draft, old.st_uid, old.st_gid)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        fix = "Choose a folder that exists, that you may write to and that has room."
        raise BadInput(f"Cannot write the file: {error.strerror}.", str(path), fix=fix) from error


def write_atomically(path: Path, data: bytes) -> None:
    with atomic_writer(path) as stream:
        stream.write(data)
