"""Finds the programs and plugins of an installed Slurm, without running any of them."""

import os
import re
from pathlib import Path

from msgspec import Struct

from workbench.util.problems import BadInput

_PROGRAMS = ("sbin/slurmctld", "sbin/slurmd", "sbin/slurmstepd", "bin/sbatch", "bin/scontrol", "bin/squeue")
_PLUGIN_FOLDERS = ("lib/slurm", "lib64/slurm", "lib/*/slurm-wlm", "lib/*/slurm")
_LUA_LIBRARY = re.compile(rb"liblua[-.a-z]*(5\.\d)")


class SlurmInstallation(Struct, frozen=True):
    """A real Slurm that is installed on this machine."""

    prefix: str
    plugin_folder: str
    lua: str | None  # The Lua version that its plugins use, or None if it was built without Lua.
    moved: bool  # Whether it was built for another prefix, so that it cannot find its own libraries.

    def has_plugin(self, name: str) -> bool:
        """Return whether a plugin such as `job_submit/lua` is installed."""
        return os.path.isfile(f"{self.plugin_folder}/{name.replace('/', '_')}.so")

    def lua_plugins(self) -> list[str]:
        files = Path(self.plugin_folder).glob("*_lua.so")
        return sorted(file.name.removesuffix("_lua.so") for file in files)


def find_installation(prefix: Path) -> SlurmInstallation:
    """Describe the Slurm under a prefix. Raises BadInput if a part of it is missing."""
    root = Path(os.path.realpath(prefix))
    fix = "Give the folder that contains Slurm's bin and sbin folders, such as /usr or /opt/slurm."
    if missing := [name for name in _PROGRAMS if not os.path.isfile(root / name)]:
        message = f"No complete Slurm is installed here. These programs are missing: {', '.join(missing)}."
        raise BadInput(message, str(prefix), fix=fix)
    plugins = [file for folder in _PLUGIN_FOLDERS for file in root.glob(f"{folder}/auth_munge.so")]
    if not plugins:
        fix = "Use a Slurm that was built with munge, and that has its plugins in lib/slurm or lib64/slurm."
        raise BadInput("This Slurm's auth/munge plugin was not found.", str(prefix), fix=fix)
    folder = plugins[0].parent
    libraries = (_LUA_LIBRARY.search(file.read_bytes()) for file in sorted(folder.glob("*_lua.so")))
    lua = next((library[1].decode() for library in libraries if library), None)
    moved = os.fsencode(folder) not in (root / "bin/sbatch").read_bytes()
    return SlurmInstallation(str(root), str(folder), lua, moved)
