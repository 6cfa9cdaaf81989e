"""The commands that open a project, go to a place in it, or show a notice."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

import workbench
from workbench.authoring.samples import list_samples
from workbench.gui.dialogs.form import browse_for
from workbench.gui.main_window.docks import Docks
from workbench.gui.widgets.quick_pick import PickItem, number_item
from workbench.gui.widgets.rows import UiCommand
from workbench.gui.workspace import Workspace
from workbench.project.scenario.file_names import SCENARIO_SUFFIXES
from workbench.trace.model import TRACE_SUFFIX

_SCENARIO_PATTERNS = " ".join(f"*{suffix}" for suffix in SCENARIO_SUFFIXES)
_FILE_FILTERS = (
    f"Scripts, scenarios and traces (*.lua *.lua.* {_SCENARIO_PATTERNS} *{TRACE_SUFFIX});;All files (*)"
)


def _browse(workspace: Workspace, title: str, mode: QFileDialog.FileMode, filters: str = "") -> None:
    browse_for(
        workspace.window, title, workspace.preferences.output_folder, mode, workspace.project.open, filters
    )


def open_file(workspace: Workspace) -> None:
    _browse(workspace, "Open a script, scenario or trace", QFileDialog.FileMode.ExistingFile, _FILE_FILTERS)


def open_folder(workspace: Workspace) -> None:
    _browse(workspace, "Open a project folder", QFileDialog.FileMode.Directory)


def _open_item(workspace: Workspace, path: Path, detail: str = "") -> PickItem:
    return PickItem(path.name, partial(workspace.project.open, path), detail)


def open_recent(workspace: Workspace) -> None:
    paths = [
        path for path in map(Path, workspace.preferences.values.recent) if path != workspace.project.path
    ]
    workspace.quick_pick("Select a recent project or trace, or type a path").show_items(
        [_open_item(workspace, path, str(path.parent)) for path in paths],
        lambda text: (
            PickItem(text, partial(workspace.project.open, Path(text))) if text[0] in "/~." else None
        ),
    )


def open_sample(workspace: Workspace) -> None:
    def open_copy(sample: Path) -> None:
        workspace.project.open(workspace.samples.folder_to_open(sample))

    items = [
        PickItem(folder.name, partial(open_copy, folder), summary, ", ".join(kinds))
        for folder, kinds, summary in list_samples()
    ]
    pick = workspace.quick_pick("Select a sample, or type a plugin kind such as job_submit")
    pick.show_items(items, is_wide=True)


def go_to_file(workspace: Workspace) -> None:
    def show(file: str) -> None:
        workspace.editor.open_file(file)
        workspace.editor.focus()

    choices = [PickItem(file, partial(show, file)) for file in sorted(workspace.project.files)]
    workspace.quick_pick("Select a file of the project").show_items(choices)


def go_to_hook(workspace: Workspace) -> None:
    editor = workspace.editor
    choices = [
        PickItem(name, partial(editor.go_to_line, line), tail=str(line))
        for name, line in editor.hooks_in_file()
    ]
    workspace.quick_pick("Select a hook or function in this file").show_items(choices)


def go_to_line(workspace: Workspace) -> None:
    workspace.quick_pick("Type a line number").show_items(
        [], number_item("Go to line {}", workspace.editor.go_to_line)
    )


def rearrange(workspace: Workspace, docks: Docks) -> None:
    def lock() -> None:
        docks.set_unlocked(False)
        workspace.notices.dismiss("layout")

    docks.set_unlocked(True)
    workspace.notices.post(
        "layout", "note", "Drag a panel by its title bar to move it, or close it.", UiCommand("Done", lock)
    )


def about(workspace: Workspace) -> None:
    text = f"Slurm Lua Workbench {workbench.__version__}. The icons are Microsoft's Codicons (CC BY 4.0)."
    workspace.notices.confirm(text)
