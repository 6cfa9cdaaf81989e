"""Adds a stub for a command or a Lua module to the selected scenario."""

from workbench.authoring.file_templates import COMMAND_STUB, MODULE_STUB
from workbench.gui.actions import button_command
from workbench.gui.files import operations
from workbench.gui.files.forms import NameForm, require_project_folder
from workbench.gui.workspace import Workspace
from workbench.host.stub_suggestions import module_stub_path
from workbench.util.problems import BadInput

# `workbench.authoring.stubs` is imported late because it loads PyYAML, which start-up does not need.


def ask_for_lua_stub(workspace: Workspace) -> None:
    def create(command: str) -> None:
        if not command:
            raise BadInput("The name of the command is missing.", fix="Type a name such as licctl.")
        add_lua_stub(workspace, command)

    if require_project_folder(workspace):
        hint = "Type the name of a command that your script runs. A Lua file will answer in its place."
        NameForm(workspace, "New Lua stub with state", "Create", "", hint, create).open()


def add_fixed_stub(workspace: Workspace, command: str) -> None:
    from workbench.authoring.stubs import add_command_stub

    editor, scenario = workspace.editor, _scenario(workspace)
    before = editor.text(scenario)
    after = add_command_stub(before, command)
    editor.set_text(scenario, after)
    editor.open_file(scenario)
    pairs = zip([*before.splitlines(), None], after.splitlines(), strict=False)
    editor.go_to_line(next((line for line, (old, new) in enumerate(pairs, 1) if old != new), 1))
    _announce(workspace, f"Added a stub to {scenario}. Fill in its output and its duration.")


def add_lua_stub(workspace: Workspace, command: str) -> None:
    from workbench.authoring.stubs import add_command_stub

    file = module_stub_path(command.rpartition("/")[2])
    text = add_command_stub(workspace.editor.text(_scenario(workspace)), command, lua=file)
    _add_with_file(workspace, text, file, COMMAND_STUB, "Change it to behave like your command.")


def add_module(workspace: Workspace, module: str) -> None:
    from workbench.authoring.stubs import add_module_stub

    file = module_stub_path(module)
    text = add_module_stub(workspace.editor.text(_scenario(workspace)), module, file)
    _add_with_file(workspace, text, file, MODULE_STUB, "Add the module's functions to it.")


def _add_with_file(workspace: Workspace, scenario_text: str, file: str, template: bytes, advice: str) -> None:
    """Create the stub's file unless the project has it already, and then change the scenario."""
    editor, scenario = workspace.editor, _scenario(workspace)
    if file not in workspace.project.files:
        operations.create_files(workspace, {file: template})
    editor.set_text(scenario, scenario_text)
    editor.open_file(file)
    editor.focus()
    _announce(workspace, f"{scenario} now uses {file}. {advice}")


def _scenario(workspace: Workspace) -> str:
    project = workspace.project
    scenario = project.header.setup.scenario if project.header else ""
    for candidate in (project.settings.scenario, scenario):
        if candidate and candidate in project.files:
            return candidate
    raise BadInput("A stub belongs to a scenario, and none is selected.", fix="Run a scenario first.")


def _announce(workspace: Workspace, text: str) -> None:
    workspace.notices.confirm(text, button_command(workspace.actions.run_again))
