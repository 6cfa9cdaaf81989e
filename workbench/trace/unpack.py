"""Writes files to a project folder. The file names are untrusted."""

import os
import posixpath
import shutil
from collections.abc import Mapping
from pathlib import Path

from workbench.trace.model import Trace
from workbench.util.problems import BadInput

# Git runs commands that its configuration names, as soon as a shell prompt or an editor looks at the folder.
_FORBIDDEN_PARTS = ("", ".", "..", ".git")


def unpack(trace: Trace, folder: Path) -> list[str]:
    """Write the project as it was at the start of the run, and return the names of the files."""
    return write_folder(folder, trace.header.setup.files, trace.header.setup.links)


def write_folder(folder: Path, files: Mapping[str, bytes], links: Mapping[str, str]) -> list[str]:
    """Fill a new or empty folder, or leave it empty on an error. Links that point outside are skipped."""
    for name in (*files, *links):
        if any(part.lower() in _FORBIDDEN_PARTS for part in name.split("/")) or "\0" in name or "\\" in name:
            raise BadInput(f"The file name {name!r} is not allowed in a project. Nothing was written.")
    try:
        if folder.exists() and any(folder.iterdir()):
            raise BadInput("The folder is not empty.", str(folder), fix="Use a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            return _write_files(folder, files, links)
        except OSError:
            _remove_contents(folder)
            raise
    except OSError as error:
        raise BadInput(f"Cannot write the project: {error.strerror}.", str(folder)) from error


def _write_files(folder: Path, files: Mapping[str, bytes], links: Mapping[str, str]) -> list[str]:
    inner = {
        name: target for name, written in links.items() if (target := _inner_target(name, written, files))
    }
    # All folders are created before any link, so that nothing is written through a link.
    for name in (*files, *inner):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    for name, target in inner.items():
        (folder / name).symlink_to(os.path.relpath(folder / target, (folder / name).parent))
    return [*files, *inner]


def _inner_target(name: str, written: str, files: Mapping[str, bytes]) -> str | None:
    """Return the project's file or folder that a link points to, or None if there is none."""
    target = posixpath.normpath(posixpath.join(posixpath.dirname(name), written)).removeprefix("/etc/slurm/")
    known = target in files or any(file.startswith(f"{target}/") for file in files)
    return target if known and name not in files else None


def _remove_contents(folder: Path) -> None:
    for child in folder.iterdir():
        if child.is_dir() and not child.is_symlink():
            shutil.rmtree(child)
        else:
            child.unlink()
