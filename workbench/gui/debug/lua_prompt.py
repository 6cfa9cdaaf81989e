"""The Lua prompt panel."""

import re
from collections import deque

from workbench.gui.panel import Panel
from workbench.gui.theme import current_theme
from workbench.gui.widgets.placeholder import EmptyState
from workbench.gui.widgets.prompt import Prompt, prompt_bar
from workbench.gui.widgets.rows import TextSpan
from workbench.gui.widgets.text_view import TextView
from workbench.gui.workspace import Workspace
from workbench.reports import values
from workbench.util.text import escape_controls
from workbench.worker import protocol as p

_MAX_SPANS = 2000


class LuaPromptPanel(Panel):
    """Runs Lua statements in the paused frame, and shows the output of log points."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._spans: deque[TextSpan] = deque(maxlen=_MAX_SPANS)
        self._shown: list[TextSpan] = []
        self.output = TextView("Lua output", wrap=True)
        self.output.setPlaceholderText(
            "Run Lua in the paused function to read or set a value. Log points also print here."
        )
        self.prompt = Prompt("Lua prompt", workspace.preferences.history("lua"), self._completions)
        self.prompt.entered.connect(self._run)
        self.body.addWidget(self.output, 1)
        self.body.addWidget(prompt_bar(">", self.prompt))
        self.setFocusProxy(self.prompt)
        self.refresh_on(self.session.log_point_hit)
        current_theme().changed.connect(self._recolour)

    def refresh(self) -> EmptyState | None:
        self._take_log_point_output()
        if self._shown != list(self._spans):
            self._shown = list(self._spans)
            self.output.clear()
            self.output.append_spans(self._shown)
        frame = self.session.frame
        self.prompt.setPlaceholderText(
            f"Run Lua in {frame.function}" if frame else "Pause in a hook to run Lua there"
        )
        return None

    def _recolour(self) -> None:
        self._shown = []
        self.invalidate()

    def _take_log_point_output(self) -> None:
        while self.session.log_point_output:
            output = self.session.log_point_output.popleft()
            self._spans.append(
                TextSpan(f"\n{values.clock(output.time_us)} {values.place(output.place)}  ", "muted")
            )
            self._spans.append(TextSpan(escape_controls(output.text), "error" if output.error else "text"))

    def _append(self, *spans: TextSpan) -> None:
        self._take_log_point_output()
        self._spans.extend(spans)
        self.invalidate()

    def _run(self, source: str) -> None:
        session = self.session
        self._append(TextSpan("\n> ", "accent"), TextSpan(source))
        if not (session.frame or self.workspace.debugger.call_at_cursor):
            self._append(
                TextSpan("\nThe run is not paused in a hook. Press F8 to go to the next hook.", "error")
            )
        else:
            self.workspace.debugger.run_lua(source, self._on_answer)

    def _on_answer(self, answer: p.EngineReport) -> None:
        if isinstance(answer, p.RequestFailed):
            self._append(TextSpan(f"\n{answer.problem.message}", "error"))
        elif isinstance(answer, p.ActionResult) and answer.text:
            self._append(TextSpan(f"\n{escape_controls(answer.text)}", "error" if answer.error else "string"))

    def _completions(self, before: list[str]) -> list[str]:
        """Return the names, including dotted ones, that occur in the current file."""
        file = self.workspace.editor.current_file
        return sorted(set(re.findall(r"[A-Za-z_][\w.]*\w", self.workspace.editor.text(file) if file else "")))
