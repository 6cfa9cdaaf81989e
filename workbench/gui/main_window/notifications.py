"""The notices below the editor, such as errors, caveats, history mode and out-of-date results."""

import sys
import traceback
from functools import partial
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication

from workbench.authoring.samples import sample_summary
from workbench.gui.actions import button_command
from workbench.gui.debug.lua_prompt import LuaPromptPanel
from workbench.gui.main_window.docks import Docks
from workbench.gui.output.commands import CommandsPanel, change_summary
from workbench.gui.output.console import ConsolePanel
from workbench.gui.output.problems import ProblemsPanel
from workbench.gui.sample_copies import is_unchanged
from workbench.gui.session.debug_client import ClientState
from workbench.gui.state.selection import problem_selection
from workbench.gui.verdict.panel import VerdictPanel
from workbench.gui.widgets.rows import UiCommand
from workbench.gui.workspace import Workspace
from workbench.reports import values
from workbench.reports.problem_order import Rank, rank
from workbench.trace.events import DaemonChanged, LoadFailed, Logged
from workbench.trace.model import Setup
from workbench.util.bundled import SAMPLES
from workbench.util.problems import BadInput, Problem, RuleId
from workbench.util.text import counted, one_line


class Notifications(QObject):
    """Posts and dismisses notices as the project and the run change, and shows the relevant panel."""

    def __init__(self, workspace: Workspace, docks: Docks) -> None:
        super().__init__(workspace.window)
        self._workspace, self._docks = workspace, docks
        self._notices, self._actions = workspace.notices, workspace.actions
        self._end_explained = self._has_halted = self._is_running = False
        self._is_first_launch = not workspace.preferences.values.recent
        session, project = workspace.session, workspace.project
        for signal in (session.changed, workspace.recording.cursor_moved):
            signal.connect(self._show_history)
            signal.connect(self._show_lua_error)
        for signal in (session.changed, project.changed):
            signal.connect(self._show_error)
        project.loaded.connect(self._on_loaded)
        session.halted.connect(self._on_halt)
        session.changed.connect(self._dismiss_failure_on_resume)
        workspace.kept.changed.connect(self._on_kept_changed)
        session.request_failed.connect(lambda text: self._notices.post("request-failed", "warning", text))
        session.log_point_hit.connect(self._on_log_point)
        workspace.recording.findings_changed.connect(self._update_problem_count)
        workspace.editor.lint_changed.connect(self._update_problem_count)
        workspace.editor.edited.connect(self._show_stale)
        workspace.editor.saved.connect(self._show_stale)
        workspace.preferences.save_failed.connect(
            lambda text: self._notices.post("settings", "warning", text)
        )
        if workspace.preferences.load_error:
            self._notices.post("settings", "warning", workspace.preferences.load_error)

    def report_internal_error(
        self, kind: type[BaseException], error: BaseException, where: TracebackType | None
    ) -> None:
        """Show an uncaught exception as a notice, and keep the window open. This is the `sys.excepthook`."""
        details = "".join(traceback.format_exception(kind, error, where))
        sys.stderr.write(details)
        copy = UiCommand("Copy details", lambda: QGuiApplication.clipboard().setText(details))
        text = f"Internal error ({kind.__name__}). Save your changes, and restart if it happens again."
        self._notices.post("internal-error", "error", text, copy)

    def _on_loaded(self, is_new: bool) -> None:
        workspace, header = self._workspace, self._workspace.project.header
        self._end_explained = self._has_halted = False
        self._notices.dismiss(
            "welcome", "stale", "stub", "request-failed", "done", "early-failure", "commands"
        )
        self._show_kept_actions()
        if not is_new:
            return
        self._docks.arrange_for(header.declarations if header else ())
        self._notices.dismiss("caveat", "report", "sample")
        if caveats := [kind.caveat for kind in header.declarations if kind.caveat] if header else []:
            self._notices.post("caveat", "note", " ".join(caveats))
        if header and workspace.project.opened_trace:
            hidden = " Some values in it were hidden." if header.redacted else ""
            note = f" Note: “{one_line(header.note)}”" if header.note else ""
            rerun = UiCommand("Replay", workspace.debugger.restart)
            unpack = UiCommand("Unpack…", self._actions.save_project.trigger)
            self._notices.post(
                "report", "note", f"This is a trace of {header.setup.name}.{hidden}{note}", rerun, unpack
            )
            self._show_first_problem(workspace.problems())
        elif header:
            self._welcome(header.setup)
        self._explain_sample_copy()

    def _explain_sample_copy(self) -> None:
        """Say so if the user's copy of a sample differs from the installed one."""
        folder, samples = self._workspace.project.folder, self._workspace.samples
        if folder and (sample := samples.original_of(folder)) and not is_unchanged(folder, sample):
            text = f"This is your copy of the sample, in {folder}. It differs from the installed one."
            command = UiCommand("Open an unchanged copy", partial(self._open_unchanged_copy, sample))
            self._notices.post("sample", "note", text, command)

    def _open_unchanged_copy(self, sample: Path) -> None:
        try:
            self._workspace.project.open(self._workspace.samples.unchanged_copy(sample))
        except (BadInput, OSError) as error:
            self._workspace.session.request_failed.emit(str(error))

    def _welcome(self, setup: Setup) -> None:
        """Say how to continue, on the first launch and for a sample or a standalone script."""
        folder = self._workspace.project.folder
        if setup.scenario in setup.generated_files:
            text = "The workbench generated a scenario to run this script."
        elif folder and self._workspace.samples.original_of(folder):
            text = f"{sample_summary(folder)} This is your own copy, paused in its first hook."
        elif folder and folder.parent == SAMPLES:
            text = f"{sample_summary(folder)} This is the installed sample, which an upgrade replaces."
        elif self._is_first_launch:
            text = "A simulated Slurm is paused in this script's first hook."
        else:
            return
        self._is_first_launch = False
        run = UiCommand("Run to the end (F5)", self._actions.run.trigger)
        self._notices.post("welcome", "welcome", text, run, button_command(self._actions.next_hook))

    def _show_history(self) -> None:
        workspace = self._workspace
        if self._has_halted and workspace.session.is_running:
            self._notices.dismiss("welcome")
        if workspace.session.state is ClientState.STEPPING:
            return
        if not workspace.debugger.in_history:
            self._notices.dismiss("history")
        elif workspace.session.is_alive:
            text = "You are viewing history. Making a change here discards all later events."
            self._notices.post("history", "history", text, button_command(self._actions.return_to_present))
        else:
            to_end = UiCommand("Go to the end", self._actions.return_to_present.trigger)
            text = "You are viewing history. Press F10 to debug this call line by line."
            self._notices.post("history", "history", text, to_end)

    def _show_lua_error(self) -> None:
        pause = self._workspace.session.pause
        if (
            pause
            and pause.reason in ("error", "timeout")
            and self._workspace.session.state is ClientState.PAUSED
        ):
            place = values.place(pause.place)
            self._notices.dismiss("welcome")
            self._notices.post(
                "lua-error", "error", pause.message if place in pause.message else f"{place}: {pause.message}"
            )
        else:
            self._notices.dismiss("lua-error")

    def _show_error(self) -> None:
        workspace = self._workspace
        error = workspace.project.error or workspace.session.error
        self._update_problem_count()
        if error is None:
            self._notices.dismiss("error")
            return
        self._notices.dismiss("welcome")
        can_restore = error.rule == RuleId.PROJECT_GONE and workspace.project.files
        action = self._actions.save_project if can_restore else self._actions.restart
        commands = [button_command(action, with_keys=False)] if workspace.project.path else []
        self._notices.post("error", "error", str(error), *commands)

    def _show_stale(self, file: str) -> None:
        workspace = self._workspace
        loaded = workspace.recording.index.source(file)
        if loaded is None or workspace.project.folder is None:
            return
        is_unsaved = file in workspace.editor.unsaved_files
        if (
            not is_unsaved
            and workspace.project.files.get(file)
            == workspace.recording.index.header.setup.files.get(file)
            == loaded
        ):
            self._notices.dismiss("stale")
            return
        text = f"The results are out of date because {file} has changed."
        if ".lua" in file and workspace.session.is_alive and not is_unsaved:
            text = f"Saved {file}. The run reloads it as Slurm would. Earlier calls used the old version."
        self._notices.post("stale", "note", text, button_command(self._actions.run_again))

    def _dismiss_failure_on_resume(self) -> None:
        """The next pause must not dismiss it, because an action's error arrives just before that pause."""
        was_running, self._is_running = self._is_running, self._workspace.session.is_running
        if self._is_running and not was_running:
            self._notices.dismiss("request-failed")

    def _on_halt(self) -> None:
        self._update_problem_count()
        self._has_halted = True
        workspace = self._workspace
        if workspace.session.pause or not workspace.session.halt or self._end_explained:
            return
        self._end_explained = True
        self._notices.dismiss("welcome")
        problems = workspace.problems()
        focused = workspace.window.focusWidget() or workspace.window
        if not any(self._docks.of(panel).isAncestorOf(focused) for panel in (ConsolePanel, VerdictPanel)):
            self._show_first_problem(problems)
        self._show_changed_results(problems)
        self._explain_early_failure(problems)

    def _show_kept_actions(self) -> None:
        """Say that a new run repeats the user's actions, which the user may have forgotten."""
        if count := len(self._workspace.kept.items):
            text = f"This run repeats what you entered earlier ({counted(count, 'action')})."
            self._notices.post(
                "commands", "note", text, UiCommand("Show", self._actions.show_commands.trigger)
            )

    def _on_kept_changed(self) -> None:
        if not self._workspace.kept.items:
            self._notices.dismiss("commands")

    def _show_changed_results(self, problems: list[Problem]) -> None:
        """Show what the last edit changed. Only an error in the script is more important."""
        history, kept = self._workspace.command_history, self._workspace.kept.items
        commands = list(history.compare().values()) if history.has_earlier_results else []
        has_changes = any(command.changes for command in commands)
        if (has_changes or kept) and (text := change_summary(commands)):
            self._notices.post(
                "commands", "note", text, UiCommand("Show", self._actions.show_commands.trigger)
            )
        if has_changes and kept and not (problems and rank(problems[0]) < Rank.FAILED_EXPECTATION):
            self._docks.of(CommandsPanel).bring_up(focus=False)

    def _show_first_problem(self, problems: list[Problem]) -> None:
        """Show the Problems panel, and select the first problem's call and line in all views."""
        if problems:
            # In the merged layout the panel covers the timeline, which only an error justifies.
            if rank(problems[0]) < Rank.WARNING or not self._docks.is_merged:
                self._docks.of(ProblemsPanel).bring_up(focus=False)
            if problems[0].call is not None and problems[0].severity != "note":
                self._workspace.selection.pick(problem_selection(problems[0]))

    def _explain_early_failure(self, problems: list[Problem]) -> None:
        """Post the cause if a daemon or script failed to start, a hook hung, or the run exceeded a limit."""
        workspace, index = self._workspace, self._workspace.recording.index
        failed_start = next((event for event in index.all(DaemonChanged) if event.state == "refused"), None)
        limit = index.ended.detail if index.ended and index.ended.reason == "limit" else ""
        causes = [problem for problem in problems if problem.rule == RuleId.HANG]
        if failed_start or limit or index.positions(LoadFailed):
            causes += [
                problem
                for problem in problems
                if problem.severity == "error" and problem.file and problem.rule != RuleId.EXPECTATION
            ]
        fatal = (line.text for line in index.all(Logged) if line.level == "fatal")
        cause = str(causes[0]) if causes else limit or (next(fatal, "") if failed_start else "")
        prefix = f"{failed_start.daemon} failed to start. " if failed_start else ""
        if prefix or cause:
            self._notices.post(
                "early-failure",
                "error",
                prefix + cause,
                button_command(self._actions.restart, with_keys=False),
            )
        if causes:
            workspace.reveal_problem(causes[0])

    def _on_log_point(self) -> None:
        """Show the Lua prompt at a run's first log point message, so that the user sees the output."""
        if self._workspace.session.log_point_count == 1:
            self._docks.of(LuaPromptPanel).bring_up(focus=False)

    def _update_problem_count(self) -> None:
        if not self._workspace.session.is_running:
            count, dock = len(self._workspace.problems()), self._docks.of(ProblemsPanel)
            dock.setWindowTitle(f"{dock.entry.title} · {count:,}" if count else dock.entry.title)
