"""Detects at run time that a script keeps something from one request to the next, in Lua or in a file."""

import re
from collections.abc import Sequence
from posixpath import basename, dirname

from workbench.engine.simulation import Simulation
from workbench.host.fs.disk import Inode
from workbench.host.text import encode
from workbench.impact.script_doubts import reads_globals_directly, temporary_variables
from workbench.trace import events as ev
from workbench.trace.model import Setup
from workbench.util.text import escape_invalid_utf8, one_line

_LUA_MODULE = b"prelude/kept_values"
_MAKES_MISSING_FOLDERS = re.compile(r"\bmkdir\b[^;&|]* -(?:\w*p|-parents)")


class KeptStateDetector:
    """Watches a simulation whose scripts have been loaded. Call `find` after each request.

    A file counts if one request changes it, and the same or another request reads what it held before. A log
    that is only appended to does not count, and neither does a file that is emptied before it is read.
    """

    def __init__(self, simulation: Simulation, setup: Setup) -> None:
        self._machines = simulation.machines
        self._machines.file_observer = self
        self._interpreters = [state.interpreter for state in simulation.lua.states.values()]
        for interpreter in self._interpreters:
            ignored = map(encode, temporary_variables(setup))
            interpreter.invoke(_LUA_MODULE, b"start", reads_globals_directly(setup), *ignored)
        self._read_paths: set[str] = set()
        self._changed_paths: set[str] = set()
        # These are for the current request.
        self._reads: list[str] = []
        self._changes: dict[str, Inode | None] = {}
        self._emptied: set[str] = set()

    def file_read(self, host: str, path: str, place: ev.Place | None) -> None:
        if path not in self._emptied and self._machines.files(host).find(path):
            self._reads.append(path)

    def file_written(self, host: str, path: str, shared: bool, place: ev.Place | None) -> None:
        node = self._changes[path] = self._machines.files(host).find(path)
        if node and node.kind == "file" and not node.size and path not in self._emptied:
            self._emptied.add(path)
            if self._reads[-1:] == [path]:  # Opening the file to empty it was reported as a read.
                self._reads.pop()

    def find(self, events: Sequence[ev.Event]) -> str | None:
        """Return the name of a variable, table or file that is kept. `events` are those of the request."""
        for event in events:
            if isinstance(event, ev.Observed) and event.what == "global-read":
                return event.name
        for interpreter in self._interpreters:
            if name := interpreter.invoke(_LUA_MODULE, b"find_change"):
                return escape_invalid_utf8(name)
        path = self._find_kept_file(events)
        return path and one_line(path, 200)

    def _find_kept_file(self, events: Sequence[ev.Event]) -> str | None:
        lines = {event.command: event.line for event in events if isinstance(event, ev.CommandStarted)}
        # `mkdir -p` looks at each folder, but has the same result whether or not it exists.
        ignores_folders = any(map(_MAKES_MISSING_FOLDERS.search, lines.values()))
        changes = [
            name
            for path, node in self._changes.items()
            if not (ignores_folders and node and node.kind == "folder")
            for name in (path, f"{dirname(path).rstrip('/')}/")  # The second is the list of the folder.
        ]
        reads = self._reads
        self._reads, self._changes, self._emptied = [], {}, set()
        self._changed_paths.update(changes)
        # The reads of a real shell cannot be seen, so its command line is searched for the files' names.
        for event in events:
            if isinstance(event, ev.CommandEnded) and event.answered_by == "shell":
                line = lines.get(event.command, "")
                reads += sorted(path for path in self._changed_paths if _is_named(path, line))
        self._read_paths.update(reads)
        paths = (path for path in (*reads, *changes) if path in self._read_paths)
        return next((path for path in paths if path in self._changed_paths), None)


def _is_named(path: str, line: str) -> bool:
    """Return whether a command line names a file, or a folder without a file in it."""
    return bool(re.search(rf"{re.escape(basename(path.rstrip('/')))}/?(?![\w./-])", line)) and path != "/"
