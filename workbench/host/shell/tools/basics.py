"""The shell's built-in commands, and tools that only print text."""

import re
from contextlib import suppress
from posixpath import join, normpath

from workbench.host.fs.permissions import EXECUTE
from workbench.host.shell.context import ShellContext, ShellExit
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.shell.tools.options import parse_octal, parse_options
from workbench.host.text import encode

_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r", "\\\\": "\\", "%%": "%"}
_SYSLOG_PRIORITY = re.compile(
    r"(?:(?:auth|authpriv|cron|daemon|ftp|kern|lpr|mail|news|syslog|user|uucp|local[0-7])\.)?"
    r"(?:emerg|panic|alert|crit|err|error|warn|warning|notice|info|debug)",
    re.IGNORECASE,
)


def succeed(_context: ShellContext, _args: list[str]) -> int:
    return 0


def sync(_context: ShellContext, args: list[str]) -> int:
    if args:
        raise NeedsRealShell
    return 0


def logger(context: ShellContext, args: list[str]) -> int:
    """Discard a message for the system log."""
    with suppress(NeedsRealShell):
        options = parse_options(args, "it:p:", {"tag=": "t", "priority=": "p", "id": "i"})[0]
        if _SYSLOG_PRIORITY.fullmatch(options.get("p", "info")):
            return 0
    context.report(
        "This `logger` command has an option or priority that is not simulated. It printed nothing and "
        "succeeded, but the real one may print a message or fail.",
        "Put `--` before a message that may contain options, or add a stub for `logger`.",
    )
    return 0


def fail(_context: ShellContext, _args: list[str]) -> int:
    return 1


def exit_shell(context: ShellContext, args: list[str]) -> int:
    if args and (len(args) > 1 or not re.fullmatch("[0-9]{1,9}", args[0])):
        if context.is_bash or re.match(r"[-+\s]*[0-9]+\s*$", args[0]):
            raise NeedsRealShell
        raise ShellExit(context.print_shell_error(f"exit: Illegal number: {args[0]}", 2))
    raise ShellExit(int(args[0]) % 256 if args else context.status)


def cd(context: ShellContext, args: list[str]) -> int:
    """Change the working directory. As in a real shell, `..` undoes a step through a symbolic link."""
    path, previous = args[0] if args else context.variable("HOME"), context.variable("PWD")
    if path.startswith("-") or (len(args) > 1 and context.is_bash):
        raise NeedsRealShell
    logical = normpath(join(previous, path))
    # A relative path needs no permission on the folders above the working directory.
    target = logical if ".." in path.split("/") else path or "."
    try:
        context.files.require(f"{target}/", EXECUTE, "enter")
    except OSError as error:
        if context.is_bash:
            return context.print_shell_error(f"cd: {path}: {error.strerror}", 1)
        return context.print_shell_error(f"cd: can't cd to {path}", 2)
    context.files.cwd = context.files.real_path(target)
    context.env.update(OLDPWD=previous, PWD=logical)
    return 0


def pwd(context: ShellContext, args: list[str]) -> int:
    if args not in ([], ["-L"], ["-P"]):
        raise NeedsRealShell
    return context.print(context.files.cwd if args == ["-P"] else context.variable("PWD"))


def export(context: ShellContext, args: list[str]) -> int:
    for name, equals, value in (arg.partition("=") for arg in args):
        if equals or name in context.unexported:
            context.env[name] = value if equals else context.unexported[name]
            context.unexported.pop(name, None)
        elif name not in context.env:
            context.exported_while_unset.add(name)
    return 0


def printenv(context: ShellContext, args: list[str]) -> int:
    names = parse_options(args, "")[1]
    if context.is_bash and "PWD" in context.env and (not names or {"SHLVL", "_"} & set(names)):
        context.report(
            "The built-in shell does not set the variables `SHLVL` and `_`, which bash exports.",
            "Name the variables that the script needs, as in `printenv HOME`.",
        )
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
    """Print the arguments. As in bash and coreutils, backslash escapes are interpreted only with -e."""
    flags = ""
    while args and re.fullmatch("-[neE]+", args[0]):
        flags += args.pop(0)
    text = " ".join(args)
    if flags.rfind("e") > flags.rfind("E"):
        text = re.sub(r"\\.", _unescape, text)
    context.out(encode(text if "n" in flags else text + "\n"))
    return 0


def dash_echo(context: ShellContext, args: list[str]) -> int:
    """Print the arguments as dash does. It always interprets backslash escapes, and its only option is -n."""
    words, end = (args[1:], "") if args[:1] == ["-n"] else (args, "\n")
    context.out(encode(" ".join(re.sub(r"\\[abcefnrtv0-7\\]", _unescape, word) for word in words) + end))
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
        if found[0] == "%d" and not re.fullmatch("0|-?[1-9][0-9]{0,17}", value):
            raise NeedsRealShell
        return value

    text, remaining = "", -1
    while remaining < 0 or 0 < len(values) < remaining:
        remaining = len(values)
        text += re.sub(r"[%\\].?", fill, template)
    if values:  # The program warns of arguments that the template does not use.
        raise NeedsRealShell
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
