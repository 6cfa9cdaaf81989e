"""Accesses files in a folder that an untrusted script controls, without following symbolic links."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from stat import S_IFMT, S_IFREG


@contextmanager
def closing(fd: int) -> Iterator[int]:
    try:
        yield fd
    finally:
        os.close(fd)


def pin(folder: int, name: str) -> int:
    """Return an O_PATH descriptor, which refers to the same file even if the jail renames or replaces it."""
    return os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)


def path_of(pinned: int) -> str:
    return f"/proc/self/fd/{pinned}"


def open_in(folder: int, name: str, flags: int, kind: int = S_IFREG) -> int:
    """Open a name in a folder. Raises OSError if its file type is not `kind`."""
    with closing(pin(folder, name)) as pinned:
        if S_IFMT(os.fstat(pinned).st_mode) != kind:
            raise OSError(f"{name} has an unexpected file type")
        return os.open(path_of(pinned), flags | os.O_NONBLOCK)


def read_in(folder: int, name: str, max_bytes: int) -> bytes:
    with open(open_in(folder, name, os.O_RDONLY), "rb") as file:
        return file.read(max_bytes)


def write_in(folder: int, name: str, data: bytes, mode: int = 0o600) -> None:
    try:
        fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder)
    except FileExistsError:
        fd = open_in(folder, name, os.O_WRONLY | os.O_TRUNC)
    with open(fd, "wb") as file:
        file.write(data)
