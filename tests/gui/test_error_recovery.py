"""After an external failure, the window shows a clear message, loses no work and stays usable."""

import shutil

import pytest

from workbench.gui.state.preferences import Preferences
from workbench.trace.file import read_trace


@pytest.mark.parametrize(
    "content", [b'{"version": 1, "rec', b"\xff\x00", b'{"version": 99}', b'{"theme": 3}']
)
def test_corrupt_settings_are_renamed_and_replaced_by_defaults(qapp, tmp_path, content):
    (tmp_path / "settings.json").write_bytes(content)
    preferences = Preferences(tmp_path)
    preferences.save()
    assert "defaults are used" in preferences.load_error
    assert (tmp_path / "settings.json.old").read_bytes() == content
    assert not Preferences(tmp_path).load_error


def test_settings_that_cannot_be_read_or_saved_do_not_stop_the_work(open_window, copy_sample, tmp_path):
    (tmp_path / "settings").write_text("a file where the folder should be")
    user = open_window(copy_sample("device-reservation"))
    user.wait(lambda: "are not being saved" in user.notices)
    user.press("F5")
    assert user.status.startswith("Ended")


def test_the_trace_and_unsaved_edits_survive_a_killed_worker_process(user, tmp_path):
    user.press_until("F8", "async_prerun")
    user.press("Ctrl+End")
    user.type("-- mine")
    user.workspace.session.engine.process.kill()
    user.wait(lambda: "worker process ended" in user.notices)
    assert user.editor.view.toPlainText().endswith("-- mine")
    user.press("Ctrl+E")
    user.confirm(user.form())
    assert read_trace(tmp_path / "device-reservation.slwtrace").events == user.workspace.recording.events
    user.press("F5")
    assert "all expectations passed" in user.status


def test_a_project_deleted_while_open_can_be_written_back(user):
    folder = user.workspace.project.folder
    script = (folder / "hres.lua").read_bytes()
    shutil.rmtree(folder)
    user.press("F5")
    assert user.status.startswith("Ended")
    user.press("F5")
    assert "no longer exists" in user.notices
    user.click_button("Save as project")
    user.confirm(user.form())
    assert (folder / "hres.lua").read_bytes() == script
    assert user.status.startswith("Paused")


def test_a_full_disk_keeps_the_export_form_and_its_note(user, tmp_path, monkeypatch):
    def fail_with_full_disk(descriptor):
        raise OSError(28, "No space left on device")

    user.press("Ctrl+E")
    form = user.form()
    user.fill(form.note, "a long story")
    with monkeypatch.context() as disk:
        disk.setattr("os.fsync", fail_with_full_disk)
        user.click(form.confirm)
        user.wait(lambda: "No space left" in form.error.text())
    assert not list(tmp_path.glob("*.slwtrace"))
    user.confirm(form)
    assert read_trace(tmp_path / "device-reservation.slwtrace").header.note == "a long story"


def test_a_failed_open_does_not_affect_the_current_run(user, tmp_path):
    (tmp_path / "cut.slwtrace").write_bytes(b"\x1f\x8b not a trace")
    for name in ("cut.slwtrace", "absent"):
        user.open(tmp_path / name)
        assert name in user.notices
        assert user.status.startswith("Paused")
    user.press("F5")
    assert "all expectations passed" in user.status


def test_a_bad_scenario_opens_at_its_line_and_runs_once_saved(open_window, copy_sample):
    folder = copy_sample("device-reservation", **{"busy-morning": ("  - sleep: 2", "  - slep: 2")})
    user = open_window(folder)
    line = user.line_of("slep")
    assert f"busy-morning.scenario.yaml:{line}" in user.notices
    assert user.editor.current_line == line
    assert user.panel("jobs").placeholder.reason.text() == "The run could not start."
    user.press("Ctrl+1", "End", *["Left"] * 4)
    user.type("e")
    user.press("Ctrl+S")
    assert user.status.startswith("Paused")
    assert not user.notices


def test_an_edit_that_cannot_be_saved_is_still_run(user, monkeypatch):
    def fail_as_read_only(path, data):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr("workbench.gui.editor.page.write_file", fail_as_read_only)
    user.type("local mine = 42 ")
    user.press("Escape", "Ctrl+Shift+F5", "F10")
    assert user.editor.unsaved_files == ["hres.lua"]
    assert "mine 42" in user.rows("variables")
    assert not user.editor.view.isReadOnly()
