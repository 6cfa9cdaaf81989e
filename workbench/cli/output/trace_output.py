"""Writes traces and exports for the commands. Secrets are redacted unless the user turns that off."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click
from msgspec import structs

from workbench.cli.output.terminal import Terminal
from workbench.trace.model import Trace
from workbench.trace.redaction.redactor import redact
from workbench.trace.redaction.secrets import find_secrets
from workbench.trace.stream_writer import TraceStreamWriter
from workbench.util.problems import BadInput
from workbench.util.text import counted

_SOURCE_SUFFIXES = (".lua", ".conf", ".yaml", ".sh")


class TraceWriter:
    """Writes the trace of a run while the run is in progress, and redacts its secrets at the end."""

    def __init__(self, target: Path, no_redact: bool, extra_secrets: Sequence[str]) -> None:
        if _is_standard_output(target):
            fix = (
                "Write the trace to a file, and then use `slurm-workbench trace export FILE --format trace`."
            )
            message = "The trace cannot be written to standard output, because the run's report goes there."
            raise BadInput(message, str(target), fix=fix)
        self._target = target
        self._file = TraceStreamWriter(target)
        self._no_redact, self._extra_secrets = no_redact, extra_secrets

    def update(self, trace: Trace) -> None:
        self._file.write_new_events(trace)

    def finish(self, trace: Trace) -> None:
        trace, redaction_note = prepare_for_export(trace, self._no_redact, self._extra_secrets)
        self._file.finish(trace)
        contents = f"{counted(len(trace.events), 'event')}, {counted(len(trace.header.setup.files), 'file')}"
        click.get_current_context().call_on_close(
            lambda: Terminal(sys.stderr).line(f"Wrote {self._target}: {contents}, {redaction_note}.")
        )


def _is_standard_output(path: Path) -> bool:
    try:
        return not path.samefile(os.devnull) and os.path.samestat(path.stat(), os.fstat(1))
    except OSError:
        return False


def prepare_for_export(
    trace: Trace, no_redact: bool, extra_secrets: Sequence[str], note: str = ""
) -> tuple[Trace, str]:
    """Return the trace with its note added and its secrets redacted, and a summary of the redaction."""
    if note:
        trace = structs.replace(trace, header=trace.header.with_note(note))
    if no_redact:
        return trace, "secrets not redacted"
    secrets = find_secrets(trace, extra_secrets)
    redaction_note = f"{counted(len(secrets), 'secret')} redacted" if secrets else "no secrets found"
    return redact(trace, secrets), redaction_note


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
