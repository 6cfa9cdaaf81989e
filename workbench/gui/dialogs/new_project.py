"""Forms that write a project folder and open it: from a template, or from what is open."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox

from workbench.authoring.scaffold import project_files
from workbench.gui.dialogs.form import Form, PathField
from workbench.gui.widgets.labels import plain_label
from workbench.gui.workspace import Workspace
from workbench.trace.unpack import write_folder


class NewProjectForm(Form):
    def __init__(self, workspace: Workspace) -> None:
        from workbench.plugins import KINDS  # This loads the whole simulator, which the window does not run.

        super().__init__(workspace, "New project", "Create")
        self._kinds = KINDS
        self.kind = QComboBox()
        for kind in self._kinds:
            self.kind.addItem(kind.declaration.title, kind.declaration.kind)
        if (header := workspace.project.header) and header.declarations:
            self.kind.setCurrentIndex(max(self.kind.findData(header.declarations[0].kind), 0))
        self.folder = PathField(Path(), is_folder=True)
        self.caveat = plain_label(tone="warning", wrap=True)
        self.add_field(
            "&Plugin", self.kind, "A working script with a small cluster, and a scenario that passes."
        )
        self.add_field("", self.caveat)
        self.add_field("&Folder", self.folder, "A new or empty one.")
        self.kind.currentIndexChanged.connect(self._on_kind)
        self._on_kind()

    def _on_kind(self) -> None:
        declaration = self._kinds[self.kind.currentIndex()].declaration
        self.caveat.setText(declaration.caveat)
        self.fields.setRowVisible(self.caveat, bool(declaration.caveat))
        if not self.folder.input.isModified():
            self.folder.set_path(self.workspace.preferences.output_folder / f"my-{declaration.kind}")

    async def save(self) -> None:
        kind = self._kinds[self.kind.currentIndex()]
        write_folder(self.folder.path, project_files(kind.template, kind.declaration), {})
        self.workspace.preferences.output_folder = self.folder.path.parent
        self.workspace.project.open(self.folder.path)


class SaveProjectForm(Form):
    """For a trace, a bare script with its made-up cluster, a read-only sample, or a project that is gone."""

    def __init__(self, workspace: Workspace, why: str = "") -> None:
        super().__init__(workspace, "Save as a project", "Save")
        self.folder = PathField(suggested_folder(workspace), is_folder=True)
        what = "Scripts, configuration and scenarios go into a new or empty folder, which then opens."
        self.add_field("&Folder", self.folder, why or what)

    async def save(self) -> None:
        save_as_project(self.workspace, self.folder.path)


def suggested_folder(workspace: Workspace) -> Path:
    header = workspace.project.header
    return workspace.preferences.output_folder / ((header and Path(header.setup.name).stem) or "project")


def save_as_project(workspace: Workspace, folder: Path, scenario: tuple[str, bytes] | None = None) -> None:
    """Write what is open, unsaved text included, and open that. `scenario` is one more, to be played."""
    project = workspace.project
    setup = project.header.setup if project.header else None
    files = project.files | workspace.unsaved_contents() | dict([scenario] if scenario else [])
    write_folder(folder, files, setup.links if setup else {})
    memory = workspace.preferences.project(folder)
    memory.breakpoints, memory.watches = project.settings.breakpoints, list(project.settings.watches)
    memory.scenario = scenario[0] if scenario else setup.scenario if setup else None
    project.open(folder)
