"""The Project panel."""

from collections.abc import Sequence
from functools import partial

from workbench.gui.panel import TreePanel
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, paged
from workbench.gui.workspace import Workspace


class ProjectFilesPanel(TreePanel):
    """Lists the project's files, which scripts see in /etc/slurm."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Project files")

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        files = sorted(self.workspace.project.files, key=lambda file: (".lua" not in file, "/" in file, file))
        return paged(files, self._row) or self.workspace.empty_state("files", "The project has no files.")

    def _row(self, file: str) -> TreeRow:
        project = self.workspace.project
        setup = project.header.setup if project.header else None
        is_current = setup and file == setup.scenario
        tail = "generated" if setup and file in setup.generated_files else "current" if is_current else ""
        is_scenario = file in project.scenarios
        run = UiCommand("Run this scenario", partial(self.workspace.debugger.restart_with, file))
        return TreeRow(
            file,
            [TextSpan(file)],
            "beaker" if is_scenario else "file-code" if ".lua" in file else "file",
            tail=TextSpan(tail, "muted"),
            choose=partial(self.workspace.editor.open_file, file),
            menu=[run] if is_scenario and not project.opened_trace else [],
        )
