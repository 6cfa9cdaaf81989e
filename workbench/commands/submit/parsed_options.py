"""The parsed options of one sbatch, srun or salloc, and the interface for plugins that filter them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, Protocol

from workbench.cluster.plugin_api.controller_plugin import Plugin
from workbench.commands.invocation import CommandExit, CommandInvocation
from workbench.commands.parsing.command_line import FlagSet
from workbench.commands.parsing.value_types import BadOptionValue
from workbench.commands.submit.option_definitions import SUBMIT_OPTIONS, SubmitOption
from workbench.host.process import Process

BAD_OPTION_STATUS = 255
# sbatch parses its command line twice, and reads these options only in the first pass.
EARLY_OPTIONS = ("wrap", "quiet", "verbose", "help", "usage", "version")
_OPTION_BY_VARIABLE = {
    "ACCOUNT": "account", "CONSTRAINT": "constraint", "GPUS": "gpus", "GRES": "gres", "NETWORK": "network",
    "PARTITION": "partition", "QOS": "qos", "RESERVATION": "reservation", "TIMELIMIT": "time",
    "WCKEY": "wckey",
}  # fmt: skip
SourceLine = tuple[str | None, int | None]


class OptionFilter(Protocol):
    """Reads and changes the options of one command. A method that returns False makes the command fail."""

    def setup_defaults(self, options: ParsedOptions) -> bool: ...

    def pre_submit(self, options: ParsedOptions) -> bool: ...

    def post_submit(self, job_id: int, step_id: int | None) -> None: ...


class OptionFilterPlugin(Plugin):
    """A plugin that also runs inside sbatch, srun and salloc."""

    def option_filter(self, process: Process) -> AbstractContextManager[OptionFilter | None]:
        """Open a filter for the command's process, or give None if the plugin is not configured.

        Raises CommandExit if the plugin fails to load.
        """
        raise NotImplementedError


class ParsedOptions:
    """The options of one command, from its arguments, its environment, #SBATCH lines and filters."""

    def __init__(
        self, command: CommandInvocation, flags: FlagSet[SubmitOption], filters: Sequence[OptionFilter]
    ) -> None:
        self.command = command.name
        self.argv: list[str] = []  # The script or program, and its arguments.
        # The parsed values by `SubmitOption.slot`, which is the key that an option shares with its aliases.
        self.values: dict[str, Any] = {}
        self.given: dict[str, tuple[SubmitOption, SourceLine]] = {}  # Each option and its line, by name.
        self.typed: dict[str, str] = {}  # The option as the user typed it, by slot.
        self.early_pass_done = False
        self._command = command
        self._flags = flags
        self._filters = filters

    def text(self, name: str) -> str | None:
        """Return the option's value as a cli_filter script reads it."""
        option = self._flags.by_name.get(name)
        if option is None:
            return next((other.in_other_commands for other in SUBMIT_OPTIONS if other.name == name), None)
        if option.slot in self.values:
            return option.kind.show(self.values[option.slot])
        return self._command.process.cwd if name == "chdir" else option.unset

    def can_set(self, name: str) -> bool:
        """Return whether a cli_filter script can set the option in the current pass."""
        return name in self._flags.by_name and not (self.early_pass_done and name in EARLY_OPTIONS)

    def typed_as(self) -> dict[str, str]:
        """Return each option as the user typed it, by name."""
        return {
            name: self.typed[option.slot]
            for name, (option, _) in self.given.items()
            if option.slot in self.typed
        }

    def texts(self) -> dict[str, str]:
        """Return the values of the options that are set, in the order of Slurm's option table."""
        return {name: text for name in sorted(self.given) if (text := self.text(name)) is not None}

    def write(self, name: str, text: str) -> bool:
        """Set an option for a cli_filter script, and return whether the value is valid.

        Raises CommandExit for the invalid values that make Slurm's command exit.
        """
        option = self._flags.by_name[name]
        if not self._set(option, text, (None, None)):
            self.values.pop(option.slot, None)
            return False
        return True

    def parse(self, words: Sequence[str], source_line: SourceLine = (None, None)) -> list[str]:
        """Parse the options at the start of `words`, and return the remaining words."""
        found, rest = self._flags.split(self._command, words, permute=False)
        for option, text in found:
            if self.early_pass_done and option.name in EARLY_OPTIONS:
                continue
            self._flags.handle_help_and_version(self._command, option.name)
            if not self._set(option, text or "", source_line):
                raise CommandExit(BAD_OPTION_STATUS)
            self.typed[option.slot] = f"--{option.name}" if text is None else f"--{option.name}={text}"
        return rest

    def read_environment(self, prefix: str, environment: dict[str, str]) -> None:
        for variable, name in _OPTION_BY_VARIABLE.items():
            if value := environment.get(prefix + variable):
                self.parse([f"--{name}={value}"])

    def setup_defaults(self) -> None:
        self._fail_unless(all(option_filter.setup_defaults(self) for option_filter in self._filters))

    def pre_submit(self) -> None:
        """Run the filters for the last time, and report the options that are not simulated."""
        self._fail_unless(all(option_filter.pre_submit(self) for option_filter in self._filters))
        for option, source_line in self.given.values():
            if not option.help:
                self._command.not_modelled(
                    f"--{option.name}", "It does not affect how the job runs.", *source_line
                )
        if self.values.get("exclusive", 0) > 1:
            self._command.not_modelled(f"--exclusive={self.text('exclusive')}", "The job shares its nodes.")

    def post_submit(self, job_id: int, step_id: int | None = None) -> None:
        for option_filter in self._filters:
            option_filter.post_submit(job_id, step_id)

    def _fail_unless(self, passed: bool) -> None:
        if not passed:
            self._command.fail("cli_filter plugin terminated with error")

    def _set(self, option: SubmitOption, text: str, source_line: SourceLine) -> bool:
        try:
            value = option.kind.read(text, self._command.controller.now)
        except BadOptionValue as error:
            head, placeholder, tail = str(error).rpartition("{}")
            self._command.log.error(f"{head}{placeholder and f'--{option.name}'}{tail}")
            if error.fatal:
                raise CommandExit(1) from None
            return False
        self.values[option.slot] = self._command.path(value) if option.name == "chdir" else value
        self.given[option.name] = option, source_line
        return True


@contextmanager
def open_options(command: CommandInvocation, flags: FlagSet[SubmitOption]) -> Iterator[ParsedOptions]:
    """Give an empty set of options, with the plugins' filters loaded until the block ends."""
    names = [option.name for option, _ in flags.split(command, command.args, permute=False)[0]]
    command.set_verbosity(verbose=names.count("verbose"), quiet="quiet" in names)
    with ExitStack() as stack:
        plugins = (plugin for plugin in command.controller.plugins if isinstance(plugin, OptionFilterPlugin))
        filters = [stack.enter_context(plugin.option_filter(command.process)) for plugin in plugins]
        yield ParsedOptions(command, flags, [option_filter for option_filter in filters if option_filter])
