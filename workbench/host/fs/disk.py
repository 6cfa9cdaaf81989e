"""A host's files in memory. Hosts share the nodes of one image until they write to them."""

from collections.abc import Iterator
from stat import S_IFCHR, S_IFDIR, S_IFLNK, S_IFREG
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from workbench.host.errors import failure
from workbench.sim import EPOCH

SHARED = "shared"
_MAX_LINKS = 40
_MAX_NAME = 255
_MAX_PATH = 4096
MAX_DEPTH = 100  # Linux has no such limit; it keeps every walk of a tree within Python's stack.

InodeKind = Literal["file", "folder", "link", "device"]
KINDS: dict[str, InodeKind] = {"file": "file", "folder": "folder", "link": "link"}  # That an effect can make.
TYPE_BITS = {"file": S_IFREG, "folder": S_IFDIR, "link": S_IFLNK, "device": S_IFCHR}
PathParts = tuple[str, ...]  # The names from the root down, with no link among them but perhaps the last.


class Inode(Struct, eq=False):
    kind: InodeKind
    mode: int
    owner: str = "root"
    modified: int = EPOCH
    changed: int = EPOCH  # Also by a rename, chmod or chown.
    content: bytearray = field(default_factory=bytearray)  # A link's target; a device's name.
    children: dict[str, "Inode"] = field(default_factory=dict)
    owning_disk: object = None  # The disk that may change it in place, or SHARED for all of them.

    @property
    def size(self) -> int:
        return 4096 if self.kind == "folder" else 0 if self.kind == "device" else len(self.content)

    def walk(self, path: str) -> Iterator[tuple[str, "Inode"]]:
        """This node and all below it, parents first, in the order of their names."""
        yield path, self
        for name in sorted(self.children):
            yield from self.children[name].walk(f"{path.rstrip('/')}/{name}")


def path_of(route: PathParts) -> str:
    return "/" + "/".join(route)


class Disk:
    def __init__(self, image: "Disk | None" = None) -> None:
        self.root: Inode = image.root if image else Inode("folder", 0o755, owning_disk=self)
        self.bytes_written = 0
        self.inodes_created = 0

    def locate(self, path: str, follow: bool = True) -> tuple[PathParts, Inode | None]:
        """Where an absolute path leads, and what is there. Only its last name may be missing."""
        if len(path) >= _MAX_PATH:
            raise failure("ENAMETOOLONG")
        route: list[str] = []
        nodes = [self.root]
        pending = path.split("/")[::-1]
        links = 0
        while pending:
            name = pending.pop()
            if nodes[-1].kind != "folder":
                raise failure("ENOTDIR")
            if name in ("", "."):
                continue
            if name == "..":
                if route:
                    route.pop()
                    nodes.pop()
                continue
            if len(name) > _MAX_NAME or len(route) >= MAX_DEPTH:
                raise failure("ENAMETOOLONG")
            node = nodes[-1].children.get(name)
            if node is None:
                if any(pending):
                    raise failure("ENOENT")
                return (*route, name), None
            if node.kind == "link" and (follow or pending):
                links += 1
                if links > _MAX_LINKS:
                    raise failure("ELOOP")
                target = node.content.decode("utf-8", "backslashreplace")
                if target.startswith("/"):
                    del route[:], nodes[1:]
                pending += target.split("/")[::-1]
            else:
                route.append(name)
                nodes.append(node)
        return tuple(route), nodes[-1]

    def writable_inode(self, route: PathParts) -> Inode:
        """The node there, after copying whatever on the way still belongs to the image."""
        node = self.root = self._copy_on_write(self.root)
        for name in route:
            child = node.children[name] = self._copy_on_write(node.children[name])
            node = child
        return node

    def _copy_on_write(self, node: Inode) -> Inode:
        if node.owning_disk is self or node.owning_disk is SHARED:
            return node
        return replace(node, content=node.content.copy(), children=node.children.copy(), owning_disk=self)

    def install(self, path: str, node: Inode) -> None:
        """Put a node at a path, with the folders that lead to it, in place of what was there."""
        names = path.strip("/").split("/")
        for depth in range(1, len(names) + 1):
            last = depth == len(names)
            route, found = self.locate("/" + "/".join(names[:depth]), not last or node.kind == "folder")
            if found and (not last or found.kind == node.kind == "folder"):
                if last:
                    folder = self.writable_inode(route)
                    folder.mode, folder.owner = node.mode, node.owner
                continue
            if not route:
                raise failure("EISDIR")
            parent = self.writable_inode(route[:-1])
            parent.children[route[-1]] = made = node if last else Inode("folder", 0o755)
            made.owning_disk = parent.owning_disk
