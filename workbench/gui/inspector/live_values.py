"""Values in the paused engine, fetched only when their row is open, and compared with the pause before."""

from asyncio import Future
from collections.abc import Callable, Hashable, Sequence

from PySide6.QtCore import QObject, Signal

from workbench.gui.inspector.value_rows import value_span
from workbench.gui.session.debug_client import DebugClient
from workbench.gui.widgets.rows import PAGE_SIZE, TextSpan, TreeRow, note_row, paged
from workbench.util.text import counted, one_line
from workbench.worker import protocol as p

# What a value is, apart from any handle: its scope, then the names that lead to it.
Name = tuple[Hashable, ...]
GLOBALS = ("globals",)  # Ends the name of a state's globals.
_OLD_VALUE_WIDTH = 24


def _with_functions_folded(rows: list[TreeRow], variables: Sequence[p.VariableView]) -> list[TreeRow]:
    """The hooks would bury the few globals that hold data."""
    names = {variable.name for variable in variables if variable.type == "function"}
    functions = [row for row in rows if row.key in names]
    folded = TreeRow(
        ("functions",), [TextSpan(counted(len(functions), "function"), "muted")], children=functions.copy
    )
    return [row for row in rows if row.key not in names] + ([folded] if functions else [])


class LiveValues(QObject):
    arrived = Signal()

    def __init__(self, session: DebugClient, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self._halt: object = None
        self._asked: set[Name] = set()
        self._answers: dict[Name, p.EngineReport] = {}
        self._earlier: dict[
            Name, p.EngineReport
        ] = {}  # Shown until the answer comes, so that nothing flickers.

    def rows(self, name: Name, handle: int | None, offset: int | None = None) -> list[TreeRow]:
        """Of a scope or table. Without a handle only what is known already can be shown."""
        key = (*name, offset or 0)
        if handle is not None:
            self._ask(key, lambda request: p.Inspect(request, handle, offset or 0, PAGE_SIZE))
        listed = self._answers.get(key) or self._earlier.get(key)
        if isinstance(listed, p.RequestFailed):
            return [note_row(listed.problem.message, "error")]
        if not isinstance(listed, p.Variables):
            return [note_row("…")]
        if offset is None and listed.total > PAGE_SIZE:
            return self._range_rows(name, handle, listed.total)
        earlier = self._earlier.get(key)
        before = {v.name: v for v in earlier.variables} if isinstance(earlier, p.Variables) else None
        rows = [self._row(name, value, before, key in self._answers) for value in listed.variables]
        if name[-1] == GLOBALS:
            rows = _with_functions_folded(rows, listed.variables)
        return rows or [note_row("empty")]

    def evaluated_row(self, expression: str) -> TreeRow:
        """In the chosen frame."""
        frame, thread = self._session.frame_number, self._session.thread_name
        key = ("expression", expression, frame)
        self._ask((*key, thread), lambda request: p.Evaluate(request, expression, frame, thread))
        fresh, earlier = self._answers.get((*key, thread)), self._earlier.get((*key, thread))
        answer = fresh or earlier
        if isinstance(answer, p.EvaluateResult) and answer.value:
            old = earlier.value if isinstance(earlier, p.EvaluateResult) else None
            value = p.VariableView(expression, answer.value.type, answer.value.text, answer.value.handle)
            return self._row(key, value, {expression: old} if old else None, fresh is not None)
        failed = answer.error if isinstance(answer, p.EvaluateResult) else "…"
        return TreeRow(expression, [TextSpan(expression), TextSpan(failed, "muted")], mono=True)

    def _range_rows(self, name: Name, handle: int | None, total: int) -> list[TreeRow]:
        def row(start: int) -> TreeRow:
            spans = [TextSpan(f"{start + 1} … {min(start + PAGE_SIZE, total)}", "muted")]
            return TreeRow(start, spans, mono=True, children=lambda: self.rows(name, handle, start))

        return paged(range(0, total, PAGE_SIZE), row, lambda start: f"from {start + 1}")

    def _row(
        self, parent: Name, value: p.VariableView, before: dict[str, p.VariableView] | None, fresh: bool
    ) -> TreeRow:
        shown = value_span(value.name, value.type, value.text)
        old = before.get(value.name) if before else None
        spans = [TextSpan(value.name), shown]
        if before is not None and (old is None or old.text != value.text):
            was = f"{one_line(old.text, _OLD_VALUE_WIDTH)} →" if old and value.type != "table" else ""
            spans = [
                TextSpan(value.name, "changed", True),
                TextSpan(was, "muted"),
                shown._replace(role="changed"),
            ]
        handle = value.handle if fresh else None
        return TreeRow(
            value.name,
            spans,
            mono=True,
            tooltip=f"{value.name} ({value.type})\n{shown.text}",
            clipboard_text=value.text,
            children=(lambda: self.rows((*parent, value.name), handle)) if value.handle else None,
        )

    def _ask(self, key: Name, request: Callable[[int], p.EngineRequest]) -> None:
        session = self._session
        if session.is_running or not session.is_alive:
            return
        if self._halt is not session.halt:
            self._halt, self._earlier, self._answers, self._asked = session.halt, self._answers, {}, set()
        if key not in self._asked:
            self._asked.add(key)
            halts, answers = session.halt_count, self._answers

            def keep(answer: Future[p.EngineReport]) -> None:
                if halts == session.halt_count or not isinstance(answer.result(), p.RequestFailed):
                    answers[key] = answer.result()
                    self.arrived.emit()

            session.engine.ask(request).add_done_callback(keep)
