"""Checks the `always` rules of a scenario at the end of a run."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from workbench.engine.loading.plan import RunPlan
from workbench.engine.scenario.end_state import failure_reason
from workbench.engine.scenario.history import RunHistory
from workbench.host.machines import Machines
from workbench.project.scenario.scenario import Balanced, EndState, Invariant, NoFilesLeft
from workbench.project.settings import PROJECT_ROOT
from workbench.reports.values import clock
from workbench.trace.events import ExpectationChecked, FileChanged, Logged, Place, ProblemFound
from workbench.util.problems import Problem, RuleId
from workbench.util.text import one_line

_MAX_PROBLEMS = 20


class InvariantChecker:
    """Records a finding for each violation of an `always` rule, and whether each rule was satisfied."""

    def __init__(self, plan: RunPlan, machines: Machines, history: RunHistory) -> None:
        self._plan = plan
        self._machines = machines
        self._history = history
        self._reported: set[Problem] = set()

    def check(self, idle: bool) -> None:
        sim = self._machines.sim
        self._history.update()
        for rule in self._plan.scenario.always:
            problems = list(self._violations(rule, idle))[:_MAX_PROBLEMS]
            notes = self._unused_rule_notes(rule) if idle and not self._history.expectation_failed else ()
            for problem in (*self._ambiguity_warnings(rule), *problems, *notes):
                if problem not in self._reported:
                    self._reported.add(problem)
                    sim.record(ProblemFound(problem))
            actual = "\n".join(problem.message for problem in problems)
            if not actual and not idle:
                actual = "the cluster never became idle"
            file = self._plan.setup.scenario
            sim.record(ExpectationChecked(file, rule.line, not actual, _expectation_text(rule), actual))

    def _violations(self, rule: Invariant, idle: bool) -> Iterator[Problem]:
        if isinstance(rule, Balanced):
            yield from self._unbalanced(rule, idle)
        elif idle and isinstance(rule, NoFilesLeft):
            yield from self._files_left(rule)
        elif idle and isinstance(rule, EndState):
            reason = failure_reason(rule.end_state, self._plan, self._history, self._written_files())
            if reason:
                message = f"The scenario's `end_state` rule failed when the cluster became idle: {reason}."
                yield Problem(RuleId.END_STATE, message, self._plan.setup.scenario, rule.line)

    def _unused_rule_notes(self, rule: Invariant) -> Iterator[Problem]:
        """Report an `open` pattern that matches nothing, since a rule with a typing mistake always passes."""
        lines = self._history.log_lines()
        if isinstance(rule, Balanced) and not any(re.search(rule.balanced.open, line) for line in lines):
            message = f'No log line matches "{rule.balanced.open}", so this rule tested nothing.'
            fix = "Match a line that the script logs. Commands and their output are not part of the log."
            yield Problem(RuleId.RULE_UNUSED, message, self._plan.setup.scenario, rule.line, fix, "note")

    def _ambiguity_warnings(self, rule: Invariant) -> Iterator[Problem]:
        """Report the first log line in which `open` and `close` match the same words."""
        if not isinstance(rule, Balanced):
            return
        opener, closer = re.compile(rule.balanced.open), re.compile(rule.balanced.close)
        for line in self._history.log_lines():
            if winner := _longer_of_overlapping(opener.search(line), closer.search(line)):
                message = (
                    f'The log line "{one_line(line, 200)}" matches both `open` and `close`. It is counted as '
                    f"`{'close' if winner.re is closer else 'open'}`, which matches at least as much of it."
                )
                fix = (
                    r"Make the patterns distinct, for example by starting each with \b to match whole words."
                )
                yield Problem(
                    RuleId.RULE_AMBIGUOUS, message, self._plan.setup.scenario, rule.line, fix, "warning"
                )
                return

    def _unbalanced(self, rule: Balanced, idle: bool) -> Iterator[Problem]:
        opener, closer = re.compile(rule.balanced.open), re.compile(rule.balanced.close)
        opened: dict[tuple[str | None, ...], tuple[Logged, str]] = {}
        for entry in self._history.log:
            for line in entry.text.split("\n"):
                match, closing = opener.search(line), closer.search(line)
                winner = _longer_of_overlapping(match, closing)
                if closing and winner in (None, closing):
                    opened.pop(closing.groups(), None)
                if match and winner in (None, match):
                    if earlier := opened.get(match.groups()):
                        message = (
                            f'"{match[0]}" was logged at {clock(earlier[0].time_us)} and again at '
                            f"{clock(entry.time_us)}, with no matching `close` line in between."
                        )
                        fix = "Release it on every code path, or check for a leftover before taking another."
                        problem = self._problem(RuleId.UNBALANCED, message, fix, rule, entry)
                        yield _with_summary(problem, match[0], "a second time, before its `close` line")
                    opened[match.groups()] = entry, match[0]
        for entry, text in opened.values() if idle else ():
            message = (
                f'"{text}" was logged at {clock(entry.time_us)}, but no matching `close` line had been '
                "logged when the cluster became idle."
            )
            fix = (
                "Release it on every code path, including after a failure, a cancel, a requeue or a restart."
            )
            problem = self._problem(RuleId.UNBALANCED, message, fix, rule, entry)
            yield _with_summary(problem, text, "but no matching `close` line followed")

    def _files_left(self, rule: NoFilesLeft) -> Iterator[Problem]:
        for change, _ in self._written_files():
            path = change.effect.path
            is_input = path in self._plan.scenario.stubs.files or (
                path.removeprefix(f"{PROJECT_ROOT}/") in self._machines.project_files
            )
            if not is_input and any(fnmatchcase(path, glob) for glob in rule.no_files_left):
                message = f"{path} still existed on {change.host} when the cluster became idle."
                fix = "Remove it on every code path, including after a failure, a cancel or a timeout."
                yield replace(self._problem(RuleId.FILE_LEFT, message, fix, rule, change), subject=path)

    def _written_files(self) -> list[tuple[FileChanged, bytes]]:
        """Return the first change and the content of each existing file that a script changed."""
        first: dict[tuple[str, str], FileChanged] = {}
        for change in self._history.file_changes:
            key = "" if change.shared else change.host, change.effect.path
            if change.effect.kind == "gone":
                first.pop(key, None)
            else:
                first.setdefault(key, change)
        return [
            (change, bytes(inode.content))
            for change in first.values()
            if (inode := self._machines.files(change.host).find(change.effect.path, follow=False))
        ]

    def _problem(
        self, rule_id: RuleId, message: str, fix: str, rule: Invariant, event: Logged | FileChanged
    ) -> Problem:
        call = self._history.calls.get(event.call or 0)
        place = event.place or (call and call.definition) or Place(self._plan.setup.scenario, rule.line)
        job = call.job if call else None
        return Problem(rule_id, message, place.file, place.line, fix, call=event.call, job=job)


def _longer_of_overlapping(
    opening: re.Match[str] | None, closing: re.Match[str] | None
) -> re.Match[str] | None:
    """Return the longer match if both have the same key and overlap, as "leased 1" and "released 1" do."""
    if not (opening and closing and opening.groups() == closing.groups()):
        return None
    overlaps = opening.start() < closing.end() and closing.start() < opening.end()
    return max(closing, opening, key=lambda match: len(match[0])) if overlaps else None


def _with_summary(problem: Problem, logged: str, outcome: str) -> Problem:
    return replace(problem, summary=f'"{logged}" was logged at {problem.file}:{problem.line}, {outcome}')


def _expectation_text(rule: Invariant) -> str:
    if isinstance(rule, Balanced):
        pair = rule.balanced
        return f'each log line that matches "{pair.open}" to be followed by one that matches "{pair.close}"'
    if isinstance(rule, NoFilesLeft):
        return f"no leftover file that matches {' or '.join(rule.no_files_left)}"
    return f"the final state to satisfy `{rule.end_state.strip()}`"
