import configparser
import io
import json

import pytest

from tests.cli.support import workbench
from workbench import __version__
from workbench.cli import display
from workbench.cli.terminal import Terminal


def test_version():
    assert workbench("--version").stdout == f"Slurm Lua Workbench {__version__}\n"


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["chek"], "Did you mean 'check'?"),
        (["absent.lua"], "absent.lua: There is no such file or folder."),
        (["check", ".", "--lua", "5.1,5.2"], "'5.2' is not one of 5.1, 5.3, 5.4"),
        (["trace", "show", __file__, "--json"], "This is not a trace."),
    ],
)
def test_bad_usage_exits_2_on_standard_error(tmp_path, args, said):
    done = workbench(*args, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_without_a_display_the_sample_plays_in_the_terminal():
    done = workbench(PYTHONIOENCODING="ascii")
    assert done.returncode == 0
    assert done.stderr.startswith("There is no display.")
    assert done.stdout.startswith("device-reservation - ")


def test_a_missing_library_is_named_with_its_packages(monkeypatch):
    monkeypatch.setattr(display, "_is_missing", lambda library: "icccm" in library)
    message, fix = display.missing_libraries("xcb")
    assert "libxcb-icccm.so.4" in message
    assert "apt install libxcb-icccm4\n" in fix
    assert fix.endswith("dnf install xcb-util-wm")
    assert display.missing_libraries("offscreen") is None


@pytest.mark.parametrize(("no_color", "shown"), [("", "\x1b[32mok\x1b[0m\n"), ("1", "ok\n")])
def test_no_color(monkeypatch, no_color, shown):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("NO_COLOR", no_color)
    screen = io.StringIO()
    Terminal(screen).line(("ok", "good"))
    assert screen.getvalue() == shown


def test_the_shell_can_complete_a_command():
    assert "_SLURM_WORKBENCH_COMPLETE=bash_complete" in workbench("completion", "bash").stdout
    typed = {"COMP_WORDS": "slurm-workbench trace rep", "COMP_CWORD": "2"}
    assert workbench(_SLURM_WORKBENCH_COMPLETE="bash_complete", **typed).stdout == "plain,replay\n"


def test_doctor():
    works = {it["name"]: it["works"] for it in json.loads(workbench("doctor", "--json").stdout)["checks"]}
    assert {"Lua 5.1": True, "Lua 5.3": True, "Lua 5.4": True, "display": False}.items() <= works.items()


def test_the_desktop_entry_comes_with_its_icon(tmp_path):
    workbench("doctor", "--install-desktop-entry", XDG_DATA_HOME=str(tmp_path))
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(tmp_path / "applications/slurm-workbench.desktop")
    assert (
        "<svg" in (tmp_path / f"icons/hicolor/scalable/apps/{entry['Desktop Entry']['Icon']}.svg").read_text()
    )
