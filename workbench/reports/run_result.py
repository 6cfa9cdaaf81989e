"""Decides whether a run passed."""

from itertools import chain
from typing import Literal

from msgspec import Struct

from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.records import NOW
from workbench.util.problems import Problem, RuleId
from workbench.util.text import counted


class RunResult(Struct, frozen=True):
    """The overall result of a run. Its string form is the summary that the terminal prints."""

    checked: int  # The number of expectations that were checked.
    failures: list[ev.ExpectationChecked]
    input_error: Problem | None  # The input was invalid, and the scenario did not expect that.
    ending: ev.RunEnded | None  # None if the trace is incomplete.
    strict_failures: int = 0  # With `--strict`, the number of findings that are warnings or errors.

    @property
    def status(self) -> Literal[0, 1, 2]:
        """The exit status for this result."""
        if self.input_error:
            return 2
        return (
            1
            if self.failures or self.strict_failures or (self.ending and self.ending.reason == "limit")
            else 0
        )

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def passed_and_complete(self) -> bool:
        """Whether the run passed and ended. An incomplete trace can be `ok` without being a success."""
        return self.ok and self.ending is not None

    def __str__(self) -> str:
        if self.input_error:
            return "Error: the project cannot be run"
        if self.failures:
            return f"Failed: {len(self.failures)} of {counted(self.checked, 'expectation')} not met"
        if self.ending is None:
            return "Incomplete: the trace stops before the end of the run"
        if self.ending.reason == "limit":
            return f"Failed: the run was stopped because {self.ending.detail}"
        if self.strict_failures:
            return f"Failed: --strict does not allow {counted(self.strict_failures, 'finding')}"
        return f"Passed: {counted(self.checked, 'expectation')} met" if self.checked else "Finished"


def evaluate_run(index: TraceIndex, findings: list[Problem], strict: bool = False) -> RunResult:
    positions = index.positions(ev.ExpectationChecked)
    checks = index.all(ev.ExpectationChecked)
    failed = [position for position, check in zip(positions, checks, strict=True) if not check.ok]
    setup = index.header.setup
    input_error = next((problem for problem in findings if problem.rule == RuleId.LIMIT), None)
    if setup.scenario in setup.generated_files or setup.steps_for_all_hooks or not checks:
        input_error = _startup_error(index, NOW) or _load_error(index, findings) or input_error
    elif failed:
        input_error = _startup_error(index, failed[0]) or input_error
    strict_failures = sum(problem.severity != "note" for problem in findings) if strict else 0
    failures = [check for check in checks if not check.ok]
    return RunResult(len(checks), failures, input_error, index.ended, strict_failures)


def _startup_error(index: TraceIndex, upto: int) -> Problem | None:
    for history in index.daemons.values():
        if (change := history.at(upto)) and change.state == "refused":
            return change.cause.problem
    return None


def _load_error(index: TraceIndex, findings: list[Problem]) -> Problem | None:
    failed = next((event for event in index.all(ev.LoadFailed) if not event.kept_previous), None)
    if failed is None:
        died = any(event.failure and event.state == "refused" for event in index.all(ev.DaemonChanged))
        return next((problem for problem in findings if died and problem.rule == RuleId.PROCESS_DIED), None)
    place = failed.failure.place or ev.Place(failed.file, 1)
    errors = [problem for problem in findings if problem.severity == "error" and problem.call is None]
    own = (problem for problem in errors if (problem.rule, problem.file) == (RuleId.LUA_ERROR, place.file))
    # The script may have failed because a module, command or file is not simulated.
    gaps = (problem for problem in errors if problem.rule == RuleId.NOT_MODELLED)
    unexplained = Problem(RuleId.LUA_ERROR, failed.failure.message, place.file, place.line)
    return next(chain(own, gaps), unexplained)
