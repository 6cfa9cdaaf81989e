"""The data and services that all Lua states of one run share."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from workbench.host.shell.runner import Shell
from workbench.lua.runtime.breakpoints import BreakpointTable
from workbench.lua.runtime.coverage import LineCoverage
from workbench.lua.runtime.flat_tables import ArgumentCache
from workbench.lua.runtime.interpreter import PooledRuntime
from workbench.lua.runtime.line_budget import LoopLimits
from workbench.lua.runtime.source_map import SourceMap
from workbench.lua.runtime.state_handle import Activity, StateHandle
from workbench.lua.scripts.supervisor import ChildSupervisor
from workbench.lua.scripts.untimed_states import UntimedStates
from workbench.lua.slurm_api.functions import ClusterInfo
from workbench.sim import Sim, SimThread
from workbench.trace.events import CallEnded, Place, Value
from workbench.trace.model import LuaVersion
from workbench.trace.snapshot_limits import TRACE_LIMITS


class LuaEnvironment:
    """Keeps track of a run's open Lua states and of the script that each thread is running."""

    def __init__(
        self, sim: Sim, shell: Shell, version: LuaVersion, cluster: ClusterInfo | None = None
    ) -> None:
        self.sim = sim
        self.shell = shell
        self.machines = machines = shell.machines
        self.version = version
        self.cluster = cluster or ClusterInfo()
        self.release = self.cluster.release
        self.limits = machines.limits
        self.states: dict[int, StateHandle] = {}  # The open states, by id.
        self.activities: dict[SimThread, list[Activity]] = {}  # What each thread runs, innermost last.
        # A thread has an entry here during the step that follows the end of a call.
        self.just_ended: dict[SimThread, CallEnded] = {}
        self.source_map = SourceMap(machines)
        self.breakpoints = BreakpointTable(self.source_map, self.states)
        self.coverage = LineCoverage(self.source_map, self.states, version, machines.project_files)
        self.children = ChildSupervisor(sim, self.place)
        self.untimed = UntimedStates(machines)
        self.snapshot_cache: dict[object, Value] = {}
        self.snapshot_limits = TRACE_LIMITS
        self.arguments = ArgumentCache()
        self.observed_at_top_level: set[object] = set()
        # The keys are a script's path and a hook's name.
        self.loop_limits: dict[tuple[str, str], LoopLimits] = defaultdict(
            lambda: LoopLimits(self.limits.lines)
        )
        self.idle_runtimes: list[PooledRuntime] = []
        self._pending_since: list[int] = []  # These are event indexes, oldest first.

    def activity(self, thread: SimThread) -> Activity | None:
        """Return the innermost Lua code that a thread is running."""
        activities = self.activities.get(thread)
        return activities[-1] if activities else None

    def place(self, thread: SimThread) -> Place | None:
        """Return the line that a thread is at, if it is running a script."""
        activities = self.activities.get(thread)
        return activities[-1].state.place() if activities else None

    def take_runtime(self) -> PooledRuntime:
        if self.idle_runtimes:
            return self.idle_runtimes.pop()
        return PooledRuntime(self.version, self.sim.seed, self.limits.memory_mb)

    def add_state(self, state: StateHandle) -> None:
        self.states[state.id] = state
        self.breakpoints.add_state(state)
        self.coverage.collect(state)

    def remove_state(self, state: StateHandle) -> bool:
        """Unregister a state, and return whether it was still registered."""
        if state.id in self.states:
            self.coverage.collect(state)
        return self.states.pop(state.id, None) is not None

    def record_call_end(self, ended: CallEnded) -> None:
        """Record the end of a call, and take a step at which the debugger can pause to show it."""
        thread = self.sim.current
        self.sim.record(ended)
        self.just_ended[thread] = ended
        try:
            self.sim.tick()
        finally:
            del self.just_ended[thread]

    @contextmanager
    def pending_results(self) -> Iterator[None]:
        """Wrap calls whose results Slurm may still discard, up to the point at which it decides that."""
        self._pending_since.append(position := len(self.sim.events))
        try:
            yield
        finally:
            self._pending_since.remove(position)

    @property
    def final_event_count(self) -> int:
        """The number of events that are final, because Slurm cannot discard any call result in them."""
        return self._pending_since[0] if self._pending_since else len(self.sim.events)
