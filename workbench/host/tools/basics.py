"""The shell's own commands, and tools that only print."""

import re

from workbench.host.context import Context, ShellExit
from workbench.host.syntax import Unsupported
from workbench.host.text import encode
from workbench.host.tools.options import octal, read_options

_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r", "\\\\": "\\", "%%": "%"}


def succeed(_context: Context, _args: list[str]) -> int:
    return 0


def fail(_context: Context, _args: list[str]) -> int:
    return 1


def exit_shell(context: Context, args: list[str]) -> int:
    if args and not re.fullmatch("[0-9]{1,10}", args[0]):
        raise ShellExit(context.complain(f"sh: 1: exit: Illegal number: {args[0]}", 2))
    raise ShellExit(int(args[0]) % 256 if args else context.status)


def cd(context: Context, args: list[str]) -> int:
    path = args[0] if args else context.env.get("HOME", "/")
    node = context.files.find(path)
    if node is None or node.kind != "folder":
        return context.complain(f"sh: 1: cd: can't cd to {path}", 2)
    context.files.cwd = context.files.real_path(path)
    return 0


def pwd(context: Context, _args: list[str]) -> int:
    return context.print(context.files.cwd)


def export(context: Context, args: list[str]) -> int:
    context.env.update(arg.partition("=")[::2] for arg in args if "=" in arg)
    return 0


def printenv(context: Context, args: list[str]) -> int:
    names = read_options(args, "")[1]
    if not names:
        return context.print(*(f"{name}={value}" for name, value in context.env.items()))
    context.print(*(context.env[name] for name in names if name in context.env))
    return int(any(name not in context.env for name in names))


def umask(context: Context, args: list[str]) -> int:
    if not args:
        return context.print(f"{context.files.umask:04o}")
    context.files.umask = octal(args[0]) & 0o777
    return 0


def wait(context: Context, _args: list[str]) -> int:
    while context.background:
        context.background.pop().wait()
    return 0


def echo(context: Context, args: list[str]) -> int:
    """As bash's: backslashes count only after -e."""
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
        raise Unsupported
    return _ESCAPES[found[0]]


def printf(context: Context, args: list[str]) -> int:
    if not args or args[0].startswith("-"):
        raise Unsupported
    form, *values = args

    def fill(found: re.Match[str]) -> str:
        if found[0] not in ("%s", "%d"):
            return _unescape(found)
        value = values.pop(0) if values else "" if found[0] == "%s" else "0"
        if found[0] == "%d" and not re.fullmatch("0|-?[1-9][0-9]*", value):
            raise Unsupported
        return value

    text, left = "", -1
    while left < 0 or 0 < len(values) < left:
        left = len(values)
        text += re.sub(r"[%\\].?", fill, form)
    context.out(encode(text))
    return 0


def basename(context: Context, args: list[str]) -> int:
    operands = read_options(args, "+")[1]
    if not 1 <= len(operands) <= 2:
        raise Unsupported
    name = operands[0].rstrip("/").rpartition("/")[2] or operands[0][:1]
    return context.print(name.removesuffix("".join(operands[1:])) or name)


def dirname(context: Context, args: list[str]) -> int:
    paths = read_options(args, "")[1]
    if not paths:
        raise Unsupported
    folders = (path.rstrip("/").rpartition("/")[0].rstrip("/") or "./"[path[:1] == "/"] for path in paths)
    return context.print(*folders)
