"""The appearance, labels and tooltips of spans. Each outcome has a shape or an icon as well as a colour."""

from typing import Literal, NamedTuple

from workbench.gui.hook_names import short_hook_name
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.theme.color_roles import family_hue, job_state_hue
from workbench.gui.timeline.axis import TimeScale
from workbench.gui.timeline.chart import FAILED_OUTCOMES, HUES, Chart, SpanLocation
from workbench.reports import describe, values
from workbench.slurm.states import STATE_ABBREVIATIONS, UNFINISHED_STATES, JobReason, JobState
from workbench.trace import events as ev
from workbench.trace.index import TraceIndex
from workbench.trace.records import CallRecord
from workbench.util.text import one_line

SpanShape = Literal["bar", "band", "hatched", "diamond", "hollow"]

OUTCOME_ICONS = {
    "failed": "error",
    "error": "warning",
    "timeout": "watch",
    "dropped": "trash",
    "killed": "debug-stop",
}
_MAX_LABEL_LENGTH = 80


class SpanStyle(NamedTuple):
    """How one span is drawn."""

    labels: tuple[str, ...]  # These are ordered longest first, and the first that fits is shown.
    hue: str
    shape: SpanShape = "bar"
    icon_name: str = ""  # The name of a Codicon.
    call: CallRecord | None = None


def style_of(chart: Chart, location: SpanLocation, upto: int) -> SpanStyle:
    index, span = chart.index, location.row.spans[location.number]
    hue = HUES[location.row.hues[location.number]]
    match event := index.events[span]:
        case ev.CallStarted():
            return _call_style(chart, index.calls[event.call], upto, location)
        case ev.CallSkipped():
            name = short_hook_name(index, event.plugin, event.hook)
            return SpanStyle((f"{name} skipped", "skipped"), hue, "hollow")
        case ev.CommandStarted():
            line = one_line(event.line, _MAX_LABEL_LENGTH)
            ended = index.commands[event.command].ended
            return SpanStyle(
                (line, line.partition(" ")[0]), hue, icon_name="error-small" if ended and ended.status else ""
            )
        case ev.JobChanged():
            return _job_style(event)
        case ev.NodeChanged() | ev.DaemonChanged():
            return SpanStyle((event.state,), hue, "diamond")
    return SpanStyle(("script did not load", "load failed"), hue, "diamond")


def _job_style(event: ev.JobChanged) -> SpanStyle:
    hue = job_state_hue(event.state)
    if event.state not in UNFINISHED_STATES:
        return SpanStyle((event.state,), hue, "diamond")
    if event.state == JobState.PENDING:
        detail = "" if event.reason == JobReason.NONE else f" ({event.reason})"
    else:
        detail = event.nodes and f" on {event.nodes}"
    full_label = one_line(event.state + detail, _MAX_LABEL_LENGTH)
    return SpanStyle((full_label, event.state, STATE_ABBREVIATIONS[event.state]), hue, "band")


def _call_style(chart: Chart, call: CallRecord, upto: int, location: SpanLocation) -> SpanStyle:
    index = chart.index
    started, outcome, hook = call.started, call.outcome_at(upto), index.hook(call)
    name = short_hook_name(index, started.plugin, started.hook)
    problem = (
        "" if outcome in (None, "ok") else "dropped" if outcome == "dropped" else describe.outcome(outcome)
    )
    with_outcome = f"{name} {problem}" if problem else name
    with_job = with_outcome if started.job is None else f"{with_outcome} · job {started.job}"
    labels = [with_job, with_outcome, problem or name]
    if location.end_us - location.start_us >= 1_000 and call.duration_us:
        labels.insert(0, f"{with_job} · {values.duration(call.duration_us)}")
    if commands := chart.commands_by_call.get(call.id):
        labels.insert(0, f"{labels[0]} · $ {one_line(commands[0].started.line, _MAX_LABEL_LENGTH)}")
    usual_hue = "grey" if outcome == "killed" else family_hue(hook.family if hook else "")
    hue = "red" if outcome in FAILED_OUTCOMES else usual_hue
    shape: SpanShape = "hatched" if outcome in ("dropped", "killed") else "bar"
    return SpanStyle(tuple(dict.fromkeys(labels)), hue, shape, OUTCOME_ICONS.get(outcome or "", ""), call)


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
    """Return the tooltip for a point without a span: its time, and the length of any idle gap there."""
    time_us = scale.time(x)
    if not 0 <= time_us <= present_us:
        return ""
    idle = scale.axis.idle_gaps_between(scale.unit_at(x), scale.unit_at(x), 1) if scale.axis else []
    gap_lines = [f"Idle period of {values.duration(round(end - start))} (compressed)" for start, end in idle]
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
