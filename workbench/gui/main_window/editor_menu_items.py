"""The menu items that edit code or navigate in it, and the editor's context menu."""

import sys
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction

from workbench.gui.actions import new_action
from workbench.gui.debug.breakpoints import edit_line_breakpoint
from workbench.gui.editor.code_view import CodeView
from workbench.gui.editor.context_menu import show_context_menu
from workbench.gui.editor.editing import select_word
from workbench.gui.main_window.docks import Docks
from workbench.gui.main_window.menu_item import Groups, MenuItem
from workbench.gui.navigation.search_panel import SearchPanel
from workbench.gui.workspace import Workspace

if TYPE_CHECKING:
    from workbench.gui.navigation.symbol_commands import SymbolCommands


class EditorMenuItems:
    """Builds the items that act on the editor's current tab."""

    def __init__(self, workspace: Workspace, docks: Docks) -> None:
        self._workspace, self._editor, self._docks = workspace, workspace.editor, docks
        item, local = self._item, partial(self._item, needs_focus=True)
        self.definition = item("Go to &definition", "F12", lambda _: self._symbols.go_to_definition())
        self.references = item("Find &references", "Shift+F12", lambda _: self._symbols.find_references())
        self.back = local("Go &back", "Alt+Left", lambda _: self._symbols.go_back())
        self.toggle_breakpoint = item("Toggle brea&kpoint", "F9", lambda _: self._editor.toggle_breakpoint())
        self.edit_breakpoint = item("Edit &condition or log point…", "Shift+F9", self._edit_breakpoint)
        self.watch_selection = item("Watch the se&lection", "", self._watch_selection)
        self.help = MenuItem(
            new_action(workspace.window, "&Help for this hook or file", "F1"), self._show_help
        )
        self.manual = MenuItem(new_action(workspace.window, "&Manual"), self._show_manual)
        self._rename = local("Rena&me symbol…", "F2", lambda _: self._symbols.rename())
        self._all_matches = local(
            "Select &all occurrences", "Ctrl+F2", lambda view: view.extra_cursors.select_all_matches()
        )
        self._comment = item("Toggle &comment", "Ctrl+/", CodeView.toggle_comment)
        self._editor.definition_requested.connect(self.definition.action.trigger)
        self._editor.menu_requested.connect(self._show_context_menu)

    def edit_menu(self) -> Groups:
        item, local, find_bar = self._item, partial(self._item, needs_focus=True), self._editor.find_bar
        history = [item("&Undo", "Ctrl+Z", CodeView.undo), item("&Redo", "Ctrl+Shift+Z", CodeView.redo)]
        # On macOS, Ctrl+H would become Command+H, which hides the application.
        replace_keys = "Ctrl+Alt+F" if sys.platform == "darwin" else "Ctrl+H"
        searching = [
            item("&Find", "Ctrl+F", partial(find_bar.open, replacing=False)),
            item("Re&place", replace_keys, partial(find_bar.open, replacing=True)),
            MenuItem(
                new_action(self._workspace.window, "Find in pro&ject", "Ctrl+Shift+F"),
                lambda: self._show_search_panel().start(),
            ),
            self._rename,
        ]
        cursors = [
            local("Select the ne&xt occurrence", "Ctrl+D", lambda v: v.extra_cursors.select_next_match()),
            self._all_matches,
            local("Add a cursor abo&ve", "Ctrl+Shift+Up", lambda v: v.extra_cursors.add_on_next_line(False)),
            local("Add a cursor belo&w", "Ctrl+Shift+Down", lambda v: v.extra_cursors.add_on_next_line(True)),
        ]
        formatting = [
            self._comment,
            item("&Indent", "Ctrl+]", CodeView.indent),
            item("U&nindent", "Ctrl+[", CodeView.unindent),
        ]
        folding = [
            local("F&old", "Ctrl+Shift+[", CodeView.fold),
            local("Unfol&d", "Ctrl+Shift+]", CodeView.unfold),
            item("Fold all", "", CodeView.fold_all),
            item("Unfold all", "", CodeView.unfold_all),
        ]
        return history, searching, cursors, formatting, folding

    def _item(
        self, title: str, keys: str, run: Callable[[CodeView], object], needs_focus: bool = False
    ) -> MenuItem:
        """Return an item for the current view. With `needs_focus`, panels can use its key for themselves."""
        editor, project = self._editor, self._workspace.project
        action = new_action(self._workspace.window, title, keys)
        if needs_focus:
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            editor.addAction(action)
        return MenuItem(action, lambda: editor.view and run(editor.view), lambda: bool(project.files))

    @cached_property
    def _symbols(self) -> "SymbolCommands":
        from workbench.gui.navigation.symbol_commands import SymbolCommands  # Start-up does not need it.

        return SymbolCommands(self._workspace, self._show_search_panel)

    def _show_search_panel(self) -> SearchPanel:
        return self._docks.of(SearchPanel).bring_up()

    def _show_help(self) -> None:
        from workbench.gui.help.manual_window import show_help_for_context  # Start-up does not need it.

        show_help_for_context(self._workspace)

    def _show_manual(self) -> None:
        from workbench.gui.help.manual_window import show_manual  # Start-up does not need it.

        show_manual(self._workspace)

    def _edit_breakpoint(self, view: CodeView) -> None:
        edit_line_breakpoint(self._workspace, view.file, self._editor.current_line)

    def _watch_selection(self, view: CodeView) -> None:
        """Watch the selected expression, or else the name at the cursor."""
        cursor, project = view.textCursor(), self._workspace.project
        if not cursor.hasSelection():
            select_word(cursor)
        if expression := " ".join(cursor.selectedText().split()):
            project.set_watches([*project.settings.watches, expression])
            self._workspace.actions.show_variables.trigger()

    def _show_context_menu(self, position: QPoint) -> None:
        def actions(*items: MenuItem) -> list[QAction]:
            return [item.action for item in items]

        view, shared = self._editor.view, self._workspace.actions
        if view is None:
            return
        editing = [] if view.isReadOnly() else actions(self._all_matches, self._comment)
        above, below = [editing], [actions(self.help)]
        if view.language == "lua":
            above = [actions(self.definition, self.references), [self._rename.action, *editing]]
            breakpoints = actions(self.toggle_breakpoint, self.edit_breakpoint, self.watch_selection)
            steps = [shared.run, shared.step_over, shared.step_into, shared.step_out, shared.step_back]
            below = [breakpoints, steps, *below]
        show_context_menu(view, position, above, below)
