"""Text search in the timeline."""

from array import array
from bisect import bisect_left, bisect_right

from workbench.gui.timeline import style
from workbench.reports.timeline.chart import Chart
from workbench.trace.records import NOW


class SpanSearch:
    """Finds the spans whose description contains every word of a query. It works in batches."""

    def __init__(self, chart: Chart, query: str) -> None:
        self._chart = chart
        self._words = query.lower().split()
        self._read_count = 0
        self._running: set[int] = set()
        self.found = array("q")

    @property
    def has_unread(self) -> bool:
        return self._read_count < len(self._chart.spans)

    def matches(self, span: int) -> bool:
        text = style.title(self._chart, span, NOW).lower()
        return all(word in text for word in self._words)

    def read(self, limit: int) -> None:
        batch = self._chart.spans[self._read_count : self._read_count + limit]
        self.found.extend(filter(self.matches, batch))
        self._read_count += len(batch)
        # A call's description changes when it ends.
        running = {call.position for call in self._chart.index.running()}
        ended, self._running = self._running - running, running
        for span in ended:
            number = bisect_left(self.found, span)
            listed = number < len(self.found) and self.found[number] == span
            if span <= self._last_read and listed != (
                self._chart.locate(span) is not None and self.matches(span)
            ):
                self.found = (
                    self.found[:number] + array("q", [] if listed else [span]) + self.found[number + listed :]
                )

    @property
    def _last_read(self) -> int:
        return self._chart.spans[self._read_count - 1] if self._read_count else -1

    def next_match(self, span: int | None, backwards: bool) -> int | None:
        """Return the next or previous match, wrapping around at the ends."""
        if not self.found:
            return None
        current = -1 if span is None else span
        number = bisect_left(self.found, current) - 1 if backwards else bisect_right(self.found, current)
        return self.found[number % len(self.found)]

    def summary(self, span: int | None) -> str:
        count = f"{len(self.found):,}{'+' if self.has_unread else ''}"
        number = bisect_left(self.found, -1 if span is None else span)
        if number < len(self.found) and self.found[number] == span:
            return f"{number + 1:,} of {count}"
        return f"{count} found"
