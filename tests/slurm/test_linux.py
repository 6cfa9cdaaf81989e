"""Simulated signals and error texts are those of Linux, whatever the host system is."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from workbench.slurm import linux

# The host's values are replaced before the workbench is imported, so that no module can copy them.
ON_ANOTHER_SYSTEM = """
import enum, errno, os, signal

signal.Signals = enum.IntEnum("Signals", {"SIGKILL": 9, "SIGUSR1": 30})
signal.SIGUSR1 = signal.Signals.SIGUSR1
signal.strsignal = os.strerror = lambda number: "the host's text"
errno.EAGAIN = 35

from tests.commands.terminal import Terminal

terminal = Terminal()
terminal.ok("sbatch job.sh")
terminal.sleep(10)
print(terminal("scancel --verbose --signal=USR1 1").err)
terminal.sleep(1)
print(terminal.ok("scontrol errnumstr 11"))
terminal.sim.spawn("user", "head", lambda: terminal.cluster.shell.programs["scancel"](
    terminal.cluster.controller.process, ["scancel", "--signal=USR2", "2.0"], b""
), delay_us=20_000_000)
print(terminal("srun sleep 100").err)
terminal.sim.close()
"""


def test_commands_ignore_the_signals_and_error_texts_of_the_host():
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", ON_ANOTHER_SYSTEM], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "scancel: Signal 10 to job 1\n" in done.stdout
    assert "Resource temporarily unavailable\n" in done.stdout
    assert "task 0: User defined signal 2\n" in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="The host must be Linux to serve as the reference.")
def test_the_tables_agree_with_linux():
    assert linux.SIGNAL_NUMBERS.items() >= signal.Signals.__members__.items()
    for number in signal.valid_signals():
        assert linux.signal_text(number) == signal.strsignal(number)
    for number, name in errno.errorcode.items():
        assert linux.ERROR_NUMBERS[name] == number
        assert linux.error_text(number) == os.strerror(number)


def test_unknown_numbers_have_the_texts_of_glibc():
    assert linux.error_text(41) == "Unknown error 41"
    assert linux.signal_text(100) == "Unknown signal 100"
