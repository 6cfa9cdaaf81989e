"""Describes spans in words, and converts between spans and the window's selection."""

from workbench.gui.state.selection import SelectionTarget
from workbench.reports import describe, values
from workbench.reports.timeline.axis import TimeScale
from workbench.reports.timeline.chart import Chart
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.util.text import one_line


def title(chart: Chart, span: int, upto: int) -> str:
    """Return a one-line description of a span, for the table, screen readers and search."""
    index, event = chart.index, chart.index.events[span]
    if isinstance(event, ev.CallStarted):
        call = index.calls[event.call]
        commands = dict.fromkeys(
            f"$ {command.started.line}" for command in chart.commands_by_call.get(call.id, [])[:50]
        )
        return "; ".join([f"{describe.call_title(call)}: {describe.call_result(call, upto)}", *commands])
    return describe.event(event, index)


def tooltip(chart: Chart, span: int, upto: int, now_us: int) -> str:
    index, event = chart.index, chart.index.events[span]
    lines, end_us = [describe.event(event, index)], None
    if isinstance(event, ev.CallStarted):
        call = index.calls[event.call]
        lines = [
            describe.call_title(call),
            describe.call_result(call, upto),
            f"Received payload: {values.payload_summary(event.payload)}" if event.payload is not None else "",
            f"Deadline: {describe.deadline(call, now_us)}" if event.deadline_us is not None else "",
            "Holds the controller's locks" if event.locked else "",
            *(f"$ {command.started.line}" for command in chart.commands_by_call.get(call.id, [])[:5]),
        ]
    if isinstance(event, ev.CommandStarted) and (ended := index.commands[event.command].ended):
        lines.append(f"Exit status: {ended.status}")
        end_us = float(ended.time_us)
    elif location := chart.locate(span):
        end_us = min(location.end_us, max(now_us, index.end_us))
    lasted = (
        f", lasting {values.duration(int(end_us) - event.time_us)}"
        if end_us and end_us > event.time_us
        else ""
    )
    lines.append(f"At {values.clock(event.time_us, 6)}{lasted}")
    return "\n".join(one_line(line, 300) for line in lines if line)


def time_tooltip(scale: TimeScale, x: float, present_us: int) -> str:
    """Return the tooltip for a point without a span: its time, and the length of any fold there."""
    time_us = scale.time(x)
    if not 0 <= time_us <= present_us:
        return ""
    unit = scale.unit_at(x)
    folds = scale.axis and scale.axis.folds_between(unit, unit, present_us, limit=1)
    gap_lines = [f"Folded gap of {values.duration(round(end - start))}" for start, end in folds or ()]
    return "\n".join([values.clock(round(time_us), 6), *gap_lines])


def span_selection(index: TraceIndex, span: int) -> SelectionTarget:
    match event := index.events[span]:
        case ev.CallStarted():
            return SelectionTarget(call=event.call, job=event.job, event=span)
        case ev.CommandStarted():
            return SelectionTarget(call=event.call, command=event.command, event=span, place=event.place)
        case ev.JobChanged() | ev.CallSkipped():
            return SelectionTarget(job=event.job, event=span)
        case ev.LoadFailed():
            return SelectionTarget(event=span, place=event.failure.place)
    return SelectionTarget(event=span)


def span_of(chart: Chart, target: SelectionTarget) -> int | None:
    """Return the span that best represents a selection, which may come from another view."""
    index = chart.index
    candidates = [target.event]
    if target.call in index.calls:
        candidates.append(index.calls[target.call].position)
    if target.command in index.commands:
        candidates.append(index.commands[target.command].position)
    if target.job in index.jobs and target.call is None:
        candidates += index.jobs[target.job].history.positions
    return next((span for span in candidates if span is not None and chart.locate(span)), None)
