"""The file in which a project stores its Slurm release and Lua version for all of its scenarios."""

from collections.abc import Mapping

from msgspec import Struct

from workbench.trace.model import LuaVersion

SETTINGS_FILE = "workbench.yaml"


class ProjectSettings(Struct, frozen=True):
    """The contents of a project's workbench.yaml. A scenario or a command-line option overrides them."""

    slurm: str | None = None
    lua: LuaVersion | None = None

    def to_yaml(self) -> bytes:
        values = (("slurm", self.slurm), ("lua", self.lua))
        lines = [f'{key}: "{value}"\n' for key, value in values if value]
        return "".join(["# The versions that every scenario of this project runs with.\n", *lines]).encode()


def read_project_settings(files: Mapping[str, bytes]) -> ProjectSettings:
    """Parse the settings file if the project has one. Raises BadInput with the line of the first error."""
    # The window only writes this file, and importing the YAML reader would delay its start.
    from workbench.project.scenario.scenario import Located, check_release
    from workbench.util.yaml.to_structs import to_struct
    from workbench.util.yaml.tree import read_yaml

    if SETTINGS_FILE not in files:
        return ProjectSettings()
    root = read_yaml(SETTINGS_FILE, files[SETTINGS_FILE])
    check_release(root, SETTINGS_FILE)
    return to_struct(root, ProjectSettings, SETTINGS_FILE, Located)
