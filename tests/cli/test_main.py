import configparser
import io
import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.cli.support import COMMAND, environment, project, workbench, write
from workbench import __version__
from workbench.cli import display
from workbench.cli.output.terminal import Terminal


def test_version_option_prints_the_version():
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


def test_without_a_display_the_sample_runs_in_the_terminal():
    done = workbench(PYTHONIOENCODING="ascii")
    assert done.returncode == 0
    assert done.stderr.startswith("There is no display.")
    assert done.stdout.startswith("device-reservation - ")


def test_a_missing_library_is_named_with_its_packages(monkeypatch):
    monkeypatch.setattr(display, "_is_missing", lambda library: "icccm" in library)
    message, fix = display.check_libraries("xcb")
    assert "libxcb-icccm.so.4" in message
    assert "apt install libxcb-icccm4\n" in fix
    assert fix.endswith("dnf install xcb-util-wm")
    assert display.check_libraries("offscreen") is None


@pytest.mark.parametrize(("no_color", "shown"), [("", "\x1b[32mok\x1b[0m\n"), ("1", "ok\n")])
def test_no_color_turns_colours_off(monkeypatch, no_color, shown):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("NO_COLOR", no_color)
    screen = io.StringIO()
    Terminal(screen).line(("ok", "good"))
    assert screen.getvalue() == shown


def test_the_shell_can_complete_a_command():
    assert "_SLURM_WORKBENCH_COMPLETE=bash_complete" in workbench("completion", "bash").stdout
    typed = {"COMP_WORDS": "slurm-workbench trace rep", "COMP_CWORD": "2"}
    assert workbench(_SLURM_WORKBENCH_COMPLETE="bash_complete", **typed).stdout == "plain,replay\n"


def test_doctor_reports_what_works():
    works = {
        check["name"]: check["works"] for check in json.loads(workbench("doctor", "--json").stdout)["checks"]
    }
    assert {"Lua 5.1": True, "Lua 5.3": True, "Lua 5.4": True, "display": False}.items() <= works.items()


def test_the_desktop_entry_comes_with_its_icon(tmp_path):
    workbench("doctor", "--install-desktop-entry", XDG_DATA_HOME=str(tmp_path))
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(tmp_path / "applications/slurm-workbench.desktop")
    assert (
        "<svg" in (tmp_path / f"icons/hicolor/scalable/apps/{entry['Desktop Entry']['Icon']}.svg").read_text()
    )


def workbench_after(preparation, *args):
    """Runs the command in an interpreter that has first run the Python code `preparation`."""
    code = f"{preparation}\nfrom workbench.cli import main\nmain()"
    command = [sys.executable, "-c", code, *map(str, args)]
    return subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=120)


def test_exit_handlers_run():
    done = workbench_after("import atexit; atexit.register(print, 'goodbye')", "--version")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "goodbye")


def test_help_does_not_import_the_engine():
    imported = workbench("--help", PYTHONPROFILEIMPORTTIME="1").stderr.split()
    assert "workbench.cli.options" in imported
    assert not {"workbench.engine", "workbench.explore", "lupa", "PySide6"} & set(imported)


def test_explore_works_without_cpu_affinity(tmp_path):
    arguments = ("explore", write(tmp_path, project()), "--runs", 3, "--json")
    done = workbench_after("import os; vars(os).pop('sched_getaffinity', None)", *arguments)
    assert (done.returncode, json.loads(done.stdout)["runs"]) == (0, 3)


@pytest.mark.parametrize("has_proc", [True, False])
def test_doctor_says_whether_memory_is_limited(tmp_path, has_proc):
    statistics = tmp_path / "statm"
    if has_proc:
        statistics.touch()
    patch = f"from workbench.worker import process; process._MEMORY_STATISTICS = process.Path('{statistics}')"
    report = json.loads(workbench_after(patch, "doctor", "--json").stdout)
    works = {check["name"]: check["works"] for check in report["checks"]}
    assert (report["ok"], works["memory"]) == (True, has_proc)


def test_a_terminal_gets_a_progress_bar_that_is_erased(tmp_path):
    screen, terminal = os.openpty()
    command = [*COMMAND, "check", write(tmp_path, project()), "--lua", "5.3,5.4"]
    done = subprocess.run(command, env=environment(TERM="xterm"), stdout=subprocess.PIPE, stderr=terminal)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as reader, suppress(OSError):  # Linux ends the input with EIO.
        while piece := reader.read(4096):
            shown += piece
    assert (done.returncode, b"\x1b" in done.stdout) == (0, False)
    assert f"1/2  {tmp_path}/one.scenario.yaml".encode() in shown
    assert shown.endswith(b"\n\x1b[A\x1b[2K")
