"""Linux's signal and error numbers, and glibc's texts for them.

The simulated cluster runs Linux on every host system. Use this module for simulated behaviour, because
Python's `signal`, `errno` and `os.strerror` describe the host, and differ on macOS.
"""

from workbench.slurm.tables import linux_table

ERROR_NUMBERS = {name: int(number) for name, number, _ in linux_table("errors")}
SIGNAL_NUMBERS = {name: int(number) for name, number, _ in linux_table("signals")}
SIGNAL_NAMES = {number: name for name, number in reversed(SIGNAL_NUMBERS.items())}
_ERROR_TEXTS = {int(number): text for _, number, text in linux_table("errors")}
_SIGNAL_TEXTS = {int(number): text for _, number, text in linux_table("signals")}

SIGKILL = SIGNAL_NUMBERS["SIGKILL"]
SIGTERM = SIGNAL_NUMBERS["SIGTERM"]
SIGCONT = SIGNAL_NUMBERS["SIGCONT"]
SIGSTOP = SIGNAL_NUMBERS["SIGSTOP"]
SIGTSTP = SIGNAL_NUMBERS["SIGTSTP"]
SIGRTMIN = SIGNAL_NUMBERS["SIGRTMIN"]
SIGRTMAX = SIGNAL_NUMBERS["SIGRTMAX"]


def error_text(number: int) -> str:
    """Return what glibc's `strerror` returns."""
    return _ERROR_TEXTS.get(number, f"Unknown error {number}")


def signal_text(number: int) -> str:
    """Return what glibc's `strsignal` returns."""
    if SIGRTMIN <= number <= SIGRTMAX:
        return f"Real-time signal {number - SIGRTMIN}"
    return _SIGNAL_TEXTS.get(number, f"Unknown signal {number}")
