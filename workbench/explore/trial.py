"""What one run of an exploration is made of, and what comes of it."""

from collections.abc import Generator
from typing import Literal, TypeVar

from msgspec import Struct, structs

from workbench.project.scenario.scenario import FaultName
from workbench.trace.journal import JournalEntry
from workbench.trace.model import Setup

FaultKind = FaultName | Literal["pause"]  # A pause is no fault, but one more order of threads.


class FaultPoint(Struct, frozen=True):
    """A fault at one moment of one run."""

    kind: FaultKind
    entry: JournalEntry
    effect_us: int  # The entry comes earlier, if it needs time to take effect.
    category: str  # Points of one shape differ only in their job, node or turn of a loop.
    priority: int  # From 0, for the kind of moment at which bugs live, to 2.


class Trial(Struct, frozen=True):
    """Each of its points was found in the run that has only the points before it."""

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


class FailureSignature(Struct, frozen=True):
    """Failures that agree in all of this are one."""

    rule: str
    file: str | None
    line: int | None
    hook: str


class TrialRequest(Struct, frozen=True):
    trial: Trial
    # Which points for a further fault are wanted: all, one of each shape, or a few drawn with `chance`.
    survey: Literal["", "all", "shapes", "some"] = ""
    random_seed: int = 0


class TrialResult(Struct):
    trial: Trial
    signatures: list[FailureSignature]
    order_digest: int  # A digest of the order of its hook calls.
    unchecked_reason: str = ""  # Why the rules about an idle cluster could not be applied.
    points: list[FaultPoint] = []
    reached: dict[str, list[int]] = {}  # Lines, by file.
    missed: dict[str, list[int]] = {}


T = TypeVar("T")
TrialSequence = Generator[
    TrialRequest, TrialResult, T
]  # Runs that depend on each other, and so are played in turn.
