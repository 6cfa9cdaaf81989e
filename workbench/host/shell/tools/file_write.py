"""Tools that change files."""

import re
from collections.abc import Callable

from workbench.host.errors import failure, is_failure
from workbench.host.fs.file_system import FileSystem, temporary_suffix
from workbench.host.shell.context import ShellContext
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.shell.tools.clock import parse_date
from workbench.host.shell.tools.options import parse_octal, parse_options

_CLASSES = {"u": 0o700, "g": 0o070, "o": 0o007, "a": 0o777}
_PERMISSIONS = {"r": 0o444, "w": 0o222, "x": 0o111}


def _parse_args(
    args: list[str], short: str, min_operands: int = 1, **long: str
) -> tuple[dict[str, str], list[str]]:
    """Parse options and operands. With too few operands the real tool runs, to print its usage error."""
    options, operands = parse_options(args, short, long)
    if len(operands) < min_operands:
        raise NeedsRealShell
    return options, operands


def mkdir(context: ShellContext, args: list[str]) -> int:
    options, paths = _parse_args(args, "pm:", parents="p")
    mode = parse_octal(options["m"]) if "m" in options else None
    files = context.files

    def make(path: str) -> None:
        is_new = files.find(path) is None
        (files.make_folders if "p" in options else files.make_folder)(path)
        if is_new and mode is not None:
            files.set_attributes(path, mode=mode)

    return context.for_each_path(paths, make, "mkdir: cannot create directory '{}'")


def rmdir(context: ShellContext, args: list[str]) -> int:
    def remove(path: str) -> None:
        if context.files.stat(path, follow=False).kind != "folder":
            raise failure("ENOTDIR")
        context.files.remove(path)

    return context.for_each_path(_parse_args(args, "")[1], remove, "rmdir: failed to remove '{}'")


def rm(context: ShellContext, args: list[str]) -> int:
    options, paths = _parse_args(args, "rRf", min_operands=0, recursive="r", force="f")
    recursive = bool(options.keys() & {"r", "R"})
    if not paths and "f" not in options:
        return context.print_error("rm: missing operand")
    if recursive and any(path and not path.strip("/") for path in paths):
        return context.print_error("rm: it is dangerous to operate recursively on '/'")

    def remove(path: str) -> None:
        if "f" in options and context.files.find(path, follow=False) is None:
            return
        if path.rstrip("/").rpartition("/")[2] in (".", ".."):
            raise failure("EINVAL")
        if context.files.stat(path, follow=False).kind == "folder" and not recursive:
            raise failure("EISDIR")
        context.files.remove(path, recursive)

    return context.for_each_path(paths, remove, "rm: cannot remove '{}'")


def touch(context: ShellContext, args: list[str]) -> int:
    options, paths = _parse_args(args, "cmd:")
    files = context.files
    when = parse_date(options.get("d", "now"), context.sim.unix_time)

    def touch_path(path: str) -> None:
        if files.find(path) is None:
            if "c" in options:
                return
            files.open_to_write(path, truncate=False)
        if files.mtime(path) != when:
            files.set_attributes(path, modified=when)

    return context.for_each_path(paths, touch_path, "touch: cannot touch '{}'")


def _change_all(
    context: ShellContext, paths: list[str], recursive: bool, change: Callable[[str], None], tool: str
) -> int:
    def visit(path: str) -> None:
        change(path)
        below = list(context.files.stat(path).walk(path))[1:] if recursive else []
        for inner in (inner for inner, node in below if node.kind != "link"):
            change(inner)

    return context.for_each_path(paths, visit, tool + ": cannot access '{}'")


def _new_mode(spec: str, mode: int, umask: int) -> int:
    if spec[:1].isdigit():
        return parse_octal(spec)
    for clause in spec.split(","):
        if not (found := re.fullmatch("([ugoa]*)([-+=])([rwx]*)", clause)):
            raise NeedsRealShell
        who = sum(_CLASSES[letter] for letter in set(found[1])) if "a" not in found[1] else _CLASSES["a"]
        bits = sum(_PERMISSIONS[letter] for letter in set(found[3])) & (who or ~umask)
        mode = {"+": mode | bits, "-": mode & ~bits, "=": mode & ~(who or 0o777) | bits}[found[2]]
    return mode


def chmod(context: ShellContext, args: list[str]) -> int:
    options, (spec, *paths) = _parse_args(args, "R", min_operands=2, recursive="R")
    files = context.files
    _new_mode(spec, mode=0, umask=0)  # Raises NeedsRealShell before any file is changed.

    def change(path: str) -> None:
        files.set_attributes(path, mode=_new_mode(spec, files.stat(path).mode, files.umask))

    return _change_all(context, paths, "R" in options, change, "chmod")


def chown(context: ShellContext, args: list[str]) -> int:
    """Change the owner. A group is ignored, because a simulated file always has its owner's group."""
    options, (spec, *paths) = _parse_args(args, "R", min_operands=2, recursive="R")
    name = spec.partition(":")[0]
    if name and not (context.machines.find_user(name) or re.fullmatch("[0-9]{1,10}", name)):
        return context.print_error(f"chown: invalid user: '{spec}'")
    owner = context.machines.users.owner(name).name if name else None
    return _change_all(
        context, paths, "R" in options, lambda p: context.files.set_attributes(p, owner=owner), "chown"
    )


def _destination(files: FileSystem, source: str, target: str) -> str:
    node = files.find(target)
    inside = node is not None and node.kind == "folder"
    return f"{target}/{source.rstrip('/').rpartition('/')[2]}" if inside else target


def _copy(files: FileSystem, source: str, target: str, follow: bool) -> None:
    for path, node in list(files.stat(source, follow).walk(target)):
        if node.kind == "folder":
            files.make_folders(path)
        elif node.kind == "link":
            files.make_link(node.content.decode("utf-8", "surrogateescape"), path)
        else:
            data = bytes(node.content) if node.kind == "file" else b""
            files.write_at(*files.open_to_write(path, truncate=True, mode=node.mode), 0, data)


def _transfer(context: ShellContext, tool: str, operands: list[str], move: Callable[[str, str], None]) -> int:
    *sources, target = operands
    files = context.files
    if len(sources) > 1 and _destination(files, "x", target) == target:
        return context.print_error(f"{tool}: target '{target}': Not a directory")
    status = 0
    for source in sources:
        verb = "stat" if files.find(source, follow=False) is None else "move" if tool == "mv" else "copy"
        error_template = f"{tool}: cannot {verb} '{{}}'"
        status |= context.for_each_path(
            [source], lambda path: move(path, _destination(files, path, target)), error_template
        )
    return status


def cp(context: ShellContext, args: list[str]) -> int:
    options, operands = _parse_args(args, "rRf", min_operands=2, recursive="r")
    recursive = bool(options.keys() & {"r", "R"})

    def copy(source: str, target: str) -> None:
        if context.files.stat(source).kind == "folder" and not recursive:
            raise failure("EISDIR")
        _copy(context.files, source, target, follow=not recursive)

    return _transfer(context, "cp", operands, copy)


def mv(context: ShellContext, args: list[str]) -> int:
    def move(source: str, target: str) -> None:
        try:
            context.files.rename(source, target)
        except OSError as error:
            if not is_failure(error, "EXDEV"):
                raise
            _copy(context.files, source, target, follow=False)
            context.files.remove(source, recursive=True)

    return _transfer(context, "mv", _parse_args(args, "f", min_operands=2)[1], move)


def ln(context: ShellContext, args: list[str]) -> int:
    options, operands = _parse_args(args, "sf", min_operands=2)
    if "s" not in options or len(operands) > 2:
        raise NeedsRealShell
    files = context.files

    def link(path: str) -> None:
        if "f" in options and files.find(path, follow=False):
            files.remove(path)
        files.make_link(operands[0], path)

    return context.for_each_path(
        [_destination(files, *operands)], link, "ln: failed to create symbolic link '{}'"
    )


def mktemp(context: ShellContext, args: list[str]) -> int:
    options, operands = _parse_args(args, "dp:tq", min_operands=0, directory="d")
    template = operands[0] if operands else "tmp.XXXXXXXXXX"
    if not (placeholder := re.search("X{3,}$", template)):
        raise NeedsRealShell
    if not operands or options.keys() & {"p", "t"}:
        template = f"{options.get('p') or context.env.get('TMPDIR', '/tmp')}/{template}"
    path = template.rstrip("X") + temporary_suffix(context.sim, len(placeholder[0]))

    def make(_template: str) -> None:
        if "d" in options:
            context.files.make_folder(path, 0o700)
        else:
            context.files.open_to_write(path, truncate=True, mode=0o600)
        context.print(path)

    kind = "directory" if "d" in options else "file"
    return context.for_each_path([template], make, f"mktemp: failed to create {kind} via template '{{}}'")
