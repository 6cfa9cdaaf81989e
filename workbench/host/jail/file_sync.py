"""Synchronises files between a simulated host and a jail."""

import os
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from stat import S_IFDIR, S_IFLNK, S_IFMT, S_IFREG, S_IMODE, S_ISGID
from typing import NamedTuple

from msgspec.structs import replace

from workbench.host.fs.disk import MAX_DEPTH, Inode
from workbench.host.fs.file_system import FileSystem, effect_of
from workbench.host.fs.permissions import EXECUTE
from workbench.host.jail.bubblewrap import as_jail_owner
from workbench.host.jail.safe_files import closing, path_of, pin, read_in, write_in
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.trace.journal import FileEffect
from workbench.util.text import escape_invalid_utf8

_KINDS = {S_IFREG: "file", S_IFDIR: "folder", S_IFLNK: "link"}
# The jail's user needs these permissions to act as root, and to copy files in and out.
_OWNER_PERMISSIONS = {"file": 0o600, "folder": 0o700, "link": 0o777}
_NANOSECONDS = 10**9


class _SyncedFile(NamedTuple):
    effect: FileEffect
    inode: int
    mtime_ns: int  # The modification time in the jail.
    mode: int  # The mode in the jail.


@contextmanager
def _unlocked(pinned: int, bits: int) -> Iterator[None]:
    """Give the jail's user these mode bits on a file or folder, for the duration of the block."""
    mode = S_IMODE(os.fstat(pinned).st_mode)
    if not bits & ~mode:
        yield
        return
    os.chmod(path_of(pinned), mode | bits)
    try:
        yield
    finally:
        os.chmod(path_of(pinned), mode)


@contextmanager
def _entered(parent: int, name: str) -> Iterator[int]:
    """Open a folder in order to list it, whatever its mode is."""
    with closing(pin(parent, name)) as pinned:
        if S_IFMT(os.fstat(pinned).st_mode) != S_IFDIR:
            raise NotADirectoryError(name)
        with _unlocked(pinned, 0o500), closing(os.open(path_of(pinned), os.O_RDONLY | os.O_DIRECTORY)) as fd:
            yield fd


class FileSync:
    """Copies a host's files into a jail, and reads back the changes.

    The jail uses the real clock, so modification times are shifted to keep each file's simulated age.
    It has a single user, who owns every file. The owner's bits of each mode are therefore set to the
    permissions that the simulated user has.
    """

    def __init__(
        self, root: int, files: FileSystem, extra_files: Mapping[str, FileEffect], reserved: Collection[str]
    ) -> None:
        """`extra_files` are added to the host's files in the jail. `reserved` paths are never synced."""
        self._root, self._files = root, files
        self._extra_files, self._reserved = extra_files, set(reserved)
        self._device = os.fstat(root).st_dev
        self._synced: dict[str, _SyncedFile] = {}
        self._offset_ns = 0  # How far the jail's clock was ahead of simulated time at the last push.

    def push(self) -> None:
        """Update the jail's files to match the host's."""
        nodes = self._files.disk.root.walk("/")
        wanted = {
            path: effect_of(path, node) for path, node in nodes if node.kind != "device" and path != "/"
        }
        for path, extra in self._extra_files.items():
            if extra.kind != "folder" or path not in wanted:
                wanted[path] = extra
        names: dict[str, list[str]] = {}
        for path in dict.fromkeys([*wanted, *self._synced]):
            folder, _, name = path.rpartition("/")
            names.setdefault(folder, []).append(name)
        self._offset_ns = offset_ns = time.time_ns() - (
            self._files.sim.unix_time * _NANOSECONDS + _NANOSECONDS // 10
        )

        def visit(fd: int, folder: str) -> None:
            for name in names.get(folder, ()):
                path = f"{folder}/{name}"
                if path in self._reserved:
                    continue
                with suppress(OSError):  # The jail may be changing the same file, or be full.
                    effect, old = wanted.get(path), self._synced.get(path)
                    if old and old.effect.kind == "folder" and (not effect or effect.kind != "folder"):
                        for inner in [other for other in wanted if other.startswith(path + "/")]:
                            del wanted[inner]
                        with _entered(fd, name) as inside:
                            visit(inside, path)
                    if not old or old.effect != effect:
                        with _unlocked(fd, 0o700):
                            self._write_entry(fd, name, path, effect)
                    if effect and effect.kind == "folder":
                        with _entered(fd, name) as inside:
                            visit(inside, path)
                    if effect and not (effect.kind == "link" and path in self._extra_files):
                        self._set_mode_and_mtime(fd, name, effect, offset_ns)

        with as_jail_owner():
            visit(self._root, "")
            os.fchmod(self._root, self._mode_in_jail(effect_of("/", self._files.disk.root)))
        # There are many extra links, so they are created once and then excluded from syncing.
        for path, effect in self._extra_files.items():
            if effect.kind == "link":
                self._reserved.add(path)
                self._synced.pop(path, None)

    def _write_entry(self, folder: int, name: str, path: str, effect: FileEffect | None) -> None:
        old = self._synced[path].effect if path in self._synced else None
        if old and (not effect or effect.kind != old.kind or (old.kind == "link" and effect != old)):
            del self._synced[path]
            (os.rmdir if old.kind == "folder" else os.unlink)(name, dir_fd=folder)
            old = None
        if effect is None:
            return
        if effect.kind == "file" and not old:
            write_in(folder, name, effect.content)
        elif effect.kind == "file" and old and old.content != effect.content:
            with closing(pin(folder, name)) as pinned, _unlocked(pinned, 0o200):
                write_in(folder, name, effect.content)
        elif effect.kind == "link" and not old:
            os.symlink(effect.content.partition(b"\0")[0], name.encode(), dir_fd=folder)
        elif effect.kind == "folder" and not old:
            with suppress(FileExistsError):
                os.mkdir(name, dir_fd=folder)

    def _set_mode_and_mtime(self, folder: int, name: str, effect: FileEffect, offset_ns: int) -> None:
        mode, mtime_ns = self._mode_in_jail(effect), effect.modified * _NANOSECONDS + offset_ns
        with closing(pin(folder, name)) as pinned:
            status = os.fstat(pinned)
            if S_IFMT(status.st_mode) in (S_IFREG, S_IFDIR):
                os.chmod(path_of(pinned), mode)
                os.utime(path_of(pinned), ns=(mtime_ns, mtime_ns))
        self._synced[effect.path] = _SyncedFile(effect, status.st_ino, mtime_ns, mode)

    def _mode_in_jail(self, effect: FileEffect) -> int:
        mode, checker = effect.mode & 0o1777, self._files.checker
        if checker is None or effect.kind == "link":
            return mode | _OWNER_PERMISSIONS[effect.kind]
        granted = checker.granted(Inode("file", mode, effect.owner, group=effect.group))
        # The shell has to reach its working directory, which a real process inherits.
        if f"{self._files.cwd}/".startswith(f"{effect.path.rstrip('/')}/"):
            granted |= EXECUTE
        return mode & ~0o700 | granted << 6

    def pull(self) -> tuple[FileEffect, ...]:
        """Return the changes that were made in the jail since the last push or pull."""
        limits, before = self._files.limits, self._synced
        by_inode = {synced.inode: synced for synced in before.values()}
        bytes_left = limits.files_mb * MEGABYTE + sum(len(old.effect.content) for old in before.values())
        self._synced = {}
        with as_jail_owner(), _unlocked(self._root, 0o500):
            for path, status, content in self._scan(self._root, "", bytes_left + 1):
                bytes_left -= len(content)
                if bytes_left < 0:
                    what = f"A shell command wrote more than {limits.files_mb} MB to files"
                    raise HostLimitExceeded.for_setting(what, "files_mb")
                if len(self._synced) >= len(before) + limits.files:
                    raise HostLimitExceeded.for_setting(
                        f"A shell command created more than {limits.files} files", "files"
                    )
                effect = self._to_effect(path, status, content, by_inode.get(status.st_ino))
                self._synced[path] = _SyncedFile(
                    effect, status.st_ino, status.st_mtime_ns, S_IMODE(status.st_mode)
                )
        gone = {path for path in before if path not in self._synced}
        effects = [FileEffect(path, "gone") for path in sorted(gone) if path.rpartition("/")[0] not in gone]
        for path, synced in self._synced.items():
            if path not in before or before[path].effect != synced.effect:
                effects.append(synced.effect)
        return tuple(effects)

    def _to_effect(
        self, path: str, status: os.stat_result, content: bytes, old: _SyncedFile | None
    ) -> FileEffect:
        kind, mode, now = _KINDS[S_IFMT(status.st_mode)], S_IMODE(status.st_mode), self._files.sim.unix_time
        age = (time.time_ns() - status.st_mtime_ns) // _NANOSECONDS
        # A file can only be older than the command if a tool such as `touch -d` has set its time.
        shifted = (status.st_mtime_ns - self._offset_ns) // _NANOSECONDS
        modified = shifted if abs(age) > self._files.limits.real_seconds else now
        if old is None or old.effect.kind != kind:
            group, folder = "", self._synced.get(path.rpartition("/")[0])
            if folder and folder.effect.mode & S_ISGID:
                group = self._files.users.group_of(folder.effect.owner, folder.effect.group)
                mode |= S_ISGID if kind == "folder" else 0
            return FileEffect(path, kind, content, mode, self._files.owner, max(modified, 0), group)
        if mode == old.mode or (self._files.checker and old.effect.owner != self._files.owner):
            mode = old.effect.mode
        if kind != "file" or (status.st_mtime_ns == old.mtime_ns and content == old.effect.content):
            modified = old.effect.modified
        return replace(old.effect, path=path, content=content, mode=mode, modified=max(modified, 0))

    def _scan(self, fd: int, folder: str, max_bytes: int) -> Iterator[tuple[str, os.stat_result, bytes]]:
        for name in sorted(os.listdir(fd)):
            path = f"{folder}/{escape_invalid_utf8(name)}"
            if path in self._reserved or path.count("/") > MAX_DEPTH:
                continue
            with suppress(OSError), closing(pin(fd, name)) as pinned:
                status = os.fstat(pinned)
                kind = _KINDS.get(S_IFMT(status.st_mode))
                if kind is None or status.st_dev != self._device:
                    continue
                if kind == "link":
                    yield path, status, os.readlink(os.fsencode(name), dir_fd=fd)
                elif kind == "file":
                    with _unlocked(pinned, 0o400):
                        content = read_in(fd, name, min(status.st_size, max_bytes))
                    yield path, status, content
                else:
                    yield path, status, b""
                    with _entered(fd, name) as inside:
                        yield from self._scan(inside, path, max_bytes)
