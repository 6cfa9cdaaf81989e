"""The Save as scenario dialog."""

import re

from PySide6.QtWidgets import QLineEdit

from workbench.gui.dialogs.form import Form, PathField
from workbench.gui.dialogs.new_project import save_as_project, suggested_folder
from workbench.gui.widgets.rows import UiCommand
from workbench.gui.workspace import Workspace
from workbench.project.scenario.file_names import SCENARIO_SUFFIX, scenario_stem
from workbench.util.atomic_write import write_atomically
from workbench.util.problems import BadInput
from workbench.worker import protocol as p


class SaveScenarioForm(Form):
    """The dialog that turns the user's commands and what-ifs into a regression test."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Save as scenario", "Save")
        self.title = QLineEdit(placeholderText="Cancelling during the prerun does not leak a session")
        self.name = QLineEdit("recorded")
        self.add_field(
            "&Title",
            self.title,
            "Your commands and what-ifs become steps. The results become expectations.",
        )
        self.add_field(
            "&File name", self.name, f"It is saved in the project folder as NAME{SCENARIO_SUFFIX}."
        )
        project = workspace.project
        self._project_folder = None if project.generated_files else project.folder
        if self._project_folder is None:
            self.folder = PathField(suggested_folder(workspace), is_folder=True)
            self.add_field(
                "F&older",
                self.folder,
                "A scenario needs a project, so all files are saved in this new folder.",
            )
        self.title.textChanged.connect(self._suggest_name)

    def _suggest_name(self, title: str) -> None:
        if not self.name.isModified():
            self.name.setText("-".join(re.findall(r"\w+", title.lower())[:6]) or "recorded")

    async def save(self) -> None:
        workspace, name = self.workspace, scenario_stem(self.name.text().strip())
        folder, trace = self._project_folder or self.folder.path, workspace.recording.trace
        assert trace
        if not name or "/" in name:
            raise BadInput("Enter a file name without a folder.")
        path = folder / f"{name}{SCENARIO_SUFFIX}"
        if path.exists() or path.is_symlink():
            raise BadInput(f"{path.name} already exists.", fix="Choose another name.")
        setup, journal, title = trace.header.setup, tuple(trace.journal()), self.title.text().strip() or name
        answer = await workspace.session.engine.send_request(
            lambda request: p.WriteScenario(request, setup, journal, title)
        )
        if isinstance(answer, p.RequestFailed):
            raise BadInput(str(answer.problem))
        assert isinstance(answer, p.ScenarioWritten)
        if self._project_folder is None:
            save_as_project(workspace, folder, (path.name, answer.text.encode()))
            return
        write_atomically(path, answer.text.encode())
        workspace.project.set_files(workspace.project.files | {path.name: answer.text.encode()})
        workspace.editor.open_file(path.name)
        run = UiCommand("Run scenario", lambda: workspace.debugger.restart_with(path.name))
        workspace.notices.confirm(f"Saved {path.name}. `slurm-workbench check` runs it as a test.", run)
