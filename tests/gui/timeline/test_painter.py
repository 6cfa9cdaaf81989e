import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtGui import QImage

from tests.gui.editor.editor_driver import tooltip_at
from tests.gui.timeline.trace_builder import HEADER, SECOND, TraceBuilder, large_trace
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.theme import LIGHT
from workbench.gui.timeline.shapes import MARKER_WIDTH
from workbench.reports.timeline.axis import TimeAxis, TimeScale, ticks
from workbench.trace import events as ev
from workbench.trace.model import Trace


def test_lanes_follow_from_the_declarations_and_overlaps_stack(timeline, long_run):
    assert timeline.lanes == [
        "slurmctld",
        "maintenance",
        "async 1",
        "async 2",
        "n1",
        "n2",
        "n2",
        "job 1",
        "job 2",
    ]
    assert timeline.box(long_run.beside).top() > timeline.box(long_run.late).bottom()


def test_a_hook_of_microseconds_is_named_and_clickable_beside_a_job_of_hours(timeline, long_run):
    for call in (long_run.begin, long_run.enter, long_run.last):
        timeline.click(timeline.box(call).center())
        assert timeline.selection.picked.call == call
        assert timeline.box(call).width() >= 4
    assert timeline.frame.labels[timeline.span(long_run.last)].startswith("begin")
    assert timeline.frame.labels[timeline.span(long_run.late)].startswith("enter timed out")


def test_widths_are_proportional_on_the_linear_scale(timeline, long_run):
    assert timeline.box(long_run.fetch).width() > 100
    timeline.click(QPoint(5, 5), timeline.panel.compress_button)
    scale = timeline.frame.scale
    assert abs(scale.x(3600 * SECOND) - (scale.x(0) + scale.x(7200 * SECOND)) / 2) < 1
    assert timeline.box(long_run.fetch).width() == MARKER_WIDTH


def test_outcomes_differ_without_their_colours(timeline):
    pictures = set()
    cases = [{"outcome": outcome} for outcome in ("ok", "failed", "error", "timeout", "dropped", "killed")]
    cases += [{"locked": True}, {"deadline_us": 900}]
    for details in cases:
        builder = TraceBuilder()
        call = builder.call("demo_node_enter", 0, 1_000, "n1", **details)
        timeline.show(builder.trace())
        span = timeline.canvas.viewport().grab(timeline.box(call).toRect().adjusted(0, -2, 4, 2)).toImage()
        grey = bytes(span.convertToFormat(QImage.Format.Format_Grayscale8).constBits())
        pictures.add(bytes(level < 160 for level in grey))
    assert len(pictures) == len(cases)


def test_a_skipped_hook_has_a_mark_and_a_reason(timeline):
    builder = TraceBuilder()
    builder.events.append(ev.CallSkipped("demo", "demo_node_enter", "n2", "the job has ended", 1, time_us=5))
    timeline.show(builder.trace())
    [(span, label)] = timeline.frame.labels.items()
    assert (timeline.lanes, label) == (["n2"], "enter skipped")
    assert "the job has ended" in tooltip_at(
        timeline.canvas.viewport(), timeline.frame.box(span).center().toPoint()
    )


def test_an_arrow_shows_the_payload_reaching_the_node(timeline, long_run):
    assert timeline.time_view.chart.arrows == [(timeline.span(long_run.fetch), timeline.span(long_run.enter))]
    box = timeline.box(long_run.enter)
    head = (QPointF(box.left() - 4, box.center().y())).toPoint()
    assert timeline.canvas.viewport().grab().toImage().pixelColor(head).name() == LIGHT.hues["violet"].stroke


def test_tooltips_are_plain_text(timeline, long_run):
    tooltip = tooltip_at(timeline.canvas.viewport(), timeline.box(long_run.fetch).center().toPoint())
    assert tooltip.splitlines() == [
        "demo_fetch on head (job 1)",
        'ok, payload "<b>r-17" (7 bytes)',
        "$ vendor reserve",
        "At 00:00.002000, lasting 6 s",
    ]


def test_a_live_run_ends_with_the_same_picture_and_earlier_spans_do_not_move(timeline, long_run):
    whole = timeline.canvas.viewport().grab().toImage()
    timeline.show(Trace(HEADER))
    assert "Waiting" in timeline.panel.placeholder.reason.text()
    units = []
    for event in long_run.trace.events:
        timeline.recording.extend([event])
        timeline.canvas.grab()
        units.append(timeline.time_view.unit(1_020))
    assert len(set(units[-10:])) == 1
    timeline.canvas.setFocus()
    assert timeline.canvas.viewport().grab().toImage() == whole


def test_stepping_back_hides_later_outcomes_and_dims_later_spans(timeline, long_run):
    def lightness_of_last_call():
        return (
            timeline.canvas.viewport()
            .grab()
            .toImage()
            .pixelColor(timeline.box(long_run.last).center().toPoint())
            .lightness()
        )

    before = lightness_of_last_call()
    timeline.recording.move_cursor(timeline.span(long_run.late) + 1)
    assert "timed out" not in timeline.frame.labels[timeline.span(long_run.late)]
    assert lightness_of_last_call() > (before + 255) / 2


def test_many_nodes_collapse_into_groups_that_a_click_or_a_selection_expands(timeline):
    timeline.show(large_trace(6_000, 120))
    assert timeline.lanes == ["120 nodes"]
    timeline.click(QPoint(20, timeline.frame.y(0) + 5))
    assert timeline.lanes == ["120 nodes", "n1 … n50", "n51 … n100", "n101 … n120"]
    timeline.selection.pick(SelectionTarget(call=120))
    frame = timeline.frame
    assert "n120" in [frame.lines[number][0].title for number in frame.shown()]


def test_dense_spans_hide_no_failure_and_can_still_be_selected(timeline):
    timeline.show(large_trace(10_000, 2))
    frame = timeline.frame
    failures = [span for _, span in frame.targets]
    assert len(failures) == 10
    timeline.click(frame.box(failures[3]).center())
    assert timeline.recording.index.calls[timeline.selection.picked.call].outcome == "failed"
    timeline.click(QPoint(frame.scale.left + 70, frame.y(1) + 5))
    started = timeline.recording.index.calls[timeline.selection.picked.call].started
    assert started.host == "n2"
    assert abs(frame.scale.x(started.time_us) - frame.scale.left - 70) <= 2


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 10**10), st.booleans()), max_size=20), st.integers(0, 10**11))
def test_the_axis_preserves_order_and_is_invertible(gaps, time_us):
    axis = TimeAxis()
    for gap, busy in gaps:
        axis.add(int(axis.times[-1]) + gap, busy)
    axis.fit_folds()
    time_us %= int(axis.times[-1]) + SECOND
    assert axis.unit(time_us) < axis.unit(time_us + 1_000)
    assert abs(axis.time(axis.unit(time_us)) - time_us) < 1
    start = 0
    for gap, busy in gaps:
        length = axis.unit(start + gap) - axis.unit(start)
        assert length == pytest.approx(gap if busy else min(gap, axis.fold_length))
        start += gap


def test_a_slow_maintenance_call_is_never_folded_and_an_instant_one_does_not_split_a_fold(timeline):
    builder = TraceBuilder()
    slow = builder.call("demo_sweep", 100 * SECOND, 4 * SECOND)
    builder.job(1, PENDING=101 * SECOND, COMPLETED=103 * SECOND)
    builder.call("demo_sweep", 150 * SECOND, 20)
    other = builder.call("demo_node_enter", 200 * SECOND, 2 * SECOND, "n1")
    timeline.show(builder.trace())
    scale = timeline.frame.scale
    assert timeline.box(slow).width() == pytest.approx(2 * timeline.box(other).width(), abs=2)
    folds = scale.axis.folds_between(scale.first, scale.last, 202 * SECOND, limit=9)
    assert folds == [(0, 100 * SECOND), (104 * SECOND, 200 * SECOND)]


def test_ticks_land_on_round_times():
    found = ticks(TimeScale(None, 58 * SECOND, 62 * SECOND, 0, 400), 40, 10**9)
    assert [label for _, label in found] == ["01:00", "00:58", "00:59", "01:01"]


def test_the_tooltip_of_a_fold_gives_its_length(timeline, long_run):
    point = QPoint(round(timeline.frame.scale.x(3600 * SECOND)), 5)
    assert "Folded gap of 1 h 59 min" in tooltip_at(timeline.canvas.viewport(), point)


def test_a_call_with_thousands_of_commands_shows_them_to_its_end(timeline):
    builder = TraceBuilder()
    call = builder.call("demo_node_enter", 0, 5_000 * SECOND, "n1")
    for second in range(5_000):
        builder.command("poll", second * SECOND, SECOND // 2, call)
    timeline.show(builder.trace())
    command_bars = [box for box, span in timeline.frame.targets if span != timeline.span(call)]
    assert len(command_bars) <= 40
    assert abs(command_bars[-1].right() - timeline.box(call).right()) < 5
