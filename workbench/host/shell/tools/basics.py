"""The shell's built-in commands, and tools that only print text."""

import re

from workbench.host.fs.permissions import EXECUTE
from workbench.host.shell.context import ShellContext, ShellExit
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.shell.tools.options import parse_octal, parse_options
from workbench.host.text import encode

_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r", "\\\\": "\\", "%%": "%"}


def succeed(_context: ShellContext, _args: list[str]) -> int:
    return 0


def fail(_context: ShellContext, _args: list[str]) -> int:
    return 1


def exit_shell(context: ShellContext, args: list[str]) -> int:
    if args and not re.fullmatch("[0-9]{1,10}", args[0]):
        raise ShellExit(context.print_error(f"sh: 1: exit: Illegal number: {args[0]}", 2))
    raise ShellExit(int(args[0]) % 256 if args else context.status)


def cd(context: ShellContext, args: list[str]) -> int:
    path = args[0] if args else context.env.get("HOME", "/")
    try:
        context.files.require(path and f"{path}/", EXECUTE, "enter")
    except OSError:
        return context.print_error(f"sh: 1: cd: can't cd to {path}", 2)
    context.files.cwd = context.files.real_path(path)
    return 0


def pwd(context: ShellContext, _args: list[str]) -> int:
    return context.print(context.files.cwd)


def export(context: ShellContext, args: list[str]) -> int:
    context.env.update(arg.partition("=")[::2] for arg in args if "=" in arg)
    return 0


def printenv(context: ShellContext, args: list[str]) -> int:
    names = parse_options(args, "")[1]
    if not names:
        return context.print(*(f"{name}={value}" for name, value in context.env.items()))
    context.print(*(context.env[name] for name in names if name in context.env))
    return int(any(name not in context.env for name in names))


def umask(context: ShellContext, args: list[str]) -> int:
    if not args:
        return context.print(f"{context.files.umask:04o}")
    context.files.umask = parse_octal(args[0]) & 0o777
    return 0


def wait(context: ShellContext, _args: list[str]) -> int:
    while context.background:
        context.background.pop().wait()
    return 0


def echo(context: ShellContext, args: list[str]) -> int:
    """Print the arguments. As in bash, backslash escapes are interpreted only with -e."""
    flags = ""
    while args and re.fullmatch("-[neE]+", args[0]):
        flags += args.pop(0)
    text = " ".join(args)
    if "e" in flags:
        text = re.sub(r"\\.", _unescape, text)
    context.out(encode(text if "n" in flags else text + "\n"))
    return 0


def _unescape(found: re.Match[str]) -> str:
    if found[0] not in _ESCAPES:
        raise NeedsRealShell
    return _ESCAPES[found[0]]


def printf(context: ShellContext, args: list[str]) -> int:
    if not args or args[0].startswith("-"):
        raise NeedsRealShell
    template, *values = args

    def fill(found: re.Match[str]) -> str:
        if found[0] not in ("%s", "%d"):
            return _unescape(found)
        value = values.pop(0) if values else "" if found[0] == "%s" else "0"
        if found[0] == "%d" and not re.fullmatch("0|-?[1-9][0-9]*", value):
            raise NeedsRealShell
        return value

    text, remaining = "", -1
    while remaining < 0 or 0 < len(values) < remaining:
        remaining = len(values)
        text += re.sub(r"[%\\].?", fill, template)
    context.out(encode(text))
    return 0


def basename(context: ShellContext, args: list[str]) -> int:
    operands = parse_options(args, "+")[1]
    if not 1 <= len(operands) <= 2:
        raise NeedsRealShell
    name = operands[0].rstrip("/").rpartition("/")[2] or operands[0][:1]
    return context.print(name.removesuffix("".join(operands[1:])) or name)


def dirname(context: ShellContext, args: list[str]) -> int:
    paths = parse_options(args, "")[1]
    if not paths:
        raise NeedsRealShell
    folders = (path.rstrip("/").rpartition("/")[0].rstrip("/") or "./"[path[:1] == "/"] for path in paths)
    return context.print(*folders)
