"""The project's breakpoints."""

from collections.abc import Iterable, Mapping

from msgspec import structs
from PySide6.QtCore import QObject, Signal

from workbench.worker.protocol import Breakpoint

__all__ = ["Breakpoint", "BreakpointStore"]


class BreakpointStore(QObject):
    """Holds the open project's breakpoints, and signals every change."""

    changed = Signal()
    verified = Signal()  # The worker process reported which breakpoints can never be hit.

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.unverified: frozenset[tuple[str, str, int, str]] = frozenset()
        self._by_key: dict[tuple[str, str, int, str], Breakpoint] = {}

    def all(self) -> list[Breakpoint]:
        return list(self._by_key.values())

    def in_file(self, file: str) -> dict[int, Breakpoint]:
        return {b.line: b for b in self._by_key.values() if b.on == "line" and b.file == file}

    def put(self, breakpoint: Breakpoint) -> None:
        """Add a breakpoint, or replace the one that has the same key."""
        self._by_key[breakpoint.key] = breakpoint
        self.changed.emit()

    def remove(self, breakpoint: Breakpoint) -> None:
        self._by_key.pop(breakpoint.key, None)
        self.changed.emit()

    def toggle_line(self, file: str, line: int) -> None:
        if existing := self.in_file(file).get(line):
            self.remove(existing)
        else:
            self.put(Breakpoint(file=file, line=line))

    def move_lines(self, file: str, moves: Mapping[int, int]) -> None:
        """Update a file's breakpoints after an edit. `moves` maps old line numbers to new ones."""
        self.reset(
            structs.replace(b, line=moves.get(b.line, b.line)) if b.file == file else b for b in self.all()
        )

    def remove_line_and_hook_breakpoints(self) -> None:
        """Keep the other kinds, such as pausing on errors, because users treat those as settings."""
        self.reset(b for b in self.all() if b.on not in ("line", "hook"))

    def set_unverified(self, breakpoints: Iterable[Breakpoint]) -> None:
        self.unverified = frozenset(b.key for b in breakpoints)
        self.verified.emit()

    def reset(self, breakpoints: Iterable[Breakpoint]) -> None:
        self._by_key = {b.key: b for b in breakpoints}
        self.changed.emit()
