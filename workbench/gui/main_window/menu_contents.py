"""The contents of each menu. The shortcuts and the command palette come from the same items."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtGui import QAction

from workbench.gui.actions import new_action
from workbench.gui.debug import what_if
from workbench.gui.debug.breakpoints import ask_for_hook_breakpoint, edit_line_breakpoint
from workbench.gui.dialogs.export import ExportForm, copy_bug_report
from workbench.gui.dialogs.new_project import NewProjectForm, SaveProjectForm
from workbench.gui.dialogs.save_scenario import SaveScenarioForm
from workbench.gui.dialogs.submit import SubmitForm
from workbench.gui.editor.code_view import CodeView
from workbench.gui.explore.panel import ExplorePanel
from workbench.gui.inspector.variables import VariablesPanel, ask_for_watch
from workbench.gui.main_window import commands, option_pickers
from workbench.gui.main_window.docks import Docks
from workbench.gui.main_window.panel_registry import PANELS
from workbench.gui.output.console import ConsolePanel
from workbench.gui.output.differences import DifferencesPanel
from workbench.gui.output.problems import ProblemsPanel
from workbench.gui.session.debug_client import ClientState
from workbench.gui.workspace import Workspace
from workbench.trace.journal import InjectCommandFault, RestartController


class MenuItem(NamedTuple):
    """An action, what it does, and the condition under which it is enabled."""

    action: QAction
    run: Callable[[], object]
    when: Callable[[], bool] = lambda: True


Groups = Sequence[Sequence[MenuItem]]  # The menu draws a separator between two groups.


class MenuContents:
    """Builds the items of each menu for one window."""

    def __init__(self, workspace: Workspace, docks: Docks, show_palette: Callable[[bool], None]) -> None:
        self._workspace, self._docks, self._show_palette = workspace, docks, show_palette
        self._shared, self._new = workspace.actions, partial(new_action, workspace.window)

    def file(self) -> Groups:
        w, new, shared = self._workspace, self._new, self._shared
        has_files, has_trace = self._has_files, lambda: w.recording.trace is not None
        opening = [
            MenuItem(new("&New project…", "Ctrl+N"), lambda: NewProjectForm(w).open()),
            MenuItem(shared.open_folder, partial(commands.open_folder, w)),
            MenuItem(new("&Open script, scenario or trace…", "Ctrl+O"), partial(commands.open_file, w)),
            MenuItem(new("Open &recent…", "Ctrl+R"), partial(commands.open_recent, w)),
            MenuItem(new("Open sa&mple…"), partial(commands.open_sample, w)),
        ]
        saving = [
            MenuItem(new("&Save", "Ctrl+S"), w.editor.save, has_files),
            MenuItem(new("Save &all", "Ctrl+Shift+S"), w.editor.save_all, has_files),
            MenuItem(shared.save_scenario, lambda: SaveScenarioForm(w).open(), has_trace),
            MenuItem(shared.save_project, lambda: SaveProjectForm(w).open(), has_files),
            MenuItem(new("Close &tab", "Ctrl+W"), w.editor.close_tab, has_files),
        ]
        export_other = new("Export as &HTML, Markdown or Perfetto…")
        sharing = [
            MenuItem(shared.export, lambda: ExportForm(w).open(), has_trace),
            MenuItem(export_other, lambda: ExportForm(w, kind="html").open(), has_trace),
            MenuItem(new("Copy as &bug report"), partial(copy_bug_report, w), has_trace),
            MenuItem(new("Compare &with a trace…"), self._compare, has_trace),
        ]
        return opening, saving, sharing, [MenuItem(new("&Quit", "Ctrl+Q"), w.window.close)]

    def edit(self) -> Groups:
        editor = self._workspace.editor

        def item(title: str, keys: str, edit: Callable[[CodeView], object]) -> MenuItem:
            return MenuItem(
                self._new(title, keys), lambda: editor.view and edit(editor.view), self._has_files
            )

        history = [item("&Undo", "Ctrl+Z", CodeView.undo), item("&Redo", "Ctrl+Shift+Z", CodeView.redo)]
        searching = [
            item("&Find", "Ctrl+F", partial(editor.find_bar.open, replacing=False)),
            item("Re&place", "Ctrl+H", partial(editor.find_bar.open, replacing=True)),
        ]
        formatting = [
            item("Toggle &comment", "Ctrl+/", CodeView.toggle_comment),
            item("&Indent", "Ctrl+]", CodeView.indent),
            item("U&nindent", "Ctrl+[", CodeView.unindent),
        ]
        return history, searching, formatting

    def view(self) -> Groups:
        w, new, docks = self._workspace, self._new, self._docks
        general = [
            MenuItem(new("&Command palette…", "Ctrl+Shift+P; F1"), partial(self._show_palette, False)),
            MenuItem(new("&Editor", "Ctrl+1"), w.editor.focus),
        ]
        shared: dict[object, QAction] = {
            VariablesPanel: self._shared.show_variables,
            ConsolePanel: self._shared.show_console,
            ProblemsPanel: self._shared.show_problems,
        }
        panels = [
            MenuItem(
                shared.get(entry.widget) or new(entry.title, entry.keys), docks.of(entry.widget).bring_up
            )
            for entry in PANELS
        ]
        appearance = [
            MenuItem(new("Light or &dark…"), partial(option_pickers.choose_theme, w)),
            MenuItem(new("Larger code", "Ctrl+=; Ctrl++"), partial(w.editor.zoom, 1)),
            MenuItem(new("Smaller code", "Ctrl+-"), partial(w.editor.zoom, -1)),
            MenuItem(new("&Wide timeline", "Ctrl+T"), docks.toggle_wide_bottom),
            MenuItem(new("Re&arrange panels"), partial(commands.rearrange, w, docks)),
            MenuItem(new("&Reset the layout"), docks.reset),
        ]
        return general, panels, appearance

    def go(self) -> Groups:
        w, new, has_files = self._workspace, self._new, self._has_files
        places = [
            MenuItem(new("Go to &file…", "Ctrl+P"), partial(commands.go_to_file, w), has_files),
            MenuItem(new("Go to &hook…", "Ctrl+Shift+O"), partial(commands.go_to_hook, w), has_files),
            MenuItem(new("Go to &line…", "Ctrl+G"), partial(commands.go_to_line, w), has_files),
        ]
        tabs = [
            MenuItem(new("&Next tab", "Ctrl+PgDown"), partial(w.editor.strip.step, 1), has_files),
            MenuItem(new("&Previous tab", "Ctrl+PgUp"), partial(w.editor.strip.step, -1), has_files),
        ]
        return places, tabs

    def run(self) -> Groups:
        w, new, shared, has_files = self._workspace, self._new, self._shared, self._has_files
        debugger, is_project = w.debugger, lambda: w.project.folder is not None
        running = [
            MenuItem(shared.run, debugger.run, lambda: debugger.can_run),
            MenuItem(shared.pause, w.session.interrupt, lambda: w.session.is_running),
            MenuItem(shared.restart, debugger.restart, lambda: w.project.path is not None),
            MenuItem(shared.stop, w.session.stop, lambda: w.session.is_alive),
        ]
        forwards = [
            MenuItem(shared.next_hook, debugger.next_hook, lambda: debugger.can_step),
            MenuItem(shared.step_over, partial(debugger.step, "over"), lambda: debugger.can_step),
            MenuItem(shared.step_into, partial(debugger.step, "into"), lambda: debugger.can_step),
            MenuItem(shared.step_out, partial(debugger.step, "out"), lambda: debugger.can_step),
        ]
        backwards = [
            MenuItem(shared.step_back, debugger.step_back, lambda: debugger.can_go_back),
            MenuItem(shared.previous_hook, debugger.previous_hook, lambda: debugger.can_go_back),
            MenuItem(shared.return_to_present, debugger.return_to_present, lambda: debugger.in_history),
        ]
        breakpoints = [
            MenuItem(new("Toggle brea&kpoint", "F9"), w.editor.toggle_breakpoint, has_files),
            MenuItem(new("&Condition or log point…", "Shift+F9"), self._edit_breakpoint, has_files),
            MenuItem(new("Breakpoint on a hook…"), partial(ask_for_hook_breakpoint, w), has_files),
            MenuItem(new("Remove all breakpoints"), w.breakpoints.remove_line_and_hook_breakpoints),
            MenuItem(new("Add a &watch…", "Ctrl+Shift+W"), partial(ask_for_watch, w)),
        ]
        exploring = [MenuItem(shared.explore, self._explore, lambda: w.project.header is not None)]
        options = [
            MenuItem(new("Choose the scenario…"), partial(option_pickers.choose_scenario, w), is_project),
            MenuItem(new("Choose the Lua version…"), partial(option_pickers.choose_lua, w), is_project),
            MenuItem(shared.choose_seed, partial(option_pickers.choose_seed, w), is_project),
            MenuItem(new("Choose the pace…"), partial(option_pickers.choose_pace, w)),
        ]
        return running, forwards, backwards, breakpoints, exploring, options

    def what_if(self) -> Groups:
        w, new, act = self._workspace, self._new, self._workspace.debugger.act
        is_alive, is_paused = lambda: w.session.is_alive, lambda: w.session.state is ClientState.PAUSED
        hooks = [
            MenuItem(new("&Force this hook's result…"), partial(what_if.force_result, w), self._is_in_call),
            MenuItem(new("Make this hook s&low…"), partial(what_if.slow_call, w), self._is_in_call),
            MenuItem(new("&Hold or release a thread…"), partial(what_if.hold_or_release, w), is_paused),
            MenuItem(
                new("Fail the next stubbed c&ommand"), partial(act, InjectCommandFault(fails=True)), is_alive
            ),
        ]
        cluster = [
            MenuItem(new("&Cancel a job…"), partial(what_if.cancel_job, w), is_alive),
            MenuItem(new("Re&queue a job…"), partial(what_if.requeue_job, w), is_alive),
            MenuItem(new("Fail a &node…"), partial(what_if.fail_node, w), is_alive),
            MenuItem(new("&Restart the controller"), partial(act, RestartController()), is_alive),
            MenuItem(new("Cr&ash the controller"), partial(act, RestartController(crash=True)), is_alive),
        ]
        return [MenuItem(self._shared.submit, lambda: SubmitForm(w).open(), is_alive)], hooks, cluster

    def help(self) -> Groups:
        shortcuts = MenuItem(self._new("&Keyboard shortcuts"), partial(self._show_palette, True))
        return [[shortcuts, MenuItem(self._new("&About"), partial(commands.about, self._workspace))]]

    def _has_files(self) -> bool:
        return bool(self._workspace.project.files)

    def _is_in_call(self) -> bool:
        return self._workspace.session.is_alive and what_if.target_call(self._workspace) is not None

    def _compare(self) -> None:
        self._docks.of(DifferencesPanel).bring_up().ask_for_trace()

    def _explore(self) -> None:
        self._docks.of(ExplorePanel).bring_up().start()

    def _edit_breakpoint(self) -> None:
        editor = self._workspace.editor
        edit_line_breakpoint(self._workspace, editor.current_file, editor.current_line)
