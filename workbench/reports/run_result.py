"""Whether a run passed."""

from typing import Literal

from msgspec import Struct

from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.records import NOW
from workbench.util.problems import Problem, RuleId
from workbench.util.text import counted


class RunResult(Struct, frozen=True):
    checked: int
    failures: list[ev.ExpectationChecked]
    input_error: Problem | None  # The input could not be used, and the scenario did not expect that.
    ending: ev.RunEnded | None  # None if the trace was cut off.

    @property
    def status(self) -> Literal[0, 1, 2]:
        """As a command exits."""
        if self.input_error:
            return 2
        return 1 if self.failures or (self.ending and self.ending.reason == "limit") else 0

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def passed_and_complete(self) -> bool:
        """A trace that was cut off is `ok` as far as it goes, but no success."""
        return self.ok and self.ending is not None

    def __str__(self) -> str:
        if self.input_error:
            return "Refused: the project cannot be run as it is"
        if self.failures:
            return f"Failed: {len(self.failures)} of {counted(self.checked, 'expectation')} did not hold"
        if self.ending is None:
            return "Cut off: the trace ends before the run did"
        if self.ending.reason == "limit":
            return f"Failed: the run was ended because {self.ending.detail}"
        return f"Passed: {counted(self.checked, 'expectation')} held" if self.checked else "Finished"


def evaluate_run(index: TraceIndex, findings: list[Problem]) -> RunResult:
    positions = index.positions(ev.ExpectationChecked)
    checks = index.all(ev.ExpectationChecked)
    failed = [position for position, check in zip(positions, checks, strict=True) if not check.ok]
    setup = index.header.setup
    refusal = next((problem for problem in findings if problem.rule == RuleId.LIMIT), None)
    if setup.scenario in setup.made_up or not checks:
        refusal = _refused_file(index, NOW) or _unloaded_script(index, findings) or refusal
    elif failed:
        refusal = _refused_file(index, failed[0]) or refusal
    return RunResult(len(checks), [check for check in checks if not check.ok], refusal, index.ended)


def _refused_file(index: TraceIndex, upto: int) -> Problem | None:
    for history in index.daemons.values():
        if (change := history.at(upto)) and change.state == "refused":
            return change.cause.problem
    return None


def _unloaded_script(index: TraceIndex, findings: list[Problem]) -> Problem | None:
    failed = next((event for event in index.all(ev.LoadFailed) if not event.kept_previous), None)
    if failed is None:
        return None
    place = failed.failure.place or ev.Place(failed.file, 1)
    explained = (
        it for it in findings if it.rule == RuleId.LUA_ERROR and it.call is None and it.file == place.file
    )
    return next(explained, Problem(RuleId.LUA_ERROR, failed.failure.message, place.file, place.line))
