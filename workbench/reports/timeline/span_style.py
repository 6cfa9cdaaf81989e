"""The appearance and labels of spans. Each outcome has a shape or an icon as well as a colour."""

from typing import Literal, NamedTuple

from workbench.reports import describe, values
from workbench.reports.hook_names import short_hook_name
from workbench.reports.palette import family_hue, job_state_hue
from workbench.reports.timeline.axis import INSTANT_US
from workbench.reports.timeline.chart import FAILED_OUTCOMES, HUES, Chart, SpanLocation
from workbench.slurm.states import STATE_ABBREVIATIONS, UNFINISHED_STATES, JobReason, JobState
from workbench.trace import events as ev
from workbench.trace.records import CallRecord
from workbench.util.text import one_line

SpanShape = Literal["bar", "marker", "band", "hatched", "diamond", "hollow"]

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
        case ev.DaemonChanged() if event.failure:  # Several processes can share a lane.
            return SpanStyle((f"{event.daemon} {event.state}", event.state), hue, "diamond")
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
    is_instant = location.end_us - location.start_us < INSTANT_US
    if call.duration_us and not is_instant:
        labels.insert(0, f"{with_job} · {values.duration(call.duration_us)}")
    if commands := chart.commands_by_call.get(call.id):
        labels.insert(0, f"{labels[0]} · $ {one_line(commands[0].started.line, _MAX_LABEL_LENGTH)}")
    usual_hue = "grey" if outcome == "killed" else family_hue(hook.family if hook else "")
    hue = "red" if outcome in FAILED_OUTCOMES else usual_hue
    shape: SpanShape = "hatched" if outcome in ("dropped", "killed") else "bar"
    if is_instant:
        shape = "marker"
    return SpanStyle(tuple(dict.fromkeys(labels)), hue, shape, OUTCOME_ICONS.get(outcome or "", ""), call)
