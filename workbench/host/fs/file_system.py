"""File operations of one user on one host. Each change is recorded as an event."""

from functools import partial
from posixpath import join, normpath
from stat import S_ISGID, S_ISUID, S_IXGRP
from string import ascii_letters, digits
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from workbench.host.errors import failure
from workbench.host.fs.disk import KINDS, MAX_DEPTH, SHARED, Disk, Inode, InodeKind, PathParts, path_of
from workbench.host.fs.permissions import EXECUTE, READ, WRITE, Attempt, PermissionChecker
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.host.text import encode
from workbench.host.users import UserDatabase
from workbench.project.scenario.machine import ScriptLimits
from workbench.project.settings import User
from workbench.sim import Sim
from workbench.trace.events import FileChanged, Place
from workbench.trace.journal import FileEffect
from workbench.util.text import escape_invalid_utf8


def effect_of(path: str, node: Inode, start: int = 0) -> FileEffect:
    """Describe an inode as a FileEffect, with its content from the offset `start` on."""
    content = bytes(node.content[start:])
    return FileEffect(path, node.kind, content, node.mode, node.owner, node.modified, node.group)


def last_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _without_final_slash(path: str) -> str:
    return path.rstrip("/") or path


def temporary_suffix(sim: Sim, length: int) -> str:
    """Return the random part of a temporary file's name."""
    return "".join(sim.rng.choices(ascii_letters + digits, k=length))


class FileObserver(Protocol):
    """Is told which files the scripts and their commands use.

    Any look-up of a path counts as a read, except one that only appends. A path that ends with a slash
    stands for the list of a folder's entries.
    """

    def file_read(self, host: str, path: str, place: Place | None) -> None: ...

    def file_written(self, host: str, path: str, shared: bool, place: Place | None) -> None: ...


class FileSystem(Struct):
    """One user's view of a host's files.

    The methods raise OSError as Linux would.
    """

    sim: Sim
    host: str
    disk: Disk
    limits: ScriptLimits
    users: UserDatabase
    owner: str = "root"
    checker: PermissionChecker | None = None  # Root has none, because no permission applies to it.
    cwd: str = "/"
    umask: int = 0o022
    place: Place | None = None  # The script line that performs the operations.
    is_script: bool = False  # The limits apply only to scripts, not to the files that Slurm writes.
    observer: FileObserver | None = None

    def become(self, user: User) -> None:
        """Perform all further operations as this user."""
        self.owner = user.name
        self.checker = (
            PermissionChecker(self.sim, self.host, self.users, user, self.place) if user.uid else None
        )

    def silent(self) -> "FileSystem":
        """Return the same view for a probe such as `test -r`, whose refusal is not worth a finding."""
        return replace(self, checker=replace(self.checker, is_silent=True)) if self.checker else self

    def unrestricted(self) -> "FileSystem":
        """Return the same view without permission checks."""
        return replace(self, checker=None) if self.checker else self

    def locate(self, path: str, follow: bool = True, verb: str = "access") -> tuple[PathParts, Inode | None]:
        if self.observer is None:
            return self._resolve(path, follow, verb)
        try:
            parts, node = self._resolve(path, follow, verb)
        except OSError:
            self._note_read(normpath(join(self.cwd, path)))
            raise
        self._note_read(path_of(parts))
        return parts, node

    def _note_read(self, path: str) -> None:
        if self.observer:
            self.observer.file_read(self.host, path, self.place)

    def _resolve(self, path: str, follow: bool, verb: str) -> tuple[PathParts, Inode | None]:
        if not path:
            raise failure("ENOENT")
        if self.checker is None:
            return self.disk.locate(
                escape_invalid_utf8(path if path[0] == "/" else f"{self.cwd}/{path}"), follow
            )
        # A relative path needs no permission on the folders above the working directory.
        start = () if path[0] == "/" else self.unrestricted().locate_existing(".")[0]
        check_search = partial(self.checker.require, Attempt(verb, path), bits=EXECUTE)
        return self.disk.locate(escape_invalid_utf8(path), follow, start, check_search)

    def locate_existing(
        self, path: str, follow: bool = True, verb: str = "access"
    ) -> tuple[PathParts, Inode]:
        parts, node = self.locate(path, follow, verb)
        if node is None:
            raise failure("ENOENT")
        return parts, node

    def stat(self, path: str, follow: bool = True) -> Inode:
        return self.locate_existing(path, follow)[1]

    def find(self, path: str, follow: bool = True) -> Inode | None:
        """Return the inode at a path, or None if there is none that the user can reach."""
        try:
            return self.silent().locate(path, follow)[1]
        except OSError:
            return None

    def require(self, path: str, bits: int, verb: str) -> Inode:
        """Return the inode at a path, if the user has these rwx bits on it."""
        parts, node = self.locate_existing(path, True, verb)
        if node.kind == "folder" and bits & READ:
            self._note_read(path_of(parts).rstrip("/") + "/")
        if self.checker:
            self.checker.require(Attempt(verb, path), parts, node, bits)
        elif bits & EXECUTE and node.kind != "folder" and not node.mode & 0o111:
            raise failure("EACCES")  # Even root can only execute a file that has some x bit.
        return node

    def allows(self, path: str, bits: int) -> bool:
        """Return whether a path exists and the user has these rwx bits on it."""
        try:
            self.silent().require(path, bits, "access")
        except OSError:
            return False
        return True

    def real_path(self, path: str) -> str:
        return path_of(self.locate(path)[0])

    def read(self, path: str) -> bytes:
        node = self.require(path, READ, "read")
        if node.kind == "folder":
            raise failure("EISDIR")
        return b"" if node.kind == "device" else bytes(node.content)

    def read_found(self, path: str, node: Inode) -> bytes:
        """The same as `read`, but faster, for a path that `stat` has just resolved to `node`."""
        return bytes(node.content) if node.kind == "file" and not self.checker else self.read(path)

    def list_folder(self, path: str) -> list[str]:
        if self.stat(path).kind != "folder":
            raise failure("ENOTDIR")
        return sorted(self.require(path, READ, "list").children)

    def write(self, path: str, data: bytes) -> None:
        """Replace a file's content, creating missing parent folders."""
        self.make_folders(path.rpartition("/")[0] or "/")
        self.write_at(*self.open_to_write(path, truncate=True), 0, data)

    def open_to_write(
        self, path: str, truncate: bool, mode: int = 0o666, bits: int = WRITE
    ) -> tuple[str, Inode]:
        """Return the file's resolved path and a writable inode, creating the file if it does not exist.

        The user needs the rwx `bits` on a file that exists.
        """
        only_appends = not truncate and bits == WRITE
        parts, node = (self._resolve if only_appends else self.locate)(
            _without_final_slash(path), True, "write"
        )
        if path.endswith("/") or (node and node.kind == "folder"):
            raise failure("EISDIR")
        if node is None:
            return path_of(parts), self._create(parts, "file", mode & ~self.umask)
        if self.checker:
            self.checker.require(Attempt("write" if bits & WRITE else "read", path), parts, node, bits)
        node = self.disk.writable_inode(parts)
        if truncate and node.kind == "file":
            node.content.clear()
            node.modified = self.sim.unix_time
            self._record_inode(path_of(parts), node)
        return path_of(parts), node

    def write_at(self, path: str, node: Inode, offset: int, data: bytes) -> None:
        """Write to an open file, which may have been renamed or removed since."""
        if node.kind == "device" and node.content == b"full" and data:
            raise failure("ENOSPC")
        if node.kind != "file" or not data:
            return
        size = len(node.content)
        self._count_written_bytes(len(data) + (offset - size if offset >= size else size))
        node.content += bytes(max(offset - size, 0))
        node.content[offset : offset + len(data)] = data
        node.modified = self.sim.unix_time
        if replace(self, checker=None, observer=None).find(path) is not node:
            path = next((inner_path for inner_path, other in self.disk.root.walk("/") if other is node), "")
        if path:
            self._record_inode(path, node, size if offset >= size else 0)

    def make_folder(self, path: str, mode: int = 0o777) -> None:
        self._create(self._locate_unused(path), "folder", mode & ~self.umask)

    def make_folders(self, path: str) -> None:
        names = path.split("/")
        for depth in range(1, len(names) + 1):
            prefix = "/".join(names[:depth]) or "/"
            node = self.find(prefix)
            if node is None or (node.kind != "folder" and depth == len(names)):
                self.make_folder(prefix)

    def make_link(self, target: str, path: str) -> None:
        if not target:
            raise failure("ENOENT")
        parts = self._locate_unused(path)
        if path.endswith("/"):
            raise failure("ENOENT")
        self._create(parts, "link", 0o777, encode(target))

    def remove(self, path: str, recursive: bool = False, is_folder: bool | None = None) -> None:
        """Remove a file, a link or an empty folder. Set `is_folder` to act as rmdir or unlink.

        With `recursive`, the folder need not be empty, and the caller must check the permissions inside it.
        """
        parts, node = self.locate_existing(_without_final_slash(path), False, "remove")
        if path.endswith("/") and node.kind != "folder":
            raise failure("ENOTDIR")
        if last_name(path) == "." and is_folder is not False:
            raise failure("EINVAL")
        self._check_entry_change("remove", parts, node)
        if is_folder is not None and is_folder != (node.kind == "folder"):
            raise failure("ENOTDIR" if is_folder else "EISDIR")
        if node.children and not recursive:
            raise failure("ENOTEMPTY")
        self._detach(parts)

    def rename(self, old: str, new: str) -> None:
        source, node = self.locate(_without_final_slash(old), False, "rename")
        target, replaced = self.locate(_without_final_slash(new), False, "create")
        if {last_name(old), last_name(new)} & {".", ".."}:
            raise failure("EBUSY")
        if node is None:
            raise failure("ENOENT")
        if "/" in (old[-1], new[-1]) and node.kind != "folder":
            raise failure("ENOTDIR")
        if source == target:
            return
        if target[: len(source)] == source:
            raise failure("EINVAL")
        if source[: len(target)] == target:
            raise failure("ENOTEMPTY")
        parent = self.disk.writable_inode(target[:-1])
        if (parent.owning_disk is SHARED) != (node.owning_disk is SHARED):
            raise failure("EXDEV")
        self._check_entry_change("rename", source, node)
        self._check_entry_change("replace" if replaced else "create", target, replaced)
        if replaced and (replaced.kind == "folder") != (node.kind == "folder"):
            raise failure("ENOTDIR" if node.kind == "folder" else "EISDIR")
        if self.checker and node.kind == "folder" and source[:-1] != target[:-1]:
            self.checker.require(Attempt("move", old), source, node, WRITE)  # Its `..` entry changes.
        if replaced and replaced.children:
            raise failure("ENOTEMPTY")
        moved = list(node.walk(path_of(target)))
        if any(inner_path.count("/") > MAX_DEPTH for inner_path, _ in moved):
            raise failure("ENAMETOOLONG")
        self._count_written_bytes(sum(len(inner.content) for _, inner in moved))
        node = self.disk.writable_inode(source)
        self._detach(source)
        self.disk.inodes_created += len(moved) - bool(replaced)
        parent.children[target[-1]] = node
        parent.modified = self.sim.unix_time
        for inner_path, inner in node.walk(path_of(target)):
            self._record_inode(inner_path, inner, update_ctime=inner is node)

    def set_mode(self, path: str, mode: int) -> None:
        parts, node = self.locate_existing(path, True, "change the mode of")
        if self.checker:
            self.checker.require_owner(Attempt("change the mode of", path), parts, node)
            if not self.checker.is_member(self.users.group_of(node.owner, node.group)):
                mode &= ~S_ISGID
        node = self.disk.writable_inode(parts)
        node.mode, node.permissions_set_at = mode, self.place
        self._record_attributes(parts, node)

    def set_owner(self, path: str, owner: str | None, group: str | None) -> None:
        """Change the owner and the group. None leaves one as it is."""
        attempt = Attempt("change the owner of" if owner else "change the group of", path)
        parts, node = self.locate_existing(path, True, attempt.verb)
        old_group = self.users.group_of(node.owner, node.group)
        if checker := self.checker:
            if owner and self.users.owner(owner).uid != self.users.owner(node.owner).uid:
                raise checker.refusal("EPERM", attempt, parts, node, "Only root may give a new owner to")
            if owner or group:
                checker.require_owner(attempt, parts, node)
            if group and group != old_group and not checker.is_member(group):
                reason = f"Only a member of {group} may give that group to"
                raise checker.refusal("EPERM", attempt, parts, node, reason)
        node = self.disk.writable_inode(parts)
        node.owner, node.group, node.permissions_set_at = owner or node.owner, group or old_group, self.place
        if node.kind != "folder":  # Linux does not let a program keep its privileges under a new owner.
            node.mode &= ~(S_ISUID | (S_ISGID if node.mode & S_IXGRP else 0))
        self._record_attributes(parts, node)

    def set_mtime(self, path: str, modified: int | None = None) -> None:
        """Set the modification time. Anyone who may write a file can set it to the default, which is now."""
        attempt = Attempt("change the time of", path)
        parts, node = self.locate_existing(path, True, attempt.verb)
        if self.checker and modified is not None:
            self.checker.require_owner(attempt, parts, node)
        elif self.checker and not self.checker.owns(node):
            self.checker.require(attempt, parts, node, WRITE)
        modified = self.sim.unix_time if modified is None else modified
        if node.modified != modified:
            node = self.disk.writable_inode(parts)
            node.modified = modified
            self._record_attributes(parts, node)

    def apply_effect(self, effect: FileEffect) -> None:
        """Apply a change that a real shell made, unless another thread has removed its folder meanwhile."""
        try:
            parts, node = self.unrestricted().locate(effect.path, follow=False)
            if self.checker and node and parts and effect.owner != node.owner:
                # The entry was removed or replaced. The jail cannot enforce the sticky bit by itself.
                self.checker.require_sticky_owner(
                    Attempt("remove", effect.path), parts, node, self._parent(parts)
                )
            if node and (node.kind != effect.kind or node.kind == "link"):
                self._detach(parts)
                node = None
        except OSError:
            return
        if effect.kind not in KINDS:
            return
        self._count_written_bytes(len(effect.content))
        if node is None:
            node = self._attach(parts, Inode(KINDS[effect.kind], effect.mode, created_at=self.place))
        else:
            node = self.disk.writable_inode(parts)
        if node.mode != effect.mode:
            node.permissions_set_at = self.place
        node.content[:] = effect.content
        node.mode, node.owner, node.group = effect.mode, effect.owner, effect.group
        node.modified = effect.modified
        self._record_inode(path_of(parts), node)

    def _parent(self, parts: PathParts) -> Inode:
        node = self.disk.root
        for name in parts[:-1]:
            node = node.children[name]
        return node

    def _check_entry_change(self, verb: str, parts: PathParts, existing: Inode | None) -> None:
        """Check that the user may add the entry to its folder, or remove or replace the existing one."""
        if self.checker and parts:
            attempt, folder = Attempt(verb, path_of(parts)), self._parent(parts)
            self.checker.require(attempt, parts[:-1], folder, WRITE)
            if existing:
                self.checker.require_sticky_owner(attempt, parts, existing, folder)

    def _locate_unused(self, path: str) -> PathParts:
        parts, node = self.locate(_without_final_slash(path), False, "create")
        if node:
            raise failure("EEXIST")
        return parts

    def _create(self, parts: PathParts, kind: InodeKind, mode: int, content: bytes = b"") -> Inode:
        self._check_entry_change("create", parts, None)
        node = Inode(
            kind, mode, self.owner, self.sim.unix_time, content=bytearray(content), created_at=self.place
        )
        folder = self._parent(parts)
        if folder.mode & S_ISGID:
            node.group = self.users.group_of(folder.owner, folder.group)
            node.mode |= S_ISGID if kind == "folder" else 0
        self._record_inode(path_of(parts), self._attach(parts, node))
        return node

    def _attach(self, parts: PathParts, node: Inode) -> Inode:
        if self.is_script and self.disk.inodes_created >= self.limits.files:
            raise HostLimitExceeded.for_setting(
                f"More than {self.limits.files} files were created on {self.host}", "files"
            )
        self.disk.inodes_created += self.is_script
        parent = self.disk.writable_inode(parts[:-1])
        parent.children[parts[-1]] = node
        parent.modified = self.sim.unix_time
        node.owning_disk = parent.owning_disk
        return node

    def _detach(self, parts: PathParts) -> None:
        if not parts:
            raise failure("EBUSY")
        parent = self.disk.writable_inode(parts[:-1])
        node = parent.children[parts[-1]]
        if node.owning_disk is SHARED and parent.owning_disk is not SHARED:
            raise failure("EBUSY")  # A shared folder behaves like a mount point.
        del parent.children[parts[-1]]
        parent.modified = self.sim.unix_time
        self.disk.inodes_created -= sum(self.is_script for _ in node.walk(""))
        self._record_effect(FileEffect(path_of(parts), "gone"), parent)

    def _count_written_bytes(self, size: int) -> None:
        if not self.is_script:
            return
        if self.disk.bytes_written + size > self.limits.files_mb * MEGABYTE:
            what = f"More than {self.limits.files_mb} MB were written to files on {self.host}"
            raise HostLimitExceeded.for_setting(what, "files_mb")
        self.disk.bytes_written += size

    def _record_attributes(self, parts: PathParts, node: Inode) -> None:
        if node.kind != "device":
            self._record_inode(path_of(parts), node, len(node.content))

    def _record_inode(self, path: str, node: Inode, start: int = 0, update_ctime: bool = True) -> None:
        if update_ctime:
            node.changed = self.sim.unix_time
        self._record_effect(effect_of(path, node, start), node, keeps_content=start > 0)

    def _record_effect(self, effect: FileEffect, node: Inode, keeps_content: bool = False) -> None:
        shared = node.owning_disk is SHARED
        if self.observer:
            self.observer.file_written(self.host, effect.path, shared, self.place)
        self.sim.record(
            FileChanged(self.host, effect, self.sim.current.call, self.place, keeps_content, shared)
        )
