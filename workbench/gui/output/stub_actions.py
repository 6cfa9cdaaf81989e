"""The "Add a stub" command, for a command or Lua module that the simulation does not have."""

from functools import partial
from pathlib import Path

from workbench.gui.actions import button_command
from workbench.gui.dialogs.new_project import SaveProjectForm
from workbench.gui.widgets.rows import UiCommand
from workbench.gui.workspace import Workspace
from workbench.host.stub_suggestions import module_stub_path
from workbench.trace.events import StubWanted
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput, Problem, RuleId

_MODULE_STUB = (
    b"-- A stub for the module. Add the functions that your script calls.\nlocal M = {}\n\nreturn M\n"
)


def stub_commands(workspace: Workspace, problem: Problem) -> list[UiCommand]:
    if problem.rule != RuleId.NOT_MODELLED or workspace.project.folder is None:
        return []
    missing_by_name = {
        (missing.kind, missing.name): missing
        for missing in workspace.recording.index.all(StubWanted)
        if missing.name == problem.subject
        and (problem.file, problem.line)
        == ((missing.place.file, missing.place.line) if missing.place else (None, None))
    }
    return [
        UiCommand(f"Add a stub for {missing.name[:30]}", partial(_add_stub, workspace, missing))
        for missing in missing_by_name.values()
    ]


def _add_stub(workspace: Workspace, missing: StubWanted) -> None:
    project = workspace.project
    if not (project.header and project.folder):
        return
    setup = project.header.setup
    if setup.scenario in setup.generated_files:
        hint = "A stub cannot be added to a generated scenario. Save the project, and then add the stub."
        SaveProjectForm(workspace, hint).open()
        return
    try:
        _write_stub(workspace, missing, project.folder, setup.scenario)
    except BadInput as error:
        workspace.notices.post("stub", "error", str(error))
    except OSError as error:
        workspace.notices.post("stub", "error", f"The stub could not be written: {error.strerror}.")


def _write_stub(workspace: Workspace, missing: StubWanted, folder: Path, scenario: str) -> None:
    # The import is late because it loads PyYAML, which the window otherwise does not need.
    from workbench.authoring.stubs import add_command_stub, add_module_stub

    editor = workspace.editor
    before = editor.text(scenario)
    if missing.kind == "command":
        after, advice = add_command_stub(before, missing.name), "Fill in its output and its duration"
    else:
        file = module_stub_path(missing.name)
        after, advice = add_module_stub(before, missing.name, file), f"Add the module's functions to {file}"
        if (folder / file).parent.is_symlink() or (folder / file).is_symlink():
            raise BadInput(
                "The stub was not written, because its path contains a symbolic link.",
                file,
                fix="Create the file yourself.",
            )
        if not (folder / file).exists():
            (folder / file).parent.mkdir(exist_ok=True)
            write_atomically(folder / file, _MODULE_STUB)
    editor.set_text(scenario, after)
    editor.open_file(scenario)
    pairs = zip([*before.splitlines(), None], after.splitlines(), strict=False)
    editor.go_to_line(next((line for line, (old, new) in enumerate(pairs, 1) if old != new), 1))
    workspace.notices.post(
        "stub", "note", f"Added a stub to {scenario}. {advice}.", button_command(workspace.actions.restart)
    )
