"""The scenario format. These types are also the source of its JSON Schema."""

import re
import shlex
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from workbench.project.scenario.machine import MachineSettings, Stubs
from workbench.project.settings import User
from workbench.slurm.constants import NO_VAL
from workbench.trace import journal
from workbench.trace.model import LuaVersion
from workbench.util.problems import BadInput
from workbench.util.yaml.to_structs import to_struct
from workbench.util.yaml.tree import YamlMapping, YamlScalar, read_yaml

FORMAT_VERSION = 1

Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=0)]
Id = Annotated[int, Meta(ge=0, lt=NO_VAL)]
Strings = tuple[str, ...]
OutcomeName = Literal["ok", "failed", "error", "timeout", "dropped", "killed"]
FaultName = Literal["cancel", "requeue", "restart", "crash", "node-down", "command-fails", "command-slow"]
FAULTS: tuple[FaultName, ...] = get_args(FaultName)
JobStateName = Literal[
    "PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "COMPLETING", "STAGE_OUT", "COMPLETED", "CANCELLED",
    "FAILED", "TIMEOUT", "NODE_FAIL", "REQUEUED", "REQUEUE_HOLD", "SPECIAL_EXIT", "DEADLINE",
    "OUT_OF_MEMORY",
]  # fmt: skip


class _Keys(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Located(_Keys, frozen=True, kw_only=True):
    """An item of a list that knows its line in the file. `line` is not one of its keys."""

    line: int = 0


class CommandStep(Located, frozen=True):
    """Run one Slurm command and wait until it exits."""

    run: str
    user: str = "alice"
    exit: Annotated[int, Meta(ge=0, le=255)] | Literal["any"] = 0
    stdout: str | None = None
    stdout_has: Strings = ()
    stdout_lacks: Strings = ()
    stderr_has: Strings = ()
    stderr_lacks: Strings = ()
    background: Annotated[bool, Meta(description="Go on to the next step at once.")] = False

    def __post_init__(self) -> None:
        try:
            words = shlex.split(self.run)
        except ValueError as error:
            raise ValueError(f"The command cannot be split into words: {str(error).lower()}") from None
        if not words:
            raise ValueError("The command is empty")


class SleepStep(Located, frozen=True):
    """Let that many cluster seconds pass."""

    sleep: Seconds


class JobCondition(_Keys, frozen=True):
    job: Id
    state: JobStateName
    within: Seconds
    reason: str | None = None


class UntilStep(Located, frozen=True):
    """Pass time until a job has a state."""

    until: JobCondition


class UntilIdleStep(Located, frozen=True):
    """Pass time until no job is active or due to start, and no hook but maintenance runs."""

    until_idle: Literal[True]


class RestartStep(Located, frozen=True):
    """Stop the daemon cleanly and start it from its saved state."""

    restart: Literal["slurmctld"]


class CrashStep(Located, frozen=True):
    """Kill the daemon and start it from its saved state."""

    crash: Literal["slurmctld"]


class FilePair(_Keys, frozen=True, rename={"source": "from", "target": "to"}):
    source: str
    target: str


class CopyStep(Located, frozen=True):
    """Replace a project file for the rest of the run."""

    copy: FilePair


class FailNodeStep(Located, frozen=True):
    """The node stops answering."""

    fail_node: str


class LogHas(Located, frozen=True):
    """Each text occurs in a log line so far, in this order."""

    log_has: Strings


class LogLacks(Located, frozen=True):
    """No log line so far holds any of these texts."""

    log_lacks: Strings


class LogCount(Located, frozen=True):
    """Exactly so many log lines so far hold each text."""

    log_count: dict[str, Count]


class CallPattern(_Keys, frozen=True):
    hook: str
    host: str | None = None
    job: Id | None = None
    resource: str | None = None
    outcome: OutcomeName | None = None
    rc: int | None = None
    payload: Annotated[str | None, Meta(description="An empty text stands for no payload.")] = None
    count: Annotated[Count | None, Meta(description="At least one, if left out.")] = None


class ExpectCall(Located, frozen=True):
    """Such a hook call has ended so far."""

    expect_call: CallPattern


class FindingPattern(_Keys, frozen=True):
    rule: str
    file: str | None = None
    line: Count | None = None
    count: Annotated[Count | None, Meta(description="At least one, if left out.")] = None


class ExpectFinding(Located, frozen=True):
    """The run so far has such a finding."""

    expect_finding: FindingPattern


class ExpectNoFindings(Located, frozen=True):
    """The run so far has no finding, but for notes."""

    expect_no_findings: Literal[True]


ActionStep = (
    CommandStep | SleepStep | UntilStep | UntilIdleStep | RestartStep | CrashStep | CopyStep | FailNodeStep
)  # These act or wait.
ExpectationStep = LogHas | LogLacks | LogCount | ExpectCall | ExpectFinding | ExpectNoFindings
ScenarioStep = ActionStep | ExpectationStep


class PatternPair(_Keys, frozen=True):
    open: str
    close: str

    def __post_init__(self) -> None:
        for key, pattern in (("open", self.open), ("close", self.close)):
            try:
                re.compile(pattern)
            except (re.error, RecursionError, OverflowError) as error:
                raise ValueError(f"`{key}` is not a regular expression: {error}") from None


class Balanced(Located, frozen=True):
    """What a log line opens, a later one closes before it is opened again or the cluster is idle."""

    balanced: PatternPair


class NoFilesLeft(Located, frozen=True):
    """Once the cluster is idle, no host has a file that a script made and one of these globs matches."""

    no_files_left: Strings


class EndState(Located, frozen=True):
    """Lua source that must give a true value once the cluster is idle."""

    end_state: str


Invariant = Balanced | NoFilesLeft | EndState


class ExploreSettings(_Keys, frozen=True):
    faults: tuple[FaultName, ...] = FAULTS
    max_faults: Annotated[int, Meta(ge=0, le=100, description="In one run.")] = 2


class TimedAction(Located, frozen=True, kw_only=True):
    """Something done from outside at one moment, beside the steps."""

    at: Annotated[Seconds, Meta(description="Cluster seconds from the start.")]
    step: Annotated[Count | None, Meta(description="The replay clock, to place it within that moment.")] = (
        None
    )
    do: (
        journal.RunCommand | journal.RestartController | journal.FailNode | journal.SaveFile
        | journal.HoldThread | journal.ForceResult | journal.SlowCall | journal.RunLua | journal.InjectCommandFault
    )  # fmt: skip


class UserEntry(_Keys, frozen=True):
    uid: Id
    gid: Annotated[Id | None, Meta(description="The uid, if left out.")] = None
    groups: Strings = ()
    accounts: Annotated[Strings, Meta(description="The default one first.")] = ()
    qos: Annotated[Strings, Meta(description="The default one first.")] = ()


class QosSettings(_Keys, frozen=True):
    priority: Id = 0


class Scenario(_Keys, frozen=True, rename={"user_entries": "users"}):
    """What is done to a simulated cluster, and what must come of it."""

    version: Annotated[int, Meta(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    title: str = ""
    lua: Annotated[LuaVersion | None, Meta(description="Unless the command line names one.")] = None
    seed: Annotated[Count | None, Meta(description="Unless the command line names one.")] = None
    user_entries: Annotated[dict[str, UserEntry], Meta(description="Besides alice, bob and root.")] = {}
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
            User(name, e.uid, e.uid if e.gid is None else e.gid, e.groups, e.accounts, e.qos)
            for name, e in self.user_entries.items()
        )


def read_scenario(name: str, data: bytes) -> Scenario:
    """Raises BadInput with the line of the first mistake."""
    root = read_yaml(name, data)
    version = root.values.get("version") if isinstance(root, YamlMapping) else None
    if (
        isinstance(version, YamlScalar)
        and re.fullmatch("[0-9]{1,9}", version.text)
        and int(version.text) > FORMAT_VERSION
    ):
        message = f"This scenario has format {version.text}; this workbench reads up to {FORMAT_VERSION}."
        raise BadInput(message, name, version.line, "Install a newer workbench.")
    return to_struct(root, Scenario, name, Located)
