"""Tools that copy, move and link files."""

import re
from collections.abc import Callable
from functools import partial

from msgspec import Struct

from workbench.host.errors import is_failure
from workbench.host.fs.disk import Inode, PathParts
from workbench.host.fs.file_system import FileSystem, last_name
from workbench.host.fs.permissions import READ, WRITE
from workbench.host.shell.context import ShellContext
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.shell.tools.file_write import remove_path
from workbench.host.shell.tools.options import parse_file_args, require_plain_paths
from workbench.host.text import decode


class _Copier(Struct):
    """Copies files and folders. Its methods print each error, and return the exit status."""

    context: ShellContext
    tool: str
    follow: bool = False
    force: bool = False  # A target that cannot be opened is removed first.

    def copy(self, source: str, target: str) -> int:
        files = self.context.files
        if self._attempt(partial(files.stat, source, self.follow), f"cannot stat '{source}'"):
            return 1
        node = files.stat(source, self.follow)
        if node.kind == "folder":
            return self._copy_folder(source, target, node)
        if node.kind == "link":
            old = files.find(target, follow=False)
            if (
                old
                and old.kind != "folder"
                and self._attempt(partial(files.remove, target), f"cannot remove '{target}'")
            ):
                return 1
            link = partial(files.make_link, decode(bytes(node.content)), target)
            return self._attempt(link, f"cannot create symbolic link '{target}'")
        if self._attempt(partial(files.require, source, READ, "read"), f"cannot open '{source}' for reading"):
            return 1
        must_remove = self.force and files.find(target) and not files.allows(target, WRITE)
        if must_remove and self._attempt(partial(files.remove, target), f"cannot remove '{target}'"):
            return 1
        data = bytes(node.content) if node.kind == "file" else b""
        return self._attempt(
            lambda: files.write_at(*files.open_to_write(target, True, node.mode & 0o777), 0, data),
            f"cannot create regular file '{target}'",
        )

    def _copy_folder(self, source: str, target: str, node: Inode) -> int:
        files = self.context.files
        existing, mode = files.find(target), node.mode & 0o1777
        is_new = existing is None or existing.kind != "folder"
        create = partial(files.make_folder, target, mode | 0o700)
        if is_new and self._attempt(create, f"cannot create directory '{target}'"):
            return 1
        status = self._attempt(partial(files.list_folder, source), f"cannot access '{source}'")
        for name in () if status else sorted(node.children):
            status |= self.copy(f"{source.rstrip('/')}/{name}", f"{target.rstrip('/')}/{name}")
        if is_new and ~mode & 0o700:
            files.set_mode(target, files.stat(target).mode & ~(~mode & 0o700))
        return status

    def _attempt(self, action: Callable[[], object], error: str) -> int:
        return self.context.attempt(action, f"{self.tool}: {error}")


def _destination(files: FileSystem, source: str, target: str) -> str:
    node = files.find(target)
    inside = node is not None and node.kind == "folder"
    return f"{target.rstrip('/')}/{source.rstrip('/').rpartition('/')[2]}" if inside else target


def _resolve(files: FileSystem, path: str) -> PathParts | None:
    """Return the parts of a path, or None if a folder on the way is missing. Raises OSError for a refusal."""
    try:
        return files.locate(path, follow=False)[0]
    except OSError as error:
        if is_failure(error, "EACCES"):
            raise
        return None


def _transfer(context: ShellContext, tool: str, operands: list[str], move: Callable[[str, str], int]) -> int:
    *sources, last = operands
    files, status = context.files, 0
    require_plain_paths(files, [*sources, _destination(files, "x", last)])
    has_same_name_twice = len(set(map(last_name, sources))) < len(sources)
    if has_same_name_twice or any(re.match("/dev/(?!null$|shm/)|/proc/", path) for path in operands):
        raise NeedsRealShell
    if len(sources) > 1 and _destination(files, "x", last) == last:
        reason = "Not a directory" if files.find(last) else "No such file or directory"
        return context.print_error(f"{tool}: target '{last}': {reason}")
    for source in sources:
        target = _destination(files, source, last)
        status |= context.attempt(
            partial(files.stat, source, False), f"{tool}: cannot stat '{source}'"
        ) or move(source, target)
    return status


def _refuse_other_kind(context: ShellContext, tool: str, source: str, target: str) -> int:
    """Print an error and return 1 if a file would replace a folder, or a folder would replace a file."""
    kinds = [
        node.kind if (node := context.files.find(path, follow=False)) else "" for path in (source, target)
    ]
    if kinds == ["file", "folder"]:
        return context.print_error(f"{tool}: cannot overwrite directory '{target}' with non-directory")
    if kinds == ["folder", "file"]:
        return context.print_error(
            f"{tool}: cannot overwrite non-directory '{target}' with directory '{source}'"
        )
    return 0


def cp(context: ShellContext, args: list[str]) -> int:
    options, operands = parse_file_args(args, "rRf", min_operands=2, recursive="r")
    files, recursive = context.files, bool(options.keys() & {"r", "R"})
    copier = _Copier(context, "cp", follow=not recursive, force="f" in options)

    def copy(source: str, target: str) -> int:
        node = files.find(source, follow=not recursive)
        is_folder = node is not None and node.kind == "folder"
        if is_folder and not recursive:
            return context.print_error(f"cp: -r not specified; omitting directory '{source}'")
        if _refuse_other_kind(context, "cp", source, target):
            return 1
        if context.attempt(partial(_resolve, files, target), f"cp: cannot stat '{target}'"):
            return 1
        # With -r a link is not followed, but it is still not copied over itself or over its own target.
        is_own_target = files.find(source) is (existing := files.find(target, follow=False))
        if node and existing and (node in (existing, files.find(target)) or is_own_target) and not is_folder:
            return context.print_error(f"cp: '{source}' and '{target}' are the same file")
        if target.endswith("/") and not is_folder:
            return context.print_error(f"cp: cannot create regular file '{target}': Not a directory")
        if existing and existing.kind == "link" and not files.find(target):
            return context.print_error(f"cp: not writing through dangling symlink '{target}'")
        outer, inner = _resolve(files, source), _resolve(files, target)
        if is_folder and outer is not None and inner and inner[: len(outer)] == outer:
            message = f"The real `cp` may copy a part of `{source}` before it refuses to copy it into itself."
            context.report(message, "Copy the folder to a place outside it.")
            return context.print_error(f"cp: cannot copy a directory, '{source}', into itself, '{target}'")
        return copier.copy(source, target)

    return _transfer(context, "cp", operands, copy)


def mv(context: ShellContext, args: list[str]) -> int:
    files = context.files

    def move(source: str, target: str) -> int:
        if _refuse_other_kind(context, "mv", source, target):
            return 1
        if context.attempt(partial(_resolve, files, target), f"mv: cannot stat '{target}'"):
            return 1
        if (node := files.find(target, follow=False)) and node in (
            files.find(source),
            files.find(source, False),
        ):
            return context.print_error(f"mv: '{source}' and '{target}' are the same file")
        try:
            files.rename(source, target)
        except OSError as error:
            if is_failure(error, "EINVAL"):
                return context.print_error(
                    f"mv: cannot move '{source}' to a subdirectory of itself, '{target}'"
                )
            if not is_failure(error, "EXDEV"):
                return context.print_error(f"mv: cannot move '{source}' to '{target}': {error.strerror}")
            copier = _Copier(context, "mv", force=True)
            return copier.copy(source, target) or remove_path(context, "mv", source, recursive=True)
        return 0

    return _transfer(context, "mv", parse_file_args(args, "f", min_operands=2)[1], move)


def ln(context: ShellContext, args: list[str]) -> int:
    options, operands = parse_file_args(args, "sf", min_operands=2)
    files, target = context.files, _destination(context.files, operands[0], operands[-1])
    if "s" not in options or len(operands) > 2 or not operands[0] or target.endswith("/"):
        raise NeedsRealShell
    old = files.find(target, follow=False)
    if "f" in options and old and (old.kind == "folder" or old is files.find(operands[0])):
        raise NeedsRealShell
    require_plain_paths(files, [target])

    def link(path: str) -> None:
        if "f" in options and files.find(path, follow=False):
            files.remove(path)
        files.make_link(operands[0], path)

    return context.for_each_path([target], link, "ln: failed to create symbolic link '{}'")
