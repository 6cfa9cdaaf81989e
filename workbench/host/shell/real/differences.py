"""Reports the uses of real tools whose result in the jail may differ from that on a real host."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.host.jail.allowed_tools import tool_name
from workbench.host.shell.command_search import commands_in, starts_background_command
from workbench.host.shell.context import ShellContext
from workbench.host.shell.real.shims import line_and_scripts, tested_stub_paths
from workbench.host.shell.stubbed_programs import ASSUMED_LOCATION_FIX, assumed_location
from workbench.host.stub_suggestions import report_not_modelled

_CLOCK = "does not use simulated time"
_OWNERS = "cannot see or change the simulated owners of files"
_OWNERS_AND_DATES = "does not see the simulated owners and dates of files"
# For each tool: a pattern for the arguments with which the real tool differs, and how it differs.
_DIFFERENCES = {
    "chgrp": ("", _OWNERS),
    "chown": ("", _OWNERS),
    "date": ("", _CLOCK),
    "find": (r" -(?:(?:no)?(?:user|group)|[ug]id|f?ls|f?printf|newer\wt|daystart)\b", _OWNERS_AND_DATES),
    "flock": ("", "does not see the locks of other commands"),
    "install": (r" (?:-\w*[og]|--owner|--group)", _OWNERS),
    "ln": (r"^(?!.* (?:-\w*s|--symbolic))", "makes a hard link that becomes a copy when the command ends"),
    "ls": (r" (?:-\w*[lgno]|--full-time)", _OWNERS_AND_DATES),
    "mkfifo": ("", "makes a named pipe that disappears when the command ends"),
    "stat": (r"^(?!.*%)|%[-#0-9.]*[uUgGwWxXyYzZi]", _OWNERS_AND_DATES),
    "timeout": ("", _CLOCK),
    "touch": (r" (?:-\w*[dt]|--date)", _CLOCK),
}
_PRESERVES_OWNER = re.compile(r"-[a-zA-Z]*[ap][a-zA-Z]*|--archive|--preserve.*")
_BACKGROUND_IN_REAL_SHELL = (
    "Background commands are not fully simulated in a line that needs a real shell. "
    "Their waits happen one after another and may delay the line, and they are killed when the shell exits."
)
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_OWN_PROCESS = re.compile(r"\$[$!]|%|\s-l\b")
_PROC_FILE = re.compile(r"(?<![\w.])/proc/(?!(?:self|\$\$)/fd/|sys/kernel/random/)[\w$/]*")
_CLOCK_IN_BASH = re.compile(r"\b(?:EPOCHSECONDS|EPOCHREALTIME)\b|\$\{?SECONDS\b}?|%\([^)]*\)T")
_UMASK_FOR_OWNER = re.compile(r"\bumask +0*[2-7][0-7]{2}\b")
_STUB_FIX = "Use simpler arguments, or add a stub for the command."


def report_tool_difference(context: ShellContext, words: Sequence[str]) -> None:
    """Report a command that runs as a real tool, if the jail may give it a wrong result."""
    name, arguments = tool_name(words[0]), words[1:]
    pattern, difference = _DIFFERENCES.get(name, (None, ""))
    if pattern is None or not re.search(pattern, " ".join(["", *arguments])):
        depends_on_owner = (name == "cp" and any(map(_PRESERVES_OWNER.fullmatch, arguments))) or (
            name in ("touch", "chmod") and context.files.checker
        )
        paths = arguments[:-1] if name == "cp" else arguments
        if not (depends_on_owner and _names_file_of_other_user(context, paths)):
            return
        difference = _OWNERS
    message = f"`{' '.join(words)}` ran the real `{name}`, which {difference}."
    report_not_modelled(context.sim, message, _STUB_FIX, context.command.place)


def _names_file_of_other_user(context: ShellContext, paths: Sequence[str]) -> bool:
    tops = filter(None, map(context.files.find, paths))
    return any(node.owner != context.files.owner for top in tops for _, node in top.walk(""))


class _Difference(NamedTuple):
    message: str
    fix: str
    may_delay_line: bool = False


class LineDifferences:
    """Reports the features of the shell that the jail does not simulate, in a line and in its scripts."""

    def __init__(self, context: ShellContext, line: str) -> None:
        self._context, self._line = context, line
        self._reported: set[_Difference] = set()

    def report_new(self) -> None:
        """Report each difference once. A later call finds those in scripts that the line has written."""
        context = self._context
        found = list(_shell_differences(context, self._line, context.is_bash))
        for script in line_and_scripts(context, self._line)[1:]:
            code = _COMMENT_LINE.sub("", script)
            found += _shell_differences(context, code, context.is_bash or not script.startswith("#!/bin/sh"))
        for each in found:
            if each not in self._reported:
                self._reported.add(each)
                place = context.command.place
                report_not_modelled(
                    context.sim, each.message, each.fix, place, may_delay_line=each.may_delay_line
                )


def _shell_differences(context: ShellContext, text: str, is_bash: bool) -> Iterator[_Difference]:
    if starts_background_command(text, is_bash):
        fix = "Start each with a separate call, such as `tool args &`."
        yield _Difference(_BACKGROUND_IN_REAL_SHELL, fix, may_delay_line=True)
    for path in tested_stub_paths(context, text):
        if message := assumed_location(context, path):
            yield _Difference(message, ASSUMED_LOCATION_FIX)
    if re.search("/dev/(?:tcp|udp)/", text):
        message = "The simulated hosts have no network, so a connection through /dev/tcp or /dev/udp fails."
        yield _Difference(message, "Add a stub that matches the whole line.")
    if found := _PROC_FILE.search(text):
        message = (
            f"In a real shell, `{found[0]}` describes your own computer or the jail, not the simulated host."
        )
        yield _Difference(message, "Add a stub for the command that reads it.")
    if (is_bash or "bash" in text) and (found := _CLOCK_IN_BASH.search(text)):
        message = f"In a real shell, `{found[0]}` uses your computer's clock, not simulated time."
        yield _Difference(message, "Use `date +%s`, which is simulated.")
    if not context.files.checker and (context.files.umask & 0o600 or _UMASK_FOR_OWNER.search(text)):
        message = (
            "In a line that needs a real shell, root cannot read or write a new file if the umask "
            "denies that to the file's owner."
        )
        yield _Difference(message, "Create the file first, and then use `chmod`.")
    if any(name == "kill" and not _OWN_PROCESS.search(command) for name, command in commands_in(text)):
        message = "In a line that needs a real shell, `kill` sees only the processes of that line."
        yield _Difference(message, "Run `kill` with a separate call, and add a stub for it.")
