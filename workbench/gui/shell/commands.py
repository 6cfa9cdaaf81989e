"""Actions that ask the user something. The forms' modules are imported late, to keep the start quick."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

import workbench
from workbench.bundled import SAMPLES
from workbench.gui.widgets.choice import Choice, number_choice
from workbench.gui.widgets.rows import Command
from workbench.gui.workspace import Workspace
from workbench.trace.model import SUFFIX

_OPENABLE = f"Scripts, scenarios and traces (*.lua *.lua.* *.scenario.yaml *{SUFFIX});;All files (*)"


def palette(workspace: Workspace, only_with_keys: bool = False) -> None:
    choices = [
        Choice(action.text().replace("&", ""), action.trigger, action.data(), action.shortcut().toString())
        for action in workspace.actions.values()
        if (not action.shortcut().isEmpty() if only_with_keys else action.isEnabled())
    ]
    workspace.quick_pick("Keyboard shortcuts" if only_with_keys else "Type a command").offer(choices)


def _browse(workspace: Workspace, title: str, mode: "QFileDialog.FileMode", filters: str = "") -> None:
    from workbench.gui.widgets.form import browse_for

    browse_for(
        workspace.window, title, workspace.preferences.output_folder, mode, workspace.project.open, filters
    )


def open_file(workspace: Workspace) -> None:
    _browse(workspace, "Open a script, scenario or trace", QFileDialog.FileMode.ExistingFile, _OPENABLE)


def open_folder(workspace: Workspace) -> None:
    _browse(workspace, "Open a project folder", QFileDialog.FileMode.Directory)


def _opening(workspace: Workspace, path: Path, detail: str = "") -> Choice:
    return Choice(path.name, partial(workspace.project.open, path), detail)


def open_recent(workspace: Workspace) -> None:
    paths = [
        path for path in map(Path, workspace.preferences.values.recent) if path != workspace.project.path
    ]
    workspace.quick_pick("A recent project or trace, or any path").offer(
        [_opening(workspace, path, str(path.parent)) for path in paths],
        lambda text: Choice(text, partial(workspace.project.open, Path(text))) if text[0] in "/~." else None,
    )


def open_sample(workspace: Workspace) -> None:
    samples = sorted(path for path in SAMPLES.iterdir() if path.is_dir())
    workspace.quick_pick("A sample").offer([_opening(workspace, path) for path in samples])


def go_to_file(workspace: Workspace) -> None:
    def show(file: str) -> None:
        workspace.editor.open_file(file)
        workspace.editor.focus()

    choices = [Choice(file, partial(show, file)) for file in sorted(workspace.project.files)]
    workspace.quick_pick("A file of the project").offer(choices)


def go_to_hook(workspace: Workspace) -> None:
    editor = workspace.editor
    choices = [
        Choice(name, partial(editor.go_to_line, line), tail=str(line))
        for name, line in editor.hooks_in_file()
    ]
    workspace.quick_pick("A hook or function of this file").offer(choices)


def go_to_line(workspace: Workspace) -> None:
    workspace.quick_pick("A line number").offer(
        [], number_choice("Go to line {}", workspace.editor.go_to_line)
    )


def rearrange(workspace: Workspace) -> None:
    def lock() -> None:
        workspace.docks.set_unlocked(False)
        workspace.notices.withdraw("layout")

    workspace.docks.set_unlocked(True)
    workspace.notices.say("layout", "note", "Drag a panel by its title, or close it.", Command("Done", lock))


def about(workspace: Workspace) -> None:
    text = f"Slurm Lua Workbench {workbench.__version__}. The icons are Microsoft's Codicons (CC BY 4.0)."
    workspace.notices.say("done", "note", text)


def edit_breakpoint(workspace: Workspace) -> None:
    from workbench.gui.debug.breakpoints import edit_line_breakpoint

    edit_line_breakpoint(workspace, workspace.editor.current_file, workspace.editor.current_line)


def hook_breakpoint(workspace: Workspace) -> None:
    from workbench.gui.debug.breakpoints import ask_for_hook_breakpoint

    ask_for_hook_breakpoint(workspace)


def watch(workspace: Workspace) -> None:
    from workbench.gui.inspector.variables import ask_for_watch

    ask_for_watch(workspace)


def submit(workspace: Workspace) -> None:
    from workbench.gui.dialogs.submit import SubmitForm

    SubmitForm(workspace).open()


def save_scenario(workspace: Workspace) -> None:
    from workbench.gui.dialogs.save_scenario import SaveScenarioForm

    SaveScenarioForm(workspace).open()


def export(workspace: Workspace, kind: str = "trace") -> None:
    from workbench.gui.dialogs.export import ExportForm

    ExportForm(workspace, kind).open()


def copy_bug_report(workspace: Workspace) -> None:
    from workbench.gui.dialogs import export

    export.copy_bug_report(workspace)


def new_project(workspace: Workspace) -> None:
    from workbench.gui.dialogs.new_project import NewProjectForm

    NewProjectForm(workspace).open()


def unpack(workspace: Workspace) -> None:
    from workbench.gui.dialogs.new_project import UnpackForm

    UnpackForm(workspace).open()


def compare(workspace: Workspace) -> None:
    from workbench.gui.output.differences import DifferencesPanel

    panel = workspace.docks.bring_up("differences")
    assert isinstance(panel, DifferencesPanel)
    panel.ask_for_trace()


def explore(workspace: Workspace) -> None:
    from workbench.gui.explore.panel import ExplorePanel

    panel = workspace.docks.bring_up("explore")
    assert isinstance(panel, ExplorePanel)
    panel.start()
