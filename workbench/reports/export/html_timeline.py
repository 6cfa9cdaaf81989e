"""Converts the window's timeline to the data that resources/report/timeline.js draws."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from math import isinf

from workbench.reports.hook_names import short_hook_name
from workbench.reports.json_data import JsonData
from workbench.reports.timeline.chart import Chart, SpanLocation
from workbench.reports.timeline.lanes import LaneGroup, LaneRow
from workbench.reports.timeline.span_style import style_of
from workbench.trace.index import TraceIndex
from workbench.trace.records import NOW


def increments(numbers: Iterable[float]) -> list[int]:
    """Return how much each number exceeds the one before it. That is much shorter for sorted times."""
    return [after - before for before, after in pairwise([0, *map(round, numbers)])]


def timeline_data(index: TraceIndex, log_line: Callable[[int], int]) -> JsonData:
    """Return the lanes with all groups expanded. `log_line` finds the line for an event's position."""
    chart = Chart(index)
    chart.read(len(index.events))
    while collapsed := [
        line for line, _ in chart.lines() if isinstance(line, LaneGroup) and not line.expanded
    ]:
        for group in collapsed:
            group.expanded = True
    call_numbers = {call.position: number for number, call in enumerate(index.call_list)}
    styles: dict[tuple[object, ...], int] = {}

    def spans(row: LaneRow) -> list[int]:
        """Return four numbers for each span: its start, duration and style, and its call or log line."""
        numbers: list[int] = []
        for number, start in enumerate(increments(row.starts)):
            style, position = style_of(chart, SpanLocation(row, number), NOW), row.spans[number]
            call, labels = style.call, style.labels
            if call:  # The page adds the outcome and the job, so that calls can share a style.
                labels = (short_hook_name(index, call.started.plugin, call.started.hook),)
            key = (labels, style.hue, style.shape, bool(call), bool(call and call.started.locked))
            end_us = index.end_us if isinf(row.ends[number]) else row.ends[number]
            target = call_numbers[position] if call else log_line(position)
            numbers += start, round(end_us - row.starts[number]), styles.setdefault(key, len(styles)), target
        return numbers

    lanes = [
        {"title": line.title, "depth": depth, "spans": spans(line) if isinstance(line, LaneRow) else None}
        for line, depth in chart.lines()
    ]
    times = [*chart.axis.times, index.end_us]
    return {
        "lanes": lanes,
        "styles": list(styles),
        "times": increments(times),
        "units": increments(map(chart.axis.unit, times)),
        "arrows": [[call_numbers[arrow[end]] for arrow in chart.arrows] for end in (0, 1)],
    }
