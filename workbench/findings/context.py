"""The state that the event rules share: the calls so far, the loaded scripts and the findings."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from workbench.findings.call_index import CallIndex, CallSummary
from workbench.findings.gaps import Gaps
from workbench.findings.source.facts import ScriptFacts
from workbench.findings.source.reader import analyse_script
from workbench.slurm.declarations import PluginDeclaration
from workbench.trace import events as ev
from workbench.trace.model import LuaVersion, TraceHeader
from workbench.util.problems import Problem, RuleId, Severity

Handlers = Mapping[type[ev.Event], Callable[[Any], None]]
_DELAY_RULES = (RuleId.CONTROLLER_STALL, RuleId.TIMEOUT)
_DELAY_IN_BACKGROUND = (
    "This may not happen on a real cluster, because the simulation may have waited for a background command."
)


class AnalysisContext:
    """What the event rules know about a run so far, and the findings that they have reported."""

    def __init__(self, header: TraceHeader, index: CallIndex) -> None:
        self.header = header
        self.declarations = {declaration.kind: declaration for declaration in header.declarations}
        self.calls = index.calls
        self.states = index.states
        self.scripts: dict[tuple[str, str, int], ScriptFacts] = {}  # By plugin, file and edit count.
        # The jobs that use the generated resource, which forces failures.
        self.demo_jobs: set[int | None] = set()
        self.found: dict[tuple[object, ...], Problem] = {}
        self._files = dict(header.setup.files)
        self.gaps = Gaps(header.setup, self._files)
        # The call, file and line of each command that may have waited for its background commands.
        self._background: set[tuple[int | None, str | None, int | None]] = set()
        self._edit_count = 0
        self._script_by_state: dict[int, ScriptFacts] = {}

    def handlers(self) -> Handlers:
        return {
            ev.StateOpened: self._state_opened,
            ev.CallStarted: self._call_started,
            ev.ProjectFileChanged: self._file_changed,
            ev.ProblemFound: self._problem_found,
        }

    def call(self, call_id: int | None) -> CallSummary | None:
        """Return a call if the rules apply to it."""
        call = self.calls.get(call_id or 0)
        return call if call and call.checked else None

    def script(self, state: int | None) -> ScriptFacts | None:
        """Return the facts about the script that a Lua state loaded, or None if it could not be analysed."""
        script = None if state is None else self._script_by_state.get(state)
        return script if script and script.analysed else None

    def source(self, file: str) -> bytes:
        """Return the current content of a project file."""
        return self._files.get(file, b"")

    def report(self, problem: Problem, about: str = "") -> None:
        """Add a finding. Findings of one rule at one line are merged, unless `about` differs."""
        if problem.rule in _DELAY_RULES and (problem.call, problem.file, problem.line) in self._background:
            message = f"{problem.message} {_DELAY_IN_BACKGROUND}"
            fix = "Start each background command with a separate call, such as `tool args &`."
            problem = replace(problem, rule=RuleId.NOT_MODELLED, message=message, fix=fix, severity="warning")
        key = (problem.rule, problem.file, problem.line, about)
        first = self.found.get(key)
        self.found[key] = replace(first, count=first.count + problem.count) if first else problem

    def report_at(
        self,
        call: CallSummary,
        rule: RuleId,
        message: str,
        fix: str,
        place: ev.Place | None = None,
        severity: Severity = "error",
    ) -> None:
        """Report a finding about a call, at `place` or else at the call's own line."""
        self.report(problem_at(call, rule, message, fix, place, severity))

    def _problem_found(self, event: ev.ProblemFound) -> None:
        problem = event.problem
        self.gaps.add(problem, self.calls.get(problem.call or 0))
        if event.may_delay_line:
            self._background.add((problem.call, problem.file, problem.line))
        # The refusals at one line are one mistake, although each names its own user, host and path.
        is_one_per_line = problem.rule == RuleId.PERMISSION_DENIED and problem.line
        self.report(problem, "" if is_one_per_line else problem.message)

    def _state_opened(self, event: ev.StateOpened) -> None:
        key = (event.plugin, event.file, self._edit_count)
        if key not in self.scripts:
            if event.file not in self._files or event.plugin not in self.declarations:
                return
            lua_files = lua_sources(event.file, self._files)
            self.scripts[key] = _analyse_cached(
                event.file, lua_files, self.declarations[event.plugin], self.header.setup.lua
            )
        self._script_by_state[event.state] = self.scripts[key]

    def _call_started(self, event: ev.CallStarted) -> None:
        if event.built_in and event.job is not None:
            self.demo_jobs.add(event.job)

    def _file_changed(self, event: ev.ProjectFileChanged) -> None:
        self._files[event.file] = event.content
        self._edit_count += 1


def problem_at(
    call: CallSummary,
    rule: RuleId,
    message: str,
    fix: str,
    place: ev.Place | None = None,
    severity: Severity = "error",
) -> Problem:
    place = place or call.place
    file, line = (place.file, place.line) if place else (call.state.file, None)
    return Problem(rule, message, file, line, fix, severity, call.id, call.job)


def lua_sources(script: str, files: Mapping[str, bytes]) -> tuple[tuple[str, bytes], ...]:
    """Return the script and the project's other Lua files, in a form that can be a cache key."""
    return tuple((name, data) for name, data in files.items() if name == script or name.endswith(".lua"))


@lru_cache(maxsize=32)  # The explorer runs one project thousands of times.
def _analyse_cached(
    file: str, files: Iterable[tuple[str, bytes]], declaration: PluginDeclaration, lua: LuaVersion
) -> ScriptFacts:
    return analyse_script(file, dict(files), declaration, lua)
