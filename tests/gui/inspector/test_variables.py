"""Editing and copying values while the run is paused."""

import pytest
from PySide6.QtWidgets import QApplication

from workbench.engine.simulation import simulate

SCRIPT = """\
local limit = 5
function slurm_job_submit(job_desc, part_list, submit_uid)
  local rule = { ["end"] = 1, long = ("x"):rep(5000), list = {} }
  for n = 1, 300 do rule.list[n] = n end
  rule.self = rule
  local minutes = 10
  job_desc.time_limit = minutes + limit + rule["end"]
  return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
"""


@pytest.fixture
def paused(open_window, copy_sample):
    folder = copy_sample("submit-policy")
    (folder / "job_submit.lua").write_text(SCRIPT)
    user = open_window(folder)
    user.click_gutter(7)
    user.press("F5")
    return user


def set_value(user, row, text):
    user.click_row("variables", row)
    user.press("F2")
    user.enter(text)


def copied(user, tree, row):
    QApplication.clipboard().clear()
    user.click_row(tree, row)
    user.press("Ctrl+C")
    return user.wait(QApplication.clipboard().text)


def test_a_local_a_field_and_an_upvalue_are_edited_through_the_journal(paused):
    assert paused.panel("call").heading.result.text().startswith("Paused")
    set_value(paused, "minutes 10", "not lua (")
    paused.workspace.session.halted.emit()  # The pause after an action can arrive later than its error.
    assert "near" in paused.notices
    set_value(paused, "minutes 10", "100")
    assert "near" not in paused.notices
    assert "minutes 10 → 100" in paused.rows("variables")
    paused.open_row("variables", "rule {", "Upvalues")
    set_value(paused, "end 1", "2")
    set_value(paused, "limit 5", "limit * 4")
    paused.command("Remove all breakpoints")
    paused.press("F5")
    trace = paused.workspace.recording.trace
    assert [entry.action.source for entry in trace.journal()[1:]] == [
        "minutes = 100",
        'rule["end"] = 2',
        "limit = limit * 4",
    ]
    fields = paused.workspace.recording.index.call_list[0].review.fields
    assert [field.left for field in fields if field.name == "time_limit"] == ["122.0"]
    assert simulate(trace.header.setup, trace.journal()).events == list(trace.events)


def test_copying_a_table_gives_the_whole_value(paused):
    numbers = ", ".join(map(str, range(1, 301)))
    text = copied(paused, "variables", "rule {")
    for part in ('["end"] = 1', f'long = "{"x" * 5000}"', f"list = {{{numbers}}}", "self = {--[["):
        assert part in text
    paused.press("Ctrl+Shift+W")
    paused.enter("(function() return rule.list end)()")
    assert copied(paused, "variables", "(function()") == f"{{{numbers}}}"

    text = copied(paused, paused.panel("call").stack, "table part_list")
    assert ("…" in text, "--[[" in text) == (False, False)
    assert all(f'name = "{name}"' in text for name in ("debug", "gpu"))


def test_a_value_that_the_trace_has_in_part_is_copied_whole(open_window, copy_sample):
    folder = copy_sample("submit-policy")
    (folder / "job_submit.lua").write_text(SCRIPT.replace("return slurm.SUCCESS\n", "return rule.list\n"))
    (folder / "job.sh").write_text(f"#!/bin/sh\n#{'y' * 5000}\n")
    user = open_window(folder)
    stack = user.panel("call").stack
    copied(user, stack, "table job_desc")
    user.wait(lambda: "The value was copied." in user.notices)
    assert "y" * 5000 in QApplication.clipboard().text()
    user.press("F8")
    copied(user, stack, "[1]=1")
    user.wait(lambda: QApplication.clipboard().text() == f"{{{', '.join(map(str, range(1, 301)))}}}")


def test_no_value_is_marked_as_changed_in_a_new_run(paused):
    paused.editor.set_text("job_submit.lua", SCRIPT.replace("minutes = 10", "minutes = 20"))
    assert "minutes 10" in paused.rows("variables")
    paused.press("Ctrl+F5")
    assert "minutes 20" in paused.rows("variables")
