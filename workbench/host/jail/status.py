"""Checks whether the jail works on the user's computer."""

import shutil
import subprocess
import sys
from functools import cache
from typing import NamedTuple

from workbench.host.jail.bubblewrap import SUPPORT_FOLDER, Bubblewrap, JailUnavailable, find_bubblewrap
from workbench.host.jail.jail import Jail
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.project.scenario.machine import ScriptLimits

_WHAT_STILL_WORKS = "Stubs, Slurm's commands and the built-in tools work without it."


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
    if shutil.which("bwrap") is None:
        return JailStatus(False, result, f"Install bubblewrap with apt or dnf. {_WHAT_STILL_WORKS}")
    needs = "bubblewrap needs user namespaces, which Docker and Ubuntu 24.04's AppArmor block by default."
    return JailStatus(False, result, f"{needs} {_WHAT_STILL_WORKS}")
