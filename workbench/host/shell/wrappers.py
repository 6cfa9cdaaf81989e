"""Built-in commands that run another command."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Protocol

from msgspec.structs import replace

from workbench.host.background import BackgroundProcess
from workbench.host.fs.permissions import READ
from workbench.host.jail.allowed_tools import REAL_TOOLS
from workbench.host.process import KILLED_STATUS
from workbench.host.shell.context import ShellContext
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.shell.tools import TOOLS
from workbench.host.shell.tools.options import parse_duration_us, parse_options
from workbench.sim import NEVER

_TIMED_OUT = 124


class Runner(Protocol):
    """The part of the interpreter that a wrapper needs to run its inner command."""

    def run_line(self, context: ShellContext, line: str) -> int: ...

    def run_words(self, context: ShellContext, words: Sequence[str]) -> int: ...


def _timeout(context: ShellContext, args: list[str], runner: Runner) -> int:
    long = {"kill-after=": "k", "signal=": "s", "foreground": "f", "preserve-status": "p"}
    options, words = parse_options(args, "+k:s:", long)
    limit_us = parse_duration_us(words[0]) if words else None
    if limit_us is None or len(words) < 2:
        return context.print_error("Try 'timeout --help' for more information.", 125)
    task = BackgroundProcess(context.sim, words[1], lambda: runner.run_words(context, words[1:]))
    try:
        status = task.wait(limit_us or NEVER)
    finally:
        task.kill()
    if status is not None:
        return status
    if options.get("s", "").removeprefix("SIG") in ("KILL", "9"):
        return KILLED_STATUS
    return 128 + 15 if "p" in options else _TIMED_OUT


def _sh(context: ShellContext, args: list[str], runner: Runner) -> int:
    if len(args) != 2 or args[0] != "-c":
        raise NeedsRealShell
    return runner.run_line(context, args[1])


def _bash(context: ShellContext, args: list[str], runner: Runner) -> int:
    """Run `bash -c` like `sh -c`, unless the text may use syntax that only bash has."""
    if any(character in "".join(args) for character in "{}()[]$`\\<"):
        raise NeedsRealShell
    return _sh(context, args, runner)


def _env(context: ShellContext, args: list[str], runner: Runner) -> int:
    options, words = parse_options(args, "+iu:")
    if "i" in options:
        context.env.clear()
    context.env.pop(options.get("u", ""), None)
    while words and "=" in words[0]:
        name, _equals, context.env[name] = words.pop(0).partition("=")
    return runner.run_words(context, words) if words else TOOLS["printenv"](context, [])


def _run_unchanged(context: ShellContext, args: list[str], runner: Runner) -> int:
    """Run the inner command of nice, nohup or setsid, whose own effects are not simulated."""
    words = parse_options(args, "+n:")[1]
    if not words:
        raise NeedsRealShell
    return runner.run_words(context, words)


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


def _flock(context: ShellContext, args: list[str], runner: Runner) -> int:
    long = {"nonblock": "n", "exclusive": "x", "wait=": "w", "timeout=": "w", "conflict-exit-code=": "E"}
    options, words = parse_options(args, "+nxew:E:", long)
    timeout_us = 0 if "n" in options else parse_duration_us(options["w"]) if "w" in options else NEVER
    if len(words) < 2 or timeout_us is None or not options.get("E", "1").isdecimal():
        raise NeedsRealShell
    try:
        lock = context.files.open_to_write(words[0], truncate=False, bits=READ)[1]
    except OSError as error:
        return context.print_error(f"flock: cannot open lock file {words[0]}: {error.strerror}", 66)
    if not context.locks.released.wait_until(lambda: lock not in context.locks.held, timeout_us):
        return int(options.get("E", "1"))
    context.locks.held.add(lock)
    try:
        if words[1] in ("-c", "--command"):
            return runner.run_line(context, words[-1])
        return runner.run_words(context, words[1:])
    finally:
        context.locks.held.remove(lock)
        context.locks.released.notify()


def _command(context: ShellContext, args: list[str], runner: Runner) -> int:
    options, words = parse_options(args, "+vp")
    if "v" in options:
        return _which(context, words, runner) and 127
    return runner.run_words(context, words) if words else 0


def _which(context: ShellContext, names: list[str], _runner: Runner) -> int:
    status = 0
    for name in names:
        known = name in context.programs or name in REAL_TOOLS or name in TOOLS or name in WRAPPERS
        if path := context.find_program(name):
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
        "nice": _run_unchanged,
        "nohup": _run_unchanged,
        "setsid": _run_unchanged,
        "sh": _sh,
        "sudo": _sudo,
        "timeout": _timeout,
        "which": _which,
    }
)
