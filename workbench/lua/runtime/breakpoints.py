"""The lines at which the line hook reports to the debugger."""

from collections.abc import Collection, Mapping

from workbench.lua.runtime.interpreter import LuaInterpreter
from workbench.lua.runtime.source_map import SourceMap
from workbench.lua.runtime.state_handle import StateHandle


class BreakpointTable:
    """The breakpoint lines of a run. Reaching one calls `sim.on_alarm`."""

    def __init__(self, source_map: SourceMap, states: Mapping[int, StateHandle]) -> None:
        self._source_map = source_map
        self._states = states
        self._lines: Mapping[str, Collection[int]] = {}

    def replace(self, lines: Mapping[str, Collection[int]]) -> None:
        """Replace all breakpoints. The keys are file names as in `Place.file`."""
        self._lines = lines
        for state in self._states.values():
            self._send(state.interpreter)

    def add_state(self, state: StateHandle) -> None:
        if self._lines:
            self._send(state.interpreter)

    def contains(self, chunk_name: bytes, line: int) -> bool:
        place = self._source_map.place_of(chunk_name, line) if self._lines else None
        return place is not None and line in self._lines.get(place.file, ())

    def _send(self, interpreter: LuaInterpreter) -> None:
        """The line hook compares only the line number, because finding out the file is slow."""
        lines = {line: True for lines in self._lines.values() for line in lines}
        interpreter.invoke(b"prelude/core", b"set_breakpoints", interpreter.push(lines))
