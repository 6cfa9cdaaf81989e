import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from tests.gui.timeline.trace_builder import HEADER
from workbench.gui.state.selection import SelectionTarget
from workbench.gui.timeline.legend import Legend
from workbench.trace import events as ev
from workbench.trace.model import Trace


def visible_length(timeline):
    first, last = timeline.time_view.range()
    return last - first


def test_keys_zoom_pan_and_show_all(timeline, long_run):
    whole = visible_length(timeline)
    timeline.type("wwws")
    assert visible_length(timeline) == pytest.approx(whole / 1.5**2)
    before = timeline.time_view.range()
    timeline.type("d")
    assert timeline.time_view.range()[0] > before[0]
    timeline.type("a")
    assert timeline.time_view.range() == pytest.approx(before)
    timeline.type("0ss")
    assert visible_length(timeline) == whole


def test_the_wheel_zooms_at_the_pointer_and_a_drag_pans(timeline, long_run):
    point, viewport = QPointF(700, 60), timeline.canvas.viewport()
    whole, time_at_pointer = visible_length(timeline), timeline.frame.scale.time(700)
    buttons, modifiers = Qt.MouseButton.NoButton, Qt.KeyboardModifier.ControlModifier
    wheel_event = QWheelEvent(
        point, point, QPoint(), QPoint(0, 240), buttons, modifiers, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(viewport, wheel_event)
    assert visible_length(timeline) < whole / 2
    assert timeline.frame.scale.x(time_at_pointer) == pytest.approx(700)
    timeline.drag(viewport, QPoint(700, 60), QPoint(600, 60))
    assert timeline.frame.scale.x(time_at_pointer) == pytest.approx(600)
    assert timeline.selection.picked == SelectionTarget()


def test_keys_select_zoom_to_activate_and_deselect_a_span(timeline, long_run):
    timeline.click(timeline.box(long_run.sweep).center())
    timeline.type("...,")
    assert timeline.selection.picked.call == long_run.begin
    timeline.type("f")
    assert timeline.box(long_run.begin).width() > 300
    with timeline.qtbot.waitSignal(timeline.panel.activated) as activation:
        timeline.press(Qt.Key.Key_Return)
    assert activation.args == [long_run.begin]
    timeline.press(Qt.Key.Key_Escape)
    assert timeline.selection.picked == SelectionTarget()


def test_a_command_can_be_selected_inside_its_call(timeline, long_run):
    timeline.click(timeline.frame.box(timeline.recording.index.commands[long_run.command].position).center())
    assert (timeline.selection.picked.command, timeline.selection.picked.call) == (
        long_run.command,
        long_run.fetch,
    )


def test_a_selection_from_another_view_is_revealed_without_zoom_or_focus(timeline, long_run):
    timeline.type("wwwww")
    timeline.panel.query.setFocus()
    zoomed = visible_length(timeline)
    assert timeline.box(long_run.last) is None
    timeline.selection.pick(SelectionTarget(call=long_run.last))
    assert timeline.box(long_run.last) is not None
    assert visible_length(timeline) == pytest.approx(zoomed)
    assert timeline.panel.query.hasFocus()


def test_a_zoomed_view_follows_the_present_until_the_user_pans_away(timeline, long_run):
    timeline.type("www" + "d" * 30)
    now = timeline.recording.now_us
    timeline.recording.extend([ev.JobChanged(3, "PENDING", ev.Cause(""), time_us=now * 2)])
    assert timeline.frame.scale.x(now * 2) < timeline.frame.scale.right
    timeline.type("aaaa")
    panned_range = timeline.time_view.range()
    timeline.recording.advance_clock(now * 3)
    assert timeline.time_view.range() == panned_range


def test_the_minimap_selects_a_range_and_moves_it(timeline, long_run):
    minimap, whole = timeline.panel.minimap, visible_length(timeline)
    width = minimap.width()
    timeline.drag(minimap, QPoint(width // 4, 5), QPoint(width // 2, 5))
    assert visible_length(timeline) == pytest.approx(whole / 4, rel=0.02)
    timeline.click(QPoint(2, 5), minimap)
    assert timeline.time_view.range()[0] == timeline.time_view.whole()[0]


def test_search_counts_and_steps_through_its_matches(timeline, long_run):
    timeline.type("/")
    timeline.type("ENTER n2")
    assert timeline.panel.count.text() == "2 found"
    for call, count_text in (
        (long_run.late, "1 of 2"),
        (long_run.beside, "2 of 2"),
        (long_run.late, "1 of 2"),
    ):
        timeline.press(Qt.Key.Key_Return)
        assert (timeline.selection.picked.call, timeline.panel.count.text()) == (call, count_text)
    timeline.press(Qt.Key.Key_Escape)
    assert timeline.canvas.hasFocus()
    assert timeline.canvas.matches_search is None


def test_the_filter_shows_one_job_and_says_when_there_is_none(timeline, long_run):
    timeline.panel.job.setFocus()
    timeline.type("2")
    assert timeline.lanes == ["async 2", "n2", "job 2"]
    timeline.type("7")
    assert timeline.panel.placeholder.reason.text() == "There are no events for job 27."
    timeline.click(QPoint(5, 5), timeline.panel.placeholder.button)
    assert "job 1" in timeline.lanes


def test_the_table_lists_every_span_and_shares_the_selection(timeline, long_run, qtmodeltester):
    table = timeline.panel.table
    qtmodeltester.check(table.model())
    timeline.click(QPoint(5, 5), timeline.panel.table_button)
    assert table.model().rowCount() == 13
    timeline.selection.pick(SelectionTarget(call=long_run.late))
    assert [cell.data() for cell in table.selectedIndexes()] == [
        "00:11.000000",
        "n2",
        "10 s",
        "demo_node_enter on n2 (job 2): timed out",
    ]
    timeline.qtbot.keyClick(table, Qt.Key.Key_Down)
    assert timeline.selection.picked.call == long_run.beside


def test_the_legend_opens_and_escape_closes_it(timeline):
    assert "No run yet" in timeline.panel.placeholder.reason.text()
    timeline.click(QPoint(5, 5), timeline.panel.legend_button)
    legend = timeline.panel.findChild(Legend)
    assert not legend.grab().isNull()
    timeline.qtbot.keyClick(legend, Qt.Key.Key_Escape)
    assert not legend.isVisible()


def test_a_search_keeps_up_with_a_live_run(timeline, long_run):
    timeline.type("/")
    timeline.type("timed out")
    timeline.recording.replace(Trace(HEADER))
    for event in long_run.trace.events:
        timeline.recording.extend([event])
    assert timeline.panel.count.text() == "1 found"
