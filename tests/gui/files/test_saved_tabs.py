from workbench.authoring.samples import list_samples
from workbench.gui.state.preferences import Preferences
from workbench.plugins import KINDS
from workbench.util.bundled import FIRST_SAMPLE


def test_the_next_start_restores_the_project_its_tabs_cursors_and_font_size(user, open_window, tmp_path):
    user.press("Ctrl+G")
    user.enter("90")
    user.press("Ctrl+P")
    user.enter("resources.yaml")
    user.press("Down", "Down", "End", "Space", "Ctrl+=", "Ctrl+=")  # The space leaves unsaved text.
    tabs, size = user.editor.tabs(), user.editor.view.font().pointSizeF()
    position = user.window.status.cursor_position.text()
    user.window.close()

    user = open_window(Preferences(tmp_path / "settings").last_project())
    assert user.status.startswith("Paused")
    assert [(t.file, t.line, t.column) for t in user.editor.tabs()] == [
        (t.file, t.line, t.column) for t in tabs
    ]
    assert (user.editor.current_file, user.editor.view.font().pointSizeF()) == ("resources.yaml", size)
    assert user.window.status.cursor_position.text() == position
    assert position.startswith("Ln 3, Col ")
    user.press("F10")
    assert user.status.endswith(f"{user.editor.current_file}:{user.editor.current_line}")


def test_a_project_that_no_longer_exists_is_not_restored(qapp, tmp_path):
    preferences = Preferences(tmp_path)
    preferences.add_recent(tmp_path / "gone")
    assert preferences.last_project() is None


def test_the_first_sample_says_what_it_shows_and_others_are_found_by_plugin_kind(open_window):
    user = open_window(FIRST_SAMPLE)
    assert "reserves quantum devices" in user.notices
    user.command("Open sample")
    user.type("burst_buffer")
    rows = user.rows(user.quick_pick.list)
    assert [row.split()[0] for row in rows] == ["scratch-staging", "whole-job"]
    assert "flash pool" in rows[0]
    user.press("Return")
    assert user.editor.current_file == "burst_buffer.lua"


def test_every_sample_has_a_description_and_every_plugin_kind_has_a_sample():
    samples = list_samples()
    assert all(sample.summary.endswith(".") and sample.kinds for sample in samples)
    assert {kind for sample in samples for kind in sample.kinds} == {kind.declaration.kind for kind in KINDS}


def test_unsaved_text_is_restored_although_its_file_was_deleted(user, open_window):
    folder = user.workspace.project.folder
    user.press("Ctrl+P")
    user.enter("README.md")
    user.type("mine ")
    user.window.close()
    (folder / "README.md").unlink()
    user = open_window(folder)
    assert user.editor.view.text.startswith("mine ")
    user.press("Ctrl+S")
    assert (folder / "README.md").read_text().startswith("mine ")
