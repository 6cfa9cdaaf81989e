"""Save as scenario: what was done by hand becomes a regression test."""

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
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Save as scenario", "Save")
        self.title = QLineEdit(placeholderText="A cancel during the prerun leaks nothing")
        self.name = QLineEdit("by-hand")
        self.add_field(
            "&Title",
            self.title,
            "Your commands and what-ifs become steps. What happened becomes what is expected.",
        )
        self.add_field("&File name", self.name, f"In the project's folder, with {SCENARIO_SUFFIX} after it.")
        project = workspace.project
        self._home = None if project.header and project.header.setup.made_up else project.folder
        if self._home is None:
            self.folder = PathField(suggested_folder(workspace), is_folder=True)
            self.add_field(
                "F&older", self.folder, "A scenario needs its project, so all goes into a new folder."
            )
        self.title.textChanged.connect(self._suggest_name)

    def _suggest_name(self, title: str) -> None:
        if not self.name.isModified():
            self.name.setText("-".join(re.findall(r"\w+", title.lower())[:6]) or "by-hand")

    async def save(self) -> None:
        workspace, name = self.workspace, scenario_stem(self.name.text().strip())
        folder, trace = self._home or self.folder.path, workspace.recording.trace
        assert trace
        if not name or "/" in name:
            raise BadInput("Give a plain file name, without a folder.")
        path = folder / f"{name}{SCENARIO_SUFFIX}"
        if path.exists():
            raise BadInput(f"{path.name} exists already.", fix="Give another name.")
        setup, journal, title = trace.header.setup, tuple(trace.journal()), self.title.text().strip() or name
        answer = await workspace.session.engine.ask(
            lambda request: p.WriteScenario(request, setup, journal, title)
        )
        if isinstance(answer, p.RequestFailed):
            raise BadInput(str(answer.problem))
        assert isinstance(answer, p.ScenarioWritten)
        if self._home is None:
            save_as_project(workspace, folder, (path.name, answer.text.encode()))
            return
        write_atomically(path, answer.text.encode())
        workspace.project.add_scenario(path.name, answer.text.encode())
        workspace.editor.open_file(path.name)
        play = UiCommand("Play it", lambda: workspace.debugger.restart_with(path.name))
        workspace.notices.post(
            "done", "note", f"Saved {path.name}. `slurm-workbench check` will test it.", play
        )
