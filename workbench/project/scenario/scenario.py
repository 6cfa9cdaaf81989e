"""The scenario format. These types are also the source of its JSON Schema."""

import re
import shlex
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from workbench.project.scenario.fault_names import FaultName
from workbench.project.scenario.machine import MachineSettings, Stubs
from workbench.project.settings import User
from workbench.slurm.constants import NO_VAL
from workbench.slurm.releases import UnknownRelease, parse_release
from workbench.trace import journal
from workbench.trace.model import LuaVersion
from workbench.util.problems import BadInput
from workbench.util.yaml.to_structs import to_struct
from workbench.util.yaml.tree import YamlMapping, YamlNode, YamlScalar, read_yaml

FORMAT_VERSION = 1

Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=0)]
Id = Annotated[int, Meta(ge=0, lt=NO_VAL)]
Strings = tuple[str, ...]
OutcomeName = Literal["ok", "failed", "error", "timeout", "dropped", "killed"]
FAULTS: tuple[FaultName, ...] = get_args(FaultName)
EquivalenceName = Literal["default-partition", "partition-list", "gpus", "memory", "counts", "update"]
JobStateName = Literal[
    "PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "COMPLETING", "STAGE_OUT", "COMPLETED", "CANCELLED",
    "FAILED", "TIMEOUT", "NODE_FAIL", "REQUEUED", "REQUEUE_HOLD", "SPECIAL_EXIT", "DEADLINE",
    "OUT_OF_MEMORY",
]  # fmt: skip


class _ScenarioStruct(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base class of the scenario's types. It rejects unknown keys."""


class Located(_ScenarioStruct, frozen=True, kw_only=True):
    """A list item that records its line number. `line` is not a key in the file."""

    line: int = 0


class CommandStep(Located, frozen=True):
    """Run one Slurm command and wait until it exits."""

    run: str
    user: Annotated[str, Meta(description="The user who runs the command.")] = "alice"
    exit: Annotated[
        Annotated[int, Meta(ge=0, le=255)] | Literal["any"], Meta(description="The expected exit status.")
    ] = 0
    stdout: Annotated[str | None, Meta(description="The complete expected output.")] = None
    stdout_has: Annotated[Strings, Meta(description="Texts that must all be in the output.")] = ()
    stdout_lacks: Annotated[Strings, Meta(description="Texts that must not be in the output.")] = ()
    stderr_has: Annotated[Strings, Meta(description="Texts that must all be in the error output.")] = ()
    stderr_lacks: Annotated[Strings, Meta(description="Texts that must not be in the error output.")] = ()
    background: Annotated[bool, Meta(description="Start the next step without waiting.")] = False

    def __post_init__(self) -> None:
        try:
            words = shlex.split(self.run)
        except ValueError as error:
            raise ValueError(f"The command cannot be split into words: {str(error).lower()}") from None
        if not words:
            raise ValueError("The command is empty")


class SleepStep(Located, frozen=True):
    """Let this many seconds of simulated time pass."""

    sleep: Seconds


class JobCondition(_ScenarioStruct, frozen=True):
    """The state that a job must reach, and the simulated seconds that this may take."""

    job: Annotated[Id, Meta(description="The job's id.")]
    state: Annotated[JobStateName, Meta(description="The state to wait for, as squeue shows it.")]
    within: Annotated[Seconds, Meta(description="The simulated seconds after which the step fails.")]
    reason: Annotated[str | None, Meta(description="The reason to wait for, as squeue shows it.")] = None


class UntilStep(Located, frozen=True):
    """Wait until a job has the given state."""

    until: JobCondition


class UntilIdleStep(Located, frozen=True):
    """Wait until no job is active or about to start, and no hook other than maintenance is running."""

    until_idle: Literal[True]


class RestartStep(Located, frozen=True):
    """Stop the daemon cleanly and start it from its saved state."""

    restart: Literal["slurmctld"]


class CrashStep(Located, frozen=True):
    """Kill the daemon and start it from its saved state."""

    crash: Literal["slurmctld"]


class FilePair(_ScenarioStruct, frozen=True, rename={"source": "from", "target": "to"}):
    """The project file to copy, and the project file that it replaces."""

    source: str
    target: str


class CopyStep(Located, frozen=True):
    """Replace a project file for the rest of the run."""

    copy: FilePair


class FailNodeStep(Located, frozen=True):
    """Make a node fail, so that it stops responding."""

    fail_node: str


class LogHas(Located, frozen=True):
    """Assert that each text has appeared in a log line, in this order."""

    log_has: Strings


class LogLacks(Located, frozen=True):
    """Assert that no log line so far contains any of these texts."""

    log_lacks: Strings


class LogCount(Located, frozen=True):
    """Assert how many log lines so far contain each text."""

    log_count: dict[str, Count]


class CallPattern(_ScenarioStruct, frozen=True):
    """Selects hook calls. A key that is omitted matches any value."""

    hook: Annotated[str, Meta(description="The name of the hook.")]
    host: Annotated[str | None, Meta(description="The host on which the hook ran.")] = None
    job: Annotated[Id | None, Meta(description="The id of the call's job.")] = None
    resource: Annotated[str | None, Meta(description="The name of the call's resource.")] = None
    outcome: Annotated[OutcomeName | None, Meta(description="How the call ended.")] = None
    rc: Annotated[int | None, Meta(description="The code that the hook returned.")] = None
    payload: Annotated[str | None, Meta(description="An empty string means no payload.")] = None
    count: Annotated[
        Count | None, Meta(description="The exact number of matches. By default, at least one must match.")
    ] = None


class ExpectCall(Located, frozen=True):
    """Assert that a matching hook call has ended."""

    expect_call: CallPattern


class FindingPattern(_ScenarioStruct, frozen=True):
    """Selects findings. A key that is omitted matches any value."""

    rule: Annotated[str, Meta(description="The id of the finding's rule.")]
    file: Annotated[str | None, Meta(description="The file that the finding points to.")] = None
    line: Annotated[Count | None, Meta(description="The line that the finding points to.")] = None
    count: Annotated[
        Count | None, Meta(description="The exact number of matches. By default, at least one must match.")
    ] = None


class ExpectFinding(Located, frozen=True):
    """Assert that the run so far has a matching finding."""

    expect_finding: FindingPattern


class ExpectNoFindings(Located, frozen=True):
    """Assert that the run so far has no errors or warnings. Notes are allowed."""

    expect_no_findings: Literal[True]


ActionStep = (
    CommandStep | SleepStep | UntilStep | UntilIdleStep | RestartStep | CrashStep | CopyStep | FailNodeStep
)
ExpectationStep = LogHas | LogLacks | LogCount | ExpectCall | ExpectFinding | ExpectNoFindings
ScenarioStep = ActionStep | ExpectationStep


class PatternPair(_ScenarioStruct, frozen=True):
    """Regular expressions for the log lines that open and close something, such as a reservation."""

    open: Annotated[str, Meta(description="Matches a log line that opens something, and captures its key.")]
    close: Annotated[str, Meta(description="Matches a log line that closes something, and captures its key.")]

    def __post_init__(self) -> None:
        for key, pattern in (("open", self.open), ("close", self.close)):
            try:
                re.compile(pattern)
            except (re.error, RecursionError, OverflowError) as error:
                raise ValueError(f"`{key}` is not a valid regular expression: {error}") from None


class Balanced(Located, frozen=True):
    """Whatever a log line opens must be closed before it is reopened and before the cluster is idle."""

    balanced: PatternPair


class NoFilesLeft(Located, frozen=True):
    """When the cluster is idle, no file that a script created may match any of these glob patterns."""

    no_files_left: Strings


class EndState(Located, frozen=True):
    """Lua code that must evaluate to a true value when the cluster is idle."""

    end_state: str


Invariant = Balanced | NoFilesLeft | EndState


class ExploreSettings(_ScenarioStruct, frozen=True):
    """The faults that the `explore` command may inject, and the equivalent requests that it tries."""

    faults: tuple[FaultName, ...] = FAULTS
    max_faults: Annotated[int, Meta(ge=0, le=100, description="The maximum number of faults in one run.")] = 2
    equivalents: Annotated[
        tuple[EquivalenceName, ...], Meta(description="The kinds of policy bypass to look for.")
    ] = get_args(EquivalenceName)


class TimedAction(Located, frozen=True, kw_only=True):
    """An action that happens at a fixed time, independently of the steps."""

    at: Annotated[Seconds, Meta(description="Simulated seconds since the start of the run.")]
    step: Annotated[
        Count | None,
        Meta(description="The exact moment, as a count of Lua lines and thread switches."),
    ] = None
    do: (
        journal.RunCommand | journal.RestartController | journal.FailNode | journal.SaveFile
        | journal.HoldThread | journal.ForceResult | journal.SlowCall | journal.RunLua
        | journal.InjectCommandFault
    )  # fmt: skip


class UserEntry(_ScenarioStruct, frozen=True):
    """A user of the simulated cluster."""

    uid: Id
    gid: Annotated[Id | None, Meta(description="The default is the uid.")] = None
    groups: Strings = ()
    accounts: Annotated[Strings, Meta(description="The user's accounts. The first is the default.")] = ()
    qos: Annotated[Strings, Meta(description="The user's QOS names. The first is the default.")] = ()


class QosSettings(_ScenarioStruct, frozen=True):
    """The definition of a QOS."""

    priority: Id = 0


class Scenario(_ScenarioStruct, frozen=True, rename={"user_entries": "users"}):
    """A test: the commands to run on a simulated cluster, and their expected results."""

    version: Annotated[int, Meta(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    title: Annotated[str, Meta(description="A description that is shown in reports.")] = ""
    slurm: Annotated[
        str | None, Meta(description="The Slurm release, such as 24.11. --slurm overrides it.")
    ] = None
    lua: Annotated[LuaVersion | None, Meta(description="The Lua version. --lua overrides it.")] = None
    seed: Annotated[Count | None, Meta(description="The random seed. --seed overrides it.")] = None
    user_entries: Annotated[dict[str, UserEntry], Meta(description="Users besides alice, bob and root.")] = {}
    qos: dict[str, QosSettings] = {}
    stubs: Stubs = Stubs()
    machine: MachineSettings = MachineSettings()
    always: tuple[Invariant, ...] = ()
    explore: ExploreSettings = ExploreSettings()
    actions: tuple[TimedAction, ...] = ()
    steps: tuple[ScenarioStep, ...] = ()

    @property
    def users(self) -> tuple[User, ...]:
        return tuple(
            User(
                name,
                uid=entry.uid,
                gid=entry.uid if entry.gid is None else entry.gid,
                groups=entry.groups,
                accounts=entry.accounts,
                qos=entry.qos,
            )
            for name, entry in self.user_entries.items()
        )


def read_scenario(name: str, data: bytes) -> Scenario:
    """Parse a scenario file. Raises BadInput with the line of the first error."""
    root = read_yaml(name, data)
    version = root.values.get("version") if isinstance(root, YamlMapping) else None
    if (
        isinstance(version, YamlScalar)
        and re.fullmatch("[0-9]{1,9}", version.text)
        and int(version.text) > FORMAT_VERSION
    ):
        message = f"Scenario version {version.text} is not supported. The latest known is {FORMAT_VERSION}."
        raise BadInput(message, name, version.line, "Install a newer version of the workbench.")
    check_release(root, name)
    return to_struct(root, Scenario, name, Located)


def check_release(root: YamlNode, file: str) -> None:
    """Raise BadInput if the file's `slurm` key names an unknown release."""
    node = root.values.get("slurm") if isinstance(root, YamlMapping) else None
    if isinstance(node, YamlScalar) and not (node.is_null and node.text):
        try:
            parse_release(node.text)
        except UnknownRelease as error:
            raise BadInput(error.message, file, node.line, error.fix) from None
