"""The Console panel."""

from collections.abc import Iterator

from workbench.gui.actions import button_command
from workbench.gui.command_input import command_completions, split_commands, user_chooser
from workbench.gui.panel import Panel
from workbench.gui.theme import current_theme
from workbench.gui.widgets.notices import link_button
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.prompt import Prompt, prompt_bar
from workbench.gui.widgets.rows import TextSpan
from workbench.gui.widgets.text_view import TextView
from workbench.gui.workspace import Workspace
from workbench.reports import describe, values
from workbench.trace import events as ev
from workbench.trace import journal
from workbench.util.text import escape_controls, one_line
from workbench.worker import protocol as p

_SHOWN_EVENTS = (ev.CommandStarted, ev.CommandEnded, ev.Journaled, ev.ExpectationChecked)
_MAX_EVENTS_PER_REFRESH = 600
_MAX_EVENTS_WHILE_RUNNING = 300
_GAP = "\n… Some commands are omitted here. The timeline and the trace contain all of them."
_MAX_LINES = 5000
_MAX_OUTPUT_LENGTH = 100_000


class ConsolePanel(Panel):
    """Runs the user's Slurm commands, and shows them with the scenario's commands and the what-ifs."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._events_read = 0
        self._last_command: int | None = None
        self._waiting: list[journal.RunCommand] = []  # The later lines of a paste.
        self._awaits_halt = False
        self.output = TextView("Console output")
        self.output.setMaximumBlockCount(_MAX_LINES)
        self.prompt = Prompt("Console", workspace.preferences.history("console"), self._completions)
        self.prompt.setPlaceholderText("sbatch, scancel, squeue, scontrol…  (Tab to complete)")
        self.prompt.entered.connect(self._run)
        self.user = user_chooser()
        self.submit = link_button(button_command(workspace.actions.submit, with_keys=False))
        self.save = link_button(button_command(workspace.actions.save_scenario, with_keys=False))
        self.body.addWidget(self.output, 1)
        self.body.addWidget(prompt_bar("$", self.prompt, self.user, self.submit, self.save))
        self.setFocusProxy(self.prompt)
        self.recording.replaced.connect(self._reset)
        self.session.halted.connect(self._on_halt)
        self.session.starting.connect(lambda: self._waiting.clear())
        current_theme().changed.connect(self._reset)

    def refresh(self) -> EmptyState | None:
        index = self.recording.index
        event_count = min(len(index.events), self.recording.upto + 1)
        if event_count < self._events_read:
            self._reset()
        positions = self.recording.positions_since(self._events_read, _SHOWN_EVENTS)
        events = [event for position in positions if self._is_shown(event := index.events[position])]
        limit = _MAX_EVENTS_WHILE_RUNNING if self.session.is_running else _MAX_EVENTS_PER_REFRESH
        gap = [TextSpan(_GAP, "muted")] if len(events) > limit else []
        self.output.append_spans([*gap, *(span for event in events[-limit:] for span in self._spans(event))])
        self._events_read = event_count
        title = one_line(self.workspace.project.title)
        heading = f"Scenario: {title}\n" if title else ""
        self.output.show_placeholder(f"{heading}The scenario's commands and your own appear here.")
        self.submit.setEnabled(self.shared_actions.submit.isEnabled())
        self.save.setEnabled(self.shared_actions.save_scenario.isEnabled())
        return None

    def _reset(self) -> None:
        self._events_read, self._last_command = 0, None
        self.output.clear()
        self.invalidate()

    def _is_shown(self, event: ev.Event) -> bool:
        match event:
            case ev.CommandStarted() | ev.CommandEnded():
                command = self.recording.index.commands.get(event.command)
                return command is not None and command.started.origin != "script"
            case ev.Journaled():
                return not isinstance(event.action, journal.RunCommand | journal.ShellResult)
        return isinstance(event, ev.ExpectationChecked) and not event.ok

    def _spans(self, event: ev.Event) -> Iterator[TextSpan]:
        index, stamp = self.recording.index, TextSpan(f"\n{values.clock(event.time_us, 1)} ", "muted")
        if isinstance(event, ev.CommandStarted):
            self._last_command = event.command
            yield from (stamp, TextSpan(f"{event.user}$ ", "accent"))
            yield TextSpan(escape_controls(event.line), bold=event.origin == "console")
        elif isinstance(event, ev.CommandEnded):
            if event.command != self._last_command and (event.stdout or event.stderr or event.status):
                line = index.commands[event.command].started.line
                yield from (stamp, TextSpan(f"output of {escape_controls(line)}", "muted"))
            stderr_role = "error" if event.status else "warning"
            for text, role in ((event.stdout, "text"), (event.stderr, stderr_role)):
                if text:
                    yield TextSpan("\n" + escape_controls(text[:_MAX_OUTPUT_LENGTH].rstrip("\n")), role)
            if event.status:
                yield TextSpan(f"\nexit {event.status}", "muted")
        else:
            role = "violet" if isinstance(event, ev.Journaled) else "error"
            yield from (stamp, TextSpan(escape_controls(describe.event(event, index)), role))

    def _completions(self, before: list[str]) -> Iterator[str]:
        return command_completions(before, self.recording.index, self.workspace.project.files)

    def _run(self, line: str) -> None:
        self.output.scroll_to_end()
        if self.session.is_alive:
            user = self.user.currentText().strip()
            self._waiting += [journal.RunCommand(command, user) for command in split_commands(line)]
            self._send_next()
        else:
            self.prompt.setText(line)
            self._show_error("No run is in progress. Start one with Run (F5) or Next hook (F8).")

    def _send_next(self) -> None:
        self._awaits_halt = False
        if self._waiting:
            self.workspace.debugger.perform_action(self._waiting.pop(0), self._on_answer, pause_after=True)

    def _on_halt(self) -> None:
        if self._awaits_halt:
            self._send_next()

    def _on_answer(self, answer: p.EngineReport) -> None:
        self._awaits_halt = True
        if not self.session.is_running:
            self._on_halt()
        if isinstance(answer, p.RequestFailed):
            self._show_error(str(answer.problem))
        elif isinstance(answer, p.ActionResult) and answer.error:
            self._show_error(answer.text)

    def _show_error(self, text: str) -> None:
        self.output.append_spans([TextSpan(f"\n{text}", "error")])
