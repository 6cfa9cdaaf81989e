"""Writing a trace or an export from the terminal: secrets are hidden unless the user says otherwise."""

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
    """Writes a run's trace while it goes on, and hides its secrets at the end."""

    def __init__(self, target: Path, no_redact: bool, marked: Sequence[str]) -> None:
        if _is_standard_output(target):
            fix = "Name a file, and send that on with `slurm-workbench trace export FILE --format trace`."
            raise BadInput("The report of the run goes there too.", str(target), fix=fix)
        self._target = target
        self._file = TraceStreamWriter(target)
        self._no_redact, self._marked = no_redact, marked

    def update(self, trace: Trace) -> None:
        self._file.write_new_events(trace)

    def finish(self, trace: Trace) -> None:
        trace, hidden = prepare_for_export(trace, self._no_redact, self._marked)
        self._file.finish(trace)
        holds = f"{counted(len(trace.events), 'event')}, {counted(len(trace.header.setup.files), 'file')}"
        click.get_current_context().call_on_close(
            lambda: Terminal(sys.stderr).line(f"Wrote {self._target}: {holds}, {hidden}.")
        )


def _is_standard_output(path: Path) -> bool:
    try:
        return not path.samefile(os.devnull) and os.path.samestat(path.stat(), os.fstat(1))
    except OSError:
        return False


def prepare_for_export(
    trace: Trace, no_redact: bool, marked: Sequence[str], note: str = ""
) -> tuple[Trace, str]:
    """The trace as it may leave, and what was hidden in words."""
    if note:
        trace = structs.replace(trace, header=trace.header.with_note(note))
    if no_redact:
        return trace, "nothing hidden"
    secrets = find_secrets(trace, marked)
    hidden = f"{counted(len(secrets), 'secret')} hidden" if secrets else "no secrets found"
    return redact(trace, secrets), hidden


def check_target(target: Path, *inputs: Path) -> None:
    """Before any work is done: a slip in the arguments must not cost a script."""
    if target.is_dir():
        raise BadInput("This is a folder.", str(target), fix="Name the file to write.")
    if not target.parent.is_dir():
        raise BadInput("There is no such folder.", str(target.parent), fix="Make it, or name another.")
    if target.exists() and (
        target.suffix in _SOURCE_SUFFIXES or any(path.exists() and target.samefile(path) for path in inputs)
    ):
        raise BadInput("This file would be overwritten.", str(target), fix="Name another file to write.")
