"""What an exploration found and covered. Each shard stores one, and they add up."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct, json

from workbench.explore.explanation import ExplanationLine
from workbench.explore.trial import FailureSignature, FaultKind
from workbench.trace.model import LuaVersion
from workbench.util.problems import Problem, RuleId
from workbench.util.text import counted

FORMAT_VERSION = 1
MAX_SHARDS = 100_000
NO_RULE = Problem(
    RuleId.NO_RULE,
    "There is no `always` rule, so only Lua errors, hangs and requeue loops count.",
    fix="To find leaks, name two of the script's log lines in a NAME.scenario.yaml: "
    r"always: [balanced: {open: 'reserved (\S+)', close: 'released (\S+)'}]",
    severity="warning",
)


class ExploreFailure(Struct):
    cause: FailureSignature
    problem: Problem
    story: list[ExplanationLine]
    faults: list[FaultKind]
    seed: int
    trace: str  # Relative to the output folder.
    scenario: str
    rank: tuple[int, ...]  # Of the run that it was shrunk from. The lowest stands for its cause.
    runs: int = 0  # That failed so.
    single_faults: set[FaultKind] = set()  # Those that bring it about alone.

    @property
    def explanation(self) -> str:
        return "; ".join(beat.text for beat in self.story)

    @property
    def decisive_line(self) -> ExplanationLine:
        return next(beat for beat in self.story if beat.decisive)

    def frequency(self) -> str:
        others = sorted(self.single_faults - {*self.faults, "pause"}) if self.faults else []
        return counted(self.runs, "run") + (f", also with {', '.join(others)}" if others else "")


class ExploreIdentity(Struct, frozen=True):
    """Shards belong together if they agree in this."""

    project: str
    scenario: str
    digest: str  # Of the scenario, the scripts and the configuration.
    seed: int
    lua: LuaVersion
    runs: int
    shards: Annotated[int, Meta(ge=1, le=MAX_SHARDS)]
    workbench: str


class ExploreResult(Struct, tag="Result"):
    subject: ExploreIdentity
    shards: list[int]
    planned: int  # The runs of these shards.
    version: int = FORMAT_VERSION
    caveats: list[Problem] = []  # What keeps a pass from meaning much.
    runs: int = 0
    interrupted: bool = False
    failures: list[ExploreFailure] = []
    points: int = 0  # For single faults, in the plain run.
    points_tried: int = 0
    combinations: int = 0  # Runs with more than one fault.
    orders: set[int] = set()
    unjudged: dict[str, int] = {}
    lines: dict[str, set[int]] = {}
    lines_reached: dict[str, set[int]] = {}

    @property
    def findings(self) -> list[ExploreFailure]:
        return [it for it in self._ranked() if it.cause.rule != RuleId.ENGINE_FAILURE]

    @property
    def engine_failures(self) -> list[ExploreFailure]:
        return [it for it in self._ranked() if it.cause.rule == RuleId.ENGINE_FAILURE]

    @property
    def missing_shards(self) -> list[int]:
        return sorted(set(range(self.subject.shards)) - set(self.shards))

    def _ranked(self) -> list[ExploreFailure]:
        return sorted(self.failures, key=lambda it: (it.rank, json.encode(it.cause)))

    @property
    def pass_message(self) -> str:
        """The verdict, if there is no finding."""
        if any(it.rule == NO_RULE.rule for it in self.caveats):
            return "No run met a Lua error, a hang or a requeue loop. Nothing else was judged."
        return "No run broke a rule."

    def lines_missed(self) -> dict[str, list[int]]:
        return {file: sorted(self.lines[file] - self.lines_reached[file]) for file in sorted(self.lines)}

    def count_lines(self) -> tuple[int, int]:
        """Those reached, and all that can run."""
        return sum(map(len, self.lines_reached.values())), sum(map(len, self.lines.values()))

    def coverage(self) -> Iterator[str]:
        """In sentences."""
        reached, lines = self.count_lines()
        yield (
            f"{counted(self.runs, 'run')}: {self.points_tried:,} of {counted(self.points, 'fault point')}, "
            f"{counted(self.combinations, 'combination')}, {counted(len(self.orders), 'distinct order')} "
            f"of hooks, {reached:,} of {counted(lines, 'line')}."
        )
        for file, missed in self.lines_missed().items():
            if missed:
                more = f" and {len(missed) - 20:,} more" if len(missed) > 20 else ""
                yield f"Never reached in {file}: {', '.join(map(str, missed[:20]))}{more}."
        for why, runs in sorted(self.unjudged.items()):
            yield f"In {counted(runs, 'run')} the end was not judged, since {why}."

    def merge(self, other: "ExploreResult") -> None:
        self.shards = sorted(self.shards + other.shards)
        self.planned += other.planned
        self.runs += other.runs
        self.interrupted |= other.interrupted
        self.points = max(self.points, other.points)
        self.points_tried += other.points_tried
        self.combinations += other.combinations
        self.orders |= other.orders
        self.unjudged = dict(Counter(self.unjudged) + Counter(other.unjudged))
        for file in other.lines:
            self.lines.setdefault(file, set()).update(other.lines[file])
            self.lines_reached.setdefault(file, set()).update(other.lines_reached.get(file, ()))
        for failure in other.failures:
            self.add(failure)

    def add(self, failure: ExploreFailure) -> None:
        if known := self.failure(failure.cause):
            self.failures.remove(known)
            runs, single_faults = known.runs + failure.runs, known.single_faults | failure.single_faults
            failure = min(known, failure, key=lambda it: it.rank)
            failure.runs, failure.single_faults = runs, single_faults
        self.failures.append(failure)

    def failure(self, cause: FailureSignature) -> ExploreFailure | None:
        return next((it for it in self.failures if it.cause == cause), None)
