"""The "Add a stub" commands, for a command or Lua module that the simulation does not have."""

from collections.abc import Callable
from functools import partial

from workbench.gui.files import stubs
from workbench.gui.files.forms import require_project_folder
from workbench.gui.widgets.rows import UiCommand
from workbench.gui.workspace import Workspace
from workbench.trace.events import StubWanted
from workbench.util.problems import BadInput, Problem, RuleId


def stub_commands(workspace: Workspace, problem: Problem) -> list[UiCommand]:
    if problem.rule != RuleId.NOT_MODELLED or workspace.project.folder is None:
        return []
    missing_names = dict.fromkeys(
        (missing.kind, missing.name)
        for missing in workspace.recording.index.all(StubWanted)
        if missing.name == problem.subject
        and (problem.file, problem.line)
        == ((missing.place.file, missing.place.line) if missing.place else (None, None))
    )
    commands = []
    for kind, name in missing_names:
        add = partial(_add_stub, workspace, name)
        title = f"Add a stub for {name[:20]}"
        if kind == "command":
            commands.append(UiCommand(title, partial(add, stubs.add_fixed_stub)))
            commands.append(UiCommand("Add a stub with state", partial(add, stubs.add_lua_stub)))
        else:
            commands.append(UiCommand(title, partial(add, stubs.add_module)))
    return commands


def _add_stub(workspace: Workspace, name: str, add: Callable[[Workspace, str], None]) -> None:
    try:
        if require_project_folder(workspace):
            add(workspace, name)
    except BadInput as error:
        workspace.notices.post("stub", "error", str(error))
    except OSError as error:
        workspace.notices.post("stub", "error", f"The stub could not be written: {error.strerror}.")
