"""Import site and the Impact panel, with real keys and clicks."""

import csv
import shutil

import pytest
from PySide6.QtCore import QPoint

from tests.impact.support import import_rows, row, submit_script
from workbench.util.bundled import SAMPLES

SAMPLE = SAMPLES / "policy-impact"


def compare(user):
    panel = user.panel("impact")
    user.wait(panel.button.isEnabled)
    user.click(panel.button)
    user.wait(lambda: panel.comparison.progress is None)
    return panel


def click_job(user, panel, number):
    user.click(panel.table.viewport(), panel.table.visualRect(panel.table.model().index(number, 0)).center())


def test_a_site_is_imported_and_a_changed_job_is_debugged(open_window, tmp_path):
    user = open_window(SAMPLE)
    user.command("Import site")
    form = user.form()
    user.fill(form.project.input, str(tmp_path / "site"))
    user.click(form.confirm)
    user.wait(lambda: user.workspace.project.folder == tmp_path / "site")
    summary = user.form()
    assert "sacct.txt: sacct -P" in summary.details.toPlainText()
    shutil.copy(SAMPLE / "job_submit.lua", tmp_path / "site/new.lua")
    user.click(summary.confirm)
    user.press("Ctrl+F5")
    user.command("Impact")

    panel = compare(user)
    assert (panel.chart.count(), len(panel.table.jobs)) == (4, 90)
    user.click(panel.chart.viewport(), QPoint(30, 5))
    assert len(panel.table.jobs) == 19
    user.fill(panel.search, "behind-gate")
    assert [job.job_id for job in panel.table.jobs] == [5]

    click_job(user, panel, 0)
    user.wait(lambda: user.dock("verdict").is_in_front)
    verdict = user.panel("verdict")
    user.wait(lambda: "Invalid qos" in verdict.terminal.toPlainText())
    assert user.workspace.editor.current_file == "new.lua"
    user.click_button("Use the old script")
    user.wait(lambda: "Submitted batch job" in verdict.terminal.toPlainText())
    user.click_button("Use the new script")
    user.wait(lambda: "Invalid qos" in verdict.terminal.toPlainText())
    user.click_button("Debug")
    user.wait(lambda: user.workspace.session.frame)
    assert (user.workspace.session.frame.place.file, user.workspace.session.frame.place.line) == (
        "new.lua",
        15,
    )


@pytest.fixture
def small_site(tmp_path):
    import_rows(tmp_path, [row(1, "srun --reservation=gone hostname", "hostname")])
    return tmp_path / "project"


def test_an_unchanged_copy_changes_nothing_and_its_jobs_still_open(open_window, small_site):
    user = open_window(small_site)
    user.command("Impact")
    user.click_button("Edit a copy")
    panel = compare(user)
    assert user.workspace.editor.current_file == "job_submit_new.lua"
    assert panel.summary.text() == "job_submit_new.lua: The new script changes 0 of 1 job."
    click_job(user, panel, 0)
    user.wait(lambda: user.dock("verdict").is_in_front)
    user.wait(lambda: user.workspace.recording.trace.header.setup.scenario == "job-1.scenario.yaml")
    user.wait(lambda: user.panel("verdict").title.text().startswith("Accepted"))


def test_a_script_that_does_not_load_is_shown_with_its_line(open_window, small_site):
    (small_site / "broken.lua").write_text(submit_script("x = = 1"))
    user = open_window(small_site)
    user.command("Impact")
    panel = compare(user)
    user.wait(lambda: "broken.lua:2:" in panel.placeholder.reason.text())


def test_the_result_is_saved_as_csv(open_window, small_site, tmp_path):
    (small_site / "new.lua").write_text(submit_script('desc.partition = "long"'))
    user = open_window(small_site)
    user.command("Impact")
    user.click(compare(user).export)
    user.form()
    user.press("Ctrl+A", settle=False)
    user.type(str(tmp_path / "jobs.csv"))
    user.press("Return", settle=False)
    user.wait((tmp_path / "jobs.csv").exists)
    (cells,) = csv.DictReader((tmp_path / "jobs.csv").read_text("utf-8-sig").splitlines())
    assert (cells["job_id"], cells["after_partition"]) == ("1", "long")


def test_a_comparison_is_cancelled_and_started_again(open_window, small_site):
    (small_site / "new.lua").write_text(submit_script('string.find(("a"):rep(60), ("a*"):rep(30) .. "b")'))
    user = open_window(small_site)
    user.command("Impact")
    panel = user.panel("impact")
    user.wait(panel.button.isEnabled)
    user.click(panel.button)
    assert panel.button.text() == "Cancel"
    user.click(panel.button)
    assert (panel.button.text(), panel.comparison.report, panel.comparison.error) == ("Compare", None, None)
    (small_site / "new.lua").write_text(submit_script())
    assert len(compare(user).table.jobs) == 1


def test_a_result_is_out_of_date_after_an_edit_or_with_another_release(open_window, small_site):
    user = open_window(small_site)
    user.command("Impact")
    user.click_button("Edit a copy")
    panel = compare(user)
    assert not panel.out_of_date.isVisible()
    user.editor.focus()
    user.press("Space")
    assert "job_submit_new.lua has changed" in panel.out_of_date.label.text()
    user.click_button("Compare again", panel)
    user.wait(lambda: panel.comparison.report)
    assert not panel.out_of_date.isVisible()
    user.command("Select Slurm release", "24.11")
    assert not panel.out_of_date.isHidden()
    assert "the Slurm release has changed" in panel.out_of_date.label.text()
