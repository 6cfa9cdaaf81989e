"""The failures and the coverage of an exploration. Each shard stores one result, and they can be merged."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType, field, json, structs

from workbench.explore.explanation import ExplanationLine
from workbench.explore.trial import FailureSignature, FaultKind, UncheckedReason
from workbench.trace.model import LuaVersion
from workbench.util.problems import Problem, RuleId
from workbench.util.text import counted

FORMAT_VERSION = 1
MAX_SHARDS = 100_000
NO_RULE_WARNING = Problem(
    RuleId.NO_RULE,
    "The scenario has no `always` rule, so the explorer only detects Lua errors, hangs and requeue loops.",
    fix="To find leaks, add a rule that pairs two of the script's log lines to a NAME.scenario.yaml file: "
    r"always: [balanced: {open: 'reserved (\S+)', close: 'released (\S+)'}]",
    severity="warning",
)
NO_RULE_WARNING_FOR_POLICY = structs.replace(
    NO_RULE_WARNING,
    message="The scenario has no `always` rule, so the explorer only detects policy bypasses, Lua errors, "
    "hangs and requeue loops.",
)
# The text for each reason whose stored value is not shown as it is.
_REASON_TEXTS: dict[str, str] = {
    UncheckedReason.START_FAILED: "an injected fault made a start-up command of slurmctld fail",
    UncheckedReason.LIMIT: "the run exceeded a limit",
    UncheckedReason.NOT_SAVED: "a failure was not reproducible, or too many failures had already been saved",
}


class BypassDetails(Struct):
    """The command lines of a policy bypass."""

    kind: str
    user: str
    request: str  # The scenario's command.
    equivalent: list[str]  # The commands that the script treats differently, in order.
    others: list[str] = []  # Further equivalents of the same kind that the same line treats differently.


class BypassCoverage(Struct):
    """What the search for policy bypasses has tried."""

    requests: int = 0
    equivalents: int = 0
    skipped: int = 0  # The requests whose equivalents could not be tried.
    without_verdict: int = 0  # The attempts in which the script hung or killed its process.
    cannot_start: int = 0  # The rejected requests whose job could not start even without the script.
    updates_unchecked: bool = False  # The project has no job_submit script.
    accounting_unchecked: bool = False  # An update of the account or the QOS needs accounting records.

    def sentences(self) -> Iterator[str]:
        yield (
            f"The search for policy bypasses tried {counted(self.equivalents, 'equivalent')} of the "
            f"scenario's {counted(self.requests, 'request')}."
        )
        if self.skipped:
            yield (
                f"It skipped {counted(self.skipped, 'request')}, such as a heterogeneous job or a request "
                "that Slurm itself rejects."
            )
        if self.cannot_start:
            yield (
                f"{counted(self.cannot_start, 'rejected request')} could not start on this cluster even "
                "without the script, which can hide a bypass. Test each rule with a job that fits the nodes "
                "and the partition's limits."
            )
        if self.accounting_unchecked:
            yield (
                "It did not try to change the account or the QOS with `scontrol update`, because the project "
                "has no accounting records. Add accounting.cfg, or give the user `accounts` in the scenario."
            )
        if self.without_verdict:
            yield f"The script hung or ended its process in {counted(self.without_verdict, 'attempt')}."
        if self.updates_unchecked:
            yield (
                "It did not try `scontrol update`, which cli_filter never sees. Only a job_submit script can "
                "keep users from changing an accepted job."
            )


class ExploreFailure(Struct, kw_only=True):
    """One distinct failure, with its explanation and the files that reproduce it."""

    signature: FailureSignature = field(name="cause")
    problem: Problem
    explanation_lines: list[ExplanationLine] = field(name="story")
    faults: list[FaultKind]
    seed: int
    trace_file: str = field(name="trace")  # Both paths are relative to the output folder.
    scenario_file: str = field(name="scenario")
    rank: tuple[int, ...]  # The complexity and number of the original run. The lowest rank is reported.
    runs: int = 0  # The number of runs that failed in this way.
    single_faults: set[FaultKind] = set()  # The faults that cause this failure on their own.
    bypass: BypassDetails | UnsetType = UNSET

    @property
    def explanation(self) -> str:
        return "; ".join(line.text for line in self.explanation_lines)

    @property
    def decisive_line(self) -> ExplanationLine:
        return next(line for line in self.explanation_lines if line.decisive)

    def frequency(self) -> str:
        """Describe how many runs failed in this way, and which other faults have the same result."""
        if self.bypass:
            return counted(1 + len(self.bypass.others), "equivalent request")
        others = sorted(self.single_faults - {*self.faults, "pause"}) if self.faults else []
        return counted(self.runs, "run") + (f"; also caused by: {', '.join(others)}" if others else "")


class ExploreIdentity(Struct, frozen=True, omit_defaults=True):
    """The inputs of an exploration. Shards can only be merged if these are equal."""

    project: str
    scenario: str
    digest: str  # A hash of the scenario, the scripts and the configuration.
    seed: int
    lua: LuaVersion
    runs: int
    shards: Annotated[int, Meta(ge=1, le=MAX_SHARDS)]
    workbench_version: str = field(name="workbench")
    slurm: str = "26.11"  # This default is part of the file format.


class ExploreResult(Struct, tag="Result", kw_only=True):
    """The result of one or more shards. It is also the format of a shard file."""

    identity: ExploreIdentity = field(name="subject")
    shards: list[int]
    planned_runs: int = field(name="planned")  # The number for these shards only.
    version: int = FORMAT_VERSION
    caveats: list[Problem] = []  # Findings that make a pass less meaningful.
    runs: int = 0
    interrupted: bool = False
    failures: list[ExploreFailure] = []
    fault_points: int = field(name="points", default=0)  # The number in the run without faults.
    fault_points_tried: int = field(name="points_tried", default=0)
    combinations: int = 0  # Runs with more than one fault.
    order_digests: set[int] = field(name="orders", default_factory=set)
    unchecked_runs: dict[str, int] = field(name="unjudged", default_factory=dict)  # By `UncheckedReason`.
    runnable_lines: dict[str, set[int]] = field(name="lines", default_factory=dict)
    lines_reached: dict[str, set[int]] = {}
    bypass_coverage: BypassCoverage | UnsetType = UNSET  # Only shard 0 searches for policy bypasses.

    @property
    def findings(self) -> list[ExploreFailure]:
        return [failure for failure in self._ranked() if failure.signature.rule != RuleId.ENGINE_FAILURE]

    @property
    def engine_failures(self) -> list[ExploreFailure]:
        return [failure for failure in self._ranked() if failure.signature.rule == RuleId.ENGINE_FAILURE]

    @property
    def missing_shards(self) -> list[int]:
        return sorted(set(range(self.identity.shards)) - set(self.shards))

    def _ranked(self) -> list[ExploreFailure]:
        return sorted(self.failures, key=lambda failure: (failure.rank, json.encode(failure.signature)))

    @property
    def pass_message(self) -> str:
        """The summary to show if there are no findings."""
        if any(caveat.rule == RuleId.NO_RULE for caveat in self.caveats):
            if self.bypass_coverage and self.bypass_coverage.without_verdict:
                return "No policy bypass was found, but the script did not answer every request."
            if self.bypass_coverage and self.bypass_coverage.equivalents:
                return "No policy bypass was found, and no run had a Lua error, a hang or a requeue loop."
            return "No run had a Lua error, a hang or a requeue loop. Nothing else was checked."
        return "No run violated a rule."

    def lines_missed(self) -> dict[str, list[int]]:
        return {
            file: sorted(self.runnable_lines[file] - self.lines_reached[file])
            for file in sorted(self.runnable_lines)
        }

    def count_lines(self) -> tuple[int, int]:
        """Return the number of lines that were reached, and the number of runnable lines."""
        return sum(map(len, self.lines_reached.values())), sum(map(len, self.runnable_lines.values()))

    def coverage(self) -> Iterator[str]:
        """Yield sentences that describe what the exploration covered."""
        reached, lines = self.count_lines()
        yield (
            f"{counted(self.runs, 'run')} covered {self.fault_points_tried:,} of "
            f"{counted(self.fault_points, 'fault point')}, "
            f"{counted(self.combinations, 'fault combination')}, "
            f"{counted(len(self.order_digests), 'order')} of hook calls and "
            f"{reached:,} of {counted(lines, 'script line')}."
        )
        if self.bypass_coverage:
            yield from self.bypass_coverage.sentences()
        for file, missed in self.lines_missed().items():
            if missed:
                more = f" and {len(missed) - 20:,} more" if len(missed) > 20 else ""
                yield f"Lines of {file} that never ran: {', '.join(map(str, missed[:20]))}{more}."
        for reason, runs in sorted(self.unchecked_runs.items()):
            text = _REASON_TEXTS.get(reason, reason)
            yield f"The final state of {counted(runs, 'run')} was not checked because {text}."

    def count_unchecked(self, reason: UncheckedReason) -> None:
        self.unchecked_runs[reason.value] = self.unchecked_runs.get(reason.value, 0) + 1

    def merge(self, other: "ExploreResult") -> None:
        self.shards = sorted(self.shards + other.shards)
        self.planned_runs += other.planned_runs
        self.runs += other.runs
        self.interrupted |= other.interrupted
        self.fault_points = max(self.fault_points, other.fault_points)
        self.fault_points_tried += other.fault_points_tried
        self.combinations += other.combinations
        self.bypass_coverage = self.bypass_coverage or other.bypass_coverage
        self.order_digests |= other.order_digests
        self.unchecked_runs = dict(Counter(self.unchecked_runs) + Counter(other.unchecked_runs))
        for file in other.runnable_lines:
            self.runnable_lines.setdefault(file, set()).update(other.runnable_lines[file])
            self.lines_reached.setdefault(file, set()).update(other.lines_reached.get(file, ()))
        for failure in other.failures:
            self.add(failure)

    def add(self, failure: ExploreFailure) -> None:
        if known := self.failure(failure.signature):
            self.failures.remove(known)
            runs, single_faults = known.runs + failure.runs, known.single_faults | failure.single_faults
            failure = min(known, failure, key=lambda failure: failure.rank)
            failure.runs, failure.single_faults = runs, single_faults
        self.failures.append(failure)

    def failure(self, signature: FailureSignature) -> ExploreFailure | None:
        return next((failure for failure in self.failures if failure.signature == signature), None)
