"""Translates the paths that Lua sees on the simulated machine to the project's own files."""

import posixpath

from workbench.host.machines import Machines
from workbench.lua.runtime.values import c_string_text
from workbench.project.settings import CONTROLLER_HOST, PROJECT_ROOT
from workbench.trace.events import Place


class SourceMap:
    """Maps a simulated path or the name of a Lua chunk to the file name and `Place` that events use."""

    def __init__(self, machines: Machines) -> None:
        self._machines = machines
        self._files: dict[str, str] = {}
        self._places: dict[tuple[bytes, int], Place] = {}  # Events share these objects.

    def file_of(self, path: str) -> str:
        """Return the path within the project for a project file, and the absolute path for any other."""
        if path not in self._files:
            real = posixpath.normpath(posixpath.join("/", path))
            files = self._machines.files(CONTROLLER_HOST)
            real = files.real_path(real) if files.find(real) else real
            self._files[path] = self._project_key(real) or real
        return self._files[path]

    def _project_key(self, path: str) -> str:
        for mount, folder in {PROJECT_ROOT: ".", **self._machines.settings.mounts}.items():
            key = posixpath.normpath(posixpath.join(folder, posixpath.relpath(path, mount)))
            if f"{path}/".startswith(f"{mount.rstrip('/')}/") and key in self._machines.project_files:
                return key
        return path.removeprefix(f"{PROJECT_ROOT}/")

    def place_of(self, chunk_name: bytes, line: int) -> Place | None:
        """Return the place of a line in a chunk, or None if the chunk was not loaded from a file."""
        place = self._places.get((chunk_name, line))
        if place is None and chunk_name.startswith(b"@"):
            place = self._places[chunk_name, line] = Place(
                self.file_of(c_string_text(chunk_name[1:])), max(line, 1)
            )
        return place
