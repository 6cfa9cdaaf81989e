"""Tools that read files and their attributes."""

import operator
import re
from functools import partial
from stat import filemode

from workbench.host.fs.disk import TYPE_BITS, Inode
from workbench.host.fs.permissions import EXECUTE, READ, WRITE
from workbench.host.jail.allowed_tools import PROGRAM_FOLDERS, REAL_TOOLS, SIMULATED_TOOLS
from workbench.host.shell.context import ShellContext
from workbench.host.shell.redirections import FileOutput
from workbench.host.shell.stubbed_programs import ASSUMED_LOCATION_FIX, assumed_location, is_stubbed_program
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.shell.tools.options import parse_options
from workbench.host.strftime import strftime
from workbench.host.text import encode
from workbench.util.text import escape_invalid_utf8

_TYPE_NAMES = {
    "file": "regular file",
    "folder": "directory",
    "link": "symbolic link",
    "device": "character special file",
}
_KIND_TESTS = {"-f": "file", "-d": "folder", "-L": "link", "-h": "link", "-c": "device"}
_ACCESS_TESTS = {"-e": 0, "-s": 0, "-r": READ, "-w": WRITE, "-x": EXECUTE}
_PROCESS_PATH = re.compile(r"/proc/([0-9]{1,10})(?:/|$)")
_SYSTEM_PATH = re.compile(r"/proc(?:/|$)|/dev/(?:stdin|stdout|stderr|fd)\b|(?:/usr)?/bin/*$")
_HALF_YEAR_S = 31556952 // 2  # `ls -l` shows the year of an older file instead of its time.
_COMPARISONS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")


def _is_installed_program(context: ShellContext, path: str) -> bool:
    """Return whether a path is that of a standard tool or a Slurm command, which has no simulated file."""
    folder, _, name = path.rpartition("/")
    is_known = name in REAL_TOOLS or name in SIMULATED_TOOLS or name in context.programs
    return folder in PROGRAM_FOLDERS and is_known and not context.files.find(path)


def _require_simulated_paths(context: ShellContext, paths: list[str]) -> None:
    """Leave a path to the real tool if it exists on a real host, but not among the simulated files."""
    for path in paths:
        if process := _PROCESS_PATH.match(path):  # The jail cannot help, because it has other processes.
            has_ended = int(process[1]) in context.machines.ended_task_pids
            if not has_ended and not context.files.unrestricted().find(path):
                context.report(
                    "A simulated process has no folder in /proc, so this command found nothing there. "
                    "On a real host, the folder exists while the process runs.",
                    "Add the path under `stubs.files`, or add a stub for the command.",
                )
        elif _is_installed_program(context, path) or (
            _SYSTEM_PATH.match(path) and not context.files.find(path)
        ):
            raise NeedsRealShell


def cat(context: ShellContext, args: list[str]) -> int:
    paths = parse_options(args, "")[1] or ["-"]
    if paths.count("-") > 1:
        raise NeedsRealShell
    _require_simulated_paths(context, paths)
    if any(
        node and node.kind == "device" and node.content != b"null" for node in map(context.files.find, paths)
    ):
        raise NeedsRealShell
    status = 0
    for path in paths:
        # cat quotes a name only if a shell would need that.
        name = f"'{path}'" if re.search(r"""^$|^[#~]|^[{}]$|[ !"$&()*:;<=>?\[^`|]""", path) else path
        node = context.files.find(path)
        if node and node.content and isinstance(context.out, FileOutput) and context.out.node is node:
            status = context.print_error(f"cat: {name}: input file is output file")
        else:
            status |= context.attempt(partial(_print_file, context, path), f"cat: {name}")
    return status


def _print_file(context: ShellContext, path: str) -> None:
    if path == "-":
        context.report_missing_input("cat")
    context.out(context.stdin if path == "-" else context.files.read(path))


def ls(context: ShellContext, args: list[str]) -> int:
    options, paths = parse_options(args, "1aAdtrl")
    if options.keys() >= {"a", "A"} or len(set(paths)) < len(paths):
        raise NeedsRealShell
    _require_simulated_paths(context, paths)
    files, status = context.files, 0
    named: dict[str, Inode] = {}
    for path in paths or ["."]:
        try:
            named[path] = files.stat(
                path, follow=not options.keys() & {"d", "l"} and files.find(path) is not None
            )
        except OSError as error:
            status = context.print_error(f"ls: cannot access '{path}': {error.strerror}", 2)
    folders = {path: node for path, node in named.items() if node.kind == "folder" and "d" not in options}
    non_folders = {path: node for path, node in named.items() if path not in folders}
    blocks = [_format_listing(context, non_folders, options)] if non_folders else []
    for path in _in_listing_order(folders, options):
        folder = folders[path]
        if context.for_each_path([path], files.list_folder, "ls: cannot open directory '{}'"):
            status = 2
            continue
        entries = {
            n: node for n, node in folder.children.items() if n[0] != "." or options.keys() & {"a", "A"}
        }
        if "a" in options:
            entries |= {".": folder, "..": files.unrestricted().stat(f"{path}/..")}
        if options.keys() & {"l", "t"} and not files.allows(path, EXECUTE):
            inner = [f"{path.rstrip('/')}/{name}" for name in entries]
            status = max(status, context.for_each_path(inner, files.stat, "ls: cannot access '{}'"))
            entries = {}
        total = sum(-(-node.size // 4096) * 4 for node in entries.values() if node.kind != "link")
        head = f"{path}:\n" * (len(paths) > 1) + f"total {total}\n" * ("l" in options)
        blocks.append(head + _format_listing(context, entries, options))
    context.out(encode("\n".join(blocks)))
    return status


def _in_listing_order(entries: dict[str, Inode], options: dict[str, str]) -> list[str]:
    names = sorted(entries, key=lambda name: (-entries[name].modified if "t" in options else 0, name))
    return names[::-1] if "r" in options else names


def _format_listing(context: ShellContext, entries: dict[str, Inode], options: dict[str, str]) -> str:
    names = _in_listing_order(entries, options)
    if "l" not in options:
        return "".join(f"{name}\n" for name in names)
    rows = [[_stat_field(context, name, entries[name], letter) for letter in "AhUGs"] for name in names]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    text = ""
    for name, (mode, links, user, group, size) in zip(names, rows, strict=True):
        node = entries[name]
        target = f" -> {escape_invalid_utf8(node.content)}" if node.kind == "link" else ""
        owners = f"{user:{widths[2]}} {group:{widths[3]}}"
        is_recent = 0 <= context.sim.unix_time - node.modified < _HALF_YEAR_S
        when = strftime("%b %e %R" if is_recent else "%b %e  %Y", node.modified)
        text += f"{mode} {links:>{widths[1]}} {owners} {size:>{widths[4]}} {when} {name}{target}\n"
    return text


def _stat_field(context: ShellContext, path: str, node: Inode, letter: str) -> str:
    """Return the value of a format letter of stat, such as `s` for the size."""
    users = context.machines.users
    owner, group = users.owner(node.owner), users.group_of(node.owner, node.group)
    subfolders = sum(child.kind == "folder" for child in node.children.values())
    fields = {
        "%": "%",
        "a": f"{node.mode:o}",
        "A": filemode(TYPE_BITS[node.kind] | node.mode),
        "F": "regular empty file" if node.kind == "file" and not node.content else _TYPE_NAMES[node.kind],
        "g": users.gid_of(group),
        "G": group,
        "h": 2 + subfolders if node.kind == "folder" else 1,
        "n": path,
        "s": node.size,
        "u": owner.uid,
        "U": owner.name,
        "X": node.modified,
        "Y": node.modified,
        "Z": node.changed,
    }
    if letter in "xyz":
        return strftime("%F %T.000000000 %z", node.changed if letter == "z" else node.modified)
    return str(fields[letter])


def stat(context: ShellContext, args: list[str]) -> int:
    options, paths = parse_options(args, "Lc:", {"dereference": "L", "format=": "c", "printf=": "p"})
    template = options["c"] + "\n" if "c" in options else options.get("p", "%?").replace("\\n", "\n")
    if not paths or "-" in paths or not re.fullmatch(r"(?:[^%\\]|%[%aAFgGhnsuUxXyYzZ])*", template):
        raise NeedsRealShell
    _require_simulated_paths(context, paths)

    def show(path: str) -> None:
        node = context.files.stat(path, follow="L" in options)

        def fill(found: re.Match[str]) -> str:
            text = _stat_field(context, path, node, found[1])
            return "UNKNOWN" if found[1] in "UG" and text.isdecimal() else text

        context.out(encode(re.sub("%(.)", fill, template)))

    return context.for_each_path(paths, show, "stat: cannot statx '{}'")


def readlink(context: ShellContext, args: list[str]) -> int:
    options, paths = parse_options(args, "fe")
    if len(paths) != 1:
        raise NeedsRealShell
    _require_simulated_paths(context, paths)
    try:
        node = context.files.stat(paths[0], follow="e" in options) if "f" not in options else None
        if options:
            return context.print(context.files.real_path(paths[0]))
    except OSError:
        return 1
    return context.print(escape_invalid_utf8(node.content)) if node and node.kind == "link" else 1


def bracket(context: ShellContext, args: list[str]) -> int:
    if args[-1:] != ["]"]:
        raise NeedsRealShell
    return test(context, args[:-1])


def test(context: ShellContext, args: list[str]) -> int:
    return int(not _evaluate_test(context, args))


def _evaluate_test(context: ShellContext, args: list[str]) -> bool:
    match args:
        case []:
            return False
        case [text] | ["-n", text]:
            return bool(text)
        case ["-z", text]:
            return not text
        case [left, "=" | "!=" as sign, right]:
            return (left == right) == (sign == "=")
        case [left, sign, right] if sign in _COMPARISONS:
            if not all(re.fullmatch("-?[0-9]{1,18}", number) for number in (left, right)):
                raise NeedsRealShell
            return bool(getattr(operator, sign[1:])(int(left), int(right)))
        case ["!", *rest] if len(rest) <= 3:
            return not _evaluate_test(context, rest)
        case ["-e" | "-f" | "-x", path] if _is_installed_program(context, path):
            return True
        case ["-e" | "-f" | "-x" as flag, path] if is_stubbed_program(context, flag, path):
            if message := assumed_location(context, path):
                context.report(message, ASSUMED_LOCATION_FIX)
            return True
        case [flag, path] if flag in _KIND_TESTS:
            _require_simulated_paths(context, [path])
            node = context.files.find(path, follow=_KIND_TESTS[flag] != "link")
            return node is not None and node.kind == _KIND_TESTS[flag]
        case [flag, path] if flag in _ACCESS_TESTS:
            _require_simulated_paths(context, [path])
            if node := context.files.unrestricted().find(path):
                return context.files.allows(path, _ACCESS_TESTS[flag]) and (flag != "-s" or node.size > 0)
            return False
    raise NeedsRealShell
