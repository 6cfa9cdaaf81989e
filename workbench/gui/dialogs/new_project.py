"""The dialogs that write a project folder and open it."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox

from workbench.gui.dialogs.form import Form, PathField
from workbench.gui.widgets.labels import plain_label
from workbench.gui.workspace import Workspace
from workbench.project.project_settings import ProjectSettings
from workbench.slurm.releases import RELEASES
from workbench.trace.unpack import write_folder


class NewProjectForm(Form):
    """The dialog that creates a project from a plugin kind's template."""

    def __init__(self, workspace: Workspace) -> None:
        from workbench.plugins import KINDS  # The import is late because it loads the whole simulator.

        super().__init__(workspace, "New project", "Create")
        self._kinds = KINDS
        self.kind = QComboBox()
        for kind in self._kinds:
            self.kind.addItem(kind.declaration.title, kind.declaration.kind)
        if (header := workspace.project.header) and header.declarations:
            self.kind.setCurrentIndex(max(self.kind.findData(header.declarations[0].kind), 0))
        self.slurm = QComboBox()
        self.folder = PathField(Path(), is_folder=True)
        self.caveat = plain_label(tone="warning", wrap=True)
        self.add_field(
            "&Plugin", self.kind, "The project has a working script, a small cluster and a passing scenario."
        )
        self.add_field("", self.caveat)
        self.add_field("&Slurm", self.slurm, "The project stores the release, and you can change it later.")
        self.add_field("&Folder", self.folder, "The folder must be new or empty.")
        self.kind.currentIndexChanged.connect(self._on_kind_changed)
        self._on_kind_changed()

    def _on_kind_changed(self) -> None:
        declaration = self._kinds[self.kind.currentIndex()].declaration
        self.caveat.setText(declaration.caveat)
        self.fields.setRowVisible(self.caveat, bool(declaration.caveat))
        chosen = self.slurm.currentData()
        self.slurm.clear()
        for release in reversed(RELEASES):
            if release.has_name("plugin", declaration.kind):
                self.slurm.addItem(f"Slurm {release}", release.name)
        self.slurm.setCurrentIndex(max(self.slurm.findData(chosen), 0))
        if not self.folder.input.isModified():
            self.folder.set_path(self.workspace.preferences.output_folder / f"my-{declaration.kind}")

    async def save(self) -> None:
        from workbench.authoring.scaffold import project_files  # Start-up does not need it.

        kind = self._kinds[self.kind.currentIndex()]
        settings = ProjectSettings(slurm=self.slurm.currentData())
        write_folder(self.folder.path, project_files(kind.template, kind.declaration, settings), {})
        self.workspace.preferences.output_folder = self.folder.path.parent
        self.workspace.project.open(self.folder.path)


class SaveProjectForm(Form):
    """The dialog that saves the open files as a project.

    It is used for a trace, a standalone script, a sample, or a project whose folder was deleted.
    """

    def __init__(self, workspace: Workspace, hint: str = "") -> None:
        super().__init__(workspace, "Save as project", "Save")
        self.folder = PathField(suggested_folder(workspace), is_folder=True)
        default_hint = "The files are saved in this new or empty folder, which is then opened."
        self.add_field("&Folder", self.folder, hint or default_hint)

    async def save(self) -> None:
        save_as_project(self.workspace, self.folder.path)


def suggested_folder(workspace: Workspace) -> Path:
    header = workspace.project.header
    return workspace.preferences.output_folder / ((header and Path(header.setup.name).stem) or "project")


def save_as_project(workspace: Workspace, folder: Path, scenario: tuple[str, bytes] | None = None) -> None:
    """Write the open files, including unsaved changes, to `folder` and open it as a project.

    `scenario` is the name and content of an extra scenario, which becomes the selected one.
    """
    project = workspace.project
    setup = project.header.setup if project.header else None
    files = project.files | workspace.unsaved_contents() | dict([scenario] if scenario else [])
    write_folder(folder, files, setup.links if setup else {})
    settings = workspace.preferences.project(folder)
    settings.breakpoints, settings.watches = project.settings.breakpoints, list(project.settings.watches)
    settings.scenario = scenario[0] if scenario else setup.scenario if setup else None
    settings.tabs, settings.current_tab = workspace.editor.tabs(), workspace.editor.current_file
    workspace.kept.copy_to(folder)
    project.open(folder)
