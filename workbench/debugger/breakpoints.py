"""Checks the breakpoints at each position of a run, including their conditions and log messages."""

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

_PLACEHOLDER = re.compile(r"\{((?:[^{}]|\{[^{}]*\})+)\}")


class PauseReason(NamedTuple):
    """Why the debugger pauses, with an optional message for the user."""

    reason: StopReason
    message: str = ""


class BreakpointChecker:
    """Stores the breakpoints of a run, and decides whether one of them pauses it."""

    def __init__(
        self, simulation: Simulation, evaluator: Evaluator, send_output: Callable[[LogPointOutput], object]
    ) -> None:
        self.statements = MultilineStatements(evaluator.inspector, simulation.lua.activities)
        self._simulation = simulation
        self._evaluator = evaluator
        self._send_output = send_output
        self._all: tuple[Breakpoint, ...] = ()
        self._by_trigger: dict[str, list[Breakpoint]] = defaultdict(list)
        self.events_read = 0

    def replace(self, breakpoints: Iterable[Breakpoint]) -> None:
        self._all = tuple(breakpoints)
        self._by_trigger.clear()
        lines = defaultdict(set)
        for breakpoint in self._all:
            if breakpoint.enabled:
                self._by_trigger[breakpoint.on].append(breakpoint)
                if breakpoint.on == "line":
                    lines[breakpoint.file].add(breakpoint.line)
        self._simulation.lua.breakpoints.replace(dict(lines))
        self.events_read = len(self._simulation.sim.events)

    def verify(self) -> BreakpointsVerified:
        """Report the breakpoints that can never be hit."""
        files, header = self._simulation.machines.project_files, self._simulation.header
        hooks = {hook.name for declaration in header.declarations for hook in declaration.hooks}
        line_files = {breakpoint.file for breakpoint in self._all if breakpoint.on == "line"}
        lines = {file: runnable_lines(header.setup.lua, files.get(file, b"")) for file in line_files}

        def is_bound(breakpoint: Breakpoint) -> bool:
            if breakpoint.on == "line":
                return breakpoint.line in lines[breakpoint.file]
            return not breakpoint.hook or breakpoint.hook in hooks

        return BreakpointsVerified(tuple(breakpoint for breakpoint in self._all if not is_bound(breakpoint)))

    def in_thread(self, pause: PauseInfo) -> PauseReason | None:
        """Check the current thread's position. All log points here are printed, even if the run pauses."""
        reasons = [
            reason
            for reason, breakpoints in self._candidates(pause)
            for breakpoint in breakpoints
            if (not breakpoint.hook or breakpoint.hook == self._hook_name(pause.call))
            and self._should_pause(breakpoint, pause)
        ]
        return reasons[0] if reasons else None

    def between_threads(self) -> PauseReason | None:
        """Check for hooks that were killed at their timeout, since they have no line at which to pause."""
        events, first = self._simulation.sim.events, self.events_read
        self.events_read = len(events)
        for event in events[first:] if self._by_trigger["timeout"] else ():
            if isinstance(event, CallEnded) and event.overrun == "killed":
                hook = self._hook_name(event.call)
                if any(not point.log and point.hook in ("", hook) for point in self._by_trigger["timeout"]):
                    return PauseReason("timeout", f"{hook}: {describe.call_ending(event)}")
        return None

    def _candidates(self, pause: PauseInfo) -> Iterator[tuple[PauseReason, list[Breakpoint]]]:
        if ended := pause.ended:
            if ended.overrun in ("caught", "outlived"):
                yield PauseReason("timeout", describe.call_ending(ended)), self._by_trigger["timeout"]
            if ended.outcome == "failed":
                yield PauseReason("failure", describe.call_ending(ended)), self._by_trigger["failure"]
        elif pause.timed_out:
            yield PauseReason("timeout", pause.message), self._by_trigger["timeout"]
        elif pause.kind == "hang":
            reason = PauseReason("error", f"The script never returns: {pause.message}.")
            yield reason, self._by_trigger["error"] + self._by_trigger["timeout"]
        elif pause.kind == "error":
            yield PauseReason("error", pause.message), self._by_trigger["error"]
        else:
            if pause.lines == 1 and pause.call:
                yield PauseReason("breakpoint"), self._by_trigger["hook"]
            yield PauseReason("breakpoint"), self._line_breakpoints()

    def _line_breakpoints(self) -> list[Breakpoint]:
        thread, breakpoints = self._simulation.sim.current, self._by_trigger["line"]
        needs_place = breakpoints or self.statements.is_tracking(thread)
        place = self._simulation.current_place() if needs_place else None
        if self.statements.is_return_visit(thread, place) or not place:
            return []
        here = [point for point in breakpoints if (point.file, point.line) == (place.file, place.line)]
        if here:
            source = self._simulation.machines.project_files.get(place.file, b"")
            self.statements.start_tracking(thread, place, source)
        return here

    def _hook_name(self, call: int | None) -> str:
        return self._simulation.history.update().calls[call].hook.name if call else ""

    def _should_pause(self, breakpoint: Breakpoint, pause: PauseInfo) -> bool:
        if breakpoint.condition:
            result = self._evaluator.evaluate(self._simulation.sim.current, breakpoint.condition)
            if result.error:  # If it were ignored, it would look like a condition that is never true.
                self._log(f"The condition `{breakpoint.condition}` failed: {result.error}", pause, error=True)
                return not breakpoint.log
            if not result.truthy:
                return False
        if breakpoint.log:
            self._log(_PLACEHOLDER.sub(lambda match: self._evaluate_to_text(match[1]), breakpoint.log), pause)
        return not breakpoint.log

    def _evaluate_to_text(self, expression: str) -> str:
        value, error, _ = self._evaluator.evaluate(self._simulation.sim.current, expression)
        if value is None:
            return f"<{error}>" if error else "nil"
        return value.text.removeprefix('"').removesuffix('"') if value.type == "string" else value.text

    def _log(self, text: str, pause: PauseInfo, error: bool = False) -> None:
        place = pause.ended.place if pause.ended else self._simulation.current_place()
        self._send_output(LogPointOutput(text, self._simulation.sim.now_us, place, pause.call, error))
