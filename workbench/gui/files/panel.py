"""The Project panel."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from workbench.gui.editor.lexing import language_of
from workbench.gui.editor.tab_strip import file_icon
from workbench.gui.files import forms, stubs
from workbench.gui.panel import TreePanel
from workbench.gui.theme.buttons import tool_button
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.rows import TextSpan, TreeRow, UiCommand, paged
from workbench.gui.workspace import Workspace
from workbench.project.folder import is_project_subfolder


def _scripts_first(name: str) -> tuple[bool, bool, str]:
    return name.startswith("."), language_of(name) != "lua", name.lower()


class ProjectFilesPanel(TreePanel):
    """Shows the project's files, which scripts see in /etc/slurm, as a tree."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Project files")
        self.add_footer(
            QWidget(),
            tool_button("new-file", "New file", lambda: forms.new_file(workspace, self._current_folder())),
            tool_button("beaker", "New scenario", lambda: forms.new_scenario(workspace)),
            tool_button(
                "new-folder", "New folder", lambda: forms.new_folder(workspace, self._current_folder())
            ),
            tool_button("refresh", "Read the folder again", lambda: workspace.project.read_files_again()),
        )
        for key, command in (("F2", self._rename_current), ("Del", self._delete_current)):
            shortcut = QShortcut(QKeySequence(key), self.tree)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
            shortcut.activated.connect(command)

    def rows(self) -> Sequence[TreeRow] | EmptyState:
        return self._rows_in("") or self.workspace.empty_state("files", "The project has no files.")

    def _rows_in(self, prefix: str) -> list[TreeRow]:
        project = self.workspace.project
        inside = [file.removeprefix(prefix) for file in project.files if file.startswith(prefix)]
        folders = {name.partition("/")[0] for name in inside if "/" in name}
        if project.folder and project.is_whole_folder:  # Empty folders are known only from the disk.
            with suppress(OSError), os.scandir(project.folder / prefix) as entries:
                folders |= {entry.name for entry in entries if is_project_subfolder(entry)}
        files = sorted((name for name in inside if "/" not in name), key=_scripts_first)
        return paged(
            [*sorted(folders), *files],
            lambda name: (self._folder_row if name in folders else self._file_row)(prefix + name),
        )

    def _folder_row(self, folder: str) -> TreeRow:
        return TreeRow(
            folder,
            [TextSpan(folder.rpartition("/")[2])],
            "folder",
            clipboard_text=folder,
            children=partial(self._rows_in, f"{folder}/"),
            starts_open="/" not in folder,
            menu=self._file_commands(folder, folder),
        )

    def _file_row(self, file: str) -> TreeRow:
        workspace, project = self.workspace, self.workspace.project
        is_current = project.header and file == project.header.setup.scenario
        tail = "generated" if file in project.generated_files else "current" if is_current else ""
        is_scenario = file in project.scenarios
        folder, _, name = file.rpartition("/")
        menu = self._file_commands(file, folder)
        if is_scenario and not project.opened_trace:
            menu.insert(0, UiCommand("Run this scenario", partial(workspace.debugger.restart_with, file)))
        return TreeRow(
            file,
            [TextSpan(name)],
            *(("beaker", "violet") if is_scenario else file_icon(file)),
            tail=TextSpan(tail, "muted"),
            tooltip=file,
            clipboard_text=file,
            choose=partial(workspace.editor.open_file, file),
            commands=[UiCommand("Open", partial(self._edit, file))],
            menu=menu,
        )

    def _file_commands(self, name: str, folder: str) -> list[UiCommand]:
        workspace = self.workspace
        if not self._is_on_disk(name):
            return [UiCommand("Save to project and edit", partial(forms.save_generated_files, workspace))]
        return [
            UiCommand("New file…", partial(forms.new_file, workspace, folder)),
            UiCommand("New scenario…", partial(forms.new_scenario, workspace)),
            UiCommand("New Lua stub with state…", partial(stubs.ask_for_lua_stub, workspace)),
            UiCommand("New folder…", partial(forms.new_folder, workspace, folder)),
            UiCommand("Rename…", partial(forms.rename, workspace, name)),
            UiCommand("Delete…", lambda: forms.DeleteForm(workspace, name).open()),
        ]

    def _edit(self, file: str) -> None:
        self.workspace.editor.open_file(file)
        self.workspace.editor.focus()

    def _is_on_disk(self, name: str) -> bool:
        project = self.workspace.project
        return bool(name and project.folder) and name not in project.generated_files

    def _current_name(self) -> str:
        row = self.tree.current_row
        return row.key if row and isinstance(row.key, str) else ""

    def _current_folder(self) -> str:
        name = self._current_name()
        return name.rpartition("/")[0] if name in self.workspace.project.files else name

    def _rename_current(self) -> None:
        if self._is_on_disk(name := self._current_name()):
            forms.rename(self.workspace, name)

    def _delete_current(self) -> None:
        if self._is_on_disk(name := self._current_name()):
            forms.DeleteForm(self.workspace, name).open()
