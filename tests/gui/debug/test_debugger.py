"""Breakpoints, stepping, values, threads and history, tested with real keys and a real worker process."""

from PySide6.QtCore import QEvent
from PySide6.QtGui import QHelpEvent, QTextDocumentFragment
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from tests.gui.window_driver import LEFT

ASYNC_START = "request = request .."
ASYNC_CALL = "local session = qpuctl(request)"


def run_to(user, text):
    line = user.line_of(text)
    user.click_gutter(line)
    user.press("F5", "F9")
    assert user.status.endswith(f"hres.lua:{line}")
    return line


def test_step_into_out_over_and_back_pause_at_the_right_lines(user):
    line = run_to(user, ASYNC_CALL)
    user.press("F11")
    inner = user.line_of("local pipe = io.popen")
    assert user.status.endswith(f":{inner}")
    assert [f"qpuctl hres.lua:{inner}", f"hres_controller_job_async_prerun hres.lua:{line}"] == user.rows(
        "threads"
    )[1:3]

    user.click_row("threads", "hres_controller_job_async_prerun")
    assert user.editor.current_line == line
    assert any(row.startswith('request "reserve --job 1') for row in user.rows("variables"))

    user.press("Shift+F11")
    assert user.status.endswith(f":{line + 1}")
    user.press("F10")
    assert user.status.endswith(f":{line + 2}")
    user.press("Ctrl+B")
    assert user.status.startswith("History")
    assert user.status.endswith(f":{line + 1}")
    user.click_button("Return to the present")
    assert user.status.startswith("Paused")
    assert user.status.endswith(f":{line + 2}")


def test_keys_pressed_during_a_step_are_not_lost(user):
    user.press("F8", "F8", "F8")
    third = user.status
    user.press("Ctrl+Shift+F5")
    user.press("F8", "F8", "F8", settle=False)
    user.wait_until_idle()
    assert user.status == third


def test_previous_hook_rewinds_the_trees_and_the_log(user):
    user.run_to_hook("hres_node_job_prolog")
    present, lines = user.status, user.panel("log").lines.rowCount()
    assert any(row.startswith("1 RUNNING") for row in user.rows("jobs"))

    user.press_until("Shift+F8", "hres_controller_job_prerun on head (job 1")
    assert user.status.startswith("History")
    assert "Making a change here discards all later events." in user.notices
    assert {row.split()[1] for row in user.rows("jobs") if row[0].isdigit()} == {"PENDING"}
    assert "rack1 n[1-2] 0/2" in user.rows("layers")
    assert user.panel("log").lines.rowCount() < lines

    user.press_until("F8", "Paused")
    assert (user.status, user.panel("log").lines.rowCount(), user.notices) == (present, lines, "")


def test_an_ended_call_can_be_debugged_line_by_line(user):
    user.press("F5")
    user.click_row("jobs", "2 COMPLETED")
    user.press("Right", "Down", "Down", "Down", "Right", "Down")
    user.click_row("variables", "Debug this call")
    assert "hres_node_job_prolog on n2 (job 2" in user.status
    user.press("F10")
    assert 'session "r-18"' in user.rows("variables")


def test_a_condition_filters_pauses_and_a_log_point_prints_without_pausing(user):
    user.click_gutter(user.line_of(ASYNC_START))
    user.press("Shift+F9")
    form = user.form()
    user.fill(form.log, "job {job.job_id} asks")
    user.confirm(form)
    user.click_gutter(user.line_of(ASYNC_CALL))
    user.press("Shift+F9")
    form = user.form()
    user.fill(form.condition, "job.job_id == 3")
    user.confirm(form)
    user.press("F5")
    assert "breakpoint in hres_controller_job_async_prerun on head (job 3" in user.status
    assert user.dock("lua").is_in_front
    assert user.panel("lua").output.toPlainText().count(" asks") == 3


def test_the_run_pauses_at_a_hook_breakpoint_and_on_a_non_zero_result(user):
    user.command("Add a hook breakpoint", "hres_node_job_epilog")
    user.press("F5")
    assert "hres_node_job_epilog" in user.status
    user.click_row("breakpoints", "hres_node_job_epilog")
    user.press("Delete")
    user.click_row("breakpoints", "Non-zero results")
    user.press("Space")
    user.console("sbatch --resources=qpu:1[shots=many] anneal.sh")
    user.press_until("F5", "Paused on a non-zero result in hres_validate_args", at_most=2)


def test_a_lua_error_stops_at_its_line_and_shows_the_locals(open_window, copy_sample):
    user = open_window(
        copy_sample("device-reservation", hres=("    if session then", "    if session.x.y then"))
    )
    user.press("F5")
    assert user.status.startswith("Paused on a Lua error")
    assert "attempt to index" in user.status
    assert user.editor.current_line == user.line_of("session.x.y")
    assert 'session "r-17"' in user.rows("variables")


def test_a_change_at_the_lua_prompt_shows_in_variables_and_watches(user):
    run_to(user, "if session then")
    user.open_row("variables", "job {")
    user.press("Ctrl+Shift+W")
    user.enter("#session")
    user.press("Ctrl+Shift+W")
    user.enter("slurm.ESLURM_HRES_REMOTE_FAIL")
    assert "#session 4" in user.rows("variables")
    assert "slurm.ESLURM_HRES_REMOTE_FAIL 7500.0 (ESLURM_HRES_REMOTE_FAIL)" in user.rows("variables")

    user.press("Ctrl+Shift+Y")
    user.enter("job.job_id + 41")
    assert user.panel("lua").output.toPlainText().endswith("42")
    user.enter('session = "mine!"')
    assert {'session "r-17" → "mine!"', "#session 4 → 5", "job_id 1"} <= set(user.rows("variables"))

    user.click_row("variables", "session ")
    user.press("Ctrl+C")
    assert QApplication.clipboard().text() == '"mine!"'
    user.click_row_end("variables", "#session")
    assert not any("#session" in row for row in user.rows("variables"))
    user.press("F5")
    assert "attach 'mine!'" in str(user.workspace.recording.events)


def test_proxies_and_huge_cyclic_tables_open_lazily(user):
    user.run_to_hook("hres_node_task_prolog")
    user.open_row("variables", "env ")
    assert 'SLURM_JOB_ID "1"' in user.rows("variables")
    user.press("Ctrl+Shift+Y")
    user.enter("job = {} for i = 1, 25000 do job[i] = job end")
    user.open_row("variables", "job {", "from 10001", "10001 … 10100", "[10001]")
    assert len(user.rows("variables")) < 300


def test_holding_a_thread_reproduces_a_race_condition(user):
    run_to(user, ASYNC_CALL)
    user.click_row_end("threads", "paused")
    assert "held" in user.rows("threads")[0]
    user.command("Add a hook breakpoint", "hres_controller_job_epilog")
    user.command("Cancel a job", "job 1")
    user.press_until("F5", "hres_controller_job_epilog on head (job 1", at_most=1)
    user.open_row("variables", "prep {")
    assert "async_running true" in user.rows("variables")

    user.click_row_end("threads", "held")
    assert not any("held" in row for row in user.rows("threads"))
    user.command("Remove all breakpoints")
    user.press("F5")
    user.open_row("jobs", "1 CANCELLED", "slurmctld")
    assert "async prerun result dropped" in user.rows("jobs")


def test_lua_states_show_that_globals_are_not_shared(open_window, copy_sample):
    user = open_window(copy_sample("find-the-bugs"))
    user.press_until("F8", "hres_controller_job_async_prerun")
    user.open_row("states", "async state")
    assert not any(row.startswith("server ") for row in user.rows("states"))
    user.open_row("states", "controller state")
    assert any(row.startswith('server "') for row in user.rows("states"))


def test_a_run_at_real_time_speed_can_be_paused_and_stopped(user):
    user.command("Select speed", "Real time")
    user.press("F5", settle=False)
    user.wait(lambda: user.status.startswith("Running") and user.window.toolbar.clock.text() > "00:00.1")
    user.press("F6")
    assert user.status.startswith("Paused")
    assert user.window.toolbar.clock.text() < "00:30"
    user.press("Shift+F5")
    user.wait(lambda: "the run was stopped" in user.status)
    assert user.workspace.actions.export.isEnabled()
    user.press("F8")
    assert "hres_create_context" in user.status


def test_steps_go_into_a_coroutine_and_out_again(open_window, copy_sample):
    body = "local next_one = coroutine.wrap(function()\nlocal inner = 7\ncoroutine.yield(inner)\nend)\n"
    user = open_window(
        copy_sample(
            "device-reservation", hres=("local kept = {}", f"{body}local got = next_one()\nlocal kept = {{}}")
        )
    )
    run_to(user, "local got")
    user.press("F11", "F10")
    assert "inner 7" in user.rows("variables")
    user.press("Shift+F11")
    assert "got 7" in user.rows("variables")


def test_hover_shows_the_value_in_the_paused_frame(user):
    line = run_to(user, 'slurm.log_info("reserved %s')
    view = user.editor.view
    cursor = view.document().find("job.job_id", view.document().findBlockByNumber(line - 1).position())
    cursor.setPosition(cursor.position() - 2)
    view.setTextCursor(cursor)
    point = view.cursorRect(cursor).center()
    QApplication.sendEvent(
        view.viewport(), QHelpEvent(QEvent.Type.ToolTip, point, view.viewport().mapToGlobal(point))
    )
    user.wait(lambda: "job.job_id = 1" in QTextDocumentFragment.fromHtml(QToolTip.text()).toPlainText())


def test_a_what_if_in_history_discards_the_later_events(user):
    user.press("F5")
    canvas, index = user.panel("timeline").canvas, user.workspace.recording.index
    call = next(call for call in index.call_list if "async" in call.started.hook)
    QTest.mouseDClick(canvas.viewport(), LEFT, pos=canvas.frame.box(call.position).center().toPoint())
    assert user.status.startswith("History: hres_controller_job_async_prerun on head (job 1")
    user.command("Force this hook", 'slurm.SUCCESS, "other"')
    user.run_to_hook("hres_node_job_prolog")
    assert "other" in user.panel("call").payload.toPlainText()
    assert "viewing history" not in user.notices
