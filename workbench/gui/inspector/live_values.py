"""The Lua values of a paused run."""

from asyncio import Future
from collections.abc import Callable, Hashable, Sequence
from functools import partial

from msgspec import structs
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication

from workbench.gui.inspector.value_rows import value_span
from workbench.gui.session.debug_client import DebugClient
from workbench.gui.widgets.rows import PAGE_SIZE, RowEdit, TextSpan, TreeRow, note_row, paged
from workbench.util.text import counted, one_line
from workbench.worker import protocol as p

# A path identifies a value across pauses, which a handle does not. It is a scope followed by field names.
ValuePath = tuple[Hashable, ...]
GLOBALS = ("globals",)  # This is the last item in the path of a Lua state's globals.
_OLD_VALUE_WIDTH = 24


def _with_functions_folded(rows: list[TreeRow], variables: Sequence[p.VariableView]) -> list[TreeRow]:
    """Group the functions under one row, so that they do not hide the few globals that contain data."""
    names = {variable.name for variable in variables if variable.type == "function"}
    functions = [row for row in rows if row.key in names]
    folded = TreeRow(
        ("functions",), [TextSpan(counted(len(functions), "function"), "muted")], children=functions.copy
    )
    return [row for row in rows if row.key not in names] + ([folded] if functions else [])


class LiveValues(QObject):
    """Fetches values when their row is expanded, and highlights changes since the previous pause."""

    arrived = Signal()
    edited = Signal(str)  # Carries the Lua statement that assigns the value which the user typed.

    def __init__(self, session: DebugClient, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self._halt: object = None
        self._requested: set[ValuePath] = set()
        self._answers: dict[ValuePath, p.EngineReport] = {}
        # These are shown until the new answers arrive, which prevents flicker.
        self._previous_answers: dict[ValuePath, p.EngineReport] = {}
        session.starting.connect(self._forget_earlier_run)

    def _forget_earlier_run(self) -> None:
        """A value must not be marked as changed because it was different in another run or project."""
        self._answers, self._previous_answers = {}, {}

    def rows(self, path: ValuePath, handle: int | None, offset: int | None = None) -> list[TreeRow]:
        """Return the rows of a scope or table. Without a handle, only values fetched earlier appear."""
        key = (*path, offset or 0)
        if handle is not None:
            self._request(key, lambda request: p.Inspect(request, handle, offset or 0, PAGE_SIZE))
        answer = self._answers.get(key) or self._previous_answers.get(key)
        if isinstance(answer, p.RequestFailed):
            return [note_row(answer.problem.message, "error")]
        if not isinstance(answer, p.Variables):
            return [note_row("…")]
        if offset is None and answer.total > PAGE_SIZE:
            return self._range_rows(path, handle, answer.total)
        previous = self._previous_answers.get(key)
        before = (
            {variable.name: variable for variable in previous.variables}
            if isinstance(previous, p.Variables)
            else None
        )
        rows = [self._row(path, value, before, is_current=key in self._answers) for value in answer.variables]
        if path[-1] == GLOBALS:
            rows = _with_functions_folded(rows, answer.variables)
        return rows or [note_row("empty")]

    def evaluated_row(self, expression: str) -> TreeRow:
        """Return a row with the value of the expression in the selected frame."""
        frame, thread = self._session.frame_number, self._session.thread_name
        key = ("expression", expression, frame)
        self._request((*key, thread), lambda request: p.Evaluate(request, expression, frame, thread))
        current, previous = self._answers.get((*key, thread)), self._previous_answers.get((*key, thread))
        answer = current or previous
        if isinstance(answer, p.EvaluateResult) and answer.value:
            old = previous.value if isinstance(previous, p.EvaluateResult) else None
            value = structs.replace(answer.value, name=expression)
            return self._row(key, value, {expression: old} if old else None, is_current=current is not None)
        error = answer.error if isinstance(answer, p.EvaluateResult) else "…"
        return TreeRow(expression, [TextSpan(expression), TextSpan(error, "muted")], mono=True)

    def _range_rows(self, path: ValuePath, handle: int | None, total: int) -> list[TreeRow]:
        def row(start: int) -> TreeRow:
            spans = [TextSpan(f"{start + 1} … {min(start + PAGE_SIZE, total)}", "muted")]
            return TreeRow(start, spans, mono=True, children=lambda: self.rows(path, handle, start))

        return paged(range(0, total, PAGE_SIZE), row, lambda start: f"from {start + 1}")

    def _row(
        self,
        parent: ValuePath,
        value: p.VariableView,
        before: dict[str, p.VariableView] | None,
        is_current: bool,
    ) -> TreeRow:
        shown = value_span(value.name, value.type, value.text)
        old = before.get(value.name) if before else None
        spans = [TextSpan(value.name), shown]
        if before is not None and (old is None or old.text != value.text):
            old_text = f"{one_line(old.text, _OLD_VALUE_WIDTH)} →" if old and value.type != "table" else ""
            spans = [
                TextSpan(value.name, "changed", bold=True),
                TextSpan(old_text, "muted"),
                shown._replace(role="changed"),
            ]
        handle = value.handle if is_current else None
        return TreeRow(
            value.name,
            spans,
            mono=True,
            tooltip=f"{value.name} ({value.type})\n{shown.text}",
            clipboard_text=value.text,
            copy=partial(self._copy, value.text_handle) if is_current and value.text_handle else None,
            edit=self._edit(value) if is_current and value.target else None,
            children=(lambda: self.rows((*parent, value.name), handle)) if value.handle else None,
        )

    def _edit(self, value: p.VariableView) -> RowEdit:
        is_literal = not value.text_handle and value.type in ("string", "number", "boolean", "nil")
        return RowEdit(
            value.text if is_literal else "",
            lambda text: self.edited.emit(f"{value.target} = {text}"),
            f"{one_line(value.name, _OLD_VALUE_WIDTH)} =",
            "Set value",
        )

    def _copy(self, handle: int) -> None:
        async def copy() -> None:
            answer = await self._session.engine.send_request(lambda request: p.GetFullText(request, handle))
            if isinstance(answer, p.FullText):
                QGuiApplication.clipboard().setText(answer.text)
            elif isinstance(answer, p.RequestFailed):
                self._session.request_failed.emit(answer.problem.message)

        self._session.tasks.start(copy())

    def _request(self, key: ValuePath, request: Callable[[int], p.EngineRequest]) -> None:
        session = self._session
        if session.is_running or not session.is_alive:
            return
        if self._halt is not session.halt:
            self._halt, self._previous_answers = session.halt, self._answers
            self._answers, self._requested = {}, set()
        if key not in self._requested:
            self._requested.add(key)
            halt_count, answers = session.halt_count, self._answers

            def store(answer: Future[p.EngineReport]) -> None:
                if halt_count == session.halt_count or not isinstance(answer.result(), p.RequestFailed):
                    answers[key] = answer.result()
                    self.arrived.emit()

            session.engine.send_request(request).add_done_callback(store)
