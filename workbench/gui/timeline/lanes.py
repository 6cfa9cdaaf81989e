"""Where spans are kept. A span goes by the position of the event that began it.

All arrays are sorted by time, so a frame looks up each pixel and never walks the spans.
"""

from array import array
from bisect import bisect_left, insort
from collections.abc import Iterator
from math import inf
from operator import attrgetter

from workbench.util.text import counted

_MOST_UNGROUPED = 16
_GROUP_SIZE = 50


class Track:
    def __init__(self) -> None:
        self.starts = array("d")
        self.ends = array("d")
        self.spans = array("q")
        self.hues = array("B")
        self.failure_times = array("d")  # Failures are painted last, so that no crowd hides one.
        self.failures = array("q")

    def begin(self, span: int, time_us: int, hue: int) -> None:
        self.starts.append(time_us)
        self.spans.append(span)
        self.hues.append(hue)

    def add_failure(self, span: int, time_us: int) -> None:
        self.failure_times.append(time_us)
        self.failures.append(span)


class LaneRow(Track):
    """Spans that do not overlap. The end of one that is still open is infinite."""

    def __init__(self, lane: "TimelineLane") -> None:
        super().__init__()
        self.lane, self.title = lane, lane.title

    def finish(self, time_us: int, failed: bool = False) -> None:
        self.ends[-1] = time_us
        for tally in self.lane.tallies:
            tally.ends.append(time_us)
        if failed:
            for track in (self, *self.lane.tallies):
                track.add_failure(self.spans[-1], time_us)


class LaneGroup(Track):
    """Lanes that fold into one line. Its starts and ends are sorted apart, to count what runs at once."""

    def __init__(self, noun: str, order: int = 0, parent: "LaneGroup | None" = None) -> None:
        super().__init__()
        self.noun, self.order, self.parent = noun, order, parent
        self.members: list[TimelineLane | LaneGroup] = []
        self.size = 0
        self.expanded = False

    @property
    def title(self) -> str:
        if self.parent is None:
            return counted(self.size, self.noun)
        last = self.members[-1]
        assert isinstance(last, TimelineLane)
        return f"{self.members[0].title} … {last.name}"

    def add(self, title: str, name: str, order: int, overview: "LaneGroup | None") -> "TimelineLane":
        number = bisect_left(self.members, order // _GROUP_SIZE, key=_ORDER)
        if number == len(self.members) or self.members[number].order != order // _GROUP_SIZE:
            self.members.insert(number, LaneGroup(self.noun, order // _GROUP_SIZE, self))
        part = self.members[number]
        assert isinstance(part, LaneGroup)
        lane = TimelineLane(title, order, (self, part), overview, name)
        insort(part.members, lane, key=_ORDER)
        self.size += 1
        return lane

    def lines(self, depth: int = 0) -> Iterator[tuple["LaneRow | LaneGroup", int]]:
        """What is shown of it, each with its depth. A few lanes need no heading."""
        whole = self.parent or self
        headed = whole.size > _MOST_UNGROUPED and (whole is self or len(whole.members) > 1)
        if headed:
            yield self, depth
        if self.expanded or not headed:
            for member in self.members:
                yield from member.lines(depth + headed)


class TimelineLane:
    def __init__(
        self,
        title: str,
        order: int,
        groups: tuple[LaneGroup, ...],
        overview: LaneGroup | None,
        name: str = "",
    ) -> None:
        self.title, self.order, self.groups = title, order, groups
        self.name = name  # What tells it from the other lanes of its group, such as a job's id.
        self.tallies = (*groups, overview) if overview else groups
        self.rows: list[LaneRow] = []

    def begin(self, span: int, time_us: int, hue: int) -> LaneRow:
        """On the first row that is free, so that calls which overlap are stacked."""
        for row in self.rows:
            if row.ends[-1] <= time_us:
                break
        else:
            row = LaneRow(self)
            self.rows.append(row)
        row.begin(span, time_us, hue)
        row.ends.append(inf)
        for tally in self.tallies:
            tally.begin(span, time_us, hue)
        return row

    def lines(self, depth: int = 0) -> Iterator[tuple[LaneRow | LaneGroup, int]]:
        return ((row, depth) for row in self.rows)


_ORDER = attrgetter("order")
