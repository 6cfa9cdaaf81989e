"""Writing a trace or an export from the terminal: secrets are hidden unless the user says otherwise."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from workbench.reports.values import counted
from workbench.trace.model import Trace
from workbench.trace.problems import BadInput
from workbench.trace.redaction import redact
from workbench.trace.secrets import find_secrets

_SOURCE_KINDS = (".lua", ".conf", ".yaml", ".sh")


def prepared(trace: Trace, no_redact: bool, marked: Sequence[str], note: str = "") -> tuple[Trace, str]:
    """The trace as it may leave, and what was hidden in words."""
    if note:
        text = note.encode(errors="replace").decode()
        trace = structs.replace(trace, header=structs.replace(trace.header, note=text))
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
        target.suffix in _SOURCE_KINDS or any(it.exists() and target.samefile(it) for it in inputs)
    ):
        raise BadInput("This file would be overwritten.", str(target), fix="Name another file to write.")
