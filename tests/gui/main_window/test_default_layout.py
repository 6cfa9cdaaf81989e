"""The default layout shows the important information on a small screen."""

import shutil

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMainWindow

from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.gui.main_window.sizing import ScreenFitter
from workbench.trace.file import write_trace


def lanes(user):
    canvas = user.panel("timeline").canvas
    canvas.viewport().repaint()
    return [canvas.frame.lines[number][0].title for number in canvas.frame.shown()]


def test_the_first_screen_has_a_welcome_notice_whose_button_runs_to_the_end(user):
    assert "A simulated Slurm is paused" in user.notices
    assert "Five jobs share four devices" in user.panel("console").output.placeholderText()
    timeline, call = user.panel("timeline"), user.panel("call")
    assert user.rows(call.stack)[1:4] == [
        "index type value",
        "3 (-1) table layers {[1]={…}, [2]={…}}",
        '2 (-2) table ctx {name="qpu", config={…}}',
    ]

    user.click_button("Run to the end")
    assert user.notices == ""
    assert {"async qpu job 3", "n4"} <= set(lanes(user))
    assert any("timed out" in label for label in timeline.canvas.frame.labels.values())
    assert call.heading.result.text().startswith("Timed out")
    assert {"slurmctld", "prolog timed out"} <= set(user.rows("jobs"))
    view = user.editor.view
    assert "attach" in view.textCursor().block().text()
    assert view.viewport().rect().contains(view.cursorRect())

    for keys in ("Ctrl+2", "Ctrl+9", "Ctrl+1"):
        user.press(keys)
        assert call.heading.result.text().startswith("Timed out"), keys


def test_panels_keep_their_size_and_one_notice_shows_without_moving_the_code(user):
    def geometry():
        view = user.editor.view
        assert view.viewport().height() // view.fontMetrics().lineSpacing() >= 18
        assert sum(notice.isVisible() for notice in user.workspace.notices.shown.values()) <= 1
        docks = [user.dock(name).geometry() for name in ("jobs", "call", "variables", "timeline")]
        return docks, view.mapTo(user.window, QPoint())

    user.window.resize(1364, 743)  # This is what a window manager leaves of a screen of 1366x768.
    user.wait_until_idle()
    at_start = geometry()
    for keys in ("F8", "F8", "F5", "Ctrl+1", "Space", "Shift+F8"):
        user.press(keys)
        assert geometry() == at_start, keys
    notices = user.workspace.notices.shown
    assert (notices["history"].isVisible(), notices["stale"].isVisible()) == (True, False)
    user.click_button("1 more")
    notices = user.workspace.notices.shown
    assert (notices["history"].isVisible(), notices["stale"].isVisible()) == (False, True)


def test_each_project_opens_with_the_panels_that_suit_it(user, copy_sample):
    first, height = user.workspace.project.path, user.dock("timeline").height()
    user.command("Explore")
    assert not user.dock("timeline").is_in_front
    user.open(copy_sample("scratch-staging"))
    assert user.dock("timeline").is_in_front
    assert user.dock("explore").isHidden()
    user.open(copy_sample("submit-policy"))
    assert user.dock("verdict").is_in_front
    assert user.dock("project").is_in_front
    assert user.dock("verdict").height() > 1.3 * height
    user.open(first)
    assert all(user.dock(name).is_in_front for name in ("timeline", "console", "layers"))
    assert user.dock("timeline").height() == height


def test_a_window_that_is_larger_than_the_screen_is_fitted_with_its_frame(qtbot):
    window = QMainWindow()
    qtbot.addWidget(window)
    screen = window.screen().availableGeometry()
    window.setGeometry(screen.adjusted(0, 30, 0, 60))
    ScreenFitter(window)
    window.show()
    qtbot.waitUntil(lambda: screen.contains(window.frameGeometry()))


def test_the_console_placeholder_is_repainted_whole(user, copy_sample):
    def painted_and_expected():
        viewport = user.panel("console").output.viewport()
        corner = viewport.mapTo(user.window, QPoint())
        area = corner.x(), corner.y(), viewport.width(), viewport.height()
        painted = user.window.screen().grabWindow(user.window.winId(), *area).toImage()
        return painted, viewport.grab().toImage().convertToFormat(painted.format())

    user.open(copy_sample("scratch-staging"))
    painted, expected = painted_and_expected()
    assert painted == expected
    user.console("true")
    painted, expected = painted_and_expected()
    assert painted == expected


def test_the_timeline_keeps_the_height_that_the_user_gave_it(user):
    timeline = user.panel("timeline")
    fitted = timeline.height()
    user.drag_separator_above("timeline", by=-40)
    dragged = timeline.height()
    user.press("F5")
    assert timeline.height() == dragged > fitted
    user.command("Reset layout")
    assert timeline.height() == fitted


def test_a_wide_timeline_keeps_the_call_readable_and_can_be_toggled_back(user):
    user.press("F5", "Ctrl+T")
    call, variables = user.panel("call"), user.dock("variables")
    assert user.panel("timeline").width() == user.window.width()
    assert call.heading.height() >= call.heading.minimumSizeHint().height()
    user.press("Ctrl+T")
    assert variables.is_in_front
    assert user.panel("timeline").width() < user.window.width()


def test_a_standalone_script_opens_alone_and_a_long_name_is_shortened_in_its_tab(open_window, copy_sample):
    folder = copy_sample("device-reservation")
    loose = folder.with_name("loose")
    loose.mkdir()
    name = f"<b>&{'long' * 40}.lua"
    for file in ("hres.lua", name):
        shutil.copy(folder / "hres.lua", loose / file)
    user = open_window(loose / name)
    assert "generated a scenario" in user.notices
    assert list(user.editor.open_files) == [name, "tour.scenario.yaml"]
    user.click_tab("tour.scenario.yaml")
    assert user.editor.current_file == "tour.scenario.yaml"


def test_a_rejected_configuration_is_listed_before_a_single_failed_expectation(open_window, copy_sample):
    user = open_window(copy_sample("device-reservation", resources=("count: 2", "count: [two")))
    rules = [row.split()[0] for row in user.rows("problems")]
    assert (rules[0], rules.count("expectation")) == ("bad-input", 1)


def test_a_trace_opens_at_its_first_problem(open_window, copy_sample, tmp_path):
    write_trace(tmp_path / "report.slwtrace", simulate(open_path(copy_sample("device-reservation"))))
    user = open_window(tmp_path / "report.slwtrace")
    assert user.dock("problems").is_in_front
    assert user.panel("call").heading.result.text().startswith("Timed out")
    assert "attach" in user.editor.view.textCursor().block().text()


def test_calls_without_a_job_show_their_command_or_node(user, copy_sample):
    user.open(copy_sample("cli-defaults"))
    user.press("F5")
    assert lanes(user)[0] == "client"
    assert "pre submit sbatch --exclusive job.sh" in "\n".join(user.rows("jobs"))
    user.open(copy_sample("private-fabric"))
    user.press("F5")
    assert "client" not in lanes(user)
    assert any(row.startswith("block job complete n3") for row in user.rows("jobs"))


def test_the_labels_of_a_call_do_not_overlap_in_a_short_window(user):
    user.window.resize(960, 515)  # This is a screen of 1920x1080 at 2x scaling.
    user.press("F5")
    user.click_row("jobs", "4 PENDING")
    call = user.panel("call")
    for label in (call.state_change, call.heading.result, call.interpretation):
        assert label.height() >= label.heightForWidth(label.width())
    assert call.heading.result.geometry().bottom() < call.heading.deadline.y()
    assert call.heading.mapTo(call, call.heading.rect().topRight()).x() < call.width()


def test_a_narrow_toolbar_keeps_the_scenario_and_the_export_button(user):
    toolbar = user.window.toolbar
    user.window.resize(960, 515)
    user.wait(toolbar.selectors.pace.isHidden)
    user.wait_until_idle()
    assert toolbar.selectors.scenario.isVisible()
    assert toolbar.button(user.workspace.actions.export).isVisible()
    user.window.resize(1366, 768)
    user.wait(toolbar.selectors.seed.isVisible)


def test_a_notice_is_readable_in_a_narrow_window(user):
    user.window.resize(900, 515)
    label = user.workspace.notices.shown["welcome"].label
    user.wait(lambda: user.window.width() == 900 and label.width() > 0.8 * user.editor.width())
