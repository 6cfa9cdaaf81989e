"""Which breakpoints a point of the run meets, with their conditions and log texts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from workbench.debugger.evaluation import Evaluator
from workbench.debugger.multiline_statements import MultilineStatements
from workbench.engine.simulation import Simulation
from workbench.lua.compilation.compiler import runnable_lines
from workbench.lua.inspector import PauseInfo
from workbench.reports import describe
from workbench.trace.events import CallEnded
from workbench.worker.protocol import Breakpoint, BreakpointsVerified, LogPointOutput, StopReason

_HOLE = re.compile(r"\{((?:[^{}]|\{[^{}]*\})+)\}")


class PauseReason(NamedTuple):
    reason: StopReason
    message: str = ""


class BreakpointChecker:
    def __init__(
        self, run: Simulation, evaluator: Evaluator, note: Callable[[LogPointOutput], object]
    ) -> None:
        self.statements = MultilineStatements(evaluator.inspector, run.lua.activities)
        self._run = run
        self._evaluator = evaluator
        self._note = note
        self._all: tuple[Breakpoint, ...] = ()
        self._on: dict[str, list[Breakpoint]] = defaultdict(list)
        self.events_read = 0

    def replace(self, breakpoints: Iterable[Breakpoint]) -> None:
        self._all = tuple(breakpoints)
        self._on.clear()
        lines = defaultdict(set)
        for it in self._all:
            if it.enabled:
                self._on[it.on].append(it)
                if it.on == "line":
                    lines[it.file].add(it.line)
        self._run.lua.breakpoints.replace(dict(lines))
        self.events_read = len(self._run.sim.events)

    def verify(self) -> BreakpointsVerified:
        files, header = self._run.machines.project_files, self._run.header
        hooks = {hook.name for declaration in header.declarations for hook in declaration.hooks}
        named = {it.file for it in self._all if it.on == "line"}
        lines = {file: runnable_lines(header.setup.lua, files.get(file, b"")) for file in named}

        def binds(it: Breakpoint) -> bool:
            return it.line in lines[it.file] if it.on == "line" else not it.hook or it.hook in hooks

        return BreakpointsVerified(tuple(it for it in self._all if not binds(it)))

    def in_thread(self, pause: PauseInfo) -> PauseReason | None:
        """Every log point here has its say, even if another breakpoint halts the run."""
        halts = [
            halt
            for halt, breakpoints in self._candidates(pause)
            for it in breakpoints
            if (not it.hook or it.hook == self._hook(pause.call)) and self._stops(it, pause)
        ]
        return halts[0] if halts else None

    def between_threads(self) -> PauseReason | None:
        """A hook whose process is killed for its timeout has no point of its own at which to halt."""
        events, first = self._run.sim.events, self.events_read
        self.events_read = len(events)
        for event in events[first:] if self._on["timeout"] else ():
            if isinstance(event, CallEnded) and event.overrun == "killed":
                hook = self._hook(event.call)
                if any(not it.log and it.hook in ("", hook) for it in self._on["timeout"]):
                    return PauseReason("timeout", f"{hook}: {describe.call_ending(event)}")
        return None

    def _candidates(self, pause: PauseInfo) -> Iterator[tuple[PauseReason, list[Breakpoint]]]:
        if ended := pause.ended:
            if ended.overrun in ("caught", "outlived"):
                yield PauseReason("timeout", describe.call_ending(ended)), self._on["timeout"]
            if ended.outcome == "failed":
                yield PauseReason("failure", describe.call_ending(ended)), self._on["failure"]
        elif pause.timed_out:
            yield PauseReason("timeout", pause.message), self._on["timeout"]
        elif pause.kind == "hang":
            yield (
                PauseReason("error", f"It never returns: {pause.message}."),
                self._on["error"] + self._on["timeout"],
            )
        elif pause.kind == "error":
            yield PauseReason("error", pause.message), self._on["error"]
        else:
            if pause.lines == 1 and pause.call:
                yield PauseReason("breakpoint"), self._on["hook"]
            yield PauseReason("breakpoint"), self._on_this_line()

    def _on_this_line(self) -> list[Breakpoint]:
        thread = self._run.sim.current
        place = self._run.current_place() if self._on["line"] or self.statements.is_tracking(thread) else None
        if self.statements.is_return_visit(thread, place) or not place:
            return []
        here = [it for it in self._on["line"] if (it.file, it.line) == (place.file, place.line)]
        if here:
            self.statements.start_tracking(
                thread, place, self._run.machines.project_files.get(place.file, b"")
            )
        return here

    def _hook(self, call: int | None) -> str:
        return self._run.history.update().calls[call].hook.name if call else ""

    def _stops(self, breakpoint: Breakpoint, pause: PauseInfo) -> bool:
        if breakpoint.condition:
            result = self._evaluator.evaluate(self._run.sim.current, breakpoint.condition)
            if result.error:  # To pass in silence would look like a condition that never held.
                self._log(f"The condition `{breakpoint.condition}` failed: {result.error}", pause, error=True)
                return not breakpoint.log
            if not result.truthy:
                return False
        if breakpoint.log:
            self._log(_HOLE.sub(lambda hole: self._text_of(hole[1]), breakpoint.log), pause)
        return not breakpoint.log

    def _text_of(self, expression: str) -> str:
        value, error, _ = self._evaluator.evaluate(self._run.sim.current, expression)
        if value is None:
            return f"<{error}>" if error else "nil"
        return value.text.removeprefix('"').removesuffix('"') if value.type == "string" else value.text

    def _log(self, text: str, pause: PauseInfo, error: bool = False) -> None:
        place = pause.ended.place if pause.ended else self._run.current_place()
        self._note(LogPointOutput(text, self._run.sim.now_us, place, pause.call, error))
