"""The description and the result of a trial, which is one run of an exploration."""

from collections.abc import Generator
from enum import StrEnum
from typing import Literal, TypeVar

from msgspec import Struct, structs

from workbench.project.scenario.fault_names import FaultName
from workbench.trace.journal import JournalEntry
from workbench.trace.model import Setup

FaultKind = FaultName | Literal["pause"]  # A pause only changes the order of threads, so it is not a fault.


class UncheckedReason(StrEnum):
    """Why a run's final state was not checked. The values are keys in shard files and in JSON output."""

    START_FAILED = "slurmctld could not start without the spoilt command"
    LIMIT = "the run passed a limit"
    NEVER_IDLE = "the cluster never became idle"
    WAITING_FOR_NODES = "a command such as srun still waited for nodes that were down or drained"
    WAITING_FOR_JOB = "a command such as srun still waited for a job that never started"
    NOT_SAVED = "its failure did not come again, or was one too many to keep"


class FaultPoint(Struct, frozen=True):
    """A fault at one moment of one run."""

    kind: FaultKind
    entry: JournalEntry
    effect_us: int  # When the fault takes effect, which can be later than the entry's time.
    category: str  # Points of one category differ only in their job, node or loop iteration.
    priority: int  # It ranges from 0, for the moments that most often expose bugs, to 2.


class Trial(Struct, frozen=True):
    """A seed and the faults to inject. Each point was found in the run that has only the earlier points."""

    seed: int
    points: tuple[FaultPoint, ...] = ()

    @property
    def faults(self) -> tuple[FaultKind, ...]:
        return tuple(point.kind for point in self.points if point.kind != "pause")

    @property
    def journal(self) -> tuple[JournalEntry, ...]:
        return tuple(point.entry for point in self.points)

    def with_point(self, point: FaultPoint) -> "Trial":
        return Trial(self.seed, (*self.points, point))

    def seeded(self, setup: Setup) -> Setup:
        return structs.replace(setup, seed=self.seed)


class FailureSignature(Struct, frozen=True, omit_defaults=True):
    """The identity of a failure. Failures with the same signature are merged."""

    rule: str
    file: str | None
    line: int | None
    hook: str
    equivalence: str = ""  # The kind of a policy bypass.


class TrialRequest(Struct, frozen=True):
    """Asks a worker to run a trial."""

    trial: Trial
    # The fault points to return for further trials: none, all, one of each category, or a random sample.
    find_points: Literal["", "all", "categories", "sample"] = ""
    random_seed: int = 0


class TrialResult(Struct):
    """The failures, the further fault points and the line coverage of one trial."""

    trial: Trial
    signatures: list[FailureSignature]
    order_digest: int  # A hash of the order of its hook calls.
    unchecked_reason: UncheckedReason | None = None
    points: list[FaultPoint] = []
    reached: dict[str, list[int]] = {}  # The line numbers for each file.
    missed: dict[str, list[int]] = {}


T = TypeVar("T")
# Trials that depend on each other's results, and so must run one after another.
TrialSequence = Generator[TrialRequest, TrialResult, T]
