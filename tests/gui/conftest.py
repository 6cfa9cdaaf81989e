import os
import shutil

import pytest

from workbench.util.bundled import SAMPLES

if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture
def open_window(qtbot, tmp_path, monkeypatch):
    """Opens a window on a path. All the windows of one test share their settings."""
    from tests.gui.window_driver import WindowDriver

    monkeypatch.chdir(tmp_path)
    users = []

    def open_window(path):
        users.append(WindowDriver(tmp_path / "settings", path))
        return users[-1]

    yield open_window
    for user in users:
        user.close()


@pytest.fixture
def copy_sample(tmp_path):
    """A sample in a folder of its own, with some of its text replaced."""

    def copy_sample(sample, **edits):
        folder = shutil.copytree(SAMPLES / sample, tmp_path / sample)
        for file, (old, new) in edits.items():
            path = next(folder.glob(f"{file}.*"))
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new, 1))
        return folder

    return copy_sample


@pytest.fixture
def user(open_window, copy_sample):
    """At the first sample, paused in its first hook."""
    return open_window(copy_sample("device-reservation"))
