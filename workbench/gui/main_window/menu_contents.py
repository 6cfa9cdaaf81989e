"""The contents of each menu. The shortcuts and the command palette come from the same items."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction

from workbench.gui.actions import new_action
from workbench.gui.debug import what_if
from workbench.gui.debug.breakpoints import ask_for_hook_breakpoint
from workbench.gui.dialogs.new_project import NewProjectForm, SaveProjectForm
from workbench.gui.dialogs.save_scenario import SaveScenarioForm
from workbench.gui.dialogs.submit import SubmitForm
from workbench.gui.explore.panel import ExplorePanel
from workbench.gui.files import forms, stubs
from workbench.gui.impact.import_form import ImportSiteForm
from workbench.gui.impact.panel import ImpactPanel
from workbench.gui.inspector.payload import PayloadPanel
from workbench.gui.inspector.variables import VariablesPanel, ask_for_watch
from workbench.gui.main_window import commands, option_pickers
from workbench.gui.main_window.docks import Docks
from workbench.gui.main_window.editor_menu_items import EditorMenuItems
from workbench.gui.main_window.menu_item import Groups, MenuItem
from workbench.gui.main_window.panel_registry import PANELS
from workbench.gui.output.commands import CommandsPanel
from workbench.gui.output.console import ConsolePanel
from workbench.gui.output.differences import DifferencesPanel
from workbench.gui.output.problems import ProblemsPanel
from workbench.gui.session.debug_client import ClientState
from workbench.gui.upgrade.panel import UpgradePanel
from workbench.gui.verdict.panel import VerdictPanel
from workbench.gui.workspace import Workspace
from workbench.trace.journal import InjectCommandFault, RestartController


def _export(workspace: Workspace, kind: str) -> None:
    from workbench.gui.dialogs.export import ExportForm  # Start-up does not need it.

    ExportForm(workspace, kind=kind).open()


def _copy_bug_report(workspace: Workspace) -> None:
    from workbench.gui.dialogs.export import copy_bug_report  # Start-up does not need it.

    copy_bug_report(workspace)


class MenuContents:
    """Builds the items of each menu for one window."""

    def __init__(self, workspace: Workspace, docks: Docks, show_palette: Callable[..., None]) -> None:
        self._workspace, self._docks, self._show_palette = workspace, docks, show_palette
        self._shared, self._new = workspace.actions, partial(new_action, workspace.window)
        self._editor_items = EditorMenuItems(workspace, docks)

    def file(self) -> Groups:
        workspace, new, shared = self._workspace, self._new, self._shared
        has_files, has_trace = self._has_files, lambda: workspace.recording.trace is not None
        is_open = self._has_project
        creating = [
            MenuItem(new("&New project…", "Ctrl+N"), lambda: NewProjectForm(workspace).open()),
            MenuItem(shared.import_site, lambda: ImportSiteForm(workspace).open()),
            MenuItem(new("New f&ile…", "Ctrl+Alt+N"), partial(forms.new_file, workspace), is_open),
            MenuItem(new("New scenario…"), partial(forms.new_scenario, workspace), is_open),
            MenuItem(new("New &Lua stub with state…"), partial(stubs.ask_for_lua_stub, workspace), is_open),
            MenuItem(new("New fol&der…"), partial(forms.new_folder, workspace), is_open),
        ]
        opening = [
            MenuItem(shared.open_folder, partial(commands.open_folder, workspace)),
            MenuItem(
                new("&Open script, scenario or trace…", "Ctrl+O"), partial(commands.open_file, workspace)
            ),
            MenuItem(new("Open &recent…", "Ctrl+R"), partial(commands.open_recent, workspace)),
            MenuItem(new("Open sa&mple…"), partial(commands.open_sample, workspace)),
        ]
        saving = [
            MenuItem(new("&Save", "Ctrl+S"), workspace.editor.save, has_files),
            MenuItem(new("Sa&ve as…", "Ctrl+Shift+S"), partial(forms.save_as, workspace), has_files),
            MenuItem(new("Save &all", "Ctrl+Alt+S"), workspace.editor.save_all, has_files),
            MenuItem(shared.save_scenario, lambda: SaveScenarioForm(workspace).open(), has_trace),
            MenuItem(shared.save_project, lambda: SaveProjectForm(workspace).open(), has_files),
            MenuItem(new("Close &tab", "Ctrl+W"), workspace.editor.close_tab, has_files),
        ]
        export_other = new("Export as &HTML, Markdown or Perfetto…")
        sharing = [
            MenuItem(shared.export, partial(_export, workspace, "trace"), has_trace),
            MenuItem(export_other, partial(_export, workspace, "html"), has_trace),
            MenuItem(new("Copy as &bug report"), partial(_copy_bug_report, workspace), has_trace),
            MenuItem(new("Compare &with a trace…"), self._compare, has_trace),
        ]
        return creating, opening, saving, sharing, [MenuItem(new("&Quit", "Ctrl+Q"), workspace.window.close)]

    def edit(self) -> Groups:
        return self._editor_items.edit_menu()

    def view(self) -> Groups:
        workspace, new, docks = self._workspace, self._new, self._docks
        general = [
            MenuItem(
                new("&Command palette…", "Ctrl+Shift+P"),
                partial(self._show_palette, only_with_keys=False),
            ),
            MenuItem(new("&Editor", "Ctrl+1"), workspace.editor.focus),
        ]
        shared: dict[object, QAction] = {
            VariablesPanel: self._shared.show_variables,
            ConsolePanel: self._shared.show_console,
            CommandsPanel: self._shared.show_commands,
            VerdictPanel: self._shared.show_verdict,
            ImpactPanel: self._shared.show_impact,
            PayloadPanel: self._shared.show_payload,
            ProblemsPanel: self._shared.show_problems,
        }
        panels = [
            MenuItem(
                shared.get(entry.widget) or new(entry.title, entry.keys), docks.of(entry.widget).bring_up
            )
            for entry in PANELS
        ]
        appearance = [
            MenuItem(new("Colour &theme…"), partial(option_pickers.choose_theme, workspace)),
            MenuItem(new("Increase font size", "Ctrl+=; Ctrl++"), partial(workspace.editor.zoom, 1)),
            MenuItem(new("Decrease font size", "Ctrl+-"), partial(workspace.editor.zoom, -1)),
            MenuItem(new("Reset font size"), partial(workspace.editor.zoom, 0)),
            MenuItem(new("Toggle &wide timeline", "Ctrl+T"), docks.toggle_wide_bottom),
            MenuItem(new("Re&arrange panels"), partial(commands.rearrange, workspace, docks)),
            MenuItem(new("&Reset layout"), docks.reset),
        ]
        return general, panels, appearance

    def go(self) -> Groups:
        workspace, new, has_files = self._workspace, self._new, self._has_files
        places = [
            MenuItem(new("Go to &file…", "Ctrl+P"), partial(commands.go_to_file, workspace), has_files),
            MenuItem(new("Go to &hook…", "Ctrl+Shift+O"), partial(commands.go_to_hook, workspace), has_files),
            MenuItem(new("Go to &line…", "Ctrl+G"), partial(commands.go_to_line, workspace), has_files),
        ]
        tabs = [
            MenuItem(new("&Next tab", "Ctrl+PgDown"), partial(workspace.editor.strip.step, 1), has_files),
            MenuItem(new("&Previous tab", "Ctrl+PgUp"), partial(workspace.editor.strip.step, -1), has_files),
        ]
        items = self._editor_items
        return places, [items.definition, items.references, items.back], tabs

    def run(self) -> Groups:
        workspace, new, shared, has_files = self._workspace, self._new, self._shared, self._has_files
        debugger, is_project = workspace.debugger, lambda: workspace.project.folder is not None
        running = [
            MenuItem(shared.run, debugger.run, lambda: debugger.can_run),
            MenuItem(shared.pause, workspace.session.interrupt, lambda: workspace.session.is_running),
            MenuItem(shared.restart, debugger.restart, lambda: workspace.project.path is not None),
            MenuItem(
                shared.run_again, partial(debugger.restart, "run"), lambda: workspace.project.path is not None
            ),
            MenuItem(shared.stop, workspace.session.stop, lambda: workspace.session.is_alive),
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
            self._editor_items.toggle_breakpoint,
            self._editor_items.edit_breakpoint,
            MenuItem(new("Add a hook breakpoint…"), partial(ask_for_hook_breakpoint, workspace), has_files),
            MenuItem(new("Remove all breakpoints"), workspace.breakpoints.remove_line_and_hook_breakpoints),
            MenuItem(new("Add a &watch…", "Ctrl+Shift+W"), partial(ask_for_watch, workspace)),
            self._editor_items.watch_selection,
        ]
        exploring = [
            MenuItem(shared.explore, self._explore, lambda: workspace.project.header is not None),
            MenuItem(new("Check an upgrade…"), self._docks.of(UpgradePanel).bring_up, is_project),
        ]
        options = [
            MenuItem(new("Select scenario…"), partial(option_pickers.choose_scenario, workspace), is_project),
            MenuItem(
                new("Select Slurm release…"), partial(option_pickers.choose_slurm, workspace), is_project
            ),
            MenuItem(new("Select Lua version…"), partial(option_pickers.choose_lua, workspace), is_project),
            MenuItem(
                new("Store both versions in the project"),
                partial(option_pickers.store_versions, workspace),
                is_project,
            ),
            MenuItem(shared.choose_seed, partial(option_pickers.choose_seed, workspace), is_project),
            MenuItem(new("Select speed…"), partial(option_pickers.choose_pace, workspace)),
        ]
        return running, forwards, backwards, breakpoints, exploring, options

    def what_if(self) -> Groups:
        workspace, new, act = self._workspace, self._new, self._workspace.debugger.perform_action
        session = workspace.session
        is_alive, is_paused = lambda: session.is_alive, lambda: session.state is ClientState.PAUSED
        hooks = [
            MenuItem(
                new("&Force this hook's result…"), partial(what_if.force_result, workspace), self._is_in_call
            ),
            MenuItem(new("Make this hook s&low…"), partial(what_if.slow_call, workspace), self._is_in_call),
            MenuItem(
                new("&Hold or release a thread…"), partial(what_if.hold_or_release, workspace), is_paused
            ),
            MenuItem(
                new("Fail the next stubbed c&ommand"), partial(act, InjectCommandFault(fails=True)), is_alive
            ),
        ]
        cluster = [
            MenuItem(new("&Cancel a job…"), partial(what_if.cancel_job, workspace), is_alive),
            MenuItem(new("Re&queue a job…"), partial(what_if.requeue_job, workspace), is_alive),
            MenuItem(new("Fail a &node…"), partial(what_if.fail_node, workspace), is_alive),
            MenuItem(new("&Restart the controller"), partial(act, RestartController()), is_alive),
            MenuItem(new("Cr&ash the controller"), partial(act, RestartController(crash=True)), is_alive),
        ]
        return [MenuItem(self._shared.submit, lambda: SubmitForm(workspace).open(), is_alive)], hooks, cluster

    def help(self) -> Groups:
        shortcuts = MenuItem(
            self._new("&Keyboard shortcuts"), partial(self._show_palette, only_with_keys=True)
        )
        about = MenuItem(self._new("&About"), partial(commands.about, self._workspace))
        return [[self._editor_items.help, self._editor_items.manual, shortcuts, about]]

    def _has_project(self) -> bool:
        return self._workspace.project.path is not None

    def _has_files(self) -> bool:
        return bool(self._workspace.project.files)

    def _is_in_call(self) -> bool:
        return self._workspace.session.is_alive and what_if.target_call(self._workspace) is not None

    def _compare(self) -> None:
        self._docks.of(DifferencesPanel).bring_up().ask_for_trace()

    def _explore(self) -> None:
        self._docks.of(ExplorePanel).bring_up().start()
