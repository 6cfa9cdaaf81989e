"""Built-in commands that run another command."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from workbench.host.background import BackgroundProcess
from workbench.host.errors import is_failure
from workbench.host.fs.permissions import EXECUTE, READ
from workbench.host.jail.allowed_tools import PROGRAM_FOLDERS, REAL_TOOLS, SYSTEM_FOLDERS, tool_name
from workbench.host.process import KILLED_STATUS
from workbench.host.shell.context import ShellContext, discard_output
from workbench.host.shell.syntax import KEYWORDS, MISSING_BUILT_INS, MISSING_IN_BASH, NeedsRealShell
from workbench.host.shell.tools import SHELL_BUILT_INS, SHELL_TOOLS, TOOLS
from workbench.host.shell.tools.options import may_be_duration, parse_duration_us, parse_options
from workbench.sim import NEVER

_TIMED_OUT = 124
_TERM_AND_KILL = ("TERM", "15", "KILL", "9")
_FATAL_SIGNALS = (*_TERM_AND_KILL, "HUP", "1", "INT", "2", "QUIT", "3", "USR1", "USR2", "ALRM", "14")
# How each wrapper begins its error when it cannot start a program.
_START_ERRORS = {
    "env": "env: '{}'",
    "flock": "flock: failed to execute {}",
    "nice": "nice: '{}'",
    "nohup": "nohup: failed to run command '{}'",
    "setsid": "setsid: failed to execute {}",
    "timeout": "timeout: failed to run command '{}'",
}


class Runner(Protocol):
    """The part of the interpreter that a wrapper needs to run its inner command."""

    def run_line(self, context: ShellContext, line: str) -> int: ...

    def run_words(self, context: ShellContext, words: Sequence[str], source: str = "") -> int: ...


def is_outside_path(context: ShellContext, name: str) -> bool:
    """Return whether a name is that of a system tool, and PATH has been set to none of their folders."""
    folders = context.env.get("PATH", SYSTEM_FOLDERS[0]).split(":")
    return _is_system_tool(name) and not any(folder.rstrip("/") in SYSTEM_FOLDERS for folder in folders)


def is_replaced_in_path(context: ShellContext, name: str) -> bool:
    """Return whether PATH finds one of the host's own programs before the system tool of that name."""
    for folder in context.env.get("PATH", "").split(":") if _is_system_tool(name) else ():
        if folder in PROGRAM_FOLDERS:
            break
        if (
            (node := context.files.find(f"{folder or '.'}/{name}"))
            and node.kind == "file"
            and node.mode & 0o111
        ):
            return True
    return False


def _is_system_tool(name: str) -> bool:
    return name in REAL_TOOLS or name in TOOLS or name in WRAPPERS


def print_start_error(context: ShellContext, program: str, error: OSError) -> int:
    """Print the error of a wrapper that cannot start a program, and return the wrapper's exit status.

    Return 0 if the caller must print the shell's own error instead.
    """
    wrapper, is_missing = tool_name(context.argv[0]) if context.argv else "", is_failure(error, "ENOENT")
    if wrapper in _START_ERRORS:
        status = 127 if is_missing else 69 if wrapper == "flock" else 126
        return context.print_error(f"{_START_ERRORS[wrapper].format(program)}: {error.strerror}", status)
    if wrapper and not is_missing:
        context.report(
            f"`{wrapper}` could not start `{program}`. Its real error message and exit status may differ.",
            "Make the file executable.",
        )
    return 0


def _timeout(context: ShellContext, args: list[str], runner: Runner) -> int:
    long = {"kill-after=": "k", "signal=": "s", "foreground": "f", "preserve-status": "p"}
    options, words = parse_options(args, "+k:s:", long)
    limit_us = parse_duration_us(words[0]) if words else None
    if limit_us is None and words and may_be_duration(words[0]):
        raise NeedsRealShell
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
        if "f" not in options:  # timeout is killed together with its command, and the shell says so.
            _print_killed(context)
        return KILLED_STATUS
    return 128 + 15 if "p" in options else _TIMED_OUT


def _print_killed(context: ShellContext) -> None:
    if not context.is_bash:
        context.print_error("Killed")
    elif context.err is not discard_output:
        context.report(
            "SIGKILL ends `timeout` too. bash then prints a message or dies from the same signal, "
            "but the simulated command only exited with status 137.",
            "Use `timeout --foreground`, which survives and exits with status 137.",
        )


def _sh(context: ShellContext, args: list[str], runner: Runner) -> int:
    if len(args) != 2 or args[0] != "-c" or args[1].startswith(("-", "+")):
        raise NeedsRealShell
    context.shell_name = context.argv[0]
    return runner.run_line(context, args[1])


def _bash(context: ShellContext, args: list[str], runner: Runner) -> int:
    """Run `bash -c` like `sh -c`, unless the text may use syntax that only bash has."""
    if any(character in "".join(args) for character in "{}()[]$`\\<"):
        raise NeedsRealShell
    return _sh(context, args, runner)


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
    allowed = "[+]?[0-9]+" if context.files.checker else "[-+]?[0-9]+"  # Only root may raise the priority.
    if not re.fullmatch(allowed, options.get("n", "0")):
        raise NeedsRealShell
    return _run_unchanged(context, ["--", *words], runner)


def _sudo(context: ShellContext, args: list[str], runner: Runner) -> int:
    options, words = parse_options(args, "+nEHu:", {"user=": "u", "non-interactive": "n"})
    name = options.get("u", "root")
    user = context.machines.find_user(name.removeprefix("#"))
    if user is None or not words:
        return context.print_error(f"sudo: unknown user {name}" if words else "usage: sudo [-u user] command")
    context.process = replace(context.process, user=user, env={})
    kept = {name: value for name, value in context.env.items() if name not in ("LOGNAME", "PATH", "USER")}
    context.env = context.machines.environment(context.process) | (kept if "E" in options else {})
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
    shell = context.env.get("SHELL") or "/bin/sh"
    if len(words) < 2 or (has_line and (len(words) != 3 or tool_name(shell) not in ("sh", "bash"))):
        raise NeedsRealShell
    if words[0].endswith("/") and not context.files.find(words[0]):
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
        if has_line:
            context.shell_name = shell
            return runner.run_line(context, words[2])
        return runner.run_words(context, words[1:])
    finally:
        context.locks.release(lock)


def _command(context: ShellContext, args: list[str], runner: Runner) -> int:
    options, words = parse_options(args, "+vp")
    if "v" in options:
        if len(words) != 1 or "p" in options or _needs_real_lookup(context, words[0]):
            raise NeedsRealShell
        if words[0] in SHELL_BUILT_INS:
            return context.print(words[0])
        return _which(context, words, runner) and (1 if context.is_bash else 127)
    if words and (is_shell_command(words[0]) or "p" in options):
        raise NeedsRealShell
    return runner.run_words(replace(context, argv=()), words, shlex.join(words)) if words else 0


def is_shell_command(name: str) -> bool:
    """Return whether a name is a reserved word or a built-in command of dash or bash."""
    return any(
        name in names for names in (SHELL_BUILT_INS, KEYWORDS, MISSING_BUILT_INS, MISSING_IN_BASH, {"exec"})
    )


def _needs_real_lookup(context: ShellContext, name: str) -> bool:
    """Return whether dash and bash may disagree with `which` about a name."""
    if name in SHELL_BUILT_INS:
        return False
    if path := context.find_program(name):
        return not context.files.allows(path, EXECUTE) or ("/" not in name and not path.startswith("/"))
    return is_shell_command(name) or ("/" in name and context.files.find(name) is not None)


def _which(context: ShellContext, names: list[str], _runner: Runner) -> int:
    names = parse_options(names, "")[1]
    status = int(not names)
    folders = [
        folder for folder in context.env.get("PATH", "/usr/bin").split(":") if folder in PROGRAM_FOLDERS
    ]
    for name in names:
        tool = tool_name(name)
        known = tool in {*context.programs, *REAL_TOOLS, *TOOLS, *WRAPPERS} - SHELL_TOOLS - {":", "command"}
        if (path := context.find_program(name)) and context.files.allows(path, EXECUTE):
            context.print(path)
        elif (known and (folders or "/" in name or name in context.programs)) or context.stubs.has_program(
            name
        ):
            context.print(name if "/" in name else f"{folders[0] if folders else '/usr/bin'}/{name}")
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
