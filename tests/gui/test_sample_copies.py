"""Editing the bundled samples, with real keys and clicks."""

import json
import shutil

import pytest

from tests.engine.projects import project
from tests.support import simulate_project
from workbench.gui import sample_copies
from workbench.gui.editor.drafts import Draft, DraftContent, digest
from workbench.gui.main_window import notifications
from workbench.trace.file import write_trace
from workbench.util.bundled import FIRST_SAMPLE


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Return a sample in a temporary installation, so that a failing test cannot change the real one."""
    for module in (sample_copies, notifications):
        monkeypatch.setattr(module, "SAMPLES", tmp_path / "installation")
    return shutil.copytree(FIRST_SAMPLE, tmp_path / "installation" / FIRST_SAMPLE.name)


def test_an_edit_is_saved_in_a_copy_that_survives_an_upgrade(open_window, installed):
    original = (installed / "hres.lua").read_text()
    user = open_window(installed)
    user.press("Ctrl+Home")
    user.type("-- mine ")
    user.press("Ctrl+S")
    copy = user.workspace.project.folder
    user.window.close()
    assert (installed / "hres.lua").read_text() == original

    (installed / "hres.lua").write_text(f"-- upgraded\n{original}")
    user = open_window(installed / "unhealthy-rack.scenario.yaml")
    assert user.workspace.project.path == copy / "unhealthy-rack.scenario.yaml"
    assert user.editor.text("hres.lua").startswith("-- mine ")
    user.click_button("Open an unchanged copy")
    assert user.editor.text("hres.lua").startswith("-- upgraded")
    assert "differs" not in user.notices
    assert (copy / "hres.lua").read_text().startswith("-- mine ")


def test_the_copy_of_a_read_only_sample_is_writable(open_window, installed):
    (installed / "hres.lua").chmod(0o444)
    user = open_window(installed)
    assert (user.workspace.project.folder / "hres.lua").stat().st_mode & 0o200


def test_text_that_could_not_be_saved_in_the_installation_moves_to_the_copy(open_window, installed, tmp_path):
    draft = Draft(tmp_path / "settings" / "drafts", installed / "README.md")
    draft.save(DraftContent("mine", digest((installed / "README.md").read_bytes())))
    draft.release()
    assert open_window(installed).editor.text("README.md") == "mine"


def test_a_sample_that_cannot_be_copied_opens_with_a_warning(open_window, installed, tmp_path):
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings" / "samples").touch()
    user = open_window(installed)
    assert user.status.startswith("Paused")
    assert "could not be copied" in user.notices


@pytest.mark.parametrize("entry", ["", "hres.lua"])
def test_what_an_earlier_version_stored_for_a_sample_moves_to_the_copy(
    open_window, installed, tmp_path, entry
):
    stored = {
        "breakpoints": [{"on": "line", "file": "hres.lua", "line": 80}],
        "watches": ["ctx.name"],
        "tabs": [{"file": "hres.lua", "line": 30}],
        "current_tab": "hres.lua",
    }
    path = str(installed / entry)
    settings = {"version": 1, "recent": [path, str(tmp_path / "other")], "projects": {path: stored}}
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings" / "settings.json").write_text(json.dumps(settings))
    open_window(installed / entry).window.close()

    user = open_window(installed / entry)
    assert user.workspace.project.folder == tmp_path / "settings" / "samples" / installed.name
    assert [point.line for point in user.workspace.breakpoints.all()] == [80]
    assert user.workspace.project.settings.watches == ["ctx.name"]
    assert [(tab.file, tab.line) for tab in user.editor.tabs()] == [("hres.lua", 30)]
    user.press("Ctrl+R")
    assert [row.split()[0] for row in user.rows(user.quick_pick.list)] == ["other"]


def test_a_trace_in_a_sample_opens_where_it_is(open_window, installed):
    """A copy would still be shown after the trace has been recorded again."""
    path = installed / "run.slwtrace"
    write_trace(path, simulate_project(project()))
    assert open_window(path).workspace.project.path == path


def test_a_script_next_to_the_samples_opens_where_it_is(open_window, installed):
    path = shutil.copy(installed / "hres.lua", installed.parent / "hres.lua")
    assert open_window(path).workspace.project.path == path
