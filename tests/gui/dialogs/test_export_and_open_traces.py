"""Exports, and traces opened from a file."""

import shutil
import subprocess
import sys

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from tests.cli.support import PRERUN, project, write
from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.trace.file import read_trace, write_trace

TOKEN = "hunter2-9f8e7d6c"
WITH_TOKEN = {"resources": ("    config:\n", f"    config:\n      - {{name: api_token, value: {TOKEN}}}\n")}


def test_the_export_form_shows_and_hides_secrets(open_window, copy_sample, tmp_path):
    user = open_window(copy_sample("device-reservation", **WITH_TOKEN))
    user.press("F5", "Ctrl+E")
    form = user.form()
    user.wait(lambda: any(TOKEN in row for row in user.rows(form.contents)))
    assert any(row.startswith("hres.lua") for row in user.rows(form.contents))
    user.fill(form.mark, "r-18")
    user.press("Return")
    user.wait(lambda: any(row.startswith("r-18 marked by you") for row in user.rows(form.contents)))
    user.confirm(form)
    assert "2 values were hidden. A replay gave the same outcomes and findings." in user.notices
    exported = repr(read_trace(tmp_path / "device-reservation.slwtrace"))
    assert (TOKEN in exported, "r-18" in exported, "r-17" in exported) == (False, False, True)

    user.command("Copy as bug report")
    user.wait(lambda: "clipboard" in user.notices)
    assert "hres_node_job_prolog" in QApplication.clipboard().text()
    assert TOKEN not in QApplication.clipboard().text()

    user.command("Export as HTML")
    user.confirm(user.form())
    assert "<html" in (tmp_path / "device-reservation.html").read_text()


def test_the_export_names_a_value_that_changes_the_run_and_lets_the_user_keep_it(open_window, tmp_path):
    body = 'local api_key = "lic-48151623" assert(api_key:find("^lic")) return 0, "r-17"'
    user = open_window(write(tmp_path / "site", project(**{PRERUN: body})))
    user.press("F5", "Ctrl+E")
    form = user.form()
    user.wait(lambda: any("the value of api_key, in hres.lua:1" in row for row in user.rows(form.contents)))
    assert "r-17 4 bytes" in user.rows(form.contents)
    user.click(form.confirm)
    user.wait(form.error.isVisible)
    assert "caused by hiding REDACTED1" in form.error.text()
    assert (form.confirm.text(), (tmp_path / "site.slwtrace").exists()) == ("Export anyway", False)

    user.click_row_start(form.contents, "changes the run")
    user.click_row_start(form.contents, "r-17")
    user.wait(lambda: any(row.startswith("r-17 marked by you") for row in user.rows(form.contents)))
    user.confirm(form)
    exported = repr(read_trace(tmp_path / "site.slwtrace"))
    assert ("lic-48151623" in exported, "r-17" in exported) == (True, False)
    assert "1 value was hidden" in user.notices


def test_the_check_of_an_export_can_be_skipped(open_window, copy_sample, tmp_path):
    user = open_window(copy_sample("device-reservation", **WITH_TOKEN))
    user.press("F5", "Ctrl+E")
    form = user.form()
    QTest.mouseClick(form.confirm, Qt.MouseButton.LeftButton)
    user.wait(form.check_bar.isVisible)
    QTest.mouseClick(form.check_bar.skip, Qt.MouseButton.LeftButton)
    user.wait(lambda: "Exported" in user.notices)
    assert "replay" not in user.notices
    assert TOKEN not in repr(read_trace(tmp_path / "device-reservation.slwtrace"))


def test_a_trace_with_what_ifs_replays_after_its_project_is_deleted(user, tmp_path):
    user.run_to_hook("hres_node_job_prolog")
    user.command("Force this hook", "slurm.ERROR")
    user.console("scancel 2")
    user.press("F5", "Ctrl+E")
    form = user.form()
    user.click(form.hide_secrets, form.hide_secrets.rect().topLeft() + form.hide_secrets.rect().center() / 20)
    assert not form.hide_secrets.isChecked()
    user.confirm(form)
    shutil.rmtree(user.workspace.project.folder)
    replay = [sys.executable, "-m", "workbench", "trace", "replay", tmp_path / "device-reservation.slwtrace"]
    done = subprocess.run(replay, cwd=tmp_path / "settings", capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_trace_can_be_browsed_debugged_and_unpacked(open_window, copy_sample, tmp_path):
    folder = copy_sample("device-reservation")
    write_trace(tmp_path / "report.slwtrace", simulate(open_path(folder)))
    user = open_window(tmp_path / "report.slwtrace")
    assert not user.workspace.session.is_alive
    assert user.panel("log").lines.rowCount() > 10
    assert "alice$ scancel 3" in user.panel("console").output.toPlainText()
    assert any("hres_node_job_prolog" in row for row in user.rows("problems"))

    user.press_until("F8", "hres_controller_job_async_prerun")
    assert user.status.startswith("History")
    assert any("async prerun" in row for row in user.rows("threads"))
    assert any(row.startswith("async state") for row in user.rows("states"))
    user.press_until("F10", f"hres.lua:{user.line_of('local session = qpuctl')}")
    assert any(row.startswith('request "reserve') for row in user.rows("variables"))

    user.click_button("Unpack")
    form = user.form()
    user.click(form.confirm)
    assert "not empty" in form.error.text()
    user.fill(form.folder.input, str(tmp_path / "unpacked"))
    user.confirm(form)
    assert (tmp_path / "unpacked/hres.lua").read_bytes() == (folder / "hres.lua").read_bytes()
    assert not user.editor.view.isReadOnly()


def test_two_runs_are_compared(open_window, copy_sample, tmp_path):
    folder = copy_sample("device-reservation")
    write_trace(tmp_path / "before.slwtrace", simulate(open_path(folder)))
    script = folder / "hres.lua"
    script.write_text(script.read_text().replace("slurm.SUCCESS, session", 'slurm.SUCCESS, session .. ""'))
    user = open_window(folder)
    user.press("F5")
    user.command("Compare with a trace")
    chooser = user.form()
    user.fill(chooser.findChild(QLineEdit), "before.slwtrace")
    user.press("Return", "Return")
    user.activate_window()
    panel = user.panel("differences")
    user.wait(lambda: panel.placeholder.reason.text().startswith("The calls, results, payloads and jobs are"))

    user.click_button("Use this run as the baseline")
    script.write_text(script.read_text().replace('session .. ""', 'session .. "x"'))
    user.press("F5")
    user.wait(lambda: user.rows("differences"))
    user.click_row("differences", "r-17x")
    assert "r-17x" in user.panel("call").payload.toPlainText()


def test_exporting_a_paused_run_warns_that_later_events_are_missing(user):
    for is_paused in (True, False):
        user.press("Ctrl+E")
        assert user.form().unfinished.isVisible() == is_paused
        user.press("Esc")
        user.activate_window()
        user.press("F5")
