"""Writes text to the terminal, with colours and with control characters escaped."""

import errno
import os
import re
import sys
from typing import TextIO

from workbench.reports.transcript import Tone
from workbench.util.problems import BadInput, Problem
from workbench.util.text import escape_controls

Part = str | tuple[str, Tone]

_COLOURS = {"quiet": "2", "strong": "1", "good": "32", "warning": "33", "bad": "1;31", "change": "36"}
_FIXES = {
    errno.EACCES: "Use a path that you have permission to read and write.",
    errno.EROFS: "Use a path on a writable file system.",
    errno.ENOSPC: "Free some disk space, or write to another disk.",
    errno.ENOENT: "Check the path.",
}
# GitHub Actions runs a log line as a command if it has `::` at its start, or `##[` anywhere.
_WORKFLOW_COMMAND = re.compile(r"^(\s*):(?=:)|#(?=#\[)", re.MULTILINE)


class Terminal:
    """Writes lines to a stream, in colour if the stream is a terminal that supports it."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self.stream = stream or sys.stdout
        capable = self.stream.isatty() and os.environ.get("TERM") != "dumb"
        self._coloured = not os.environ.get("NO_COLOR") and (capable or bool(os.environ.get("FORCE_COLOR")))

    def line(self, *parts: Part, indent: int = 0) -> None:
        """Write one line. Embedded line breaks are indented, so a script's text cannot imitate our output."""
        text = "".join(self._styled(part, indent) for part in parts).rstrip(" ")
        if os.environ.get("GITHUB_ACTIONS") == "true":
            text = _WORKFLOW_COMMAND.sub(lambda found: f"{found[1] or ''}\\x{ord(found[0][-1]):02x}", text)
        self.stream.write(text + "\n")

    def labelled(self, label: str, text: str, tone: Tone = "plain", indent: int = 4) -> None:
        width = max(10, len(label) + 1)
        self.line((f"{' ' * indent}{label:<{width}}", "quiet"), (text, tone), indent=indent + width)

    def _styled(self, part: Part, indent: int) -> str:
        text, tone = (part, "plain") if isinstance(part, str) else part
        text = escape_controls(text).replace("\n", "\n" + " " * indent)
        return (
            f"\x1b[{_COLOURS[tone]}m{text}\x1b[0m" if self._coloured and text and tone in _COLOURS else text
        )


def report_problem(problem: Problem) -> None:
    terminal = Terminal(sys.stderr)
    place = "".join(f"{part}:" for part in (problem.file, problem.line) if part)
    terminal.line(("error: ", "bad"), (place and f"{place} ", "strong"), problem.message, indent=7)
    if problem.fix:
        terminal.line(("  fix: ", "quiet"), problem.fix, indent=7)


def report_error(error: Exception) -> None:
    terminal = Terminal(sys.stderr)
    if isinstance(error, BadInput):
        report_problem(error.problem)
    elif isinstance(error, OSError):
        file = str(error.filename) if error.filename else None
        report_error(BadInput(f"{error.strerror or error}.", file, fix=_FIXES.get(error.errno or 0, "")))
    elif isinstance(error, MemoryError):
        terminal.line(("error: ", "bad"), "This machine ran out of memory.")
    else:
        terminal.line(("error: ", "bad"), f"Internal error: {type(error).__name__}: {error}", indent=7)
        fix = "Please report this bug. Set SLURM_WORKBENCH_TRACEBACK=1 to see the traceback."
        terminal.line(("  fix: ", "quiet"), fix)
