"""Whether this machine can make a jail."""

import subprocess
import sys
from functools import cache
from typing import NamedTuple

from workbench.host.jail.bubblewrap import SUPPORT_FOLDER, Bubblewrap, JailUnavailable, find_bubblewrap
from workbench.host.jail.jail import Jail
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.project.scenario.machine import ScriptLimits

_WITHOUT = "Without it, stubs, Slurm's commands and the built-in tools still answer."


class JailStatus(NamedTuple):
    works: bool
    detail: str
    fix: str = ""


@cache
def probe() -> Bubblewrap | str:
    """The system, if a trial jail ran a pipeline; else why not."""
    try:
        system = find_bubblewrap()
        with Jail(system, ScriptLimits(), MEGABYTE) as jail:
            jail.run(f"echo works | {SUPPORT_FOLDER}/real/cat", "/", 0o022, {}, b"", merge=True)
            jail.next_waiting_shim()
    except JailUnavailable as reason:
        return str(reason)
    except (OSError, HostLimitExceeded, subprocess.SubprocessError) as error:
        return f"bubblewrap does not work here: {error}"
    said = bytes(jail.stdout + jail.stderr).decode(errors="replace").strip()
    return system if said == "works" else f"A shell in bubblewrap does not work here: {said}"


def jail_status() -> JailStatus:
    found = probe()
    if isinstance(found, Bubblewrap):
        return JailStatus(True, f"A real sh runs in bubblewrap ({found.executable}).")
    if sys.platform != "linux":
        return JailStatus(False, found, _WITHOUT)
    if "not installed" in found:
        return JailStatus(False, found, f"Install the package bubblewrap, with apt or dnf. {_WITHOUT}")
    needs = "It needs user namespaces, which Docker's defaults and Ubuntu 24.04's AppArmor rules forbid."
    return JailStatus(False, found, f"{needs} {_WITHOUT}")
