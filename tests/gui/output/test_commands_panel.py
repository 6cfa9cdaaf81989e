"""The commands and what-ifs that are kept between runs, and their results before and after an edit."""

import pytest
from PySide6.QtWidgets import QApplication

from workbench.engine.simulation import simulate
from workbench.reports import describe
from workbench.trace.events import Journaled


def paste(user, keys, *lines):
    user.press(keys)
    QApplication.clipboard().setText("\n".join(lines))
    user.press("Ctrl+V", "Return")
    user.wait(lambda: len(user.workspace.kept.steps) >= len(lines))
    user.wait_until_idle()


def replace_line(user, old, new):
    user.press("Ctrl+1", "Ctrl+G")
    user.enter(str(user.line_of(old)))
    user.press("Home", "Shift+End")
    user.type(new)
    user.press("Escape")


def own_rows(user):
    rows = user.rows("commands")
    return rows[: next((n for n, row in enumerate(rows) if row.startswith("The scenario's")), None)]


def story(user):
    index = user.workspace.recording.index
    return [(event.time_us, describe.event(event, index)) for event in index.events]


def test_ten_requests_are_repeated_after_an_edit_and_show_what_changed(open_window, copy_sample):
    user = open_window(copy_sample("submit-policy"))
    lines = [f"sbatch -t {minutes} {'--gpus=1 ' * (minutes <= 3)}job.sh" for minutes in range(1, 11)]
    paste(user, "Ctrl+Shift+V", *lines)
    replace_line(user, "local CPUS_PER_GPU", "local CPUS_PER_GPU = 4")
    user.click_button("Run again")
    assert user.dock("commands").is_in_front
    assert "The last edit changed the result of 5 of 16 commands." in user.notices
    rows = own_rows(user)
    assert rows[0] == f'alice$ {lines[0]} cpus_per_tres: "gres/gpu:8" → "gres/gpu:4" 1 change'
    assert [row.endswith("same") for row in rows] == [False] * 3 + [True] * 7

    user.press("F5")  # Running again without an edit keeps the comparison.
    assert own_rows(user) == rows

    replace_line(user, "job_desc.partition = GPU_PARTITION", "if job_desc.time_limit == 1 then return -1 end")
    user.press("F5")
    rows = own_rows(user)
    assert "Accepted → Rejected by slurm_job_submit" in rows[0]
    assert rows[-1].endswith("same")  # Its job id has changed, which does not count.


def test_a_command_can_be_edited_and_removed_and_the_list_cleared(open_window, copy_sample):
    user = open_window(copy_sample("submit-policy"))
    user.press("F5")
    paste(user, "Ctrl+8", "sbatch -t 1 job.sh", "sbatch -t 2 job.sh", "squeue -h -o %l")
    user.click_row("commands", "-t 2")
    user.press("F2")
    user.enter("sbatch -t 9 job.sh")
    assert own_rows(user)[1] == "alice$ sbatch -t 9 job.sh Run again to see its result."
    user.click_row_end("commands", "-t 1")
    user.press("Ctrl+F5")
    assert len(own_rows(user)) == 2
    assert user.panel("console").output.toPlainText().endswith("alice$ squeue -h -o %l\n9:00")
    user.press("Ctrl+Shift+K")
    user.click_button("Clear your commands")
    user.press("F5")
    assert own_rows(user) == []
    assert not user.workspace.recording.index.all(Journaled)


def test_a_console_job_can_be_caught_and_a_new_run_catches_it_too(user):
    user.press("F5")
    user.console("sbatch --wrap 'sleep 100'")
    assert "Paused after your command" in user.status
    assert user.console("squeue -h -j 6 -o %T").endswith("PENDING")
    user.console("sleep 20")
    assert user.console("squeue -h -j 6 -o %T").endswith("RUNNING")
    user.console("scancel 6")
    if user.workspace.session.pause:
        user.press("F5")
    assert any(row.startswith("6 CANCELLED") for row in user.rows("jobs"))
    first = story(user)
    user.press("F5")
    assert story(user) == first


@pytest.mark.parametrize(
    "what_if", [("Force this hook", "slurm.ERROR"), ("Make this hook slow", "600"), ("Cancel a job", "job 1")]
)
def test_a_what_if_is_repeated_in_the_same_call_after_an_edit(user, what_if):
    def outcomes():
        index = user.workspace.recording.index
        return [(describe.call_title(call), call.outcome) for call in index.call_list]

    user.run_to_hook("node_job_prolog")
    user.press("F10")
    user.command(*what_if)
    user.press("F5")
    first, first_outcomes = story(user), outcomes()
    user.press("F5")
    assert story(user) == first

    replace_line(user, "local kept = {}", "local kept = {}\rlocal more = 1\rmore = 2")
    user.press("F5")
    assert outcomes() == first_outcomes
    trace = user.workspace.recording.trace
    assert len(trace.journal()) == 1
    assert simulate(trace.header.setup, trace.journal()).events == list(trace.events)


def test_stepping_back_neither_loses_nor_repeats_a_command(open_window, copy_sample):
    user = open_window(copy_sample("submit-policy"))
    paste(user, "Ctrl+Shift+V", "sbatch -t 1 job.sh", "sbatch -t 2 job.sh")
    user.press("F5")
    first = story(user)
    user.press("Shift+F8", "Shift+F8", "F10", "F5")
    assert story(user) == first

    user.press("Shift+F8", "Shift+F8", "Shift+F8", "F10")
    user.command("Force this hook", "slurm.ERROR")
    user.press("F5")
    assert [row.split(" job.sh")[0] for row in own_rows(user)] == [
        "slurm_job_submit returns slurm.ERROR",
        "alice$ sbatch -t 1",
        "alice$ sbatch -t 2",
    ]
    assert len(user.workspace.recording.trace.journal()) == 3


def test_a_what_if_whose_call_no_longer_happens_is_marked(user):
    user.run_to_hook("node_job_prolog")
    user.command("Force this hook", "slurm.ERROR")
    replace_line(user, "function hres_node_job_prolog", "function unused(ctx, job, prep)")
    user.press("Ctrl+F5")
    while user.workspace.session.pause:
        user.press("F5")
    assert "Not applied" in own_rows(user)[0]


def test_each_scenario_has_its_own_commands(user):
    user.console("sinfo")
    user.command("Select scenario", "controller-crash")
    assert own_rows(user) == []
    user.command("Select scenario", "busy-morning")
    assert own_rows(user)[0].startswith("alice$ sinfo")


def test_a_call_says_that_a_repeated_what_if_forced_its_result(user):
    user.run_to_hook("node_job_prolog")
    user.command("Force this hook", "slurm.ERROR")
    user.press("Ctrl+F5")
    assert "This run repeats what you entered earlier (1 action)." in user.notices
    user.click_row("jobs", "1 PENDING")
    assert "result forced by a what-if" in user.panel("call").heading.result.text()


def test_actions_in_a_waiting_hook_and_after_a_command_repeat_exactly(user):
    user.run_to_hook("async_prerun")
    user.command("Hold or release", "Hold")
    user.press("F5")
    user.console("squeue")
    user.command("Hold or release", "Release")
    user.press("F5")
    user.console("sbatch anneal.sh")
    user.command("Restart the controller")
    user.console("sleep 5")
    user.command("Fail a node", "n1")
    user.press("F5")
    first = story(user)
    assert len(own_rows(user)) == 7
    user.press("Ctrl+F5")
    assert story(user) == first


def test_a_command_follows_its_job_when_an_edit_changes_the_ids(open_window, copy_sample):
    user = open_window(copy_sample("submit-policy"))
    user.press("F5")
    submissions = [f"sbatch --hold -t {minutes} job.sh" for minutes in (1, 2, 3)]
    paste(user, "Ctrl+8", *submissions, "scancel 4", "scancel 5")
    line = "if wants_gpus(job_desc) then"
    replace_line(user, line, f"if job_desc.time_limit == 1 then return -1 else{line}")
    for _ in range(2):
        user.press("Esc", "Ctrl+F5")
        assert own_rows(user)[3].startswith("alice$ scancel 4 Not applied")
        assert own_rows(user)[4].startswith("alice$ scancel 4 Exit status 0")
        assert [row.split()[1] for row in user.rows("jobs") if row[:2] in ("4 ", "5 ")] == [
            "CANCELLED",
            "PENDING",
        ]


def test_commands_survive_saving_as_a_project_and_renaming_the_scenario(user, tmp_path):
    user.console("sinfo")
    user.command("Save as project")
    user.answer(str(tmp_path / "saved"))
    assert user.workspace.project.folder == tmp_path / "saved"
    user.click_row("project", "busy-morning")
    user.press("F2")
    user.answer("renamed.scenario.yaml")
    user.press("Ctrl+F5")
    assert own_rows(user)[0].startswith("alice$ sinfo")
