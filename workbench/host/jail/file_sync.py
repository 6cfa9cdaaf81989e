"""Keeps a jail's files and a host's tree alike."""

import os
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from stat import S_IFDIR, S_IFLNK, S_IFMT, S_IFREG, S_IMODE
from typing import NamedTuple

from msgspec.structs import replace

from workbench.host.fs.disk import MAX_DEPTH
from workbench.host.fs.file_system import FileSystem, effect_of
from workbench.host.jail.bubblewrap import as_jail_owner
from workbench.host.jail.safe_files import closing, open_in, path_of, pin, read_in, write_in
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.trace.journal import FileEffect
from workbench.util.text import escape_invalid_utf8

_KINDS = {S_IFREG: "file", S_IFDIR: "folder", S_IFLNK: "link"}
_OWN_RIGHTS = {"file": 0o600, "folder": 0o700, "link": 0o777}  # Modes are shown, not enforced.
_NANOSECONDS = 10**9


class _Copy(NamedTuple):
    effect: FileEffect
    inode: int
    stamp_ns: int  # Its time in the jail.


class FileSync:
    """The jail's clock is the real one, so its files get their true ages rather than their dates."""

    def __init__(
        self, root: int, files: FileSystem, scaffold: Mapping[str, FileEffect], reserved: Collection[str]
    ) -> None:
        """`scaffold` is what the jail has besides the host's files; `reserved`, paths that are left alone."""
        self._root, self._files = root, files
        self._scaffold, self._reserved = scaffold, set(reserved)
        self._device = os.fstat(root).st_dev
        self._copies: dict[str, _Copy] = {}

    def push(self) -> None:
        """Make the jail's files what the host's are now."""
        nodes = self._files.disk.root.walk("/")
        wanted = {
            path: effect_of(path, node) for path, node in nodes if node.kind != "device" and path != "/"
        }
        wanted |= {path: e for path, e in self._scaffold.items() if e.kind != "folder" or path not in wanted}
        names: dict[str, list[str]] = {}
        for path in dict.fromkeys([*wanted, *self._copies]):
            folder, _, name = path.rpartition("/")
            names.setdefault(folder, []).append(name)
        offset_ns = time.time_ns() - (self._files.sim.unix_time * _NANOSECONDS + _NANOSECONDS // 10)

        def visit(fd: int, folder: str) -> None:
            for name in names.get(folder, ()):
                path = f"{folder}/{name}"
                if path in self._reserved:
                    continue
                with suppress(OSError):  # The jail may be changing the same file, or be full.
                    effect, old = wanted.get(path), self._copies.get(path)
                    if old and old.effect.kind == "folder" and (not effect or effect.kind != "folder"):
                        for inner in [each for each in wanted if each.startswith(path + "/")]:
                            del wanted[inner]
                        with closing(open_in(fd, name, os.O_RDONLY, S_IFDIR)) as inside:
                            visit(inside, path)
                    self._put(fd, name, path, effect)
                    if effect and effect.kind == "folder":
                        with closing(open_in(fd, name, os.O_RDONLY, S_IFDIR)) as inside:
                            visit(inside, path)
                    if effect and not (effect.kind == "link" and path in self._scaffold):
                        self._stamp(fd, name, effect, offset_ns)

        with as_jail_owner():
            visit(self._root, "")
        # The scaffold's many links are made once, and not looked at again.
        for path, effect in self._scaffold.items():
            if effect.kind == "link":
                self._reserved.add(path)
                self._copies.pop(path, None)

    def _put(self, folder: int, name: str, path: str, effect: FileEffect | None) -> None:
        old = self._copies[path].effect if path in self._copies else None
        if old and (not effect or effect.kind != old.kind or (old.kind == "link" and effect != old)):
            del self._copies[path]
            (os.rmdir if old.kind == "folder" else os.unlink)(name, dir_fd=folder)
            old = None
        if effect is None:
            return
        if effect.kind == "file" and (not old or old.content != effect.content):
            write_in(folder, name, effect.content)
        elif effect.kind == "link" and not old:
            os.symlink(effect.content.partition(b"\0")[0], name.encode(), dir_fd=folder)
        elif effect.kind == "folder" and not old:
            with suppress(FileExistsError):
                os.mkdir(name, dir_fd=folder)

    def _stamp(self, folder: int, name: str, effect: FileEffect, offset_ns: int) -> None:
        stamp_ns = effect.modified * _NANOSECONDS + offset_ns
        with closing(pin(folder, name)) as pinned:
            status = os.fstat(pinned)
            if S_IFMT(status.st_mode) in (S_IFREG, S_IFDIR):
                os.chmod(path_of(pinned), effect.mode & 0o1777 | _OWN_RIGHTS[effect.kind])
                os.utime(path_of(pinned), ns=(stamp_ns, stamp_ns))
        self._copies[effect.path] = _Copy(effect, status.st_ino, stamp_ns)

    def pull(self) -> tuple[FileEffect, ...]:
        """What the jail has changed since the last push or pull."""
        limits, before = self._files.limits, self._copies
        by_inode = {copy.inode: copy for copy in before.values()}
        bytes_left = limits.files_mb * MEGABYTE + sum(len(copy.effect.content) for copy in before.values())
        self._copies = {}
        with as_jail_owner():
            for path, status, content in self._scan(self._root, "", bytes_left + 1):
                bytes_left -= len(content)
                if bytes_left < 0:
                    what = f"A shell command wrote more than {limits.files_mb} MB to files"
                    raise HostLimitExceeded.for_setting(what, "files_mb")
                if len(self._copies) >= len(before) + limits.files:
                    raise HostLimitExceeded.for_setting(
                        f"A shell command made more than {limits.files} files", "files"
                    )
                effect = self._describe(path, status, content, by_inode.get(status.st_ino))
                self._copies[path] = _Copy(effect, status.st_ino, status.st_mtime_ns)
        gone = {path for path in before if path not in self._copies}
        effects = [FileEffect(path, "gone") for path in sorted(gone) if path.rpartition("/")[0] not in gone]
        for path, copy in self._copies.items():
            if path not in before or before[path].effect != copy.effect:
                effects.append(copy.effect)
        return tuple(effects)

    def _describe(self, path: str, status: os.stat_result, content: bytes, old: _Copy | None) -> FileEffect:
        kind, mode, now = _KINDS[S_IFMT(status.st_mode)], S_IMODE(status.st_mode), self._files.sim.unix_time
        age = (time.time_ns() - status.st_mtime_ns) // _NANOSECONDS
        # Only `touch -d` and the like make a new file older than the command.
        modified = now - age if abs(age) > self._files.limits.real_seconds else now
        if old is None or old.effect.kind != kind:
            return FileEffect(path, kind, content, mode, self._files.owner, max(modified, 0))
        if mode == old.effect.mode & 0o1777 | _OWN_RIGHTS[kind]:
            mode = old.effect.mode
        if kind != "file" or (status.st_mtime_ns == old.stamp_ns and content == old.effect.content):
            modified = old.effect.modified
        return replace(old.effect, path=path, content=content, mode=mode, modified=max(modified, 0))

    def _scan(self, fd: int, folder: str, most: int) -> Iterator[tuple[str, os.stat_result, bytes]]:
        for name in sorted(os.listdir(fd)):
            path = f"{folder}/{escape_invalid_utf8(name)}"
            if path in self._reserved or path.count("/") > MAX_DEPTH:
                continue
            with suppress(OSError), closing(pin(fd, name)) as pinned:
                status = os.fstat(pinned)
                kind = _KINDS.get(S_IFMT(status.st_mode))
                if kind is None or status.st_dev != self._device:
                    continue
                if ~status.st_mode & _OWN_RIGHTS[kind]:
                    os.chmod(path_of(pinned), S_IMODE(status.st_mode) | _OWN_RIGHTS[kind])
                if kind == "link":
                    yield path, status, os.readlink(os.fsencode(name), dir_fd=fd)
                elif kind == "file":
                    yield path, status, read_in(fd, name, min(status.st_size, most))
                else:
                    yield path, status, b""
                    with closing(os.open(path_of(pinned), os.O_RDONLY | os.O_DIRECTORY)) as inside:
                        yield from self._scan(inside, path, most)
