"""The Lua prompt in the paused frame. Log points write here too."""

import re
from collections import deque

from workbench.engine import protocol as p
from workbench.gui.panel import Panel
from workbench.gui.theme import current_theme
from workbench.gui.widgets.placeholder import Vacancy
from workbench.gui.widgets.prompt import Prompt, prompt_bar
from workbench.gui.widgets.rows import Span
from workbench.gui.widgets.text_view import TextView
from workbench.gui.workspace import Workspace
from workbench.reports import values
from workbench.trace.journal import RunLua
from workbench.util.text import escape_controls

_KEPT_SPANS = 2000


class LuaPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._spans: deque[Span] = deque(maxlen=_KEPT_SPANS)
        self._shown: list[Span] = []
        self.output = TextView("Lua output", wrap=True)
        self.output.setPlaceholderText(
            "Run Lua in the paused frame: look at a value, or set one. Log points write here too."
        )
        self.prompt = Prompt("Lua prompt", workspace.preferences.history("lua"), self._names)
        self.prompt.entered.connect(self._run)
        self.body.addWidget(self.output, 1)
        self.body.addWidget(prompt_bar(">", self.prompt))
        self.setFocusProxy(self.prompt)
        self.refresh_on(self.session.noted)
        current_theme().changed.connect(self._recolour)

    def refresh(self) -> Vacancy | None:
        self._take_notes()
        if self._shown != list(self._spans):
            self._shown = list(self._spans)
            self.output.clear()
            self.output.append_spans(self._shown)
        frame = self.session.frame
        self.prompt.setPlaceholderText(
            f"Lua, in {frame.function}" if frame else "Pause in a hook to run Lua there"
        )
        return None

    def _recolour(self) -> None:
        self._shown = []
        self.invalidate()

    def _take_notes(self) -> None:
        while self.session.notes:
            noted = self.session.notes.popleft()
            self._spans.append(
                Span(f"\n{values.clock(noted.time_us)} {values.place(noted.place)}  ", "muted")
            )
            self._spans.append(Span(escape_controls(noted.text), "error" if noted.error else "text"))

    def _say(self, *spans: Span) -> None:
        self._take_notes()
        self._spans.extend(spans)
        self.invalidate()

    def _run(self, source: str) -> None:
        session = self.session
        self._say(Span("\n> ", "accent"), Span(source))
        if not (session.frame or self.workspace.debugger.visited_call):
            self._say(Span("\nNo hook is paused. Next hook (F8) stops in one.", "error"))
        else:
            is_other = session.pause and session.thread_name != session.pause.thread
            frame = session.frame_number if session.pause else 0
            statement = RunLua(source, frame, session.thread_name if is_other else "")
            self.workspace.debugger.act(statement, self._on_answer)

    def _on_answer(self, answer: p.Report) -> None:
        if isinstance(answer, p.Refused):
            self._say(Span(f"\n{answer.problem.message}", "error"))
        elif isinstance(answer, p.Acted) and answer.text:
            self._say(Span(f"\n{escape_controls(answer.text)}", "error" if answer.error else "string"))

    def _names(self, before: list[str]) -> list[str]:
        """The names, with their fields, that the script itself uses."""
        file = self.workspace.editor.current_file
        return sorted(set(re.findall(r"[A-Za-z_][\w.]*\w", self.workspace.editor.text(file) if file else "")))
