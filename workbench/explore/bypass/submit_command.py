"""An sbatch, srun or salloc command line whose options can be replaced."""

import shlex
from collections.abc import Mapping
from posixpath import basename

from msgspec import Struct, structs

from workbench.commands.invocation import CommandExit, CommandInvocation
from workbench.commands.parsing.command_line import FlagSet
from workbench.commands.submit import batch_script
from workbench.commands.submit.components import SEPARATOR
from workbench.commands.submit.option_definitions import COMMAND_LETTERS, options_of
from workbench.project.settings import PROJECT_ROOT

# By long name. An option that takes no value has "". In a set of changes, None removes the option.
OptionChanges = Mapping[str, str | int | None]
_SYNONYMS = {"tasks-per-node": "ntasks-per-node"}


def split_command(line: str) -> list[str]:
    """Split a command line into words. A program such as /usr/bin/sbatch is given without its folder."""
    program, *arguments = shlex.split(line)
    return [basename(program), *arguments]


class SubmitCommand(Struct, frozen=True):
    """A command, with its options separated from the script or program and its arguments."""

    program: str
    options: dict[str, str]
    operands: tuple[str, ...]

    def changed(self, changes: OptionChanges) -> "SubmitCommand":
        merged = {**self.options, **changes}
        return structs.replace(
            self, options={name: str(value) for name, value in merged.items() if value is not None}
        )

    def has_any(self, *names: str) -> bool:
        return any(name in self.options for name in names)

    @property
    def line(self) -> str:
        options = (
            f"--{name}={shlex.quote(value)}" if value else f"--{name}" for name, value in self.options.items()
        )
        return " ".join([self.program, *options, *map(shlex.quote, self.operands)])


def parse_submit_command(command: CommandInvocation, files: Mapping[str, bytes]) -> list[SubmitCommand]:
    """Return the forms of a command, or none if it is invalid or submits a heterogeneous job.

    A command line cannot remove the option of a #SBATCH line. If the script has such lines, the first form
    has their options on the command line, and runs the script with --wrap. The last form is as typed.
    """
    if command.name not in COMMAND_LETTERS:
        return []
    flags = FlagSet(options_of(command.name, command.release), "")

    def split(words: list[str]) -> tuple[dict[str, str], list[str]]:
        found, operands = flags.split(command, words, permute=False)
        return {_SYNONYMS.get(flag.name, flag.name): value or "" for flag, value in found}, operands

    try:
        options, operands = split(command.args)
        script = b""
        if command.name == "sbatch" and operands:
            script = files.get(command.path(operands[0]).removeprefix(f"{PROJECT_ROOT}/"), b"")
        directives, *components = batch_script.directives(command, script.decode(errors="replace"), "")
        in_script, _ = split([word for _, words in directives for word in words])
    except CommandExit:
        return []
    if components or SEPARATOR in operands:
        return []
    typed = SubmitCommand(command.name, options, tuple(operands))
    if not in_script:
        return [typed]
    wrapped = {
        "job-name": basename(operands[0]),
        **in_script,
        **options,
        "wrap": shlex.join(["sh", *operands]),
    }
    return [SubmitCommand(command.name, wrapped, ()), typed]
