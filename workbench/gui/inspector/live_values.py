"""Values in the paused engine, fetched only when their row is open, and compared with the pause before."""

from asyncio import Future
from collections.abc import Callable, Hashable, Sequence

from PySide6.QtCore import QObject, Signal

from workbench.engine import protocol as p
from workbench.gui.inspector.value_rows import value_span
from workbench.gui.session.run import Session
from workbench.gui.widgets.rows import PAGE, Row, Span, note, paged
from workbench.util.text import counted, one_line

# What a value is, apart from any handle: its scope, then the names that lead to it.
Name = tuple[Hashable, ...]
GLOBALS = ("globals",)  # Ends the name of a state's globals.
_OLD_VALUE_WIDTH = 24


def _with_functions_folded(rows: list[Row], variables: Sequence[p.Variable]) -> list[Row]:
    """The hooks would bury the few globals that hold data."""
    names = {variable.name for variable in variables if variable.type == "function"}
    functions = [row for row in rows if row.key in names]
    folded = Row(
        ("functions",), [Span(counted(len(functions), "function"), "muted")], children=functions.copy
    )
    return [row for row in rows if row.key not in names] + ([folded] if functions else [])


class LiveValues(QObject):
    arrived = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self._halt: object = None
        self._asked: set[Name] = set()
        self._answers: dict[Name, p.Report] = {}
        self._earlier: dict[Name, p.Report] = {}  # Shown until the answer comes, so that nothing flickers.

    def rows(self, name: Name, handle: int | None, offset: int | None = None) -> list[Row]:
        """Of a scope or table. Without a handle only what is known already can be shown."""
        key = (*name, offset or 0)
        if handle is not None:
            self._ask(key, lambda request: p.Inspect(request, handle, offset or 0, PAGE))
        listed = self._answers.get(key) or self._earlier.get(key)
        if isinstance(listed, p.Refused):
            return [note(listed.problem.message, "error")]
        if not isinstance(listed, p.Listed):
            return [note("…")]
        if offset is None and listed.total > PAGE:
            return self._range_rows(name, handle, listed.total)
        earlier = self._earlier.get(key)
        before = {v.name: v for v in earlier.variables} if isinstance(earlier, p.Listed) else None
        rows = [self._row(name, value, before, key in self._answers) for value in listed.variables]
        if name[-1] == GLOBALS:
            rows = _with_functions_folded(rows, listed.variables)
        return rows or [note("empty")]

    def evaluated_row(self, expression: str) -> Row:
        """In the chosen frame."""
        frame, thread = self._session.frame_number, self._session.thread_name
        key = ("expression", expression, frame)
        self._ask((*key, thread), lambda request: p.Evaluate(request, expression, frame, thread))
        fresh, earlier = self._answers.get((*key, thread)), self._earlier.get((*key, thread))
        answer = fresh or earlier
        if isinstance(answer, p.Evaluated) and answer.value:
            old = earlier.value if isinstance(earlier, p.Evaluated) else None
            value = p.Variable(expression, answer.value.type, answer.value.text, answer.value.handle)
            return self._row(key, value, {expression: old} if old else None, fresh is not None)
        failed = answer.error if isinstance(answer, p.Evaluated) else "…"
        return Row(expression, [Span(expression), Span(failed, "muted")], mono=True)

    def _range_rows(self, name: Name, handle: int | None, total: int) -> list[Row]:
        def row(start: int) -> Row:
            spans = [Span(f"{start + 1} … {min(start + PAGE, total)}", "muted")]
            return Row(start, spans, mono=True, children=lambda: self.rows(name, handle, start))

        return paged(range(0, total, PAGE), row, lambda start: f"from {start + 1}")

    def _row(self, parent: Name, value: p.Variable, before: dict[str, p.Variable] | None, fresh: bool) -> Row:
        shown = value_span(value.name, value.type, value.text)
        old = before.get(value.name) if before else None
        spans = [Span(value.name), shown]
        if before is not None and (old is None or old.text != value.text):
            was = f"{one_line(old.text, _OLD_VALUE_WIDTH)} →" if old and value.type != "table" else ""
            spans = [Span(value.name, "changed", True), Span(was, "muted"), shown._replace(role="changed")]
        handle = value.handle if fresh else None
        return Row(
            value.name,
            spans,
            mono=True,
            tooltip=f"{value.name} ({value.type})\n{shown.text}",
            copied=value.text,
            children=(lambda: self.rows((*parent, value.name), handle)) if value.handle else None,
        )

    def _ask(self, key: Name, request: Callable[[int], p.Request]) -> None:
        session = self._session
        if session.is_running or not session.is_alive:
            return
        if self._halt is not session.halt:
            self._halt, self._earlier, self._answers, self._asked = session.halt, self._answers, {}, set()
        if key not in self._asked:
            self._asked.add(key)
            halts, answers = session.halts, self._answers

            def keep(answer: Future[p.Report]) -> None:
                if halts == session.halts or not isinstance(answer.result(), p.Refused):
                    answers[key] = answer.result()
                    self.arrived.emit()

            session.link.ask(request).add_done_callback(keep)
