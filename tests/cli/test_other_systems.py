"""Runs the command in an imitation of macOS, Windows, Ubuntu 24.04 or a terminal-only installation."""

import json
import shutil

import pytest

from tests.cli.support import project, workbench, write
from workbench.host.jail import status

MACOS = """
import ctypes, errno, os, pathlib, select, shutil, signal, sys

sys.platform = "darwin"
for name in ("sched_getaffinity", "sched_setaffinity", "O_PATH", "O_TMPFILE", "pipe2", "memfd_create",
             "eventfd", "pidfd_open", "setresuid", "setresgid", "getxattr", "fdatasync", "waitid", "unshare"):
    vars(os).pop(name, None)
del select.epoll, signal.SIGRTMIN, signal.SIGPWR
signal.SIGUSR1, signal.SIGUSR2, signal.SIGSTOP, signal.SIGCONT = 30, 31, 17, 19
errno.ENOTEMPTY, errno.EAGAIN = 66, 35
os.strerror = signal.strsignal = lambda number: "a text of the host"

def hide_proc(event, arguments):
    if event == "open" and str(arguments[0]).startswith("/proc/"):
        raise FileNotFoundError(2, "No such file or directory")

sys.addaudithook(hide_proc)
exists = pathlib.Path.exists
pathlib.Path.exists = lambda path: not str(path).startswith("/proc/") and exists(path)
"""
WINDOWS = """
import os, shutil, signal, subprocess, sys, click

sys.platform = "win32"
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
del os.fork, signal.SIGHUP, signal.SIGPIPE, signal.SIGALRM, signal.SIGKILL, signal.SIGPROF
"""
TERMINAL_ONLY = "import sys; sys.modules.update(dict.fromkeys(['PySide6', 'numpy', 'qasync', 'qtawesome']))"
SIGNAL_SCENARIO = """\
steps:
  - run: sbatch --resources=qpu:1 job.sh
  - until: {job: 1, state: RUNNING, within: 60}
  - sleep: 1
  - run: scancel --full --signal=USR1 1
  - until_idle
  - run: scontrol show job 1
"""


@pytest.fixture
def imitate(tmp_path):
    """Return a function that gives the environment in which every Python process first runs some code."""
    return lambda code: {"PYTHONPATH": str(write(tmp_path / "site", {"sitecustomize.py": code}))}


def test_a_run_on_macos_has_the_signal_numbers_and_error_texts_of_linux(tmp_path, imitate):
    prerun = 'slurm.log_info("%s %d", select(2, os.remove("/etc"))) return slurm.SUCCESS'
    folder = write(tmp_path / "project", project(SIGNAL_SCENARIO, hres_controller_job_prerun=prerun))
    on_linux = workbench("run", folder, "--verbose", "--trace", tmp_path / "linux.slwtrace")
    assert "ExitCode=0:10" in on_linux.stdout
    on_macos = workbench("run", folder, "--verbose", **imitate(MACOS))
    assert on_macos.returncode == 0
    assert on_linux.stdout.startswith(on_macos.stdout)
    assert workbench("trace", "replay", tmp_path / "linux.slwtrace", **imitate(MACOS)).returncode == 0


def test_on_macos_explore_works_and_the_linux_features_are_reported(tmp_path, imitate):
    folder, macos = write(tmp_path / "project", project()), imitate(MACOS)
    assert json.loads(workbench("explore", folder, "--runs", 3, "--json", **macos).stdout)["runs"] == 3
    report = json.loads(workbench("doctor", "--json", **macos).stdout)
    assert report["ok"]
    assert {check["name"] for check in report["checks"] if not check["works"]} == {"jail", "memory", "verify"}


def test_native_windows_is_refused_with_the_name_of_wsl(imitate):
    done = workbench("lint", "job_submit.lua", **imitate(WINDOWS))
    assert (done.returncode, done.stdout) == (2, "")
    assert "WSL 2" in done.stderr


@pytest.mark.parametrize("arguments", [["open"], ["doctor", "--install-desktop-entry"]])
def test_a_terminal_only_installation_says_how_to_get_the_window(tmp_path, imitate, arguments):
    desktop = {"QT_QPA_PLATFORM": "offscreen", "XDG_DATA_HOME": str(tmp_path)}
    done = workbench(*arguments, **desktop, **imitate(TERMINAL_ONLY))
    assert done.returncode == 2
    assert "only the terminal commands" in done.stderr
    assert "pipx install ." in done.stderr


@pytest.mark.parametrize("setting", ["1", "0", None])
def test_the_apparmor_remedy_is_given_only_if_apparmor_restricts_namespaces(tmp_path, monkeypatch, setting):
    if setting:
        (tmp_path / "setting").write_text(f"{setting}\n")
    monkeypatch.setattr(status, "_APPARMOR_RESTRICTION", tmp_path / "setting")
    monkeypatch.setattr(status, "probe", lambda: "bwrap: setting up uid map: Permission denied")
    monkeypatch.setattr(shutil, "which", lambda name: f"/opt/tools/{name}")
    profile = 'profile bwrap "/opt/tools/bwrap" flags=(unconfined) { userns, }'
    assert (profile in status.jail_status().fix) == (setting == "1")
