"""Built-in commands that run another command."""

import re
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple, Protocol

from msgspec.structs import replace

from workbench.host.background import BackgroundProcess
from workbench.host.fs.permissions import EXECUTE, READ
from workbench.host.jail.allowed_tools import REAL_TOOLS, SYSTEM_FOLDERS, tool_name
from workbench.host.process import KILLED_STATUS
from workbench.host.shell.context import ShellContext
from workbench.host.shell.syntax import KEYWORDS, NeedsRealShell
from workbench.host.shell.tools import SHELL_BUILT_INS, SHELL_TOOLS, TOOLS
from workbench.host.shell.tools.options import parse_duration_us, parse_options
from workbench.sim import NEVER

_TIMED_OUT = 124
_TERM_AND_KILL = ("TERM", "15", "KILL", "9")
_FATAL_SIGNALS = (*_TERM_AND_KILL, "HUP", "1", "INT", "2", "QUIT", "3", "USR1", "USR2", "ALRM", "14")


class Runner(Protocol):
    """The part of the interpreter that a wrapper needs to run its inner command."""

    def run_line(self, context: ShellContext, line: str) -> int: ...

    def run_words(self, context: ShellContext, words: Sequence[str]) -> int: ...


def is_outside_path(context: ShellContext, name: str) -> bool:
    """Return whether a name is that of a system tool, and PATH has been set to none of their folders."""
    folders = context.env.get("PATH", SYSTEM_FOLDERS[0]).split(":")
    is_system_tool = name in REAL_TOOLS or name in TOOLS or name in WRAPPERS
    return is_system_tool and not any(folder.rstrip("/") in SYSTEM_FOLDERS for folder in folders)


def _timeout(context: ShellContext, args: list[str], runner: Runner) -> int:
    long = {"kill-after=": "k", "signal=": "s", "foreground": "f", "preserve-status": "p"}
    options, words = parse_options(args, "+k:s:", long)
    limit_us = parse_duration_us(words[0]) if words else None
    if limit_us is None or len(words) < 2:
        reason = f"timeout: invalid time interval '{words[0]}'\n" if len(words) > 1 else ""
        return context.print_error(f"{reason}Try 'timeout --help' for more information.", 125)
    signal = options.get("s", "TERM").removeprefix("SIG")
    signals = _TERM_AND_KILL if "p" in options else _FATAL_SIGNALS
    if signal not in signals or parse_duration_us(options.get("k", "0")) is None:
        raise NeedsRealShell
    task = BackgroundProcess(context.sim, words[1], lambda: runner.run_words(context, words[1:]))
    try:
        status = task.wait(limit_us or NEVER)
    finally:
        task.kill()
    if status is not None:
        return status
    if signal in ("KILL", "9"):
        return KILLED_STATUS
    return 128 + 15 if "p" in options else _TIMED_OUT


def _sh(context: ShellContext, args: list[str], runner: Runner, name: Literal["sh", "bash"] = "sh") -> int:
    if len(args) != 2 or args[0] != "-c":
        raise NeedsRealShell
    context.shell_name = name
    return runner.run_line(context, args[1])


def _bash(context: ShellContext, args: list[str], runner: Runner) -> int:
    """Run `bash -c` like `sh -c`, unless the text may use syntax that only bash has."""
    if any(character in "".join(args) for character in "{}()[]$`\\<"):
        raise NeedsRealShell
    return _sh(context, args, runner, "bash")


def _env(context: ShellContext, args: list[str], runner: Runner) -> int:
    options, words = parse_options(args, "+iu:")
    if words[:1] == ["-"]:
        raise NeedsRealShell
    if "i" in options:
        context.env.clear()
    context.env.pop(options.get("u", ""), None)
    while words and "=" in words[0]:
        name, _equals, context.env[name] = words.pop(0).partition("=")
    if words and is_outside_path(context, words[0]):
        raise NeedsRealShell
    return runner.run_words(context, words) if words else TOOLS["printenv"](context, [])


def _run_unchanged(context: ShellContext, args: list[str], runner: Runner) -> int:
    """Run the inner command of nice, nohup or setsid, whose own effects are not simulated."""
    words = parse_options(args, "+")[1]
    if not words:
        raise NeedsRealShell
    return runner.run_words(context, words)


def _nice(context: ShellContext, args: list[str], runner: Runner) -> int:
    options, words = parse_options(args, "+n:")
    if not re.fullmatch("[-+]?[0-9]+", options.get("n", "0")):
        raise NeedsRealShell
    return _run_unchanged(context, ["--", *words], runner)


def _sudo(context: ShellContext, args: list[str], runner: Runner) -> int:
    options, words = parse_options(args, "+nEHu:", {"user=": "u", "non-interactive": "n"})
    name = options.get("u", "root")
    user = context.machines.find_user(name.removeprefix("#"))
    if user is None or not words:
        return context.print_error(f"sudo: unknown user {name}" if words else "usage: sudo [-u user] command")
    context.process = replace(context.process, user=user, env={})
    context.env = context.machines.environment(context.process)
    context.files.become(user)
    context.files.umask |= 0o022
    return runner.run_words(context, words)


class FlockRequest(NamedTuple):
    """The arguments of flock, for an exclusive lock."""

    operands: list[str]
    timeout_us: int
    conflict_status: int


def parse_flock(args: list[str]) -> FlockRequest:
    long = {"nonblock": "n", "exclusive": "x", "wait=": "w", "timeout=": "w", "conflict-exit-code=": "E"}
    options, words = parse_options(args, "+nxew:E:", long)
    timeout_us = 0 if "n" in options else parse_duration_us(options["w"]) if "w" in options else NEVER
    status = options.get("E", "1")
    if timeout_us is None or not re.fullmatch("[0-9]{1,3}", status) or int(status) > 255:
        raise NeedsRealShell
    return FlockRequest(words, timeout_us, int(status))


def _flock(context: ShellContext, args: list[str], runner: Runner) -> int:
    words, timeout_us, conflict_status = parse_flock(args)
    has_line = words[1:2] in (["-c"], ["--command"])
    if len(words) < 2 or (has_line and len(words) != 3):
        raise NeedsRealShell
    try:
        if not context.files.find(words[0]):
            context.files.open_to_write(words[0], truncate=False, bits=READ)
        lock = context.locks.inode_of(context.files, words[0])
    except OSError as error:
        return context.print_error(f"flock: cannot open lock file {words[0]}: {error.strerror}", 66)
    if not context.locks.acquire(lock, timeout_us):
        return conflict_status
    try:
        if has_line:  # flock runs the line with $SHELL.
            context.shell_name = "bash" if context.env.get("SHELL", "").endswith("/bash") else "sh"
            return runner.run_line(context, words[2])
        program = context.files.find(words[1]) if "/" in words[1] else None
        if program and (program.kind == "folder" or not context.files.allows(words[1], EXECUTE)):
            return context.print_error(f"flock: failed to execute {words[1]}: Permission denied", 69)
        return runner.run_words(context, words[1:])
    finally:
        context.locks.release(lock)


def _command(context: ShellContext, args: list[str], runner: Runner) -> int:
    options, words = parse_options(args, "+vp")
    if "v" in options:
        if len(words) != 1:
            raise NeedsRealShell
        if words[0] in SHELL_BUILT_INS or words[0] in KEYWORDS:
            return context.print(words[0])
        return _which(context, words, runner) and (1 if context.is_bash else 127)
    return runner.run_words(context, words) if words else 0


def _which(context: ShellContext, names: list[str], _runner: Runner) -> int:
    names = parse_options(names, "")[1]
    status = int(not names)
    for name in names:
        tool = tool_name(name)
        known = tool in {*context.programs, *REAL_TOOLS, *TOOLS, *WRAPPERS} - SHELL_TOOLS - {":", "command"}
        if (path := context.find_program(name)) and context.files.allows(path, EXECUTE):
            context.print(path)
        elif known or context.stubs.has_program(name):
            context.print(name if "/" in name else f"/usr/bin/{name}")
        else:
            status = 1
    return status


WRAPPERS: Mapping[str, Callable[[ShellContext, list[str], Runner], int]] = MappingProxyType(
    {
        "bash": _bash,
        "command": _command,
        "env": _env,
        "flock": _flock,
        "nice": _nice,
        "nohup": _run_unchanged,
        "setsid": _run_unchanged,
        "sh": _sh,
        "sudo": _sudo,
        "timeout": _timeout,
        "which": _which,
    }
)
