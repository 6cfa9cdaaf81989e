"""Go to definition, find references and rename, for the name at the editor's cursor."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QToolTip

from workbench.findings.source.rename import renamed_texts, uses_to_rename
from workbench.findings.source.scopes import NameUse
from workbench.findings.source.symbols import ProjectSymbols
from workbench.gui.editor.editing import column_of
from workbench.gui.editor.lexing import language_of
from workbench.gui.files.forms import NameForm
from workbench.gui.navigation.search_panel import SearchMatch, SearchPanel
from workbench.gui.widgets.labels import plain_tooltip
from workbench.gui.widgets.rows import UiCommand
from workbench.gui.workspace import Workspace
from workbench.util.problems import BadInput
from workbench.util.text import counted

_TOPIC = "symbol"
_Position = tuple[str, int, int]  # A file, a line and a column.


class SymbolCommands:
    """The commands that need to know what each name in the project's Lua files refers to."""

    def __init__(self, workspace: Workspace, show_search_panel: Callable[[], SearchPanel]) -> None:
        self._workspace, self._editor = workspace, workspace.editor
        self._show_search_panel = show_search_panel
        self._origins: list[_Position] = []  # The places from which the user went to a definition.

    def go_to_definition(self) -> None:
        symbols, position = self._symbols(), self._position()
        if module := symbols.module_at(*position):
            self._jump(module, 1, 0)
        elif use := self._use_at_cursor(symbols):
            match symbols.definitions(use):
                case []:
                    self._tell(f"No definition of `{use.text}` was found in the project.")
                case [only] if only is use:
                    self.find_references()
                case [only]:
                    self._jump(only.file, only.line, only.column)
                case several:
                    self._jump(several[0].file, several[0].line, several[0].column)
                    self._list(f"{len(several)} places assign {use.text}", several, symbols)
                    self._editor.focus()

    def go_back(self) -> None:
        if self._origins:
            self._editor.select(*self._origins.pop())
            self._editor.focus()

    def find_references(self) -> None:
        symbols = self._symbols()
        if use := self._use_at_cursor(symbols):
            uses = symbols.references(use)
            self._list(f"{counted(len(uses), 'reference')} to {use.text}", uses, symbols)

    def rename(self) -> None:
        view = self._editor.view
        if view and view.isReadOnly():
            self._tell("The text in this tab is read-only, so nothing in it can be renamed.")
            return
        symbols = self._symbols()
        if not (use := self._use_at_cursor(symbols)):
            return
        try:
            uses = uses_to_rename(symbols, use, self._reserved_globals())
        except BadInput as error:
            self._tell(str(error))
            return
        files = ", ".join(sorted({other.file for other in uses}))
        hint = f"This changes {counted(len(uses), 'place')} in {files}."
        NameForm(
            self._workspace,
            "Rename symbol",
            "Rename",
            use.text,
            hint,
            lambda name: self._apply(symbols, use, name),
        ).open()

    def _apply(self, symbols: ProjectSymbols, use: NameUse, name: str) -> None:
        editor = self._editor
        if name == use.text:
            return
        if self._symbols().texts != symbols.texts:
            raise BadInput("A file changed while this dialog was open.", fix="Cancel, and rename again.")
        texts = renamed_texts(symbols, use, name, self._reserved_globals())
        if read_only := [file for file in texts if not editor.is_editable(file)]:
            raise BadInput(f"Nothing was renamed, because {read_only[0]} is read-only.")
        for file, text in texts.items():
            editor.set_text(file, text)
        earlier = sum(
            (other.file, other.line) == (use.file, use.line) and other.column < use.column
            for other in symbols.references(use)
        )
        editor.select(use.file, use.line, use.column + earlier * (len(name) - len(use.text)))

        def undo() -> None:
            if any(editor.text(file) != text for file, text in texts.items()):
                self._tell("The files were edited after the rename. Use Undo in each file instead.")
                return
            for file in texts:
                editor.set_text(file, symbols.texts[file])
            self._workspace.notices.dismiss(_TOPIC)

        if len(texts) > 1:
            message = f"Renamed `{use.text}` in {', '.join(texts)}. The files are not saved yet."
            self._workspace.notices.post(_TOPIC, "note", message, UiCommand("Undo in all files", undo))

    def _symbols(self) -> ProjectSymbols:
        texts = {file: text for file, text in self._editor.texts().items() if language_of(file) == "lua"}
        if (view := self._editor.view) and view.file in texts:
            texts[view.file] = view.text  # The tab may show the version that ran.
        return ProjectSymbols(texts)

    def _position(self) -> _Position:
        view = self._editor.view
        return (view.file, self._editor.current_line, column_of(view.textCursor())) if view else ("", 0, 0)

    def _use_at_cursor(self, symbols: ProjectSymbols) -> NameUse | None:
        use = symbols.use_at(*self._position())
        if use is None:
            self._tell("Put the cursor on a name in a Lua file first.")
        return use

    def _reserved_globals(self) -> set[str]:
        # The imports are late because they load Lua and the whole simulator.
        from workbench.findings.lua_versions import LUA_VERSIONS, library_names
        from workbench.plugins import KINDS

        hooks = {hook.name for kind in KINDS for hook in kind.declaration.hooks}
        return hooks.union({"slurm"}, *map(library_names, LUA_VERSIONS))

    def _jump(self, file: str, line: int, column: int) -> None:
        self._origins.append(self._position())
        view = self._editor.view
        if view and view.file == file:
            view.select(line, column)
        else:
            self._editor.select(file, line, column)
        self._editor.focus()

    def _list(self, title: str, uses: Sequence[NameUse], symbols: ProjectSymbols) -> None:
        lines = {file: symbols.texts[file].split("\n") for file in {use.file for use in uses}}
        matches = [
            SearchMatch(use.file, use.line, use.column, len(use.text), lines[use.file][use.line - 1])
            for use in uses
        ]
        self._show_search_panel().show_places(title, matches)

    def _tell(self, text: str) -> None:
        """Show a message at the cursor. A notice could be hidden behind a more important one."""
        if view := self._editor.view:
            corner = view.viewport().mapToGlobal(view.cursorRect().center())
            QToolTip.showText(corner, plain_tooltip(text), view)
