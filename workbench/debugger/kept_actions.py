"""Repeats the commands and what-ifs of an earlier run, although the script may have been edited since.

A journal cannot do that. It identifies a moment by its step and a call by its id, and an edit changes both.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

from msgspec import structs

from workbench.debugger.stepping import command_has_exited
from workbench.engine.simulation import RunState, Simulation
from workbench.lua.inspector import LuaInspector, PauseInfo
from workbench.trace.journal import Action, ForceResult, HoldThread, SlowCall
from workbench.util.problems import BadInput
from workbench.worker.protocol import CallKey, KeptAction, Moment


class KeptActionQueue:
    """Describes the moment of each new action, and hands out the kept actions when their moments come."""

    def __init__(self, simulation: Simulation, inspector: LuaInspector, kept: Iterable[KeptAction]) -> None:
        self.waiting = list(kept)
        self._simulation, self._sim, self._inspector = simulation, simulation.sim, inspector
        self._last_end_us = 0
        self._occurrences: Counter[CallKey] = Counter()
        self._call_keys: dict[int, CallKey] = {}
        self._call_ids: dict[CallKey | None, int] = {}

    def visit(self) -> None:
        if self._simulation.state is RunState.FINISHED:
            self._last_end_us = self._sim.now_us

    def moment_of(self, action: Action, clock_us: int, follows_command: bool) -> Moment:
        """Return the moment at which a later run should repeat an action that the user enters now."""
        sim = self._sim
        if isinstance(action, ForceResult | SlowCall):
            pause = self._position_in(action.call)
        elif not self._simulation.active:
            return Moment("end")
        elif follows_command:
            return Moment("previous")
        else:
            pause = self._inspector.pause(sim.current) if sim.in_thread else None
        self._number_calls()
        if pause and not pause.ended and pause.call in self._call_keys:
            return Moment("call", call=self._call_keys[pause.call], lines=pause.lines)
        return Moment("time", delay_us=clock_us - self._last_end_us)

    @property
    def wants_each_line(self) -> bool:
        """Whether an action waits for a line of a call that is running."""
        calls = self._simulation.history.calls
        awaited = (self._call_ids.get(kept.moment.call) for kept in self._before_next_end())
        return any(call is not None and calls[call].outcome is None for call in awaited)

    @property
    def will_release_a_thread(self) -> bool:
        return any(isinstance(kept.action, HoldThread) and not kept.action.held for kept in self.waiting)

    def pop_due(self) -> tuple[KeptAction, int] | None:
        """Return an action that is due and possible, with its time. Drop those that are not possible."""
        simulation = self._simulation
        if simulation.has_pending_journal or simulation.state is RunState.STOPPED:
            return None
        while kept := next(filter(self._is_due, self._candidates()), None):
            self.waiting.remove(kept)
            action, moment = kept.action, kept.moment
            if isinstance(action, ForceResult | SlowCall):
                action = structs.replace(action, call=self._call_ids.get(moment.call, 0))
            try:
                simulation.actions.prepare(action)
            except BadInput:
                continue  # The window lists the actions that a run did not perform.
            due_us = self._last_end_us + moment.delay_us if simulation.active else 0
            return structs.replace(kept, action=action), max(due_us, self._sim.now_us)
        return None

    def _before_next_end(self) -> list[KeptAction]:
        return list(takewhile(lambda kept: kept.moment.when != "end", self.waiting))

    def _candidates(self) -> list[KeptAction]:
        return self._before_next_end() if self._simulation.active else self.waiting[:1]

    def _is_due(self, kept: KeptAction) -> bool:
        """Return whether the moment has come. An action whose moment never comes is due at the end."""
        simulation, sim, moment = self._simulation, self._sim, kept.moment
        if not simulation.active:
            return True
        if moment.when == "call":
            return self._has_reached(moment)
        if sim.in_thread:
            return False
        if moment.when == "previous":
            return kept is self.waiting[0] and command_has_exited(simulation)
        return simulation.next_us > self._last_end_us + moment.delay_us

    def _has_reached(self, moment: Moment) -> bool:
        self._number_calls()
        if (call := self._call_ids.get(moment.call)) is None:
            return False
        if not self._sim.in_thread:
            return self._simulation.history.calls[call].outcome is not None
        pause = self._inspector.pause(self._sim.current)
        return pause is not None and pause.call == call and pause.lines >= moment.lines

    def _position_in(self, call: int) -> PauseInfo | None:
        pauses = map(self._inspector.pause, self._sim.threads)
        return next((pause for pause in pauses if pause and pause.call == call), None)

    def _number_calls(self) -> None:
        """Give a key to each call that has started since the last time."""
        calls = self._simulation.history.update().calls
        for number in reversed(list(takewhile(lambda call: call not in self._call_keys, reversed(calls)))):
            call = calls[number]
            key = CallKey(call.hook.name, call.host, call.job, call.task, call.resource)
            self._occurrences[key] += 1
            key = structs.replace(key, occurrence=self._occurrences[key])
            self._call_keys[number], self._call_ids[key] = key, number
