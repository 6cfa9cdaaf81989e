"""What all Lua states of one run share."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from workbench.lua.compilation import bytecode
from workbench.lua.interpreter import Runtime
from workbench.lua.meter import Patience
from workbench.lua.values import c_text
from workbench.project.settings import CONTROLLER_HOST, PROJECT_ROOT
from workbench.sim import NEVER, SECOND, Killed, Signal, Sim, Thread
from workbench.trace.events import CallEnded, Place, Value
from workbench.trace.model import LuaVersion

if TYPE_CHECKING:
    from workbench.host.command_runner import Shell
    from workbench.lua.gateway import Activity
    from workbench.lua.state import LuaState


class LuaHost:
    def __init__(
        self,
        sim: Sim,
        shell: "Shell",
        version: LuaVersion,
        cluster_name: str,
        qos_priorities: Mapping[str, int],
    ) -> None:
        self.sim = sim
        self.shell = shell
        self.machines = shell.machines
        self.version = version
        self.cluster_name = cluster_name
        self.qos_priorities = qos_priorities
        self.limits = shell.machines.limits
        self.states: dict[int, LuaState] = {}  # The open ones.
        self.activities: dict[Thread, list[Activity]] = {}  # What each thread runs, innermost last.
        self.ended: dict[Thread, CallEnded] = {}  # While a thread is at the step that follows a call.
        self.killed_at: dict[Thread, Place | None] = {}
        self.shared_values: dict[object, Value] = {}
        self.observed_at_top_level: set[object] = set()
        # By script and hook.
        self.patience: dict[tuple[str, str], Patience] = defaultdict(lambda: Patience(self.limits.lines))
        self.idle_runtimes: list[Runtime] = []
        self._doubts: list[int] = []  # Positions among the events, oldest first.
        self._kill_times: dict[Thread, int] = {}
        self._files: dict[str, str] = {}
        self._places: dict[tuple[bytes, int], Place] = {}  # Events share them.
        self._breakpoints: Mapping[str, Collection[int]] = {}
        self._hits: dict[str, dict[int, int]] | None = None
        self._covered_chunks: dict[str, bytes] = {}

    def file_of(self, path: str) -> str:
        """A simulated path as events give it: a key of the project's files where it is one."""
        if path not in self._files:
            real = posixpath.normpath(posixpath.join("/", path))
            files = self.machines.files(CONTROLLER_HOST)
            real = files.real_path(real) if files.find(real) else real
            self._files[path] = self._project_key(real) or real
        return self._files[path]

    def _project_key(self, path: str) -> str | None:
        for place, part in {PROJECT_ROOT: ".", **self.machines.settings.mounts}.items():
            key = posixpath.normpath(posixpath.join(part, posixpath.relpath(path, place)))
            if f"{path}/".startswith(f"{place.rstrip('/')}/") and key in self.machines.project_files:
                return key
        return path.removeprefix(f"{PROJECT_ROOT}/")

    def place_of(self, source: bytes, line: int) -> Place | None:
        """None for a chunk that is no file."""
        place = self._places.get((source, line))
        if place is None and source.startswith(b"@"):
            place = self._places[source, line] = Place(self.file_of(c_text(source[1:])), max(line, 1))
        return place

    def place(self, thread: Thread) -> Place | None:
        """The script's line at which a thread is, if it is in one."""
        activities = self.activities.get(thread)
        return activities[-1].gateway.place() if activities else None

    def take_runtime(self) -> Runtime:
        if self.idle_runtimes:
            return self.idle_runtimes.pop()
        return Runtime(self.version, self.sim.seed, self.limits.memory_mb)

    def adopt(self, state: "LuaState") -> None:
        self.states[state.id] = state
        if self._breakpoints:
            self._mark(state)
        if self._hits is not None:
            self._gather(state)

    def release(self, state: "LuaState") -> bool:
        """Whether the state was open until now."""
        if state.id in self.states and self._hits is not None:
            self._gather(state)
        return self.states.pop(state.id, None) is not None

    def record_end(self, ended: CallEnded) -> None:
        thread = self.sim.current
        self.sim.record(ended)
        self.ended[thread] = ended
        try:
            self.sim.tick()
        finally:
            del self.ended[thread]

    @contextmanager
    def results_in_doubt(self) -> Iterator[None]:
        """Around calls, and the decision whether their results are dropped."""
        self._doubts.append(position := len(self.sim.events))
        try:
            yield
        finally:
            self._doubts.remove(position)

    @property
    def settled(self) -> int:
        """No call that started before this position can still be dropped."""
        return self._doubts[0] if self._doubts else len(self.sim.events)

    def supervise(self, child: Thread, timeout_s: int) -> bool:
        """Wait for a thread that stands for a child process, and kill it when its time is up (0: never).

        Call this at once after spawning it. Gives whether it was killed for that; the call that it was in
        then ends as a timeout. If the waiting thread is killed, so is the child.
        """
        sim = self.sim
        kill_us = sim.now_us + timeout_s * SECOND if timeout_s else NEVER
        if timeout_s:
            self._kill_times[child] = kill_us
        try:
            child.joiners.append(sim.current)
            ended = Signal(sim, child.name).wait_until(
                lambda: child.done, kill_us - sim.now_us if timeout_s else NEVER
            )
            if not ended:
                self.killed_at[child] = self.place(child)
                child.joiners.remove(sim.current)
                sim.kill(child)
            return not ended
        except Killed:
            sim.kill(child)
            raise
        finally:
            self._kill_times.pop(child, None)
            self.killed_at.pop(child, None)

    def kill_time(self, thread: Thread) -> int | None:
        return self._kill_times.get(thread)

    def set_breakpoints(self, lines: Mapping[str, Collection[int]]) -> None:
        """These lines, by `Place.file`, call `sim.on_alarm` as if the alarm had come."""
        self._breakpoints = lines
        for state in self.states.values():
            self._mark(state)

    def breaks_at(self, source: bytes, line: int) -> bool:
        place = self.place_of(source, line) if self._breakpoints else None
        return place is not None and line in self._breakpoints.get(place.file, ())

    def _mark(self, state: "LuaState") -> None:
        interpreter = state.gateway.interpreter
        lines = {line: True for lines in self._breakpoints.values() for line in lines}
        interpreter.enter(b"prelude/core", b"break_at", interpreter.push(lines))

    def collect_coverage(self) -> None:
        """Call this before any script loads."""
        self._hits = {}

    def note_chunk(self, chunk_name: bytes, code: bytes) -> None:
        if self._hits is not None and code and (place := self.place_of(chunk_name, 1)):
            if self._covered_chunks.get(place.file, code) != code:
                self._hits.pop(place.file, None)  # The file was edited, and its old lines mean nothing now.
            self._covered_chunks[place.file] = code

    def coverage(self) -> dict[str, dict[int, int]]:
        """For each project file that was loaded, every line that can run and how often it did."""
        assert self._hits is not None
        for state in self.states.values():
            self._gather(state)
        covered = {}
        for file, code in sorted(self._covered_chunks.items()):
            if file in self.machines.project_files:
                hits = dict.fromkeys(bytecode.runnable_lines(code, self.version), 0) | self._hits.get(
                    file, {}
                )
                covered[file] = dict(sorted(hits.items()))
        return covered

    def _gather(self, state: "LuaState") -> None:
        assert self._hits is not None
        counted = state.gateway.interpreter.enter(b"prelude/core", b"cover")
        for source, lines in counted.items() if counted else ():
            if place := self.place_of(source, 1):
                hits = self._hits.setdefault(place.file, {})
                for line, count in lines.items():
                    hits[line] = hits.get(line, 0) + count
