"""The dialogs that create, rename, delete and save a project's files."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLineEdit

from workbench.authoring.file_templates import initial_content
from workbench.gui.dialogs.form import Form, PathField
from workbench.gui.dialogs.new_project import SaveProjectForm
from workbench.gui.editor.file_banner import BannerButtons
from workbench.gui.editor.page import EditorPage
from workbench.gui.editor.text_file import TextFile
from workbench.gui.files import operations
from workbench.gui.widgets.labels import plain_label
from workbench.gui.widgets.rows import UiCommand
from workbench.gui.workspace import Workspace
from workbench.project.scenario.file_names import SCENARIO_SUFFIX, is_scenario_file
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput

_NAME_HINT = "The name is relative to the project's folder. Missing folders are created."


class NameForm(Form):
    """A dialog that asks for one name, and passes it to `use`."""

    def __init__(
        self,
        workspace: Workspace,
        title: str,
        button: str,
        name: str,
        hint: str,
        use: Callable[[str], object],
    ) -> None:
        super().__init__(workspace, title, button)
        self._use = use
        self.name = QLineEdit(name)
        self.add_field("&Name", self.name, hint)
        start = name.rfind("/") + 1
        self.name.setSelection(start, len(name[start:].partition(".")[0]))

    async def save(self) -> None:
        self._use(self.name.text().strip())


class DeleteForm(Form):
    """Asks before moving a file or folder to the trash, and asks again if it can only be deleted."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(workspace, "Delete", "Move to trash")
        self._name, self._has_trash = name, True
        self._question = plain_label(f"Move {name} to the trash? You can restore it from there.", wrap=True)
        self.fields.addRow(self._question)
        if any(operations.is_within(file, name) for file in workspace.editor.unsaved_files):
            self.fields.addRow(plain_label("Its unsaved changes will be lost.", "warning"))

    async def save(self) -> None:
        if not self._has_trash:
            operations.delete_permanently(self.workspace, self._name)
        elif not operations.move_to_trash(self.workspace, self._name):
            self._has_trash = False
            self._question.setText(f"Delete {self._name} permanently? This cannot be undone.")
            self.confirm.setText("Delete permanently")
            self.confirm.setAutoDefault(False)
            self.confirm.setDefault(False)
            raise BadInput("It could not be moved to the trash, and has not been deleted.")


class SaveAsForm(Form):
    """Saves the current tab under a new name. Inside the project, editing continues in the new file."""

    def __init__(self, workspace: Workspace, file: str, text: str) -> None:
        super().__init__(workspace, "Save as", "Save")
        self._file, self._text = file, text
        folder = workspace.project.folder
        self.file = PathField(
            folder / file if folder else workspace.preferences.output_folder / Path(file).name
        )
        self.add_field("&File", self.file, f"The text is saved in a new file, and {file} is not changed.")

    async def save(self) -> None:
        workspace, path = self.workspace, Path(os.path.normpath(self.file.path))
        project, editor = workspace.project, workspace.editor
        try:
            content = TextFile(project.files.get(self._file, b"")).encode(self._text)
        except UnicodeEncodeError:
            content = self._text.encode(errors="replace")
        if project.folder and path.is_relative_to(project.folder):
            [file] = operations.create_files(workspace, {str(path.relative_to(project.folder)): content})
            line = editor.current_line
            if editor.text(self._file) == self._text:
                editor.discard(self._file)
            editor.open_file(file)
            editor.go_to_line(line)
        elif os.path.lexists(path):
            raise BadInput(f"{path} already exists.", fix="Choose another name.")
        else:
            write_atomically(path, content)
            workspace.notices.confirm(f"A copy was saved outside the project, as {path}.")


def save_as(workspace: Workspace) -> None:
    if view := workspace.editor.view:
        SaveAsForm(workspace, view.file, view.text).open()


def new_file(workspace: Workspace, folder: str = "") -> None:
    if require_project_folder(workspace):
        name, create = f"{folder}/".lstrip("/"), partial(_create_and_open, workspace)
        NameForm(workspace, "New file", "Create", name, _NAME_HINT, create).open()


def new_folder(workspace: Workspace, folder: str = "") -> None:
    if require_project_folder(workspace):
        name, create = f"{folder}/".lstrip("/"), partial(operations.create_folder, workspace)
        NameForm(workspace, "New folder", "Create", name, _NAME_HINT, create).open()


def new_scenario(workspace: Workspace) -> None:
    def create(name: str) -> None:
        if "/" in name or not name:
            raise BadInput("A scenario needs a name without a folder.", fix="Type a name such as two-jobs.")
        file = name if is_scenario_file(name) else name.removesuffix(".yaml") + SCENARIO_SUFFIX
        _create_and_open(workspace, file)
        run = UiCommand("Run scenario", partial(workspace.debugger.restart_with, file))
        workspace.notices.confirm(f"Created {file}. Edit its steps, and then run it.", run)

    if require_project_folder(workspace):
        hint = "A scenario lists commands and their expected results. The current stubs are copied into it."
        NameForm(workspace, "New scenario", "Create", f"new{SCENARIO_SUFFIX}", hint, create).open()


def rename(workspace: Workspace, name: str) -> None:
    hint = "Unsaved changes are saved first. Other files that mention the old name are not changed."
    NameForm(workspace, "Rename", "Rename", name, hint, partial(operations.rename, workspace, name)).open()


def explain_read_only(workspace: Workspace, page: EditorPage) -> None:
    """Say why a file cannot be edited, and offer to make it editable."""
    reason = "is part of a trace" if workspace.project.opened_trace else "was generated"
    buttons: BannerButtons = {
        "Save to project and edit": partial(save_generated_files, workspace),
        "Close": page.setFocus,
    }
    page.notice.show_message("note", f"{page.file} {reason}, so it is read-only.", buttons)


def save_generated_files(workspace: Workspace) -> None:
    """Write the generated files into the project's folder. If there is no such folder, ask for one."""
    project, editor = workspace.project, workspace.editor
    if not _can_save_in_place(workspace):
        SaveProjectForm(workspace).open()
        return
    tabs, current = editor.tabs(), editor.current_file
    try:
        operations.create_files(workspace, {file: project.files[file] for file in project.generated_files})
    except (BadInput, OSError) as error:
        SaveProjectForm(workspace, f"The files could not be saved in the project's folder. {error}").open()
        return
    editor.restore_tabs(tabs, current)
    editor.focus()


def _can_save_in_place(workspace: Workspace) -> bool:
    project = workspace.project
    if project.folder is None or project.path != project.folder or project.header is None:
        return False
    links = project.header.setup.links
    return all(os.path.lexists(project.folder / link) for link in links) and not any(
        os.path.lexists(project.folder / file) for file in project.generated_files
    )


def require_project_folder(workspace: Workspace) -> bool:
    """Return whether new files can be added. If they cannot, offer to save the open files as a project.

    A run with generated files reads only what the script refers to, so it would ignore a new file.
    """
    project = workspace.project
    if project.generated_files and _can_save_in_place(workspace):
        save_generated_files(workspace)
        return not project.generated_files
    if not project.is_whole_folder:
        SaveProjectForm(
            workspace, "New files need a project folder. Save the open files in one first."
        ).open()
        return False
    return True


def _create_and_open(workspace: Workspace, name: str) -> None:
    if name.endswith("/"):
        raise BadInput("The name of the file is missing.", fix=f"Type a name such as {name}site.lua.")
    header = workspace.project.header
    scenario = workspace.editor.text(header.setup.scenario) if header else ""
    [file] = operations.create_files(workspace, {name: initial_content(name, scenario)})
    workspace.editor.open_file(file)
    workspace.editor.focus()
