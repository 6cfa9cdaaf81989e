"""The options of one sbatch, srun or salloc, and the points at which a plugin may read and write them."""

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
EARLY_OPTIONS = (
    "wrap",
    "quiet",
    "verbose",
    "help",
    "usage",
    "version",
)  # sbatch takes these in its first pass only.
_VARIABLES = {
    "ACCOUNT": "account", "CONSTRAINT": "constraint", "GPUS": "gpus", "GRES": "gres", "NETWORK": "network",
    "PARTITION": "partition", "QOS": "qos", "RESERVATION": "reservation", "TIMELIMIT": "time",
    "WCKEY": "wckey",
}  # fmt: skip
SourceLine = tuple[str | None, int | None]


class OptionFilter(Protocol):
    """Lives for one command. False from the first two ends the command."""

    def setup_defaults(self, options: ParsedOptions) -> bool: ...

    def pre_submit(self, options: ParsedOptions) -> bool: ...

    def post_submit(self, job_id: int, step_id: int | None) -> None: ...


class OptionFilterPlugin(Plugin):
    """A plugin that also runs inside the commands that submit."""

    def option_filter(self, process: Process) -> AbstractContextManager[OptionFilter | None]:
        """`process` is the command, and logs to its standard error. None: the plugin is not in use.

        Raises Exit if it does not load.
        """
        raise NotImplementedError


class ParsedOptions:
    def __init__(
        self, command: CommandInvocation, flags: FlagSet[SubmitOption], filters: Sequence[OptionFilter]
    ) -> None:
        self.command = command.name
        self.argv: list[str] = []  # The script or program, and its arguments.
        self.values: dict[str, Any] = {}  # By slot.
        self.given: dict[str, tuple[SubmitOption, SourceLine]] = {}  # By name.
        self.typed: dict[str, str] = {}  # By slot: the option as the user gave it.
        self.early_pass_done = False
        self._command = command
        self._flags = flags
        self._filters = filters

    def text(self, name: str) -> str | None:
        """What a cli_filter reads."""
        option = self._flags.by_name.get(name)
        if option is None:
            return next((other.in_other_commands for other in SUBMIT_OPTIONS if other.name == name), None)
        if option.slot in self.values:
            return option.kind.show(self.values[option.slot])
        return self._command.process.cwd if name == "chdir" else option.unset

    def takes(self, name: str) -> bool:
        """Whether a cli_filter can set the option now."""
        return name in self._flags.by_name and not (self.early_pass_done and name in EARLY_OPTIONS)

    def typed_as(self) -> dict[str, str]:
        """What the user gave, by each option's name."""
        return {
            name: self.typed[option.slot]
            for name, (option, _) in self.given.items()
            if option.slot in self.typed
        }

    def texts(self) -> dict[str, str]:
        """The options that are set, in the order of Slurm's table."""
        return {name: text for name in sorted(self.given) if (text := self.text(name)) is not None}

    def write(self, name: str, text: str) -> bool:
        """A cli_filter's write; False if its value does not parse. Raises Exit where Slurm exits."""
        option = self._flags.by_name[name]
        if not self._set(option, text, (None, None)):
            self.values.pop(option.slot, None)
            return False
        return True

    def parse(self, words: Sequence[str], place: SourceLine = (None, None)) -> list[str]:
        """Take the options that `words` begin with, and give the rest."""
        found, rest = self._flags.split(self._command, words, mixed=False)
        for option, text in found:
            if self.early_pass_done and option.name in EARLY_OPTIONS:
                continue
            self._flags.handle_help_and_version(self._command, option.name)
            if not self._set(option, text or "", place):
                raise CommandExit(BAD_OPTION_STATUS)
            self.typed[option.slot] = f"--{option.name}" if text is None else f"--{option.name}={text}"
        return rest

    def read_environment(self, prefix: str, environment: dict[str, str]) -> None:
        for variable, name in _VARIABLES.items():
            if value := environment.get(prefix + variable):
                self.parse([f"--{name}={value}"])

    def setup_defaults(self) -> None:
        self._require(all(option_filter.setup_defaults(self) for option_filter in self._filters))

    def pre_submit(self) -> None:
        """The options are final after this."""
        self._require(all(option_filter.pre_submit(self) for option_filter in self._filters))
        for option, place in self.given.values():
            if not option.help:
                self._command.not_modelled(f"--{option.name}", "the cluster does not act on it", *place)
        if self.values.get("exclusive", 0) > 1:
            self._command.not_modelled(f"--exclusive={self.text('exclusive')}", "the job shares its nodes")

    def post_submit(self, job_id: int, step_id: int | None = None) -> None:
        for option_filter in self._filters:
            option_filter.post_submit(job_id, step_id)

    def _require(self, passed: bool) -> None:
        if not passed:
            self._command.fail("cli_filter plugin terminated with error")

    def _set(self, option: SubmitOption, text: str, place: SourceLine) -> bool:
        try:
            value = option.kind.read(text, self._command.controller.now)
        except BadOptionValue as error:
            head, mark, tail = str(error).rpartition("{}")
            self._command.log.error(f"{head}{mark and f'--{option.name}'}{tail}")
            if error.fatal:
                raise CommandExit(1) from None
            return False
        self.values[option.slot] = self._command.path(value) if option.name == "chdir" else value
        self.given[option.name] = option, place
        return True


@contextmanager
def open_options(command: CommandInvocation, flags: FlagSet[SubmitOption]) -> Iterator[ParsedOptions]:
    names = [option.name for option, _ in flags.split(command, command.args, mixed=False)[0]]
    command.set_verbosity(names.count("verbose"), "quiet" in names)
    with ExitStack() as stack:
        plugins = (plugin for plugin in command.controller.plugins if isinstance(plugin, OptionFilterPlugin))
        filters = [stack.enter_context(plugin.option_filter(command.process)) for plugin in plugins]
        yield ParsedOptions(command, flags, [option_filter for option_filter in filters if option_filter])
