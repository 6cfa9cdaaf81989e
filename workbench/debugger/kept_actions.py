"""Repeats the commands and what-ifs of an earlier run, although the script may have been edited since.

A journal cannot do that. It identifies a moment by its step and a call by its id, and an edit changes both.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

from msgspec import structs

from workbench.debugger.job_references import SubmittedJobs, job_ids_in, with_job_ids
from workbench.debugger.stepping import command_has_exited
from workbench.engine.simulation import RunState, Simulation
from workbench.lua.inspector import LuaInspector, PauseInfo
from workbench.trace.journal import Action, ForceResult, HoldThread, RunCommand, SlowCall
from workbench.util.problems import BadInput
from workbench.worker.kept_action_types import CallKey, KeptAction, Moment


class KeptActionQueue:
    """Describes the moment of each new action, and hands out the kept actions when their moments come."""

    def __init__(self, simulation: Simulation, inspector: LuaInspector, kept: Iterable[KeptAction]) -> None:
        self.waiting = list(kept)
        self._simulation, self._sim, self._inspector = simulation, simulation.sim, inspector
        self._last_end_us = 0
        self._submitted = SubmittedJobs(simulation.history)
        self._submitted_size = 0, 0
        self._occurrences: Counter[CallKey] = Counter()
        self._call_keys: dict[int, CallKey] = {}
        self._call_ids: dict[CallKey | None, int] = {}

    def visit(self) -> None:
        if self._simulation.state is RunState.FINISHED:
            self._last_end_us = self._sim.now_us

    def describe(self, action: Action, clock_us: int, follows_command: bool) -> KeptAction:
        """Return an action that the user enters now, in the form in which a later run can repeat it."""
        kept = KeptAction(0, action, self._moment_of(action, clock_us, follows_command))
        named = _named_jobs(kept)
        return structs.replace(kept, jobs=self._submitted_jobs().references(named)) if named else kept

    def _moment_of(self, action: Action, clock_us: int, follows_command: bool) -> Moment:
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
        awaited = map(self._call_id, self._before_next_end())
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
            if not (renumbered := self._renumbered(kept)):
                continue  # Its job was not submitted in this run, and the id may belong to another job.
            kept, action, moment = renumbered, renumbered.action, renumbered.moment
            if isinstance(action, ForceResult | SlowCall):
                action = structs.replace(action, call=self._call_ids.get(moment.call, 0))
            try:
                simulation.actions.prepare(action)
            except BadInput:
                continue  # The window lists the actions that a run did not perform.
            due_us = self._last_end_us + moment.delay_us if simulation.active else 0
            return structs.replace(kept, action=action), max(due_us, self._sim.now_us)
        return None

    def _submitted_jobs(self) -> SubmittedJobs:
        history = self._simulation.history.update()
        if (size := (len(history.user_commands), len(history.submitted_by))) != self._submitted_size:
            self._submitted, self._submitted_size = SubmittedJobs(history), size
        return self._submitted

    def _renumbered(self, kept: KeptAction) -> KeptAction | None:
        """Return the action with the ids that its jobs have in this run, or None if one has no id."""
        named, new_ids = _named_jobs(kept) if kept.jobs else set(), {}
        references = [reference for reference in kept.jobs if reference.job in named]
        for reference in references:
            if (job := self._submitted_jobs().current_id(reference)) is None:
                return None
            new_ids[reference.job] = job
        action, moment, call = kept.action, kept.moment, kept.moment.call
        if isinstance(action, RunCommand):
            action = structs.replace(action, line=with_job_ids(action.line, new_ids))
        if call and call.job in new_ids:
            moment = structs.replace(moment, call=structs.replace(call, job=new_ids[call.job]))
        jobs = tuple(structs.replace(reference, job=new_ids[reference.job]) for reference in references)
        return KeptAction(kept.id, action, moment, jobs)

    def _call_id(self, kept: KeptAction) -> int | None:
        renumbered = self._renumbered(kept) if kept.moment.call else None
        return self._call_ids.get(renumbered.moment.call) if renumbered else None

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
            return self._has_reached(kept)
        if sim.in_thread:
            return False
        if moment.when == "previous":
            return kept is self.waiting[0] and command_has_exited(simulation)
        return simulation.next_us > self._last_end_us + moment.delay_us

    def _has_reached(self, kept: KeptAction) -> bool:
        self._number_calls()
        if (call := self._call_id(kept)) is None:
            return False
        if not self._sim.in_thread:
            return self._simulation.history.calls[call].outcome is not None
        pause = self._inspector.pause(self._sim.current)
        return pause is not None and pause.call == call and pause.lines >= kept.moment.lines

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


def _named_jobs(kept: KeptAction) -> set[int]:
    named = job_ids_in(kept.action.line) if isinstance(kept.action, RunCommand) else set()
    call = kept.moment.call
    return named | {call.job} if call and call.job else named
