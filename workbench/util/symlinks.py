"""Keeps a symbolic link in someone else's project from reading or changing the user's own files."""

import os
from pathlib import Path

from workbench.util.problems import BadInput

OUTSIDE_LINK_FIX = "Replace the link with a copy of what it points to."


def is_inside(path: Path, folder: Path) -> bool:
    """Return whether a path, which need not exist, is still in a folder after all links are resolved.

    `.git` counts as outside, because the user's own Git writes it and may store an access token there.
    """
    target, root = Path(os.path.realpath(path)), Path(os.path.realpath(folder))
    return target.is_relative_to(root) and ".git" not in target.relative_to(root).parts


def outside_link_error(path: Path, fix: str = OUTSIDE_LINK_FIX) -> BadInput:
    message = "A symbolic link leads from this path to a place outside the project, so it is not followed."
    return BadInput(message, str(path), fix=fix)


def path_inside(folder: Path, name: str) -> Path:
    """Return the path of a file that the user did not name. Raise BadInput if it leads out of the folder."""
    if not is_inside(folder / name, folder):
        raise outside_link_error(folder / name)
    return folder / name


def output_path(folder: Path, name: str) -> Path:
    """Return the path of a file to write in an output folder, which may be a part of a project."""
    if not is_inside(folder / name, folder):
        message = "A symbolic link leads from this path out of the output folder, so it is not written."
        raise BadInput(message, str(folder / name), fix="Remove the link, or use another folder.")
    return folder / name
