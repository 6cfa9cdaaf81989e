"""Counts how often each line of the project's Lua files runs."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping

from workbench.lua.compilation import bytecode
from workbench.lua.runtime.source_map import SourceMap
from workbench.lua.runtime.state_handle import StateHandle
from workbench.trace.model import LuaVersion


class LineCoverage:
    """The line counts of all states of a run. Set `enabled` before any script loads."""

    def __init__(
        self,
        source_map: SourceMap,
        states: Mapping[int, StateHandle],
        version: LuaVersion,
        project_files: Container[str],
    ) -> None:
        self.enabled = False
        self._source_map = source_map
        self._states = states
        self._version = version
        self._project_files = project_files
        self._hits: dict[str, Counter[int]] = defaultdict(Counter)
        self._bytecode: dict[str, bytes] = {}

    def add_chunk(self, chunk_name: bytes, code: bytes) -> None:
        if self.enabled and code and (place := self._source_map.place_of(chunk_name, 1)):
            if self._bytecode.get(place.file, code) != code:
                self._hits.pop(place.file, None)  # The file was edited, so its old line numbers are invalid.
            self._bytecode[place.file] = code

    def collect(self, state: StateHandle) -> None:
        """Add a state's line counts to the totals, and reset the state's own counts."""
        if self.enabled and (counts := state.interpreter.invoke(b"prelude/core", b"take_coverage")):
            for chunk_name, lines in counts.items():
                if place := self._source_map.place_of(chunk_name, 1):
                    self._hits[place.file].update(dict(lines.items()))

    def hits_by_file(self) -> dict[str, dict[int, int]]:
        """For each project file that was loaded, return every line that can run and how often it did."""
        assert self.enabled
        for state in self._states.values():
            self.collect(state)
        covered = {}
        for file, code in sorted(self._bytecode.items()):
            if file in self._project_files:
                hits = self._hits[file]
                lines = bytecode.runnable_lines(code, self._version).union(hits)
                covered[file] = {line: hits[line] for line in sorted(lines)}
        return covered
