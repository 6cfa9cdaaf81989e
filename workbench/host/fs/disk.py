"""A host's files in memory. All hosts share the inodes of one image, and copy an inode to change it."""

from collections.abc import Callable, Iterator
from stat import S_IFCHR, S_IFDIR, S_IFLNK, S_IFREG
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from workbench.host.errors import failure
from workbench.sim import EPOCH
from workbench.trace.events import Place

SHARED = "shared"
_MAX_LINKS = 40
_MAX_NAME = 255
_MAX_PATH = 4096
MAX_DEPTH = 100  # Linux has no such limit. It keeps recursion over a tree within Python's stack.

InodeKind = Literal["file", "folder", "link", "device"]
# The kinds of inode that a FileEffect can create.
KINDS: dict[str, InodeKind] = {"file": "file", "folder": "folder", "link": "link"}
TYPE_BITS = {"file": S_IFREG, "folder": S_IFDIR, "link": S_IFLNK, "device": S_IFCHR}
PathParts = tuple[str, ...]  # The names in a resolved path. Only the last one can be a symbolic link.


class Inode(Struct, eq=False):
    """A file, folder, symbolic link or device."""

    kind: InodeKind
    mode: int
    owner: str = "root"
    modified: int = EPOCH
    changed: int = EPOCH  # The ctime, which a rename, chmod or chown also updates.
    content: bytearray = field(default_factory=bytearray)  # The data, a link's target or a device's name.
    children: dict[str, "Inode"] = field(default_factory=dict)
    owning_disk: object = None  # The disk that may change it in place, or SHARED if every disk may.
    group: str = ""  # If it is empty, the group is the owner's primary group.
    created_at: Place | None = None  # The script line that created it.
    permissions_set_at: Place | None = None  # The script line that last changed its owner, group or mode.

    @property
    def size(self) -> int:
        return 4096 if self.kind == "folder" else 0 if self.kind == "device" else len(self.content)

    def walk(self, path: str) -> Iterator[tuple[str, "Inode"]]:
        """Yield the path and inode of this one and of everything below it, parents first, sorted by name."""
        yield path, self
        for name in sorted(self.children):
            yield from self.children[name].walk(f"{path.rstrip('/')}/{name}")


def path_of(parts: PathParts) -> str:
    return "/" + "/".join(parts)


class Disk:
    """The inode tree of one host, as a copy-on-write view of an image."""

    def __init__(self, image: "Disk | None" = None) -> None:
        self.root: Inode = image.root if image else Inode("folder", 0o755, owning_disk=self)
        self.bytes_written = 0
        self.inodes_created = 0

    def locate(
        self,
        path: str,
        follow: bool = True,
        start: PathParts = (),
        check_search: Callable[[PathParts, Inode], None] | None = None,
    ) -> tuple[PathParts, Inode | None]:
        """Resolve a path from the folder `start`. Return its parts and its inode, or None for a missing name.

        `check_search` is called for each folder in which a name is looked up.
        """
        if len(path) >= _MAX_PATH:
            raise failure("ENAMETOOLONG")
        if not (start or check_search):
            # Most paths exist and consist of plain names, so a simpler walk is tried first.
            names, plain = path.removeprefix("/").split("/"), self.root
            for name in names:
                if name not in plain.children or (plain := plain.children[name]).kind == "link":
                    break
            else:
                return tuple(names), plain
        parts, nodes = [*start], [self.root]
        for name in start:
            nodes.append(nodes[-1].children[name])
        pending = path.split("/")[::-1]
        links = 0
        while pending:
            name = pending.pop()
            if nodes[-1].kind != "folder":
                raise failure("ENOTDIR")
            if check_search and name:
                check_search(tuple(parts), nodes[-1])
            if name in ("", "."):
                continue
            if name == "..":
                if parts:
                    parts.pop()
                    nodes.pop()
                continue
            if len(name) > _MAX_NAME or len(parts) >= MAX_DEPTH:
                raise failure("ENAMETOOLONG")
            node = nodes[-1].children.get(name)
            if node is None:
                if any(pending):
                    raise failure("ENOENT")
                return (*parts, name), None
            if node.kind == "link" and (follow or pending):
                links += 1
                if links > _MAX_LINKS:
                    raise failure("ELOOP")
                target = node.content.decode("utf-8", "backslashreplace")
                if target.startswith("/"):
                    del parts[:], nodes[1:]
                pending += target.split("/")[::-1]
            else:
                parts.append(name)
                nodes.append(node)
        return tuple(parts), nodes[-1]

    def writable_inode(self, parts: PathParts) -> Inode:
        """Return the inode at a path, after copying it and its parents from the image if necessary."""
        node = self.root = self._copy_on_write(self.root)
        for name in parts:
            child = node.children[name] = self._copy_on_write(node.children[name])
            node = child
        return node

    def _copy_on_write(self, node: Inode) -> Inode:
        if node.owning_disk is self or node.owning_disk is SHARED:
            return node
        return replace(node, content=node.content.copy(), children=node.children.copy(), owning_disk=self)

    def install(self, path: str, node: Inode) -> None:
        """Put an inode at a path, replacing what was there and creating missing parent folders.

        Each new parent folder gets the owner of the folder that contains it.
        """
        names = path.strip("/").split("/")
        for depth in range(1, len(names) + 1):
            last = depth == len(names)
            parts, found = self.locate("/" + "/".join(names[:depth]), not last or node.kind == "folder")
            if found and (not last or found.kind == node.kind == "folder"):
                if last:
                    folder = self.writable_inode(parts)
                    folder.mode, folder.owner, folder.group = node.mode, node.owner, node.group
                continue
            if not parts:
                raise failure("EISDIR")
            parent = self.writable_inode(parts[:-1])
            parent.children[parts[-1]] = created = node if last else Inode("folder", 0o755, parent.owner)
            created.owning_disk = parent.owning_disk
