"""The storage for spans. A span is identified by the position of the event that started it.

All arrays are sorted by time, so painting can use a binary search instead of visiting every span.
"""

from array import array
from bisect import bisect_left, insort
from collections.abc import Iterator
from math import inf
from operator import attrgetter

from workbench.util.text import counted

_MAX_UNGROUPED = 16
_GROUP_SIZE = 50


class Track:
    """Parallel arrays that hold the spans on one line of the timeline."""

    def __init__(self) -> None:
        self.starts = array("d")
        self.ends = array("d")
        self.spans = array("q")
        self.hues = array("B")
        self.failure_times = array("d")  # Failures are painted last, so that other spans cannot hide them.
        self.failures = array("q")

    def begin(self, span: int, time_us: int, hue: int) -> None:
        self.starts.append(time_us)
        self.spans.append(span)
        self.hues.append(hue)

    def add_failure(self, span: int, time_us: int) -> None:
        self.failure_times.append(time_us)
        self.failures.append(span)


class LaneRow(Track):
    """A row of spans that do not overlap. A span that has not ended has an infinite end time."""

    def __init__(self, lane: "TimelineLane") -> None:
        super().__init__()
        self.lane, self.title = lane, lane.title

    def finish(self, time_us: int, failed: bool = False) -> None:
        self.ends[-1] = time_us
        for summary in self.lane.summaries:
            summary.ends.append(time_us)
        if failed:
            for track in (self, *self.lane.summaries):
                track.add_failure(self.spans[-1], time_us)


class LaneGroup(Track):
    """Lanes that can collapse into one line. Starts and ends are sorted separately, to count overlaps."""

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
        subgroup = self.members[number]
        assert isinstance(subgroup, LaneGroup)
        lane = TimelineLane(title, order, (self, subgroup), overview, name)
        insort(subgroup.members, lane, key=_ORDER)
        self.size += 1
        return lane

    def lines(self, depth: int = 0) -> Iterator[tuple["LaneRow | LaneGroup", int]]:
        """Yield the visible lines with their depths. A small group has no heading."""
        root = self.parent or self
        has_heading = root.size > _MAX_UNGROUPED and (root is self or len(root.members) > 1)
        if has_heading:
            yield self, depth
        if self.expanded or not has_heading:
            for member in self.members:
                yield from member.lines(depth + has_heading)


class TimelineLane:
    """The spans of one daemon, thread, node or job, in as many rows as their overlaps need."""

    def __init__(
        self,
        title: str,
        order: int,
        groups: tuple[LaneGroup, ...],
        overview: LaneGroup | None,
        name: str = "",
    ) -> None:
        self.title, self.order, self.groups = title, order, groups
        self.name = name  # This identifies the lane in its group, for example by a job id.
        self.summaries = (*groups, overview) if overview else groups
        self.rows: list[LaneRow] = []

    def begin(self, span: int, time_us: int, hue: int) -> LaneRow:
        """Start a span on the first free row, so that overlapping calls are stacked."""
        for row in self.rows:
            if row.ends[-1] <= time_us:
                break
        else:
            row = LaneRow(self)
            self.rows.append(row)
        row.begin(span, time_us, hue)
        row.ends.append(inf)
        for summary in self.summaries:
            summary.begin(span, time_us, hue)
        return row

    def lines(self, depth: int = 0) -> Iterator[tuple[LaneRow | LaneGroup, int]]:
        return ((row, depth) for row in self.rows)


_ORDER = attrgetter("order")
