"""Reports when the time that is left out for the Lua states of a wide job could hide a race.

An *untimed* state takes no simulated time to load or to call, so other threads do not run between its top
level, its hooks and its closing. That can only matter if another thread uses one of its files during the time
that was left out, and one of the two reads what the other writes.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from msgspec import Struct

from workbench.host.machines import Machines
from workbench.host.stub_suggestions import report_not_modelled
from workbench.lua.scripts.call_site import CallSite
from workbench.sim import SimThread
from workbench.trace.events import Place

MAX_OVERLAPPING_STATES = 512

# A path, and the host on which it was used. None stands for any host. A path that ends with a slash stands
# for the list of the entries of a folder.
_File = tuple[str, str | None]


class UntimedState(Struct, eq=False):
    """A temporary Lua state for which no simulated time passes."""

    thread: SimThread
    busy_until_us: int  # The time that its thread would have reached if nothing had been left out.
    call: int | None = None  # This field and the next describe its latest call.
    site: CallSite | None = None


class UntimedStates:
    """Keeps track of the files that untimed states have just used, and reports the first conflict."""

    def __init__(self, machines: Machines) -> None:
        self._machines = machines
        self._sim = machines.sim
        self.sites: dict[int, CallSite] = {}  # The site of each running call, timed or not.
        self._open: dict[SimThread, UntimedState] = {}
        self._latest: dict[SimThread, UntimedState] = {}
        self._readers: dict[_File, list[UntimedState]] = defaultdict(list)
        self._writers: dict[_File, list[UntimedState]] = defaultdict(list)
        self._busy_until_us = 0  # The latest `busy_until_us` of all states.
        self._reported = False

    def if_needed(self, open_states: int) -> AbstractContextManager[UntimedState | None]:
        """Wrap the whole life of a temporary state. It is untimed if too many states are already open."""
        return nullcontext() if open_states < MAX_OVERLAPPING_STATES else self._track_state()

    @contextmanager
    def _track_state(self) -> Iterator[UntimedState]:
        self._machines.file_observer = self
        self._forget_old_uses()
        thread = self._sim.current
        outer, previous = self._open.pop(thread, None), self._latest.get(thread)
        state = UntimedState(thread, previous.busy_until_us if previous else 0)
        self._open[thread] = self._latest[thread] = state
        try:
            yield state
        finally:
            del self._open[thread]
            if outer:
                self._open[thread] = outer

    def leave_out(self, state: UntimedState, duration_us: int) -> None:
        state.busy_until_us = max(state.busy_until_us, self._sim.now_us) + duration_us
        self._busy_until_us = max(self._busy_until_us, state.busy_until_us)

    def file_read(self, host: str, path: str, place: Place | None) -> None:
        for file in (path, host), (path, None):
            self._add_use(self._readers, file, self._writers, host, place)

    def file_written(self, host: str, path: str, shared: bool, place: Place | None) -> None:
        for name in path, path.rpartition("/")[0] + "/":
            self._add_use(self._writers, (name, None if shared else host), self._readers, host, place)

    def _add_use(
        self,
        uses: dict[_File, list[UntimedState]],
        file: _File,
        conflicting_uses: dict[_File, list[UntimedState]],
        host: str,
        place: Place | None,
    ) -> None:
        if self._reported:
            return
        self._forget_old_uses()
        if earlier := conflicting_uses.get(file):
            earlier[:] = [
                state for state in earlier if state.busy_until_us > self._sim.now_us or self._is_own(state)
            ]
            if not all(self._is_own(state) or self._precedes(state, host) for state in earlier):
                self._report(file[0], place)
        if (state := self._open.get(self._sim.current)) and uses[file][-1:] != [state]:
            uses[file].append(state)
            self.leave_out(state, 0)

    def _is_own(self, state: UntimedState) -> bool:
        """Whether the current thread is the state's own, or runs a command that its hook started."""
        thread = self._sim.current
        return state.thread is thread or (state.call is not None and state.call == thread.call)

    def _precedes(self, state: UntimedState, host: str) -> bool:
        """Whether Slurm starts the current call only after the state's call has ended."""
        earlier, later = state.site, self.sites.get(self._sim.current.call or 0)
        if not (earlier and later and earlier.job == later.job and state.thread.host == host):
            return False
        if not (earlier.job_step and later.job_step):  # One of them is the job's prolog or epilog.
            return earlier.job_step != later.job_step
        return (earlier.job_step, earlier.task) == (later.job_step, later.task)

    def _forget_old_uses(self) -> None:
        if self._sim.now_us > self._busy_until_us:
            self._latest.clear()
            self._readers.clear()
            self._writers.clear()

    def _report(self, path: str, place: Place | None) -> None:
        self._reported = True
        message = (
            f"Calls that run at the same time share `{path}`, and one of them changes it. More than "
            f"{MAX_OVERLAPPING_STATES} Lua states were needed at once, so the workbench ran some calls one "
            "after another to save memory. A race on this or another file may not show in this run."
        )
        fix = f"Also test with fewer than {MAX_OVERLAPPING_STATES} tasks that start or end at the same time."
        report_not_modelled(self._sim, message, fix, place)
