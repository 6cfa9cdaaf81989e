"""The Verdict panel, tested with real keys and clicks."""

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication, QTreeWidgetItemIterator

from workbench.gui.verdict.command_runner import as_commands


def paste(user, line):
    user.press("Ctrl+Shift+V")
    QApplication.clipboard().setText(line)
    user.press("Ctrl+V", "Return")
    panel = user.panel("verdict")
    user.wait(lambda: not panel.runner.waiting and as_commands(line)[-1] in panel.terminal.toPlainText())
    user.wait_until_idle()
    return panel


def headline(panel):
    return f"{panel.title.text()} {panel.detail.text()}"


def items(panel):
    return {iterator.value().text(0): iterator.value() for iterator in QTreeWidgetItemIterator(panel.fields)}


def cells(panel, name):
    return [items(panel)[name].text(column) for column in (1, 2, 3)]


def click_field(user, panel, name):
    item = items(panel)[name]
    panel.fields.scrollToItem(item)
    user.click(panel.fields.viewport(), QPoint(90, panel.fields.visualItemRect(item).center().y()))


def cursor_line(user):
    return user.editor.view.textCursor().blockNumber() + 1


def test_a_pasted_line_gets_its_verdict(open_window, copy_sample):
    user = open_window(copy_sample("submit-policy"))
    assert user.dock("verdict").is_in_front
    panel = paste(user, "$ sbatch --gres=gpu:2 \\\n  job.sh")
    assert headline(panel) == "Accepted as job 4 by slurm_job_submit"
    assert cells(panel, "tres_per_node") == ["--gres=gpu:2", '"gres/gpu:2"', ""]
    assert cells(panel, "time_limit") == ["", "4294967294.0 (NO_VAL, not given)", "60.0"]
    assert cells(panel, "account") == ["", "nil (not given)", ""]
    assert cells(panel, "begin_time") == ["", "0.0 (not given)", ""]
    assert panel.terminal.toPlainText().splitlines()[1:] == [
        "sbatch: No time limit was given, so it is 60 minutes.",
        "Submitted batch job 4",
        "exit 0",
    ]
    assert user.workspace.problems() == []
    click_field(user, panel, "partition")
    assert cursor_line(user) == user.line_of("job_desc.partition = GPU_PARTITION")

    paste(user, "sbatch -p gpu -J '<b>x</b>' job.sh")
    assert headline(panel) == "Rejected by slurm_job_submit with 2072 (ESLURM_INVALID_GRES)"
    user.click(panel.line)
    assert cursor_line(user) == user.line_of("return slurm.ESLURM_INVALID_GRES")
    paste(user, "sbatch -p nowhere job.sh")
    assert headline(panel) == "Rejected by Slurm after the script Invalid partition name specified"
    paste(user, "sbatch --bogus job.sh")
    assert headline(panel).startswith("Rejected before any script was called")
    assert "--bogus" in panel.detail.text()

    user.click(panel.earlier)
    assert "-p nowhere" in panel.terminal.toPlainText()
    user.click(panel.count)
    user.enter("debug --time=45")
    assert (panel.count.text(), panel.title.text()) == ("4 of 10", "Rejected")


def test_a_job_that_gets_an_id_and_can_never_run_is_rejected(open_window, copy_sample):
    user = open_window(copy_sample("submit-policy", job_submit=('PARTITION = "gpu"', 'PARTITION = "main"')))
    panel = paste(user, "sbatch --gpus-per-task=1 -n 8 job.sh")
    assert panel.title.text() == "Rejected by Slurm after the script"
    assert panel.detail.text().startswith("Requested node configuration is not available")
    paste(user, "sbatch --wait --quiet --wrap 'exit 3'")
    assert panel.title.text().startswith("Accepted as job")


def test_three_pasted_lines_are_three_requests(open_window, copy_sample):
    user = open_window(copy_sample("submit-policy"))
    panel = paste(user, "sbatch -t 5 job.sh\nsbatch -p gpu job.sh\nsbatch -t 7 job.sh\n")
    assert "Of your 3 commands, 2 succeeded and 1 failed." in user.notices
    assert (panel.count.text(), panel.title.text()) == ("9 of 9", "Accepted as job 5")
    user.click(panel.earlier)
    assert panel.title.text() == "Rejected"


def test_an_edit_applies_immediately_and_an_ignored_value_is_shown(open_window, copy_sample):
    user = open_window(copy_sample("submit-policy"))
    user.press("F5", "Ctrl+G")
    user.enter(str(user.line_of("if wants_gpus(job_desc)")))
    user.type("job_desc.user_id = 0 ")
    panel = paste(user, "-t 5 job.sh")
    assert headline(panel).endswith("although slurm_job_submit set a value that Slurm ignored")
    assert cells(panel, "user_id") == ["", "1000.0", "0 was ignored"]


def test_a_cli_filter_that_raises_lets_the_job_through(open_window, copy_sample):
    user = open_window(copy_sample("cli-defaults", cli_filter=('(options["time"] or "none")', "options.qos")))
    panel = paste(user, "sbatch -c 2 job.sh")
    assert headline(panel).endswith("although slurm_cli_pre_submit raised an error")
    assert cells(panel, "mem-per-cpu") == ["", "nil (not given)", '"4000"']
    assert cells(panel, "ntasks-per-node") == ["", '"-2" (not given)', ""]


def test_the_debugger_lists_all_of_job_desc(open_window, copy_sample):
    user = open_window(copy_sample("submit-policy"))
    user.open_row("variables", "job_desc {", "1 … 100")
    assert {"account nil", "num_tasks 4294967294.0 (NO_VAL, not given)"} <= set(user.rows("variables"))


def test_other_projects_keep_the_timeline_in_front(open_window, copy_sample):
    user = open_window(copy_sample("submit-policy"))
    user.open(copy_sample("device-reservation"))
    assert user.dock("timeline").is_in_front


@pytest.mark.parametrize(
    ("pasted", "lines"),
    [
        ("sbatch -t 5 \\\r\n\t-p a \\\n job.sh arg\n", ["sbatch -t 5 -p a job.sh arg"]),
        ("-N 2 job.sh", ["sbatch -N 2 job.sh"]),
        ("$ sbatch a.sh\r\n\r\n# it's next\n$ -N 2 b.sh", ["sbatch a.sh", "sbatch -N 2 b.sh"]),
        ("sbatch --wrap 'a\nb'\nsqueue", ["sbatch --wrap 'a\nb'", "squeue"]),
        ("sbatch my\\ job.sh", ["sbatch my\\ job.sh"]),
    ],
)
def test_pasted_text_is_split_into_commands(pasted, lines):
    assert as_commands(pasted) == lines
