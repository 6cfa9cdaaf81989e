"""Writes traces and exports for the commands. Secrets are redacted unless the user turns that off."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from workbench.cli.output.progress import progress_bar
from workbench.cli.output.terminal import Terminal
from workbench.trace.model import Trace
from workbench.trace.redaction.options import RedactionOptions
from workbench.trace.redaction.redactor import Redaction, redact
from workbench.trace.stream_writer import TraceStreamWriter
from workbench.util.problems import BadInput
from workbench.util.text import counted

_SOURCE_SUFFIXES = (".lua", ".conf", ".yaml", ".sh")
_MAX_LISTED = 5


class SharedTrace:
    """A trace that is written for other people. It is redacted unless the user turns that off."""

    def __init__(self, trace: Trace, options: RedactionOptions) -> None:
        self._options = options
        self._redaction = redact(trace, options)
        self.trace = self._redaction.trace if self._redaction else trace

    def summary(self) -> str:
        return self._redaction.summary() if self._redaction else "Redaction was turned off"

    def review(self, target: Path | None, is_replayable: bool = True) -> None:
        """Print the warnings about the redaction, and check it. Call this after the file has been written."""
        if self._redaction:
            review_redaction(self._redaction, target, check=is_replayable and self._options.check)


def review_redaction(redaction: Redaction, target: Path | None, check: bool) -> None:
    """Warn about values that stay readable and, with `check`, about a replay that differs."""
    from workbench.engine.redaction_check import check_redaction

    terminal, prefix = Terminal(sys.stderr), f"{target}: " if target else ""
    for warning in redaction.warnings()[:_MAX_LISTED]:
        terminal.line(("warning: ", "warning"), prefix, warning, indent=9)
    if not (check and redaction.changes_inputs):
        return
    sys.stdout.flush()
    with progress_bar(100) as show:
        verdict = check_redaction(
            redaction, lambda percent, purpose: show(percent, f"{purpose} (Ctrl+C stops)")
        )
    if verdict.problems:
        terminal.line(("warning: ", "warning"), prefix, "\n".join(verdict.problems), indent=9)
    else:
        terminal.line(f"A replay of {target} gave the same outcomes and findings as the original run.")
    if verdict.causes:
        fix = "If that value is not a secret, run the command again with --keep VALUE."
        terminal.line(("    fix: ", "good"), fix)


class TraceWriter:
    """Writes the trace of a run while the run is in progress, and redacts its secrets at the end."""

    def __init__(self, target: Path, options: RedactionOptions) -> None:
        if _is_standard_output(target):
            fix = (
                "Write the trace to a file, and then use `slurm-workbench trace export FILE --format trace`."
            )
            message = "The trace cannot be written to standard output, because the run's report goes there."
            raise BadInput(message, str(target), fix=fix)
        self._target = target
        self._file = TraceStreamWriter(target)
        self._options = options
        self._shared: SharedTrace | None = None
        self._announcement = ""

    def update(self, trace: Trace) -> None:
        self._file.write_new_events(trace)

    def finish(self, trace: Trace) -> None:
        shared = self._shared = SharedTrace(trace, self._options)
        self._file.finish(shared.trace)
        contents = f"{counted(len(trace.events), 'event')}, {counted(len(trace.header.setup.files), 'file')}"

        self._announcement = f"Wrote {self._target}: {contents}. {shared.summary()}."
        click.get_current_context().call_on_close(self._announce)

    def review(self) -> None:
        """Check the redaction. This is separate from `finish`, so that an interrupted run ends quickly."""
        if self._shared:
            sys.stdout.flush()
            self._announce()
            self._shared.review(self._target)

    def _announce(self) -> None:
        text, self._announcement = self._announcement, ""
        if text:
            with suppress(OSError):  # After SIGHUP, the terminal may be gone.
                Terminal(sys.stderr).line(text)


def _is_standard_output(path: Path) -> bool:
    try:
        return not path.samefile(os.devnull) and os.path.samestat(path.stat(), os.fstat(1))
    except OSError:
        return False


def check_target(target: Path, *inputs: Path) -> None:
    """Reject an output path that cannot be written, or that would overwrite an input or a source file."""
    if target.is_dir():
        raise BadInput("This is a folder.", str(target), fix="Give the name of the file to write.")
    if not target.parent.is_dir():
        raise BadInput(
            "This folder does not exist.", str(target.parent), fix="Create it, or use another folder."
        )
    if target.exists() and (
        target.suffix in _SOURCE_SUFFIXES or any(path.exists() and target.samefile(path) for path in inputs)
    ):
        raise BadInput(
            "The output would overwrite an input or source file.", str(target), fix="Use another file name."
        )
