import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from tests.gui.timeline.story import HEADER
from workbench.gui.state.selection import Picked
from workbench.gui.timeline.legend import Legend
from workbench.trace import events as ev
from workbench.trace.model import Trace


def length(bench):
    first, last = bench.lens.range()
    return last - first


def test_keys_zoom_pan_and_show_all(bench, day):
    whole = length(bench)
    bench.type("wwws")
    assert length(bench) == pytest.approx(whole / 1.5**2)
    before = bench.lens.range()
    bench.type("d")
    assert bench.lens.range()[0] > before[0]
    bench.type("a")
    assert bench.lens.range() == pytest.approx(before)
    bench.type("0ss")
    assert length(bench) == whole


def test_the_wheel_zooms_about_the_pointer_and_a_drag_pans(bench, day):
    point, viewport = QPointF(700, 60), bench.canvas.viewport()
    whole, under = length(bench), bench.frame.scale.time(700)
    buttons, held = Qt.MouseButton.NoButton, Qt.KeyboardModifier.ControlModifier
    turn = QWheelEvent(
        point, point, QPoint(), QPoint(0, 240), buttons, held, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(viewport, turn)
    assert length(bench) < whole / 2
    assert bench.frame.scale.x(under) == pytest.approx(700)
    bench.drag(viewport, QPoint(700, 60), QPoint(600, 60))
    assert bench.frame.scale.x(under) == pytest.approx(600)
    assert bench.selection.picked == Picked()


def test_keys_walk_frame_activate_and_deselect(bench, day):
    bench.click(bench.box(day.sweep).center())
    bench.type("...,")
    assert bench.selection.picked.call == day.begin
    bench.type("f")
    assert bench.box(day.begin).width() > 300
    with bench.qtbot.waitSignal(bench.panel.activated) as activation:
        bench.press(Qt.Key.Key_Return)
    assert activation.args == [day.begin]
    bench.press(Qt.Key.Key_Escape)
    assert bench.selection.picked == Picked()


def test_a_command_is_picked_inside_its_call(bench, day):
    bench.click(bench.frame.box(bench.recording.index.commands[day.command].position).center())
    assert (bench.selection.picked.command, bench.selection.picked.call) == (day.command, day.fetch)


def test_a_pick_elsewhere_is_revealed_without_zoom_or_focus(bench, day):
    bench.type("wwwww")
    bench.panel.query.setFocus()
    zoomed = length(bench)
    assert bench.box(day.last) is None
    bench.selection.pick(Picked(call=day.last))
    assert bench.box(day.last) is not None
    assert length(bench) == pytest.approx(zoomed)
    assert bench.panel.query.hasFocus()


def test_a_zoomed_view_follows_the_present_unless_it_was_left(bench, day):
    bench.type("www" + "d" * 30)
    now = bench.recording.now_us
    bench.recording.extend([ev.JobChanged(3, "PENDING", ev.Cause(""), time_us=now * 2)])
    assert bench.frame.scale.x(now * 2) < bench.frame.scale.right
    bench.type("aaaa")
    left = bench.lens.range()
    bench.recording.advance_clock(now * 3)
    assert bench.lens.range() == left


def test_the_minimap_marks_out_a_part_and_moves_it(bench, day):
    minimap, whole = bench.panel.minimap, length(bench)
    width = minimap.width()
    bench.drag(minimap, QPoint(width // 4, 5), QPoint(width // 2, 5))
    assert length(bench) == pytest.approx(whole / 4, rel=0.02)
    bench.click(QPoint(2, 5), minimap)
    assert bench.lens.range()[0] == bench.lens.whole()[0]


def test_search_counts_and_walks_its_matches(bench, day):
    bench.type("/")
    bench.type("ENTER n2")
    assert bench.panel.count.text() == "2 found"
    for call, said in ((day.late, "1 of 2"), (day.beside, "2 of 2"), (day.late, "1 of 2")):
        bench.press(Qt.Key.Key_Return)
        assert (bench.selection.picked.call, bench.panel.count.text()) == (call, said)
    bench.press(Qt.Key.Key_Escape)
    assert bench.canvas.hasFocus()
    assert bench.canvas.sought is None


def test_the_filter_shows_one_job_and_says_when_there_is_none(bench, day):
    bench.panel.job.setFocus()
    bench.type("2")
    assert bench.lanes == ["async 2", "n2", "job 2"]
    bench.type("7")
    assert bench.panel.placeholder.reason.text() == "Nothing concerns job 27."
    bench.click(QPoint(5, 5), bench.panel.placeholder.button)
    assert "job 1" in bench.lanes


def test_the_list_holds_every_span_and_shares_the_selection(bench, day, qtmodeltester):
    twin = bench.panel.twin
    qtmodeltester.check(twin.model())
    bench.click(QPoint(5, 5), bench.panel.list_button)
    assert twin.model().rowCount() == 13
    bench.selection.pick(Picked(call=day.late))
    assert [cell.data() for cell in twin.selectedIndexes()] == [
        "00:11.000000",
        "n2",
        "10 s",
        "demo_node_enter on n2 (job 2): timed out",
    ]
    bench.qtbot.keyClick(twin, Qt.Key.Key_Down)
    assert bench.selection.picked.call == day.beside


def test_the_legend_opens_and_escape_closes_it(bench):
    assert "No run yet" in bench.panel.placeholder.reason.text()
    bench.click(QPoint(5, 5), bench.panel.legend_button)
    legend = bench.panel.findChild(Legend)
    assert not legend.grab().isNull()
    bench.qtbot.keyClick(legend, Qt.Key.Key_Escape)
    assert not legend.isVisible()


def test_a_search_keeps_up_with_a_live_run(bench, day):
    bench.type("/")
    bench.type("timed out")
    bench.recording.replace(Trace(HEADER))
    for event in day.trace.events:
        bench.recording.extend([event])
    assert bench.panel.count.text() == "1 found"
