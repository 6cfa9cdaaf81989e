"""Reads a project folder into memory, up to a size limit. Files outside the folder are never read."""

import os
import re
import stat
from collections import deque
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from workbench.project.scenario.file_names import SCENARIO_SUFFIXES
from workbench.project.script_paths import SCRIPT_SUFFIXES
from workbench.project.templates import installed_name
from workbench.trace.model import PARTIAL_SUFFIX, TRACE_SUFFIX
from workbench.util.input_limits import (
    MAX_FILE_BYTES,
    MAX_FOLDER_DEPTH,
    MAX_PROJECT_BYTES,
    MAX_PROJECT_FILES,
    MIB,
    InputTooLarge,
)
from workbench.util.problems import BadInput
from workbench.util.symlinks import is_inside
from workbench.util.text import closest_match

_TRACE_SUFFIXES = (TRACE_SUFFIX, TRACE_SUFFIX + PARTIAL_SUFFIX)
_SKIPPED_FOLDERS = ("__pycache__", "node_modules")
# It is an error if a file with one of these suffixes is too large, or is needed and cannot be read.
_ESSENTIAL_SUFFIXES = (*SCRIPT_SUFFIXES, *SCENARIO_SUFFIXES, ".conf", ".yaml", ".sh", "accounting.cfg")
_STANDARD_FILE = re.compile(
    r"(slurm|gres|burst_buffer|burst_buffer_lua)\.conf|(resources|workbench)\.yaml|accounting\.cfg|[^/]+\.lua"
)
_MAX_NEARBY_FILE_BYTES = MIB // 4

FolderContents = tuple[dict[str, bytes], dict[str, str]]


def read_folder(path: Path) -> FolderContents:
    """Return files and symbolic links by relative path. Skip hidden folders and large non-essential files."""
    reader = _Reader(path, strict=True)
    reader.read()
    return reader.contents()


def read_script_and_nearby_files(script: Path) -> FolderContents:
    """Read a standalone script, and the Lua files and small files nearest to it.

    The amount is limited, because the script's folder may be a whole home directory.
    """
    reader = _Reader(script.parent, strict=False)
    reader.files[script.name] = read_file(script)
    reader.read()
    reader.links.pop(script.name, None)
    return reader.contents()


def is_project_subfolder(entry: os.DirEntry[str]) -> bool:
    """Return whether the entry is a folder whose files belong to the project."""
    is_skipped = entry.name.startswith(".") or entry.name in _SKIPPED_FOLDERS
    return entry.is_dir(follow_symlinks=False) and not is_skipped


def is_standard_file(name: str) -> bool:
    """Return whether the workbench reads a file even if no other file names it."""
    is_scenario = name.endswith(SCENARIO_SUFFIXES) and "/" not in name
    return is_scenario or bool(_STANDARD_FILE.fullmatch(installed_name(name)))


def missing_path_error(path: Path) -> BadInput:
    neighbours = []
    with suppress(OSError):
        neighbours = os.listdir(path.parent)
    close = closest_match(path.name, neighbours)
    fix = f"Did you mean {path.parent / close}?" if close else ""
    return BadInput("There is no such file or folder.", str(path), fix=fix)


def read_file(path: Path) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise BadInput("This is not a regular file.", str(path))
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadInput(f"The file cannot be read: {error.strerror}.", str(path)) from None
    if len(data) > MAX_FILE_BYTES:
        message = f"The file is larger than {MAX_FILE_BYTES // MIB} MiB."
        raise InputTooLarge(message, str(path), fix="Split it into smaller files.")
    return data


class _Reader:
    def __init__(self, root: Path, strict: bool) -> None:
        self.files: dict[str, bytes] = {}
        self.links: dict[str, str] = {}
        self._unreadable: dict[str, BadInput] = {}
        self._root = root
        self._strict = strict
        self._entries_left = MAX_PROJECT_FILES if strict else MAX_PROJECT_FILES // 5
        self._bytes_left = MAX_PROJECT_BYTES if strict else MAX_PROJECT_BYTES // 16

    def contents(self) -> FolderContents:
        return dict(sorted(self.files.items())), dict(sorted(self.links.items()))

    def read(self) -> None:
        folders = deque([""])
        while folders and self._entries_left > 0 and self._bytes_left > 0:
            prefix = folders.popleft()
            for entry in self._list_folder(prefix):
                name = prefix + entry.name
                self._entries_left -= 1
                if entry.is_symlink():
                    self._add_link(name)
                elif entry.is_dir():
                    if is_project_subfolder(entry):
                        folders.append(f"{name}/")
                elif entry.is_file() and name not in self.files and not name.endswith(_TRACE_SUFFIXES):
                    self._add_file(name, Path(entry.path))
                if self._entries_left < 0 or self._bytes_left < 0:
                    break
        if self._strict and (folders or self._entries_left < 0 or self._bytes_left < 0):
            raise InputTooLarge(
                f"A project may contain at most {MAX_PROJECT_FILES:,} files and {MAX_PROJECT_BYTES // MIB} "
                "MiB.",
                str(self._root),
                fix="Move the scripts and their configuration to a separate folder, or open one .lua file.",
            )
        for name, error in self._unreadable.items():
            if self._is_needed(name):
                raise error

    def _is_needed(self, name: str) -> bool:
        """Return whether the workbench reads a file itself, or the configuration or a script names it."""
        if is_standard_file(name):
            return True
        base_name = name.rpartition("/")[2]
        module = base_name.removesuffix(".lua")
        for file, content in self.files.items():
            if not installed_name(file).endswith(_ESSENTIAL_SUFFIXES):
                continue
            comment = "--" if file.endswith(SCRIPT_SUFFIXES) else "#"
            code = re.sub(rf"(?m)(^|\s){comment}.*", "", content.decode(errors="replace"))
            for path in re.findall(r"[\w./*+-]+", code):
                is_glob = "*" in path and "/" in path and fnmatchcase(name, "/".join(path.split("/")[-2:]))
                if is_glob or path.rpartition("/")[2] == base_name or re.split("[./]", path)[-1] == module:
                    return True
        return False

    def _list_folder(self, prefix: str) -> list[os.DirEntry[str]]:
        if prefix.count("/") > MAX_FOLDER_DEPTH:
            if self._strict:
                raise InputTooLarge(
                    f"Folders are nested more than {MAX_FOLDER_DEPTH} levels deep.",
                    str(self._root / prefix),
                    fix="Open a folder that contains only the project.",
                )
            return []
        try:
            with os.scandir(self._root / prefix) as entries:
                listed = [entry for entry in entries if entry.name.isprintable()]
        except OSError as error:
            if self._strict and not prefix:
                raise BadInput(f"The folder cannot be read: {error.strerror}.", str(self._root)) from None
            return []
        return sorted(listed, key=lambda entry: (not entry.name.endswith(SCRIPT_SUFFIXES), entry.name))

    def _add_file(self, name: str, path: Path) -> None:
        essential = self._strict and name.endswith(_ESSENTIAL_SUFFIXES)
        if not self._strict and path.name.startswith("."):
            return
        largest = MAX_FILE_BYTES if self._strict or name.endswith(SCRIPT_SUFFIXES) else _MAX_NEARBY_FILE_BYTES
        try:
            if essential or path.stat().st_size <= largest:
                self.files[name] = read_file(path)
                self._bytes_left -= len(self.files[name])
        except InputTooLarge:
            if essential:
                raise
        except BadInput as error:
            if essential:
                self._unreadable[name] = error
        except OSError:  # The file was removed, or its folder can be listed but not entered.
            return

    def _add_link(self, name: str) -> None:
        """Read a link to a file in the project as that file. Keep other links, even if they are broken."""
        path = self._root / name
        target, root = Path(os.path.realpath(path)), Path(os.path.realpath(self._root))
        if not is_inside(path, root):
            self.links[name] = os.readlink(path)
        elif os.path.isfile(target) and target.stat().st_size <= MAX_FILE_BYTES:
            self._add_file(name, target)
        else:
            self.links[name] = os.path.relpath(target, root / os.path.dirname(name))
