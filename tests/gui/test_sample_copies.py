"""Editing the bundled samples, with real keys and clicks."""

import shutil

import pytest

from workbench.authoring import samples
from workbench.gui import sample_copies
from workbench.gui.main_window import notifications
from workbench.util.bundled import FIRST_SAMPLE


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Return a sample in a temporary installation, so that a failing test cannot change the real one."""
    for module in (sample_copies, notifications, samples):
        monkeypatch.setattr(module, "SAMPLES", tmp_path / "installation")
    return shutil.copytree(FIRST_SAMPLE, tmp_path / "installation" / FIRST_SAMPLE.name)


def open_from_the_menu(open_window, tmp_path):
    user = open_window(shutil.copytree(FIRST_SAMPLE, tmp_path / "other", dirs_exist_ok=True))
    user.command("Open sample")
    user.press("Return")
    return user


def test_an_edit_is_saved_in_a_copy_that_survives_an_upgrade(open_window, installed, tmp_path):
    original = (installed / "hres.lua").read_text()
    (installed / "hres.lua").chmod(0o444)
    user = open_from_the_menu(open_window, tmp_path)
    assert "your own copy" in user.notices
    user.press("Ctrl+Home")
    user.type("-- mine ")
    user.press("Ctrl+S")
    copy = user.workspace.project.folder
    user.window.close()
    assert (installed / "hres.lua").read_text() == original
    assert (copy / "hres.lua").stat().st_mode & 0o200

    (installed / "hres.lua").unlink()
    (installed / "hres.lua").write_text(f"-- upgraded\n{original}")
    user = open_from_the_menu(open_window, tmp_path)
    assert user.editor.text("hres.lua").startswith("-- mine ")
    user.click_button("Open an unchanged copy")
    assert user.editor.text("hres.lua").startswith("-- upgraded")
    assert "differs" not in user.notices
    assert (copy / "hres.lua").read_text().startswith("-- mine ")


def test_a_sample_that_cannot_be_copied_opens_in_the_installation(open_window, installed, tmp_path):
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings" / "samples").touch()
    user = open_from_the_menu(open_window, tmp_path)
    assert (user.workspace.project.folder, "an upgrade replaces" in user.notices) == (installed, True)


def test_a_path_that_the_user_gives_is_not_copied(open_window, installed):
    """Otherwise the window would not see what another editor or a terminal command sees."""
    user = open_window(installed)
    assert (user.workspace.project.folder, "an upgrade replaces" in user.notices) == (installed, True)
