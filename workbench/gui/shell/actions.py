"""The one table of what the user can do. Menus, toolbar, shortcuts and the palette all come from it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from workbench.gui.debug import what_if
from workbench.gui.session.run import State
from workbench.gui.shell import choices, commands
from workbench.gui.shell.panels import PANELS
from workbench.gui.workspace import Workspace
from workbench.trace.journal import RestartController, SpoilCommand


def _always(w: Workspace) -> bool:
    return True


def _has_trace(w: Workspace) -> bool:
    return w.recording.trace is not None


def _has_files(w: Workspace) -> bool:
    return bool(w.project.files)


def _alive(w: Workspace) -> bool:
    return w.session.is_alive


def _can_step(w: Workspace) -> bool:
    return w.debugger.can_step


def _can_go_back(w: Workspace) -> bool:
    return w.debugger.can_go_back


def _in_a_call(w: Workspace) -> bool:
    return w.session.is_alive and what_if.target_call(w) is not None


def _is_project(w: Workspace) -> bool:
    return w.project.folder is not None


class Action(NamedTuple):
    name: str
    title: str  # With & before its letter in the menu.
    run: Callable[[Workspace], object]
    keys: str = ""  # Several are separated by "; ".
    icon: str = ""
    when: Callable[[Workspace], bool] = _always
    short: str = ""  # On the toolbar and in buttons.


Menu = tuple[tuple[Action, ...], ...]  # In groups, with a line between two.


def _editor(name: str, title: str, keys: str) -> Action:
    method = name.replace("-", "_")
    return Action(name, title, lambda w: getattr(w.editor, method)(), keys, when=_has_files)


def _show(name: str, w: Workspace) -> None:
    w.docks.bring_up(name)


_FILE: Menu = (
    (
        Action("new", "&New project…", commands.new_project, "Ctrl+N"),
        Action("open-folder", "Open &folder…", commands.open_folder, "Ctrl+K"),
        Action("open", "&Open script, scenario or trace…", commands.open_file, "Ctrl+O"),
        Action("recent", "Open &recent…", commands.open_recent, "Ctrl+R"),
        Action("sample", "Open sa&mple…", commands.open_sample),
    ),
    (
        _editor("save", "&Save", "Ctrl+S"),
        _editor("save-all", "Save &all", "Ctrl+Shift+S"),
        Action(
            "save-scenario",
            "Save as s&cenario…",
            commands.save_scenario,
            when=_has_trace,
        ),
        Action("unpack", "Save as a &project…", commands.unpack, when=_has_files),
        _editor("close-tab", "Close &tab", "Ctrl+W"),
    ),
    (
        Action("export", "&Export trace…", commands.export, "Ctrl+E", "export", _has_trace, "Export trace"),
        Action(
            "export-other",
            "Export as &HTML, Markdown or Perfetto…",
            lambda w: commands.export(w, "html"),
            when=_has_trace,
        ),
        Action("bug-report", "Copy as &bug report", commands.copy_bug_report, when=_has_trace),
        Action("compare", "Compare &with a trace…", commands.compare, when=_has_trace),
    ),
    (Action("quit", "&Quit", lambda w: w.window.close(), "Ctrl+Q"),),
)
_EDIT: Menu = (
    (_editor("undo", "&Undo", "Ctrl+Z"), _editor("redo", "&Redo", "Ctrl+Shift+Z")),
    (_editor("find", "&Find", "Ctrl+F"), _editor("replace", "Re&place", "Ctrl+H")),
    (
        _editor("toggle-comment", "Toggle &comment", "Ctrl+/"),
        _editor("indent", "&Indent", "Ctrl+]"),
        _editor("unindent", "U&nindent", "Ctrl+["),
    ),
)
_VIEW: Menu = (
    (
        Action("palette", "&Command palette…", commands.palette, "Ctrl+Shift+P; F1"),
        Action("show-editor", "&Editor", lambda w: w.editor.focus(), "Ctrl+1"),
    ),
    tuple(
        Action(f"show-{panel.name}", panel.title, partial(_show, panel.name), panel.keys) for panel in PANELS
    ),
    (
        Action("theme", "Light or &dark…", choices.choose_theme),
        Action("zoom-in", "Larger code", lambda w: w.editor.zoom(1), "Ctrl+=; Ctrl++"),
        Action("zoom-out", "Smaller code", lambda w: w.editor.zoom(-1), "Ctrl+-"),
        Action("wide", "&Wide timeline", lambda w: w.docks.toggle_wide_bottom(), "Ctrl+T"),
        Action("rearrange", "Re&arrange panels", commands.rearrange),
        Action("reset-layout", "&Reset the layout", lambda w: w.docks.reset()),
    ),
)
_GO: Menu = (
    (
        Action("go-to-file", "Go to &file…", commands.go_to_file, "Ctrl+P", when=_has_files),
        Action("go-to-hook", "Go to &hook…", commands.go_to_hook, "Ctrl+Shift+O", when=_has_files),
        Action("go-to-line", "Go to &line…", commands.go_to_line, "Ctrl+G", when=_has_files),
    ),
    (_editor("next-tab", "&Next tab", "Ctrl+PgDown"), _editor("previous-tab", "&Previous tab", "Ctrl+PgUp")),
)
_RUN: Menu = (
    (
        Action(
            "run",
            "&Run or continue",
            lambda w: w.debugger.run(),
            "F5",
            "debug-continue",
            lambda w: w.debugger.can_run,
            "Run",
        ),
        Action(
            "pause",
            "&Pause",
            lambda w: w.session.interrupt(),
            "F6",
            "debug-pause",
            lambda w: w.session.is_running,
        ),
        Action(
            "restart",
            "Rest&art at the first hook",
            lambda w: w.debugger.restart(),
            "Ctrl+Shift+F5",
            "debug-restart",
            lambda w: w.project.path is not None,
            "Restart",
        ),
        Action("stop", "&Stop", lambda w: w.session.stop(), "Shift+F5", "debug-stop", _alive),
    ),
    (
        Action(
            "next-hook",
            "&Next hook",
            lambda w: w.debugger.next_hook(),
            "F8",
            "debug-continue-small",
            _can_step,
        ),
        Action(
            "over",
            "Step &over",
            lambda w: w.debugger.step("over"),
            "F10",
            "debug-step-over",
            _can_step,
            "Over",
        ),
        Action(
            "into",
            "Step &into",
            lambda w: w.debugger.step("into"),
            "F11",
            "debug-step-into",
            _can_step,
            "Into",
        ),
        Action(
            "out",
            "Step o&ut",
            lambda w: w.debugger.step("out"),
            "Shift+F11",
            "debug-step-out",
            _can_step,
            "Out",
        ),
    ),
    (
        Action(
            "back",
            "Step &back one line",
            lambda w: w.debugger.step_back(),
            "Ctrl+B",
            "debug-step-back",
            _can_go_back,
            "Back",
        ),
        Action(
            "previous-hook",
            "Previous &hook",
            lambda w: w.debugger.previous_hook(),
            "Shift+F8",
            "debug-reverse-continue",
            _can_go_back,
        ),
        Action(
            "present",
            "Return to &the present",
            lambda w: w.debugger.return_to_present(),
            "Ctrl+F8",
            when=lambda w: w.debugger.in_history,
        ),
    ),
    (
        _editor("toggle-breakpoint", "Toggle brea&kpoint", "F9"),
        Action(
            "edit-breakpoint",
            "&Condition or log point…",
            commands.edit_breakpoint,
            "Shift+F9",
            when=_has_files,
        ),
        Action("hook-breakpoint", "Breakpoint on a hook…", commands.hook_breakpoint, when=_has_files),
        Action("clear-breakpoints", "Remove all breakpoints", lambda w: w.breakpoints.remove_placed()),
        Action("watch", "Add a &watch…", commands.watch, "Ctrl+Shift+W"),
    ),
    (
        Action(
            "explore",
            "E&xplore faults and thread orders",
            commands.explore,
            "Ctrl+Shift+E",
            "search",
            lambda w: w.project.header is not None,
            "Explore",
        ),
    ),
    (
        Action("scenario", "Choose the scenario…", choices.choose_scenario, when=_is_project),
        Action("lua", "Choose the Lua version…", choices.choose_lua, when=_is_project),
        Action("seed", "Choose the seed…", choices.choose_seed, when=_is_project),
        Action("pace", "Choose the pace…", choices.choose_pace),
    ),
)
_WHAT_IF: Menu = (
    (Action("submit", "&Submit job…", commands.submit, "Ctrl+J", when=_alive),),
    (
        Action("force", "&Force this hook's result…", what_if.force_result, when=_in_a_call),
        Action("slow", "Make this hook s&low…", what_if.slow_call, when=_in_a_call),
        Action(
            "hold",
            "&Hold or release a thread…",
            what_if.hold_or_release,
            when=lambda w: w.session.state is State.PAUSED,
        ),
        Action(
            "spoil",
            "Fail the next stubbed c&ommand",
            lambda w: w.debugger.act(SpoilCommand(fails=True)),
            when=_alive,
        ),
    ),
    (
        Action("cancel-job", "&Cancel a job…", what_if.cancel_job, when=_alive),
        Action("requeue-job", "Re&queue a job…", what_if.requeue_job, when=_alive),
        Action("fail-node", "Fail a &node…", what_if.fail_node, when=_alive),
        Action(
            "restart-controller",
            "&Restart the controller",
            lambda w: w.debugger.act(RestartController()),
            when=_alive,
        ),
        Action(
            "crash-controller",
            "Cr&ash the controller",
            lambda w: w.debugger.act(RestartController(crash=True)),
            when=_alive,
        ),
    ),
)
_HELP: Menu = (
    (
        Action("keys", "&Keyboard shortcuts", partial(commands.palette, only_with_keys=True)),
        Action("about", "&About", commands.about),
    ),
)
MENUS = {
    "&File": _FILE,
    "&Edit": _EDIT,
    "&View": _VIEW,
    "&Go": _GO,
    "&Run": _RUN,
    "&What if": _WHAT_IF,
    "&Help": _HELP,
}
ACTIONS = tuple(action for groups in MENUS.values() for group in groups for action in group)
