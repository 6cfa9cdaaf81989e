"""A complete debugging session, and the four most common mistakes in a project."""

import pytest

from workbench.trace.file import read_trace


def test_a_session_from_the_first_hook_to_a_reopened_export(user, tmp_path):
    hooks = []
    while "hres_controller_job_prerun" not in hooks:
        hooks.append(user.panel("call").heading.hook.text())
        user.press("F8")
    assert hooks[0] == "hres_create_context"
    assert "hres_validate_args" in hooks

    line = user.line_of("return slurm.SUCCESS, session")
    user.click_gutter(line)
    user.press("F5")
    assert "Paused at a breakpoint in hres_controller_job_async_prerun" in user.status
    assert user.status.endswith(f"hres.lua:{line}")
    assert 'session "r-17"' in user.rows("variables")
    call = user.panel("call")
    user.open_row(call.stack, "table job")
    assert "job_id 1" in user.rows(call.stack)
    assert [row.split()[:3] for row in user.rows(call.stack) if " function" in row] == [
        ["1", "(-4)", "function"]
    ]

    user.press("F9")
    user.press_until("F8", "hres_node_job_prolog")
    user.click_tab("Payload", call)
    assert "Passed to this call: 4 bytes\nr-17" in call.payload.toPlainText()
    assert "72 2d 31 37" in call.payload.toPlainText()
    assert "left" in call.heading.deadline.text

    user.click_row_start("breakpoints", "Timeouts")
    user.press("F5")
    assert "Paused on a timeout in hres_node_job_prolog on n4" in user.status
    user.press("F5")
    assert "all expectations passed" in user.status
    assert call.heading.result.text().startswith("Timed out")

    user.press("Ctrl+E")
    form = user.form()
    user.fill(form.file.input, str(tmp_path / "report.slwtrace"))
    user.fill(form.note, "n4 never attaches")
    user.confirm(form)
    assert read_trace(tmp_path / "report.slwtrace").header.note == "n4 never attaches"

    jobs = [row for row in user.rows("jobs") if row[0].isdigit()]
    user.click_button("Open trace")
    assert user.status.startswith("Trace: ")
    assert "n4 never attaches" in user.notices
    assert [row for row in user.rows("jobs") if row[0].isdigit()] == jobs
    user.open_row("jobs", "4 PENDING", "n4 a call failed")
    user.click_row("jobs", "prolog timed out")
    assert call.heading.result.text().startswith("Timed out")
    assert "r-20" in call.payload.toPlainText()
    assert user.editor.view.isReadOnly()


@pytest.mark.parametrize(
    ("edit", "place", "message"),
    [
        pytest.param(
            {"hres": ("local kept = {}", "local kept = = {}")}, "hres.lua:70", "near '='", id="syntax-error"
        ),
        pytest.param(
            {"hres": ("function hres_node_task_epilog", "function hres_node_task_epilogue")},
            "hres.lua:",
            "hres_node_task_epilog",
            id="missing-hook",
        ),
        pytest.param({"resources": ("MODE_2", "MODE_9")}, "resources.yaml:2", "MODE_9", id="bad-resources"),
        pytest.param(
            {"hres": ("local kept = {}", "local kept = {} while true do end")},
            "hres.lua:70",
            "never returns",
            id="endless-loop",
        ),
    ],
)
def test_bad_input_is_reported_with_its_line_and_can_be_fixed_in_the_editor(
    open_window, copy_sample, edit, place, message
):
    user = open_window(copy_sample("device-reservation", **edit))
    if user.status.startswith("Paused"):
        user.press("F5")
    assert place in user.notices
    assert message in user.notices
    assert user.editor.current_file == place.partition(":")[0]
    assert any(place in row for row in user.rows("problems"))

    [(good, bad)] = edit.values()
    user.press("Ctrl+G")
    user.enter(str(user.line_of(bad)))
    fixed = user.editor.view.textCursor().block().text().replace(bad, good)
    user.press("End", "Shift+Home")
    user.type(fixed.strip())
    user.press("Escape", "Ctrl+Shift+F5")
    assert user.status.startswith("Paused at the start of hres_create_context")
    assert place not in user.notices
