"""Checks whether the jail works on the user's computer."""

import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from workbench.host.jail.bubblewrap import SUPPORT_FOLDER, Bubblewrap, JailUnavailable, find_bubblewrap
from workbench.host.jail.jail import Jail
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.project.scenario.machine import ScriptLimits

_WHAT_STILL_WORKS = "Stubs, Slurm's commands and the built-in tools work without it."
_APPARMOR_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


class JailStatus(NamedTuple):
    """Whether the jail works, with an explanation and a fix for the user."""

    works: bool
    detail: str
    fix: str = ""


@cache
def probe() -> Bubblewrap | str:
    """Run a test command in a jail. Return the Bubblewrap if it worked, and otherwise the reason."""
    try:
        bubblewrap = find_bubblewrap()
        with Jail(bubblewrap, ScriptLimits(), MEGABYTE) as jail:
            line = f"echo works | {SUPPORT_FOLDER}/real/cat"
            jail.run(line, cwd="/", umask=0o022, env={}, stdin=b"", merge_stderr=True)
            jail.next_waiting_shim()
    except JailUnavailable as reason:
        return str(reason)
    except (OSError, HostLimitExceeded, subprocess.SubprocessError) as error:
        return f"bubblewrap failed: {error}"
    output = bytes(jail.stdout + jail.stderr).decode(errors="replace").strip()
    return bubblewrap if output == "works" else f"A test command failed in bubblewrap: {output}"


def jail_status() -> JailStatus:
    result = probe()
    if isinstance(result, Bubblewrap):
        return JailStatus(True, f"A real shell can run in a bubblewrap sandbox ({result.executable}).")
    if sys.platform != "linux":
        return JailStatus(False, result, _WHAT_STILL_WORKS)
    executable = shutil.which("bwrap")
    if executable is None:
        return JailStatus(False, result, f"Install bubblewrap with apt or dnf. {_WHAT_STILL_WORKS}")
    if _APPARMOR_RESTRICTION.exists() and _APPARMOR_RESTRICTION.read_text().strip() == "1":
        return JailStatus(False, result, f"{_apparmor_remedy(executable)}\n{_WHAT_STILL_WORKS}")
    needs = "bubblewrap needs user namespaces, which Docker blocks by default."
    return JailStatus(False, result, f"{needs} {_WHAT_STILL_WORKS}")


def _apparmor_remedy(executable: str) -> str:
    path = Path(executable).resolve()
    profile = f'abi <abi/4.0>, profile bwrap "{path}" flags=(unconfined) {{ userns, }}'
    return (
        "AppArmor restricts user namespaces on this machine, as it does by default on Ubuntu 24.04.\n"
        "These commands let every user create them through bubblewrap:\n"
        f"  echo {shlex.quote(profile)} | sudo tee /etc/apparmor.d/bwrap\n"
        "  sudo apparmor_parser --replace /etc/apparmor.d/bwrap\n"
        "In a container, the container's own settings must allow user namespaces too."
    )
