"""The editor's interface to the rest of the window."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QWidget

from workbench.findings.editor_support import outline
from workbench.findings.script_kind import guess_declaration
from workbench.gui.editor.annotations import Annotations
from workbench.gui.editor.assistant import CodeAssistant, HoverEvaluator
from workbench.gui.editor.code_view import CodeView
from workbench.gui.editor.config_assistant import ConfigAssistant
from workbench.gui.editor.drafts import Draft
from workbench.gui.editor.editing import column_of, replace_text
from workbench.gui.editor.file_banner import BannerButtons
from workbench.gui.editor.file_watcher import FileWatcher
from workbench.gui.editor.find_bar import FindBar
from workbench.gui.editor.lexing import language_of
from workbench.gui.editor.linter import Linter
from workbench.gui.editor.marks import ExecutionMark, by_line
from workbench.gui.editor.page import EditorPage
from workbench.gui.editor.tab_strip import TabStrip
from workbench.gui.editor.text_file import TextFile
from workbench.gui.state.breakpoints import BreakpointStore
from workbench.gui.state.preferences import TabState
from workbench.gui.widgets.layout import vbox
from workbench.slurm.declarations import PluginDeclaration
from workbench.trace.events import Place
from workbench.trace.model import LuaVersion
from workbench.util.problems import Problem
from workbench.worker.protocol import LintRequest


class EditorTabs(QWidget):
    """Shows the project's files in tabs, with lint results and the debugger's marks."""

    saved = Signal(str, bytes)  # This is also emitted when another program changes a file.
    edited = Signal(str)
    lint_changed = Signal()
    breakpoint_edit_requested = Signal(str, int)
    cursor_moved = Signal()  # This is also emitted when another tab is shown.
    edit_refused = Signal(object)  # Carries the read-only `EditorPage` that the user tried to change.
    file_banner_changed = Signal(bool)  # The argument says whether the current page shows a banner.
    folder_changed = Signal()  # A file or folder may have been added to the project or removed from it.
    zoom_changed = Signal(int)
    definition_requested = Signal()
    menu_requested = Signal(QPoint)

    def __init__(self, breakpoints: BreakpointStore, recovery_folder: Path) -> None:
        super().__init__()
        self.evaluate_hover: HoverEvaluator | None = None
        self._breakpoints, self._drafts_folder = breakpoints, recovery_folder
        self._folder: Path | None = None
        self._files: dict[str, bytes] = {}
        self._paths: dict[str, Path] = {}  # Only files that can be edited have a path.
        self._declarations: tuple[PluginDeclaration, ...] = ()
        self._lua: LuaVersion = "5.4"
        self._declaration_by_file: dict[str, PluginDeclaration | None] = {}
        self._lint: dict[str, list[Problem]] = {}
        self._annotations = Annotations()
        self._zoom = 0
        self.find_bar = FindBar()
        self.strip = TabStrip(self.find_bar)
        self.strip.view_hidden.connect(self.find_bar.dismiss)
        self.strip.page_shown.connect(self.cursor_moved)
        self.strip.page_shown.connect(self._report_banner)
        self.strip.file_chosen.connect(self.open_file)
        self.strip.close_requested.connect(self._close)
        vbox(self, self.strip)
        self._linter = Linter(self._lint_request, self)
        self._linter.report_received.connect(self._on_linted)
        self._watcher = FileWatcher(self)
        self._watcher.file_changed.connect(self._on_file_changed)
        self._watcher.folder_changed.connect(self.folder_changed)

    def set_project(
        self,
        folder: Path | None,
        files: Mapping[str, bytes],
        read_only: Collection[str] = (),
        declarations: Sequence[PluginDeclaration] = (),
        lua: LuaVersion = "5.4",
    ) -> None:
        """Show these files. Tabs stay open if the folder is the same. Without a folder, all are read-only."""
        paths = {file: folder / file for file in files if file not in read_only} if folder else {}
        for page in self.strip.pages:
            same = page.path == paths.get(page.file) and (
                page.path or files.get(page.file) == self._files.get(page.file)
            )
            if folder != self._folder or not (same or page.unsaved):
                self._remove(page)
            elif page.file in files and files[page.file] != self._files.get(page.file):
                page.on_disk_changed(files[page.file])
        if folder != self._folder:
            self._annotations = Annotations()
        self._folder, self._files, self._paths = folder, dict(files), paths
        self._declarations, self._lua, self._declaration_by_file = tuple(declarations), lua, {}
        self.strip.set_files(list(files))
        self._watcher.watch(paths)
        for file, path in paths.items():
            if Draft(self._drafts_folder, path).abandoned():
                self._get_or_create_page(file)
        self._linter.lint_soon()

    @property
    def view(self) -> CodeView | None:
        return self.strip.current.view if self.strip.current else None

    @property
    def current_file(self) -> str | None:
        return self.view.file if self.view else None

    @property
    def current_line(self) -> int:
        return self.view.textCursor().blockNumber() + 1 if self.view else 0

    @property
    def open_files(self) -> list[str]:
        return [page.file for page in self.strip.pages]

    @property
    def unsaved_files(self) -> list[str]:
        return [page.file for page in self.strip.pages if page.unsaved]

    @property
    def lint_problems(self) -> list[Problem]:
        return list(dict.fromkeys(problem for problems in self._lint.values() for problem in problems))

    def open_file(self, file: str) -> CodeView | None:
        """Show a file and return its view, or return None if the project has no such file."""
        if page := self._get_or_create_page(file):
            self.strip.show_page(page)
        return page.view if page else None

    def reveal(self, place: Place) -> None:
        for other in self._views():
            other.marks.revealed.reset({})
        if view := self.open_file(place.file):
            view.marks.revealed.reset({place.line: True})
            view.show_line(place.line)

    def select(self, file: str, line: int, column: int, length: int = 0) -> None:
        """Show the current version of a file, and select text in it."""
        self.set_version(file, None)
        if view := self.open_file(file):
            view.select(line, column, length)

    def tabs(self) -> list[TabState]:
        def state(view: CodeView) -> TabState:
            cursor, scroll = view.textCursor(), view.verticalScrollBar().value()
            return TabState(view.file, cursor.blockNumber() + 1, column_of(cursor), scroll)

        return [state(view) for view in self._views()]

    def restore_tabs(self, tabs: Sequence[TabState], current: str | None) -> None:
        """Open these tabs, and show the tab `current`. A deleted file opens only if it has unsaved text."""
        for tab in tabs:
            if page := self._get_or_create_page(tab.file) or self._restore_deleted_file(tab.file):
                page.editor.select(tab.line, tab.column)
                page.editor.verticalScrollBar().setValue(tab.scroll)
        self.strip.arrange([tab.file for tab in tabs])  # A tab with restored text is open already.
        if current:
            self.open_file(current)

    def text(self, file: str) -> str:
        page = self.strip.page_of(file)
        return page.editor.text if page else TextFile(self._files.get(file, b"")).text

    def texts(self) -> dict[str, str]:
        """Return the text of every file that is not binary, with its unsaved changes."""
        return {file: self.text(file) for file, data in self._files.items() if b"\0" not in data}

    def is_editable(self, file: str) -> bool:
        return file in self._paths

    def set_text(self, file: str, text: str) -> None:
        if (page := self._get_or_create_page(file)) and page.path:
            replace_text(page.editor.document(), text)

    def declaration_of(self, file: str) -> PluginDeclaration | None:
        if file not in self._declaration_by_file and language_of(file) == "lua":
            guessed = guess_declaration(file, self.text(file).encode(errors="replace"), self._declarations)
            # A module has no hooks, but it uses the same `slurm` table as the plugin's script.
            self._declaration_by_file[file] = guessed or next(iter(self._declarations), None)
        return self._declaration_by_file.get(file)

    @property
    def hook_names(self) -> list[str]:
        return [hook.name for declaration in self._declarations for hook in declaration.hooks]

    def hooks_in_file(self) -> list[tuple[str, int]]:
        hooks = self.hook_names
        functions = outline(self.view.text) if self.view and self.view.language == "lua" else []
        return [
            (function.name, function.line)
            for function in sorted(functions, key=lambda function: function.name not in hooks)
        ]

    def function_at_cursor(self) -> str:
        """Return the name of the top-level function that contains the cursor, or "" if there is none."""
        functions = outline(self.view.text) if self.view and self.view.language == "lua" else []
        return next((f.name for f in functions if f.line <= self.current_line <= f.last_line), "")

    def set_execution(self, place: Place | None, kind: ExecutionMark = "current", show: bool = True) -> None:
        """Mark the line at which the run is. With `show`, also move the cursor there."""
        self._annotations.execution = (place, kind) if place else None
        for view in self._views():
            view.marks.revealed.reset({})
            self._annotations.mark_execution(view)
        if show and place and (opened := self.open_file(place.file)):
            opened.show_line(opened.current_line_of(place.line))

    def set_values(self, place: Place | None, values: Mapping[str, str]) -> None:
        self._annotations.values = (place, values) if place else None
        for view in self._views():
            self._annotations.mark_values(view)

    def set_findings(self, problems: Sequence[Problem]) -> None:
        if list(problems) == self._annotations.findings:
            return  # The existing marks have followed the edits, so resetting would misplace them.
        self._annotations.findings = list(problems)
        for view in self._views():
            self._annotations.mark_findings(view)

    def set_coverage(self, coverage: Mapping[str, Mapping[int, int]]) -> None:
        self._annotations.coverage = coverage
        for view in self._views():
            self._annotations.mark_coverage(view)

    def set_version(self, file: str, content: bytes | None) -> None:
        self._annotations.versions[file] = content
        if page := self.strip.page_of(file):
            page.show_version(content)

    def focus(self) -> None:
        (self.view or self.strip.files_button).setFocus()

    def save(self) -> bool:
        return self.strip.current.save() if self.strip.current else True

    def save_all(self) -> bool:
        """Save all files and return whether that worked. If not, show the first file that failed."""
        failed = [page for page in self.strip.pages if page.unsaved and not page.save()]
        if failed:
            self.strip.show_page(failed[0])
        return not failed

    def close_tab(self) -> None:
        if self.strip.current:
            self._close(self.strip.current)

    def discard(self, file: str) -> None:
        """Close a file's tab without asking, and drop its unsaved changes."""
        if page := self.strip.page_of(file):
            page.revert()
            self._remove(page)

    def go_to_line(self, line: int) -> None:
        if self.view:
            self.view.show_line(line)
            self.view.setFocus()

    def toggle_breakpoint(self) -> None:
        if self.view and self.view.language == "lua":
            self._breakpoints.toggle_line(self.view.file, self.current_line)

    def zoom(self, delta: int) -> None:
        """Change the font size by `delta` points. A delta of 0 restores the default size."""
        self._zoom = min(max(self._zoom + delta, -3), 20) if delta else 0
        for page in self.strip.pages:
            page.editor.set_zoom(self._zoom)
            page.view.set_zoom(self._zoom)
        self.zoom_changed.emit(self._zoom)

    def hideEvent(self, event: QHideEvent) -> None:
        for page in self.strip.pages:
            page.save_draft()
        if not event.spontaneous():
            for page in self.strip.pages:
                page.release_draft()
            self._linter.stop()

    def _views(self) -> Iterator[CodeView]:
        return (page.view for page in self.strip.pages)

    def _get_or_create_page(self, file: str) -> EditorPage | None:
        page = self.strip.page_of(file)
        if page is None and file in self._files:
            page = self._create_page(file, self._files[file], self._paths.get(file))
        return page

    def _restore_deleted_file(self, file: str) -> EditorPage | None:
        path = self._folder / file if self._folder else None
        if path is None or os.path.lexists(path) or not Draft(self._drafts_folder, path).abandoned():
            return None
        page = self._create_page(file, b"", path)
        page.on_disk_changed(None)
        return page

    def _create_page(self, file: str, data: bytes, path: Path | None) -> EditorPage:
        page = EditorPage(file, data, path, self._breakpoints, self._drafts_folder)
        self.strip.add(page)
        self._set_up_view(page)
        page.banner_changed.connect(self._report_banner)
        page.restore_draft()
        page.saved.connect(self._on_saved)
        page.edit_refused.connect(partial(self.edit_refused.emit, page))
        page.view_changed.connect(partial(self._set_up_view, page))
        page.editor.textChanged.connect(partial(self._on_edited, page))
        page.show_version(self._annotations.versions.get(file))
        self._linter.lint_soon()
        return page

    def _set_up_view(self, page: EditorPage) -> None:
        view = page.view
        self.strip.view_hidden.emit()
        if not view.findChild(CodeAssistant):
            (ConfigAssistant if view.language in ("yaml", "conf") else CodeAssistant)(view, self)
            view.breakpoint_edit_requested.connect(self.breakpoint_edit_requested)
            view.definition_requested.connect(self.definition_requested)
            view.menu_requested.connect(self.menu_requested)
            for signal in (view.cursorPositionChanged, view.selectionChanged, view.extra_cursors.changed):
                signal.connect(self.cursor_moved)
        view.set_zoom(self._zoom)
        self._annotations.mark_execution(view)
        self._annotations.mark_values(view)
        self._annotations.mark_findings(view)
        self._annotations.mark_coverage(view)

    def _close(self, page: EditorPage) -> None:
        if not page.unsaved:
            self._remove(page)
            return

        def save() -> None:
            if page.save():
                self._remove(page)

        buttons: BannerButtons = {
            "Save": save,
            "Discard": partial(self.discard, page.file),
            "Cancel": page.setFocus,
        }
        self.strip.show_page(page)
        page.notice.show_message("warning", f"Save your changes to {page.file}?", buttons)
        next(iter(page.notice.buttons.values())).setFocus()

    def _remove(self, page: EditorPage) -> None:
        page.release_draft()
        self.strip.remove(page)
        if self._lint.pop(page.file, None):
            self.lint_changed.emit()

    def _report_banner(self) -> None:
        self.file_banner_changed.emit(bool(self.strip.current and self.strip.current.has_banner))

    def _on_edited(self, page: EditorPage) -> None:
        self._linter.lint_soon()
        self.edited.emit(page.file)

    def _on_saved(self, file: str, data: bytes) -> None:
        self._files[file] = data
        self._declaration_by_file.pop(file, None)
        self._linter.lint_soon()
        self.saved.emit(file, data)

    def _on_file_changed(self, file: str, data: bytes | None) -> None:
        if page := self.strip.page_of(file):
            page.on_disk_changed(data)
        if data is not None and data != self._files[file]:
            self._on_saved(file, data)

    def _lint_request(self) -> LintRequest:
        unsaved_texts = {
            page.file: page.editor.text.encode(errors="replace") for page in self.strip.pages if page.unsaved
        }
        return LintRequest(self.open_files, self._files | unsaved_texts, self._declarations, self._lua)

    def _on_linted(self, problems: dict[str, list[Problem]]) -> None:
        lint = {file: found for file, found in problems.items() if found and self.strip.page_of(file)}
        changed, self._lint = lint != self._lint, lint
        for page in self.strip.pages:
            page.editor.marks.lint.reset(by_line(p for p in self.lint_problems if p.file == page.file))
            page.editor.repaint_marks()
        if changed:
            self.lint_changed.emit()
