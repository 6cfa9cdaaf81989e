"""File operations of one user on one host. Each change is recorded as an event."""

from string import ascii_letters, digits

from msgspec import Struct

from workbench.host.errors import failure
from workbench.host.fs.disk import KINDS, MAX_DEPTH, SHARED, Disk, Inode, InodeKind, PathParts, path_of
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.host.text import encode
from workbench.project.scenario.machine import ScriptLimits
from workbench.sim import Sim
from workbench.trace.events import FileChanged, Place
from workbench.trace.journal import FileEffect
from workbench.util.text import escape_invalid_utf8


def effect_of(path: str, node: Inode, start: int = 0) -> FileEffect:
    """Describe an inode as a FileEffect, with its content from the offset `start` on."""
    return FileEffect(path, node.kind, bytes(node.content[start:]), node.mode, node.owner, node.modified)


def temporary_suffix(sim: Sim, length: int) -> str:
    """Return the random part of a temporary file's name."""
    return "".join(sim.rng.choices(ascii_letters + digits, k=length))


class FileSystem(Struct):
    """One user's view of a host's files.

    The methods raise OSError as Linux would. Owners and modes are stored, but not enforced.
    """

    sim: Sim
    host: str
    disk: Disk
    limits: ScriptLimits
    owner: str = "root"
    cwd: str = "/"
    umask: int = 0o022
    place: Place | None = None  # The script line that performs the operations.
    is_script: bool = False  # The limits apply only to scripts, not to the files that Slurm writes.

    def locate(self, path: str, follow: bool = True) -> tuple[PathParts, Inode | None]:
        if not path:
            raise failure("ENOENT")
        return self.disk.locate(escape_invalid_utf8(path if path[0] == "/" else f"{self.cwd}/{path}"), follow)

    def locate_existing(self, path: str, follow: bool = True) -> tuple[PathParts, Inode]:
        parts, node = self.locate(path, follow)
        if node is None:
            raise failure("ENOENT")
        return parts, node

    def stat(self, path: str, follow: bool = True) -> Inode:
        return self.locate_existing(path, follow)[1]

    def find(self, path: str, follow: bool = True) -> Inode | None:
        """Return the inode at a path, or None if there is none."""
        try:
            return self.stat(path, follow)
        except OSError:
            return None

    def real_path(self, path: str) -> str:
        return path_of(self.locate(path)[0])

    def mtime(self, path: str) -> int:
        return self.stat(path).modified

    def read(self, path: str) -> bytes:
        node = self.stat(path)
        if node.kind == "folder":
            raise failure("EISDIR")
        return b"" if node.kind == "device" else bytes(node.content)

    def list_folder(self, path: str) -> list[str]:
        node = self.stat(path)
        if node.kind != "folder":
            raise failure("ENOTDIR")
        return sorted(node.children)

    def write(self, path: str, data: bytes) -> None:
        """Replace a file's content, creating missing parent folders."""
        self.make_folders(path.rpartition("/")[0] or "/")
        self.write_at(*self.open_to_write(path, truncate=True), 0, data)

    def open_to_write(self, path: str, truncate: bool, mode: int = 0o666) -> tuple[str, Inode]:
        """Return the file's resolved path and a writable inode, creating the file if it does not exist."""
        parts, node = self.locate(path)
        if path.endswith("/") or (node and node.kind == "folder"):
            raise failure("EISDIR")
        if node is None:
            return path_of(parts), self._create(parts, "file", mode & ~self.umask)
        node = self.disk.writable_inode(parts)
        if truncate and node.kind == "file":
            node.content.clear()
            node.modified = self.sim.unix_time
            self._record_inode(path_of(parts), node)
        return path_of(parts), node

    def write_at(self, path: str, node: Inode, offset: int, data: bytes) -> None:
        """Write to an open file, which may have been renamed or removed since."""
        if node.kind != "file" or not data:
            return
        size = len(node.content)
        self._count_written_bytes(len(data) + (offset - size if offset >= size else size))
        node.content += bytes(max(offset - size, 0))
        node.content[offset : offset + len(data)] = data
        node.modified = self.sim.unix_time
        if self.find(path) is not node:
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
        self._create(self._locate_unused(path), "link", 0o777, encode(target))

    def remove(self, path: str, recursive: bool = False) -> None:
        """Remove a file, a link or an empty folder. With `recursive`, the folder need not be empty."""
        parts, node = self.locate_existing(path, follow=False)
        if node.children and not recursive:
            raise failure("ENOTEMPTY")
        self._detach(parts)

    def rename(self, old: str, new: str) -> None:
        source, node = self.locate_existing(old, follow=False)
        target, replaced = self.locate(new, follow=False)
        if source == target:
            return
        if target[: len(source)] == source:
            raise failure("EINVAL")
        if replaced and (replaced.kind == "folder") != (node.kind == "folder"):
            raise failure("ENOTDIR" if node.kind == "folder" else "EISDIR")
        if replaced and replaced.children:
            raise failure("ENOTEMPTY")
        parent = self.disk.writable_inode(target[:-1])
        if (parent.owning_disk is SHARED) != (node.owning_disk is SHARED):
            raise failure("EXDEV")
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

    def set_attributes(
        self, path: str, mode: int | None = None, owner: str | None = None, modified: int | None = None
    ) -> None:
        parts, _ = self.locate_existing(path)
        node = self.disk.writable_inode(parts)
        node.mode = node.mode if mode is None else mode
        node.owner = node.owner if owner is None else owner
        node.modified = node.modified if modified is None else modified
        if node.kind != "device":
            self._record_inode(path_of(parts), node, len(node.content))

    def apply_effect(self, effect: FileEffect) -> None:
        """Apply a change that a real shell made, unless another thread has removed its folder meanwhile."""
        try:
            parts, node = self.locate(effect.path, follow=False)
            if node and (node.kind != effect.kind or node.kind == "link"):
                self._detach(parts)
                node = None
        except OSError:
            return
        if effect.kind not in KINDS:
            return
        self._count_written_bytes(len(effect.content))
        node = (
            self.disk.writable_inode(parts)
            if node
            else self._attach(parts, Inode(KINDS[effect.kind], effect.mode))
        )
        node.content[:] = effect.content
        node.mode, node.owner, node.modified = effect.mode, effect.owner, effect.modified
        self._record_inode(path_of(parts), node)

    def _locate_unused(self, path: str) -> PathParts:
        parts, node = self.locate(path.rstrip("/") or path, follow=False)
        if node:
            raise failure("EEXIST")
        return parts

    def _create(self, parts: PathParts, kind: InodeKind, mode: int, content: bytes = b"") -> Inode:
        node = Inode(kind, mode, self.owner, self.sim.unix_time, content=bytearray(content))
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

    def _record_inode(self, path: str, node: Inode, start: int = 0, update_ctime: bool = True) -> None:
        if update_ctime:
            node.changed = self.sim.unix_time
        self._record_effect(effect_of(path, node, start), node, keeps_content=start > 0)

    def _record_effect(self, effect: FileEffect, node: Inode, keeps_content: bool = False) -> None:
        shared = node.owning_disk is SHARED
        self.sim.record(
            FileChanged(self.host, effect, self.sim.current.call, self.place, keeps_content, shared)
        )
