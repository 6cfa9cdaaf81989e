"""For a command or module that nothing answered: the offer to add its stub to the scenario."""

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

_STAND_IN = (
    b"-- A stand-in for the module. Add the functions that your script calls.\nlocal M = {}\n\nreturn M\n"
)


def stub_commands(workspace: Workspace, problem: Problem) -> list[UiCommand]:
    if problem.rule != RuleId.NOT_MODELLED or workspace.project.folder is None:
        return []
    wanted = {
        (want.kind, want.name): want
        for want in workspace.recording.index.all(StubWanted)
        if want.name == problem.subject
        and (problem.file, problem.line)
        == ((want.place.file, want.place.line) if want.place else (None, None))
    }
    return [
        UiCommand(f"Add a stub for {want.name[:30]}", partial(_add, workspace, want))
        for want in wanted.values()
    ]


def _add(workspace: Workspace, want: StubWanted) -> None:
    project = workspace.project
    if not (project.header and project.folder):
        return
    setup = project.header.setup
    if setup.scenario in setup.made_up:
        why = "A stub goes into a scenario, and this one is made up. Save a project, then add the stub."
        SaveProjectForm(workspace, why).open()
        return
    try:
        _write_stub(workspace, want, project.folder, setup.scenario)
    except BadInput as error:
        workspace.notices.post("stub", "error", str(error))
    except OSError as error:
        workspace.notices.post("stub", "error", f"The stand-in cannot be written: {error.strerror}.")


def _write_stub(workspace: Workspace, want: StubWanted, folder: Path, scenario: str) -> None:
    # This loads PyYAML, which the window needs for nothing else.
    from workbench.authoring.stubs import add_command_stub, add_module_stub

    editor = workspace.editor
    before = editor.text(scenario)
    if want.kind == "command":
        after, advice = add_command_stub(before, want.name), "Fill in what it prints and how long it takes"
    else:
        file = module_stub_path(want.name)
        after, advice = add_module_stub(before, want.name, file), f"Its functions go into {file}"
        if (folder / file).parent.is_symlink() or (folder / file).is_symlink():
            raise BadInput("The stand-in would be written through a link.", file, fix="Write it by hand.")
        if not (folder / file).exists():
            (folder / file).parent.mkdir(exist_ok=True)
            write_atomically(folder / file, _STAND_IN)
    editor.set_text(scenario, after)
    editor.open_file(scenario)
    pairs = zip([*before.splitlines(), None], after.splitlines(), strict=False)
    editor.go_to_line(next((line for line, (old, new) in enumerate(pairs, 1) if old != new), 1))
    workspace.notices.post(
        "stub", "note", f"The stub is in {scenario}. {advice}.", button_command(workspace.actions.restart)
    )
