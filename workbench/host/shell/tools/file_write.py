"""Tools that create and remove files and folders."""

import re
from posixpath import join

from msgspec.structs import replace

from workbench.host.errors import failure, is_failure
from workbench.host.fs.disk import Inode
from workbench.host.fs.file_system import last_name, temporary_suffix
from workbench.host.fs.modes import changed_mode
from workbench.host.fs.permissions import EXECUTE, READ, WRITE, PermissionChecker
from workbench.host.shell.context import ShellContext, discard_output
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.shell.tools.options import parse_file_args, parse_octal, require_plain_paths


def mkdir(context: ShellContext, args: list[str]) -> int:
    options, paths = parse_file_args(args, "pm:", parents="p")
    if "m" in options:
        parse_octal(options["m"])  # Raises NeedsRealShell before any folder is created.
    files = context.files

    def make(path: str) -> None:
        node = files.find(path)
        if "p" in options and node and node.kind == "folder":
            return
        files.make_folder(path)
        if "m" in options:
            files.set_mode(path, changed_mode(options["m"], files.stat(path), files.umask))

    def make_parent(path: str) -> None:
        if files.find(path) is None:
            umask, files.umask = files.umask, files.umask & ~0o300  # The owner must be able to go on.
            try:
                files.make_folder(path)
            finally:
                files.umask = umask
        files.require(f"{path}/", EXECUTE, "create a folder in")

    status, error = 0, "mkdir: cannot create directory '{}'"
    for path in paths:
        parents = [path[: found.start()] for found in re.finditer("(?<=[^/])/+(?=[^/])", path)]
        if "p" in options and any(context.for_each_path([parent], make_parent, error) for parent in parents):
            status = 1
        else:
            status |= context.for_each_path([path], make, error)
    return status


def rmdir(context: ShellContext, args: list[str]) -> int:
    paths = parse_file_args(args, "")[1]
    require_plain_paths(context.files, paths)
    if any(map(_ends_in_dots, paths)):
        raise NeedsRealShell
    return context.for_each_path(
        paths,
        lambda path: context.files.remove(path, is_folder=True),
        "rmdir: failed to remove '{}'",
    )


def rm(context: ShellContext, args: list[str]) -> int:
    options, paths = parse_file_args(args, "rRf", min_operands=0, recursive="r", force="f")
    recursive = bool(options.keys() & {"r", "R"})
    require_plain_paths(context.files, paths)
    if not paths and "f" not in options:
        return context.print_error("rm: missing operand\nTry 'rm --help' for more information.")
    if recursive and any(path and not path.strip("/") for path in paths):
        return context.print_error("rm: it is dangerous to operate recursively on '/'")
    return max((remove_path(context, "rm", path, recursive, "f" in options) for path in paths), default=0)


def remove_path(context: ShellContext, tool: str, path: str, recursive: bool, force: bool = False) -> int:
    """Remove as much of a path as the user may, and return the exit status."""
    files = context.files
    try:
        node = files.stat(path, follow=False)
        if recursive and _ends_in_dots(path):
            return context.print_error(f"{tool}: refusing to remove '.' or '..' directory: skipping '{path}'")
        if node.kind == "folder" and not recursive:
            raise failure("EISDIR")
        if files.checker and not _may_empty(files.checker, node):
            inner = [f"{path.rstrip('/')}/{name}" for name in files.list_folder(path)]
            if sum(remove_path(context, tool, other, recursive) for other in inner):
                return 1
        files.remove(path, recursive)
    except OSError as error:
        if not force or is_failure(error, "EACCES") or files.find(path, follow=False):
            return context.print_error(f"{tool}: cannot remove '{path}': {error.strerror}")
    return 0


def _ends_in_dots(path: str) -> bool:
    return last_name(path) in (".", "..")


def _may_empty(checker: PermissionChecker, top: Inode) -> bool:
    """Return whether the user can certainly remove everything below an inode."""
    return all(
        checker.granted(node) == READ | WRITE | EXECUTE and checker.owns(node)
        for _, node in top.walk("")
        if node.children
    )


def mktemp(context: ShellContext, args: list[str]) -> int:
    options, operands = parse_file_args(args, "dp:tq", min_operands=0, directory="d")
    template = operands[0] if operands else "tmp.XXXXXXXXXX"
    has_folder_twice = "/" in template and bool(options.keys() & {"p", "t"})
    # -t prefers TMPDIR to the folder of -p.
    has_folder_twice = has_folder_twice or (options.keys() >= {"p", "t"} and "TMPDIR" in context.env)
    if len(operands) > 1 or has_folder_twice or not (placeholder := re.search("X{3,}$", template)):
        raise NeedsRealShell
    if not operands or options.keys() & {"p", "t"}:
        template = join(options.get("p") or context.env.get("TMPDIR") or "/tmp", template)
    path = template.rstrip("X") + temporary_suffix(context.sim, len(placeholder[0]))

    def make(_template: str) -> None:
        if "d" in options:
            context.files.make_folder(path, 0o700)
        else:
            context.files.open_to_write(path, truncate=True, mode=0o600)
        context.print(path)

    if "q" in options:
        context = replace(context, err=discard_output)
    kind = "directory" if "d" in options else "file"
    return context.for_each_path([template], make, f"mktemp: failed to create {kind} via template '{{}}'")
