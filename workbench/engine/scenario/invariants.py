"""A scenario's `always` rules, judged when a run comes to rest."""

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

_MAX_PROBLEMS = 20


class InvariantChecker:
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
            for problem in (
                *problems,
                *(self._unused(rule) if idle and not self._history.expectation_failed else ()),
            ):
                if problem not in self._reported:
                    self._reported.add(problem)
                    sim.record(ProblemFound(problem))
            actual = "\n".join(it.message for it in problems) or (
                "" if idle else "the cluster never became idle"
            )
            sim.record(
                ExpectationChecked(
                    self._plan.setup.scenario, rule.line, not actual, _expectation_text(rule), actual
                )
            )

    def _violations(self, rule: Invariant, idle: bool) -> Iterator[Problem]:
        if isinstance(rule, Balanced):
            yield from self._unbalanced(rule, idle)
        elif idle and isinstance(rule, NoFilesLeft):
            yield from self._files_left(rule)
        elif idle and isinstance(rule, EndState):
            why = failure_reason(rule.end_state, self._plan.setup.lua, self._history, self._written())
            if why:
                message = f"Once the cluster was idle, the scenario's `end_state` rule did not hold: {why}."
                yield Problem(RuleId.END_STATE, message, self._plan.setup.scenario, rule.line)

    def _unused(self, rule: Invariant) -> Iterator[Problem]:
        """A pattern with a slip in it would pass for ever."""
        lines = self._history.log_lines()
        if isinstance(rule, Balanced) and not any(re.search(rule.balanced.open, line) for line in lines):
            message = f'No log line matches "{rule.balanced.open}", so this rule tested nothing.'
            fix = "Match a line that the script logs. Commands and their output are not log."
            yield Problem(RuleId.RULE_UNUSED, message, self._plan.setup.scenario, rule.line, fix, "note")

    def _unbalanced(self, rule: Balanced, idle: bool) -> Iterator[Problem]:
        opener, closer = re.compile(rule.balanced.open), re.compile(rule.balanced.close)
        opened: dict[tuple[str | None, ...], tuple[Logged, str]] = {}
        for entry in self._history.log:
            for line in entry.text.split("\n"):
                if match := closer.search(line):
                    opened.pop(match.groups(), None)
                if match := opener.search(line):
                    if earlier := opened.get(match.groups()):
                        since = f"nothing had closed the one at {clock(earlier[0].time_us)}"
                        message = f'"{match[0]}" was logged again at {clock(entry.time_us)}, though {since}.'
                        fix = "Release it on every path, or look for one that is left before taking another."
                        problem = self._problem(
                            RuleId.UNBALANCED, message, fix, rule, entry.call, entry.place
                        )
                        yield _with_summary(problem, match[0], "came again before it was closed")
                    opened[match.groups()] = entry, match[0]
        for entry, text in opened.values() if idle else ():
            when = clock(entry.time_us)
            message = f'"{text}" was logged at {when}, and nothing had closed it once the cluster was idle.'
            fix = "Release it on every path: also after a failure, a cancel, a requeue or a restart."
            problem = self._problem(RuleId.UNBALANCED, message, fix, rule, entry.call, entry.place)
            yield _with_summary(problem, text, "was never closed")

    def _files_left(self, rule: NoFilesLeft) -> Iterator[Problem]:
        for change, _ in self._written():
            path = change.effect.path
            given = path in self._plan.scenario.stubs.files or (
                path.removeprefix(f"{PROJECT_ROOT}/") in self._machines.project_files
            )
            if not given and any(fnmatchcase(path, glob) for glob in rule.no_files_left):
                message = f"{path} was still on {change.host} once the cluster was idle."
                fix = "Remove it on every path: also after a failure, a cancel or a timeout."
                problem = self._problem(RuleId.FILE_LEFT, message, fix, rule, change.call, change.place)
                yield replace(problem, subject=path)

    def _written(self) -> list[tuple[FileChanged, bytes]]:
        """Each path that a script changed and that still exists: its first change and its content now."""
        first: dict[tuple[str, str], FileChanged] = {}
        for change in self._history.file_changes:
            key = "" if change.shared else change.host, change.effect.path
            if change.effect.kind == "gone":
                first.pop(key, None)
            else:
                first.setdefault(key, change)
        nodes = (
            (it, self._machines.files(it.host).find(it.effect.path, follow=False)) for it in first.values()
        )
        return [(change, bytes(node.content)) for change, node in nodes if node]

    def _problem(
        self, name: RuleId, message: str, fix: str, rule: Invariant, call: int | None, place: Place | None
    ) -> Problem:
        started = self._history.calls.get(call or 0)
        place = place or (started and started.definition) or Place(self._plan.setup.scenario, rule.line)
        return Problem(
            name, message, place.file, place.line, fix, call=call, job=started.job if started else None
        )


def _with_summary(problem: Problem, logged: str, outcome: str) -> Problem:
    return replace(problem, summary=f'"{logged}", logged at {problem.file}:{problem.line}, {outcome}')


def _expectation_text(rule: Invariant) -> str:
    if isinstance(rule, Balanced):
        return f'each "{rule.balanced.open}" is closed by a "{rule.balanced.close}"'
    if isinstance(rule, NoFilesLeft):
        return f"no file is left that matches {' or '.join(rule.no_files_left)}"
    return f"the end state meets `{rule.end_state.strip()}`"
