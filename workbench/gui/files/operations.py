"""Creates, renames and deletes a project's files, and updates the window to match."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from msgspec import structs
from PySide6.QtCore import QFile

from workbench.gui.workspace import Workspace
from workbench.project.scenario.file_names import is_scenario_file
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput


def is_within(file: str, name: str) -> bool:
    """Return whether `file` is the file `name`, or is in the folder `name`."""
    return f"{file}/".startswith(f"{name}/")


def new_path(workspace: Workspace, name: str) -> tuple[str, Path]:
    """Return the normal form of a name that the user typed, and its path. Raise BadInput if it is taken."""
    folder, relative = _folder(workspace), PurePosixPath(name.strip())
    if not relative.parts or not name.isprintable() or "\\" in name:
        raise BadInput("This is not a valid name.", fix="Type a name such as lib/site.lua.")
    path = folder / relative
    if ".." in relative.parts or relative.is_absolute():
        raise BadInput(f"{relative} is outside the project.", fix="Type a name such as lib/site.lua.")
    if any(parent.is_symlink() for parent in path.parents[: len(relative.parts) - 1]):
        raise BadInput(f"The path of {relative} contains a symbolic link.", fix="Choose another folder.")
    if any(part.startswith(".") for part in relative.parts):
        raise BadInput("Hidden files are not shown in a project.", fix="Do not begin a name with a dot.")
    if os.path.lexists(path):
        raise BadInput(f"{relative} already exists.", fix="Choose another name.")
    return str(relative), path


def create_files(workspace: Workspace, contents: Mapping[str, bytes]) -> list[str]:
    """Write new files, and return their names in the project."""
    checked = [(*new_path(workspace, name), content) for name, content in contents.items()]
    for _, path, content in checked:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    created = {file: content for file, _, content in checked}
    workspace.project.set_files(workspace.project.files | created, written=created)
    return list(created)


def create_folder(workspace: Workspace, name: str) -> None:
    new_path(workspace, name)[1].mkdir(parents=True)
    workspace.project.set_files(workspace.project.files)


def rename(workspace: Workspace, old: str, name: str) -> None:
    """Rename or move a file or a folder. Its tabs and breakpoints follow it."""
    project, editor = workspace.project, workspace.editor
    if name.strip() == old:
        return
    new, path = new_path(workspace, name)
    if is_within(new, old):
        raise BadInput(f"{old} cannot be moved into itself.", fix="Choose another name.")
    pages = [page for page in editor.strip.pages if is_within(page.file, old)]
    for page in pages:
        if page.unsaved and not page.save():
            raise BadInput(f"{page.file} has changes that could not be saved.", fix="Save it first.")

    def moved(file: str) -> str:
        return new + file.removeprefix(old) if is_within(file, old) else file

    path.parent.mkdir(parents=True, exist_ok=True)
    (_folder(workspace) / old).rename(path)
    tabs, current = [structs.replace(tab, file=moved(tab.file)) for tab in editor.tabs()], editor.current_file
    for page in pages:
        editor.discard(page.file)
    if project.path == _folder(workspace) / old:
        # A scenario that is no longer one, or has moved to a subfolder, cannot stand for the project.
        is_entry = "/" not in new and is_scenario_file(new) == is_scenario_file(old)
        new_entry = path if is_entry else _folder(workspace)
        workspace.kept.copy_to(new_entry)
        project.path = new_entry
        workspace.preferences.add_recent(project.path)
    workspace.kept.rename_scenario(old, new)
    scenario = project.settings.scenario or (project.header and project.header.setup.scenario)
    if scenario and is_within(scenario, old):
        project.settings.scenario = moved(scenario) if is_scenario_file(moved(scenario)) else None
    breakpoints = workspace.breakpoints
    breakpoints.reset(structs.replace(point, file=moved(point.file)) for point in breakpoints.all())
    project.set_files({moved(file): content for file, content in project.files.items()})
    editor.restore_tabs([tab for tab in tabs if is_within(tab.file, new)], current and moved(current))


def move_to_trash(workspace: Workspace, name: str) -> bool:
    """Move a file or folder to the desktop's trash, and return False if its file system has none."""
    path = _folder(workspace) / name
    if os.path.lexists(path) and not QFile(str(path)).moveToTrash():
        return False
    _forget(workspace, name)
    return True


def delete_permanently(workspace: Workspace, name: str) -> None:
    path = _folder(workspace) / name
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    _forget(workspace, name)


def _forget(workspace: Workspace, name: str) -> None:
    project, breakpoints = workspace.project, workspace.breakpoints
    for file in workspace.editor.open_files:
        if is_within(file, name):
            workspace.editor.discard(file)
    breakpoints.reset(point for point in breakpoints.all() if not is_within(point.file, name))
    project.set_files({file: data for file, data in project.files.items() if not is_within(file, name)})


def _folder(workspace: Workspace) -> Path:
    if workspace.project.folder is None:
        raise BadInput("The files of a trace cannot be changed.", fix="Save it as a project first.")
    return workspace.project.folder
