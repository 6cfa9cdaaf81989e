"""The parsed options of one sbatch, srun or salloc, and the interface for plugins that filter them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from copy import copy
from typing import Any, Protocol

from workbench.cluster.plugin_api.controller_plugin import Plugin
from workbench.commands.invocation import CommandExit, CommandInvocation
from workbench.commands.parsing.command_line import FlagSet
from workbench.commands.parsing.value_types import BadOptionValue
from workbench.commands.submit.components import NOT_INHERITED
from workbench.commands.submit.cpu_frequency import read_cpu_frequency
from workbench.commands.submit.input_variables import INPUT_VARIABLES
from workbench.commands.submit.option_definitions import (
    SubmitOption,
    options_of,
    value_in_other_commands,
)
from workbench.commands.submit.special_types import check_in_context
from workbench.host.process import Process
from workbench.slurm.releases import Behaviour
from workbench.slurm.times import parse_seconds
from workbench.slurm.tres import gres_prefix, prepend_gres_prefix

BAD_OPTION_STATUS = 255
# sbatch parses its command line twice, and reads these options only in the first pass.
EARLY_OPTIONS = ("wrap", "quiet", "verbose", "help", "usage", "version")
# The three parts of --extra-node-info.
NODE_LAYOUT_OPTIONS = ("sockets-per-node", "cores-per-socket", "threads-per-core")
# The options whose default is a setting in slurm.conf.
_DEFAULT_SETTINGS = {"bcast-exclude": "BcastExclude", "msg-timeout": "MessageTimeout"}
# On the command line, each of these names is another spelling of an option.
_SYNONYMS = {"tasks-per-node": "ntasks-per-node", "cpu_bind": "cpu-bind"}
# An invalid value from a cli_filter script replaces the earlier value of these options. None unsets it.
_AFTER_INVALID_VALUE = {
    **dict.fromkeys(
        ("begin", "deadline", "delay-boot", "mem", "mem-per-cpu", "mem-per-gpu", "profile", "tmp")
    ),
    "mail-type": 0xFFFF,
    "nodes": (-1, -1),
}
_MAY_REJECT = "Its value is not checked, so Slurm may reject a command that is accepted here."
# The options that are not simulated and that can change more than how a job runs.
_CONSEQUENCES = {
    **dict.fromkeys(("cluster", "clusters", "container", "mpi", "multi-prog", "runtime", "x11"), _MAY_REJECT),
    **dict.fromkeys(
        (
            "core-spec", "distribution", "extra-node-info", "gpus-per-socket", "gres-flags", "hint",
            "ntasks-per-core", "ntasks-per-gpu", "ntasks-per-socket", "ntasks-per-tres", "prefer", "segment",
            "spread-job", "thread-spec",
        ),
        "Node selection only approximates it, so the job's nodes, its CPUs and its acceptance may be wrong.",
    ),
    "export-file": "The file is not read, so `job_desc.environment` and the job's acceptance may be wrong.",
    "external": "The job is treated as a batch job, so `job_desc.script` and its acceptance may be wrong.",
    "gid": "`job_desc.group_id` stays the group of the user who runs the command.",
    "uid": "`job_desc.user_id` stays the user who runs the command, so the job's acceptance may be wrong.",
}  # fmt: skip
_MAX_SRUN_THREADS = 60
# What cli_filter reads for each of these options, if it is given, in the releases without a behaviour.
_OLDER_TEXTS = {
    "get-user-env": (Behaviour.GET_USER_ENV_IS_A_FLAG, "0"),
    "pty": (Behaviour.PTY_HAS_A_VALUE, "set"),
}
SourceLine = tuple[str | None, int | None]


class OptionFilter(Protocol):
    """Reads and changes the options of one command. A method that returns False makes the command fail."""

    def setup_defaults(self, options: ParsedOptions) -> bool: ...

    def pre_submit(self, options: ParsedOptions, offset: int) -> bool: ...

    def post_submit(self, offset: int, job_id: int, step_id: int | None) -> None: ...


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
        self.release = command.release
        self.argv: list[str] = []  # The script or program, and its arguments.
        # The parsed values by `SubmitOption.slot`, which is the key that an option shares with its aliases.
        self.values: dict[str, Any] = {}
        self.given: dict[str, tuple[SubmitOption, SourceLine]] = {}  # Each option and its line, by name.
        self.typed: dict[str, str] = {}  # The option as the user typed it, by slot.
        self.from_environment: set[str] = set()  # The names of the options that a variable set.
        self.early_pass_done = False
        self._command = command
        self._flags = flags
        self._filters = filters

    def text(self, name: str) -> str | None:
        """Return the option's value as a cli_filter script reads it."""
        option = self._flags.by_name.get(name)
        if option is None:
            return value_in_other_commands(name, self.release)
        if name == "extra-node-info":
            counts = zip(("", ":", ":"), NODE_LAYOUT_OPTIONS, strict=True)
            layout = "".join(f"{colon}{self.values[slot]}" for colon, slot in counts if slot in self.values)
            return layout or option.unset
        if name in self.values and name in _OLDER_TEXTS and not self.release.has(_OLDER_TEXTS[name][0]):
            return _OLDER_TEXTS[name][1]
        if option.slot in self.values:
            text = option.kind.show(self.values[option.slot])
            only_the_job = self.command == "srun" and "exact" not in self.values
            only_the_job &= self.release.has(Behaviour.EXCLUSIVE_HAS_ALLOCATION_VALUE)
            return "allocation" if option.slot == text == "exclusive" and only_the_job else text
        if name in ("uid", "gid") and not self.release.has(Behaviour.CLI_FILTER_IDS_ARE_NOBODY):
            return str(self._command.user.uid if name == "uid" else self._command.user.gid)
        if name in _DEFAULT_SETTINGS:
            return self._command.controller.conf.get(_DEFAULT_SETTINGS[name]) or option.unset
        return self._command.process.cwd if name == "chdir" and self.command != "salloc" else option.unset

    @property
    def argv_for_filters(self) -> list[str]:
        is_whole = self.release.has(Behaviour.ARGV_HAS_WHOLE_COMMAND)
        return self.argv if is_whole or self.command != "salloc" else []

    def is_explicit(self, name: str) -> bool:
        """Return whether the command line, a #SBATCH line or a filter set the option, and not a variable."""
        is_set = name in self.given and self.given[name][0].slot in self.values
        return is_set and name not in self.from_environment

    def store(self, slot: str, value: object) -> None:
        """Set a value that another option implies. None removes the value."""
        if value is None:
            self.unset(slot)
        else:
            self.values[slot] = value

    def unset(self, *slots: str) -> None:
        for slot in slots:
            self.values.pop(slot, None)
            self.typed.pop(slot, None)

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

    def texts(self) -> dict[str, str | None]:
        """Return the values of the options that are set, in the order of Slurm's option table."""
        return {name: self.text(name) for name in sorted(self.given)}

    def write(self, name: str, text: str) -> bool:
        """Set an option for a cli_filter script, and return whether the value is valid.

        Raises CommandExit for the invalid values that make Slurm's command exit.
        """
        option = self._flags.by_name[name]
        if not self._set(option, text, (None, None)):
            if name in _AFTER_INVALID_VALUE:
                self.store(option.slot, _AFTER_INVALID_VALUE[name])
            return False
        return True

    def parse(self, words: Sequence[str], source_line: SourceLine = (None, None)) -> list[str]:
        """Parse the options at the start of `words`, and return the remaining words."""
        found, rest = self._flags.split(self._command, words, permute=False)
        for typed_option, text in found:
            option = self._flags.by_name[_SYNONYMS.get(typed_option.name, typed_option.name)]
            if self.early_pass_done and option.name in EARLY_OPTIONS:
                continue
            self._flags.handle_help_and_version(self._command, option.name)
            if not self._set(option, text or option.implied, source_line):
                raise CommandExit(BAD_OPTION_STATUS)
            self.from_environment.discard(option.name)
            self.typed[option.slot] = f"--{typed_option.name}" + ("" if text is None else f"={text}")
        return rest

    def read_environment(self, offset: int | None = None) -> None:
        """Set the options that the command's input variables, such as SBATCH_ACCOUNT, stand for.

        With the offset of a component, a variable for that component takes precedence.
        """
        environment = self._command.environment
        for variable, name in INPUT_VARIABLES[self.command].items():
            own = (
                None
                if offset is None or name == "jobid"
                else environment.get(f"{variable}_HET_GROUP_{offset}")
            )
            if (text := own or environment.get(variable)) is None or name not in self._flags.by_name:
                continue
            option = self._flags.by_name[name]
            if option.value or re.fullmatch("|yes|[-+]?0*[1-9][0-9]*", text.lower()):
                self.parse([f"--{name}={text}" if option.value else f"--{name}"])
                self.from_environment.add(name)
            else:  # Any other text turns off an option that takes no value.
                self.unset(option.slot)
                self.given.pop(name, None)
        prefix = "SLURM" if self.command == "srun" else self.command.upper()
        if (wait := environment.get(f"{prefix}_WAIT4SWITCH")) and "switches" in self.values:
            self.values["switches"] = self.values["switches"][0], parse_seconds(wait)

    def setup_defaults(self) -> None:
        self._fail_unless(all(option_filter.setup_defaults(self) for option_filter in self._filters))

    def start_component(self) -> None:
        """Remove the options that the next component of a heterogeneous job does not inherit."""
        for name in NOT_INHERITED:
            if option := self._flags.by_name.get(name):
                self.unset(option.slot)
            self.given.pop(name, None)
            self.from_environment.discard(name)

    def copy(self) -> ParsedOptions:
        """Return a copy that the options of later components do not change."""
        other = copy(self)
        other.values, other.given, other.typed = dict(self.values), dict(self.given), dict(self.typed)
        other.from_environment = set(self.from_environment)
        return other

    def pre_submit(self, offset: int = 0) -> None:
        """Run the filters for the last time, and report the options that are not simulated."""
        self._fail_unless(all(option_filter.pre_submit(self, offset) for option_filter in self._filters))
        in_job = self.command == "srun" and "jobid" in self.values
        for option, source_line in self.given.values():
            if not option.help and not (in_job and option.name in self.from_environment):
                consequence = _CONSEQUENCES.get(option.name, "It does not affect how the job runs.")
                self._command.not_modelled(f"--{option.name}", consequence, *source_line)
        if self.values.get("exclusive", 0) > 1:
            self._command.not_modelled(f"--exclusive={self.text('exclusive')}", "The job shares its nodes.")

    def post_submit(self, job_id: int, step_id: int | None = None, components: int = 1) -> None:
        for offset in range(components):
            for option_filter in self._filters:
                option_filter.post_submit(offset, job_id, step_id)

    def _fail_unless(self, passed: bool) -> None:
        if not passed:
            self._command.fail("cli_filter plugin terminated with error")

    def _set(self, option: SubmitOption, text: str, source_line: SourceLine) -> bool:
        controller = self._command.controller
        try:
            check_in_context(self._command, option.name, text)
            if option.name == "cpu-freq":  # The valid values depend on slurm.conf.
                value = read_cpu_frequency(text, controller.conf)
            else:
                value = option.kind.read(text, controller.now)
        except BadOptionValue as error:
            if error.detail:
                self._command.print_error(error.detail, status=self._command.status)
            head, placeholder, tail = str(error).rpartition("{}")
            for line in f"{head}{placeholder and f'--{option.name}'}{tail}".split("\n"):
                self._command.log.error(line)
            if error.fatal:
                raise CommandExit(1) from None
            return False
        previous = self.values.get(option.slot)
        self.values[option.slot] = value
        self.given[option.name] = option, source_line
        self._set_related(option.name, text, previous)
        return True

    def _set_related(self, name: str, text: str, previous: Any) -> None:
        """Apply the effects that an option has as soon as it is parsed, which a cli_filter script sees."""
        match name:
            case "chdir" if not text.startswith("/"):
                self.values[name] = f"{self._command.process.cwd}/{text}"
            case "exclusive" if self.command == "srun" and text.lower() == "exclusive":
                launch_parameters = self._command.controller.conf.options("LaunchParameters")
                if "srun_exclusive_allocation" not in launch_parameters:
                    self.store("exact", 1)
                    self.unset("overlap")
            case "oversubscribe" if self.command == "srun":
                self.store("overlap", 1)
            case "cpus-per-task" if self.command == "srun" and previous and previous < self.values[name]:
                self._command.log.info(
                    f"Job step's --cpus-per-task value exceeds that of job ({self.values[name]} > "
                    f"{previous}). Job step may never run."
                )
            case "threads" if text.isdecimal() and int(text[:9]) > _MAX_SRUN_THREADS:
                self._command.log.error(
                    f"Thread value --threads={text} exceeds recommended limit of {_MAX_SRUN_THREADS}"
                )
            case "mem" if self.command == "srun":
                self.values.pop("mem-per-cpu", None)
            case "kill-on-invalid-dep" if previous:
                self.values[name] = ",".join(sorted({*previous.split(","), text.lower()}, reverse=True))
            case "switches" if previous and "@" not in text:  # The earlier time to wait still applies.
                self.values[name] = self.values[name][0], previous[1]
            case "nodes" if "," in text or ":" in text:
                consequence = "The job may get any node count from the smallest to the largest."
                self._command.not_modelled(f"--nodes={text}", consequence)
            case "extra-node-info":
                for slot, count in zip(NODE_LAYOUT_OPTIONS, self.values[name], strict=True):
                    self.store(slot, count)
            case "gpu-bind":
                has_prefix = self.release.has(Behaviour.GRES_PREFIX_HAS_SLASH)
                self.store("tres-bind", f"{gres_prefix(self.release) * has_prefix}gpu:{text}")
            case "gres" if text.lower() != "none":
                self.values[name] = prepend_gres_prefix(text, self.release)
            case "nodefile":
                self.unset("nodelist")
            case "nodelist":
                self.unset("nodefile")


@contextmanager
def open_options(command: CommandInvocation, flags: FlagSet[SubmitOption]) -> Iterator[ParsedOptions]:
    """Give an empty set of options, with the plugins' filters loaded until the block ends."""
    flags = FlagSet(options_of(command.name, command.release), flags.usage, BAD_OPTION_STATUS)
    names = [option.name for option, _ in flags.split(command, command.args, permute=False)[0]]
    command.set_verbosity(verbose=names.count("verbose"), quiet="quiet" in names)
    with ExitStack() as stack:
        plugins = (plugin for plugin in command.controller.plugins if isinstance(plugin, OptionFilterPlugin))
        filters = [stack.enter_context(plugin.option_filter(command.process)) for plugin in plugins]
        yield ParsedOptions(command, flags, [option_filter for option_filter in filters if option_filter])
