"""The banner with which a panel says that its result no longer matches the project."""

from collections.abc import Callable, Mapping

from workbench.gui.theme.icons import SEVERITY_ICONS
from workbench.gui.widgets.banner import Banner
from workbench.gui.widgets.notices import link_button
from workbench.gui.widgets.rows import UiCommand
from workbench.gui.workspace import Workspace


class OutOfDateBanner(Banner):
    """Is visible while the project differs from the one that a panel's result was computed for.

    `uses_file` says whether the result can depend on a file. `options` returns the selections that it
    depends on, by the words with which the banner names them.
    """

    def __init__(
        self,
        workspace: Workspace,
        run_again: UiCommand,
        uses_file: Callable[[str], bool] = lambda file: True,
        options: Callable[[], Mapping[str, object]] = dict,
    ) -> None:
        super().__init__()
        self._workspace, self._uses_file, self._options = workspace, uses_file, options
        self._inputs: dict[str, object] | None = None
        self.setProperty("banner", "warning")
        self.icon.show_icon(*SEVERITY_ICONS["warning"])
        self.button_row.addWidget(link_button(run_again))
        self.hide()
        for signal in (workspace.editor.edited, workspace.editor.saved, workspace.project.changed):
            signal.connect(self._update)

    def remember_inputs(self, with_unsaved: bool = False) -> None:
        """Note what a new result is computed from: the files on disk, and perhaps their unsaved changes."""
        self._inputs = self._current_inputs(with_unsaved)
        self._update()

    def forget_inputs(self) -> None:
        """Hide the banner, because the panel no longer has a result."""
        self._inputs = None
        self.hide()

    def _current_inputs(self, with_unsaved: bool) -> dict[str, object]:
        project = self._workspace.project
        files = project.files | (self._workspace.unsaved_contents() if with_unsaved else {})
        inputs: dict[str, object] = {
            file: data
            for file, data in files.items()
            if file not in project.generated_files and not file.endswith(".md") and self._uses_file(file)
        }
        return inputs | dict(self._options())

    def _update(self) -> None:
        if (before := self._inputs) is None:
            return
        now = self._current_inputs(with_unsaved=True)
        changed = next((name for name in before | now if before.get(name) != now.get(name)), None)
        if changed:
            self.label.setText(f"This result is out of date because {changed} has changed.")
        self.setVisible(changed is not None)


def selected_versions(workspace: Workspace) -> dict[str, object]:
    """Return the Slurm release and the Lua version that the window runs, as options for the banner."""
    header = workspace.project.header
    return {
        "the Slurm release": header and header.setup.slurm,
        "the Lua version": header and header.setup.lua,
    }
