"""The one table of what the user can do. Menus, toolbar, shortcuts and the palette all come from it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from workbench.gui.debug import what_if
from workbench.gui.session.run import State
from workbench.gui.shell import commands
from workbench.gui.shell.panels import PANELS
from workbench.gui.workspace import Workspace
from workbench.trace.journal import RestartController, SpoilCommand

if TYPE_CHECKING:
    from workbench.gui.window import Window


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
    return w.session.is_alive and what_if.target_call(w) in w.recording.index.calls


def _is_project(w: Workspace) -> bool:
    return w.project.folder is not None


class Action(NamedTuple):
    name: str
    title: str  # With & before its letter in the menu.
    run: "Callable[[Window], object]"
    keys: str = ""  # Several are separated by "; ".
    icon: str = ""
    when: Callable[[Workspace], bool] = _always
    short: str = ""  # On the toolbar and in buttons.


Group = tuple[Action, ...]  # A menu has a line between two.


def _with(command: Callable[[Workspace], object]) -> "Callable[[Window], object]":
    return lambda window: command(window.workspace)


def _editor(name: str, title: str, keys: str) -> Action:
    method = name.replace("-", "_")
    return Action(name, title, lambda w: getattr(w.workspace.editor, method)(), keys, when=_has_files)


def _show(name: str, window: "Window") -> None:
    window.docks.bring_up(name)


# fmt: off
MENUS: dict[str, tuple[Group, ...]] = {
    "&File": (
        (
            Action("new", "&New project…", _with(commands.new_project), "Ctrl+N"),
            Action("open-folder", "Open &folder…", _with(commands.open_folder), "Ctrl+K"),
            Action("open", "&Open script, scenario or trace…", _with(commands.open_file), "Ctrl+O"),
            Action("recent", "Open &recent…", _with(commands.open_recent), "Ctrl+R"),
            Action("sample", "Open sa&mple…", _with(commands.open_sample)),
        ),
        (
            _editor("save", "&Save", "Ctrl+S"),
            _editor("save-all", "Save &all", "Ctrl+Shift+S"),
            Action("save-scenario", "Save as s&cenario…", _with(commands.save_scenario),
                   when=lambda w: _is_project(w) and _has_trace(w)),
            Action("unpack", "Save as a &project…", _with(commands.unpack), when=_has_files),
            _editor("close-tab", "Close &tab", "Ctrl+W"),
        ),
        (
            Action("export", "&Export trace…", _with(commands.export), "Ctrl+E", "export", _has_trace, "Export trace"),
            Action("export-other", "Export as &HTML, Markdown or Perfetto…",
                   lambda w: commands.export(w.workspace, "html"), when=_has_trace),
            Action("bug-report", "Copy as &bug report", _with(commands.copy_bug_report), when=_has_trace),
            Action("compare", "Compare &with a trace…", commands.compare, when=_has_trace),
        ),
        (Action("quit", "&Quit", lambda w: w.close(), "Ctrl+Q"),),
    ),
    "&Edit": (
        (_editor("undo", "&Undo", "Ctrl+Z"), _editor("redo", "&Redo", "Ctrl+Shift+Z")),
        (_editor("find", "&Find", "Ctrl+F"), _editor("replace", "Re&place", "Ctrl+H")),
        (
            _editor("toggle-comment", "Toggle &comment", "Ctrl+/"),
            _editor("indent", "&Indent", "Ctrl+]"),
            _editor("unindent", "U&nindent", "Ctrl+["),
        ),
    ),
    "&View": (
        (
            Action("palette", "&Command palette…", commands.palette, "Ctrl+Shift+P; F1"),
            Action("show-editor", "&Editor", lambda w: w.workspace.editor.focus(), "Ctrl+1"),
        ),
        tuple(Action(f"show-{panel.name}", panel.title, partial(_show, panel.name), panel.keys) for panel in PANELS),
        (
            Action("theme", "Light or &dark…", _with(commands.choose_theme)),
            Action("zoom-in", "Larger code", lambda w: w.workspace.editor.zoom(1), "Ctrl+=; Ctrl++"),
            Action("zoom-out", "Smaller code", lambda w: w.workspace.editor.zoom(-1), "Ctrl+-"),
            Action("rearrange", "Re&arrange panels", commands.rearrange),
            Action("reset-layout", "&Reset the layout", lambda w: w.docks.reset()),
        ),
    ),
    "&Go": (
        (
            Action("go-to-file", "Go to &file…", _with(commands.go_to_file), "Ctrl+P", when=_has_files),
            Action("go-to-hook", "Go to &hook…", _with(commands.go_to_hook), "Ctrl+Shift+O", when=_has_files),
            Action("go-to-line", "Go to &line…", _with(commands.go_to_line), "Ctrl+G", when=_has_files),
        ),
        (_editor("next-tab", "&Next tab", "Ctrl+PgDown"), _editor("previous-tab", "&Previous tab", "Ctrl+PgUp")),
    ),
    "&Run": (
        (
            Action("run", "&Run or continue", lambda w: w.workspace.debugger.run(), "F5", "debug-continue",
                   lambda w: w.debugger.can_run, "Run"),
            Action("pause", "&Pause", lambda w: w.workspace.session.interrupt(), "F6", "debug-pause",
                   lambda w: w.session.is_running),
            Action("restart", "Rest&art at the first hook", lambda w: w.workspace.debugger.restart(), "Ctrl+Shift+F5",
                   "debug-restart", lambda w: w.project.path is not None, "Restart"),
            Action("stop", "&Stop", lambda w: w.workspace.session.stop(), "Shift+F5", "debug-stop", _alive),
        ),
        (
            Action("next-hook", "&Next hook", lambda w: w.workspace.debugger.next_hook(), "F8", "debug-continue-small",
                   _can_step),
            Action("over", "Step &over", lambda w: w.workspace.debugger.step("over"), "F10", "debug-step-over",
                   _can_step, "Over"),
            Action("into", "Step &into", lambda w: w.workspace.debugger.step("into"), "F11", "debug-step-into",
                   _can_step, "Into"),
            Action("out", "Step o&ut", lambda w: w.workspace.debugger.step("out"), "Shift+F11", "debug-step-out",
                   _can_step, "Out"),
        ),
        (
            Action("back", "Step &back one line", lambda w: w.workspace.debugger.step_back(), "Ctrl+B",
                   "debug-step-back", _can_go_back, "Back"),
            Action("previous-hook", "Previous &hook", lambda w: w.workspace.debugger.previous_hook(), "Shift+F8",
                   "debug-reverse-continue", _can_go_back),
            Action("present", "Return to &the present", lambda w: w.workspace.debugger.return_to_present(), "Ctrl+F8",
                   when=lambda w: w.debugger.in_history),
        ),
        (
            _editor("toggle-breakpoint", "Toggle brea&kpoint", "F9"),
            Action("edit-breakpoint", "&Condition or log point…", _with(commands.edit_breakpoint), "Shift+F9",
                   when=_has_files),
            Action("hook-breakpoint", "Breakpoint on a hook…", _with(commands.hook_breakpoint), when=_has_files),
            Action("clear-breakpoints", "Remove all breakpoints", lambda w: w.workspace.breakpoints.reset(())),
            Action("watch", "Add a &watch…", _with(commands.watch), "Ctrl+Shift+W"),
        ),
        (
            Action("scenario", "Choose the scenario…", lambda w: w.toolbar.choosers.scenario.showPopup(),
                   when=_is_project),
            Action("lua", "Choose the Lua version…", lambda w: w.toolbar.choosers.lua.showPopup(), when=_is_project),
            Action("seed", "Choose the seed…", _with(commands.choose_seed), when=_is_project),
            Action("pace", "Choose the pace…", lambda w: w.toolbar.choosers.pace.showPopup()),
        ),
    ),
    "&What if": (
        (Action("submit", "&Submit job…", _with(commands.submit), "Ctrl+J", when=_alive),),
        (
            Action("force", "&Force this hook's result…", _with(what_if.force_result), when=_in_a_call),
            Action("slow", "Make this hook s&low…", _with(what_if.slow_call), when=_in_a_call),
            Action("hold", "&Hold or release a thread…", _with(what_if.hold_or_release),
                   when=lambda w: w.session.state is State.PAUSED),
            Action("spoil", "Fail the next stubbed c&ommand",
                   lambda w: w.workspace.debugger.act(SpoilCommand(fails=True)), when=_alive),
        ),
        (
            Action("cancel-job", "&Cancel a job…", _with(what_if.cancel_job), when=_alive),
            Action("requeue-job", "Re&queue a job…", _with(what_if.requeue_job), when=_alive),
            Action("fail-node", "Fail a &node…", _with(what_if.fail_node), when=_alive),
            Action("restart-controller", "&Restart the controller",
                   lambda w: w.workspace.debugger.act(RestartController()), when=_alive),
            Action("crash-controller", "Cr&ash the controller",
                   lambda w: w.workspace.debugger.act(RestartController(crash=True)), when=_alive),
        ),
    ),
    "&Help": (
        (
            Action("keys", "&Keyboard shortcuts", partial(commands.palette, only_with_keys=True)),
            Action("about", "&About", _with(commands.about)),
        ),
    ),
}
# fmt: on

ACTIONS = tuple(action for groups in MENUS.values() for group in groups for action in group)
