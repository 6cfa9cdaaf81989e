import os
import shutil

import pytest

from workbench.util.bundled import SAMPLES

if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture
def open_window(qtbot, tmp_path, monkeypatch):
    """Return a function that opens a window on a path. The windows of one test share their settings."""
    from tests.gui.window_driver import WindowDriver

    monkeypatch.chdir(tmp_path)
    drivers = []

    def open_window(path):
        drivers.append(WindowDriver(tmp_path / "settings", path))
        return drivers[-1]

    yield open_window
    for driver in drivers:
        driver.close()


@pytest.fixture
def copy_sample(tmp_path):
    """Return a function that copies a sample. `hres=(old, new)` replaces text in the file `hres.*`."""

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
    """Return a driver for a window on the sample device-reservation, paused in its first hook."""
    return open_window(copy_sample("device-reservation"))
