"""What the event rules share: the calls so far, the scripts that were loaded, and the findings."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from workbench.findings.source.facts import Script
from workbench.findings.source.reader import read_script
from workbench.trace import events as ev
from workbench.trace.declarations import Declaration, Hook
from workbench.trace.model import Header, LuaVersion
from workbench.trace.problems import Problem, RuleId, Severity

Handlers = Mapping[type[ev.Event], Callable[[Any], None]]
Key = tuple[object, ...]


class Call(Struct, gc=False):
    """As much of a call as rules need later, without its stacks."""

    id: int
    plugin: str
    hook: Hook
    state: ev.StateOpened
    start_us: int
    job: int | None
    command: int | None
    locked: bool
    deadline_us: int | None
    had_payload: bool
    place: ev.Place | None  # Its definition; once it has ended, its last line.
    rc: int = 0
    slowest: ev.CommandStarted | None = None  # Of the commands that it ran.
    slowest_us: int = 0

    @property
    def slowest_place(self) -> ev.Place | None:
        return self.slowest.place if self.slowest else None


class Run:
    def __init__(self, header: Header) -> None:
        self.header = header
        self.declarations = {declaration.kind: declaration for declaration in header.declarations}
        self.calls: dict[int, Call] = {}  # Without the built-in ones, which raise no finding.
        self.states: dict[int, ev.StateOpened] = {}
        self.scripts: dict[tuple[str, str, int], Script] = {}  # By plugin, file and edit.
        self.staged_jobs: set[int | None] = set()  # Those that the made-up resource trips up.
        self.found: dict[Key, Problem] = {}
        self._hooks = {(kind.kind, hook.name): hook for kind in header.declarations for hook in kind.hooks}
        self._files = dict(header.setup.files)
        self._edits = 0
        self._loaded: dict[int, Script] = {}
        self._commands: dict[int, ev.CommandStarted] = {}

    def handlers(self) -> Handlers:
        return {
            ev.StateOpened: self._state_opened,
            ev.CallStarted: self._call_started,
            ev.CallEnded: self._call_ended,
            ev.CommandStarted: self._command_started,
            ev.CommandEnded: self._command_ended,
            ev.ProjectFileChanged: self._file_changed,
            ev.ProblemFound: lambda event: self.report(event.problem, event.problem.message),
        }

    def call(self, call: int | None) -> Call | None:
        return None if call is None else self.calls.get(call)

    def script(self, state: int | None) -> Script | None:
        """The source that a Lua state was loaded from, if it could be followed."""
        script = None if state is None else self._loaded.get(state)
        return script if script and script.understood else None

    def report(self, problem: Problem, about: str = "") -> None:
        """Findings of one rule at one line are one finding, unless they are `about` different things."""
        key = (problem.rule, problem.file, problem.line, about)
        first = self.found.get(key)
        self.found[key] = replace(first, count=first.count + problem.count) if first else problem

    def report_at(
        self,
        call: Call,
        rule: RuleId,
        message: str,
        fix: str,
        place: ev.Place | None = None,
        severity: Severity = "error",
    ) -> None:
        self.report(problem_at(call, rule, message, fix, place, severity))

    def _state_opened(self, event: ev.StateOpened) -> None:
        self.states[event.state] = event
        key = (event.plugin, event.file, self._edits)
        if key not in self.scripts:
            if event.file not in self._files or event.plugin not in self.declarations:
                return
            lua_files = lua_sources(event.file, self._files)
            self.scripts[key] = _read(
                event.file, lua_files, self.declarations[event.plugin], self.header.setup.lua
            )
        self._loaded[event.state] = self.scripts[key]

    def _call_started(self, event: ev.CallStarted) -> None:
        if event.built_in and event.job is not None:
            self.staged_jobs.add(event.job)
        hook, state = self._hooks.get((event.plugin, event.hook)), self.states.get(event.state)
        if hook and state and not event.built_in:
            self.calls[event.call] = Call(
                event.call, event.plugin, hook, state, event.time_us, event.job, event.command,
                event.locked, event.deadline_us, event.payload is not None, event.place,
            )  # fmt: skip

    def _call_ended(self, event: ev.CallEnded) -> None:
        if call := self.calls.get(event.call):
            call.place, call.rc = event.place or call.place, event.rc
            for started in [started for started in self._commands.values() if started.call == call.id]:
                self._time_command(self._commands.pop(started.command), event.time_us)

    def _command_started(self, event: ev.CommandStarted) -> None:
        if event.call in self.calls:
            self._commands[event.command] = event

    def _command_ended(self, event: ev.CommandEnded) -> None:
        if started := self._commands.pop(event.command, None):
            self._time_command(started, event.time_us)

    def _time_command(self, started: ev.CommandStarted, end_us: int) -> None:
        call = self.call(started.call)
        if call and end_us - started.time_us > call.slowest_us:
            call.slowest, call.slowest_us = started, end_us - started.time_us

    def _file_changed(self, event: ev.ProjectFileChanged) -> None:
        self._files[event.file] = event.content
        self._edits += 1


def problem_at(
    call: Call,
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
    return tuple((name, data) for name, data in files.items() if name == script or name.endswith(".lua"))


@lru_cache(maxsize=32)  # The explorer plays one project thousands of times.
def _read(file: str, files: Iterable[tuple[str, bytes]], declaration: Declaration, lua: LuaVersion) -> Script:
    return read_script(file, dict(files), declaration, lua)
