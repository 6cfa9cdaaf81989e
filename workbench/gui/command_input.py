"""The choices that prompts and forms offer for Slurm commands: users, scripts, resources and completions."""

import re
import shlex
from collections.abc import Iterator

from PySide6.QtWidgets import QComboBox

from workbench.trace.index import TraceIndex

_WORDS_BEFORE_JOB_ID = ("scancel", "hold", "release", "requeue", "job")
_RECENT_JOBS = 50
USERS = ("alice", "bob", "root")


def user_chooser() -> QComboBox:
    chooser = QComboBox(editable=True)
    chooser.setAccessibleName("User")
    chooser.setToolTip("The user who runs the command")
    chooser.addItems(USERS)
    return chooser


def split_commands(pasted: str) -> list[str]:
    """Split pasted text into commands as a shell does, and remove prompts, comments and empty lines."""
    commands: list[str] = []
    for line in re.sub(r"[ \t]*\\[ \t]*\r?\n\s*|\s+\\\s+", " ", pasted).splitlines():
        if commands and _has_open_quote(commands[-1]):
            commands[-1] += f"\n{line}"
        elif (command := re.sub(r"^\$\s+", "", line.strip())) and not command.startswith("#"):
            commands.append(command)
    return commands


def _has_open_quote(command: str) -> bool:
    try:
        shlex.split(command)
    except ValueError:
        return True
    return False


def batch_scripts(files: dict[str, bytes]) -> list[str]:
    return [name for name, content in files.items() if content.startswith(b"#!") and ".lua" not in name]


def requestable_resources(index: TraceIndex) -> list[str]:
    """Return the resources that a job can request with --resources."""
    modes = {layer.resource: layer.history.events[0].mode for layer in index.layers.values()}
    return [name for name, mode in modes.items() if mode != "pool"]


def command_completions(before: list[str], index: TraceIndex, files: dict[str, bytes]) -> Iterator[str]:
    """Yield the candidates for the word that follows the words in `before`."""
    # The import is late because it loads the simulated cluster, which the window otherwise does not need.
    from workbench.commands.completion import completions

    command = before[0] if before else ""
    jobs = list(index.jobs)[-_RECENT_JOBS:]
    yield from completions(before)
    if command == "sbatch":
        yield from batch_scripts(files)
    if command in ("sbatch", "srun", "salloc"):
        yield from (f"--resources={name}:" for name in requestable_resources(index))
    if before and before[-1] in _WORDS_BEFORE_JOB_ID:
        yield from map(str, jobs)
    if before and before[-1] in ("node", "-w"):
        yield from index.nodes
    if before[:2] == ["scontrol", "update"]:
        yield from (f"JobId={job}" for job in jobs)
        yield from (f"NodeName={node}" for node in index.nodes)
