"""Builds the client's view of a paused run: its threads, stack frames and variables."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from workbench.debugger.evaluation import Evaluator, Pager, VariableRow, variable_row
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.sim import SimThread
from workbench.util.lua_text import field_expression
from workbench.util.problems import BadInput
from workbench.worker import protocol

_MAX_SHOWN = 500  # The limit for threads and for Lua states, of which a large cluster has thousands.
_ASSIGNABLE = re.compile(r'[A-Za-z_]\w*(\.[A-Za-z_]\w*|\[(\d+|"[^"]*")\])*')
_EXPIRED = "This value is no longer available, because the run has continued."


class _Container(NamedTuple):
    """A scope or a table that the client can expand."""

    pager: Pager
    # The table's expression in its frame, or "" for a scope. With None, the content cannot be assigned.
    expression: str | None

    def target_of(self, row: VariableRow) -> str:
        if self.expression is None or not row.is_assignable:
            return ""
        if self.expression:
            return field_expression(self.expression, row.name)
        return row.name if row.name.isidentifier() else ""


class ViewBuilder:
    """Describes a paused run, and gives out handles with which the client can expand scopes and tables."""

    def __init__(self, lua: LuaEnvironment, evaluator: Evaluator) -> None:
        self._lua = lua
        self._evaluator = evaluator
        self._inspector = evaluator.inspector
        self._containers: dict[int, _Container] = {}
        self._full_texts: dict[int, Callable[[], str]] = {}
        self._last_handle = 0  # A handle is never reused, so a stale one is always rejected.

    def release_handles(self) -> None:
        """Release all handles. Call it before the run resumes, because a handle keeps its Lua table alive."""
        self._containers.clear()
        self._full_texts.clear()

    def frames(self, thread: SimThread) -> tuple[protocol.FrameView, ...]:
        inspector, state = self._inspector, self._inspector.state_of(thread)
        if state is None:
            return ()
        globals_handle = self._globals_handle(state, "_G")
        return tuple(
            protocol.FrameView(
                frame.function,
                frame.place,
                self._scope_handle(thread, index, "locals"),
                self._scope_handle(thread, index, "upvalues"),
                globals_handle,
            )
            for index, frame in enumerate(inspector.frames(thread))
        )

    def threads(self) -> tuple[protocol.ThreadView, ...]:
        sim = self._lua.sim
        by_priority = sorted(
            sim.threads, key=lambda thread: (thread is not sim.current, not thread.held, thread.call is None)
        )
        shown = set(by_priority[:_MAX_SHOWN])
        return tuple(self._thread_view(thread) for thread in sim.threads if thread in shown)

    def states(self) -> tuple[protocol.StateView, ...]:
        return tuple(
            protocol.StateView(state, self._globals_handle(state, None))
            for state in list(self._lua.states)[:_MAX_SHOWN]
        )

    def inspect(self, request: protocol.Inspect) -> protocol.Variables:
        if not (container := self._containers.get(request.handle)):
            raise BadInput(_EXPIRED)
        rows, total = container.pager(max(request.offset, 0), max(request.count, 0))
        views = tuple(self._variable_view(row, container.target_of(row)) for row in rows)
        return protocol.Variables(request.request, views, total)

    def full_text(self, request: protocol.GetFullText) -> protocol.FullText:
        if request.handle not in self._full_texts:
            raise BadInput(_EXPIRED)
        return protocol.FullText(request.request, self._full_texts[request.handle]())

    def evaluate(self, request: protocol.Evaluate, paused: SimThread) -> protocol.EvaluateResult:
        thread = (
            paused if request.thread in ("", paused.name) else self._evaluator.thread_named(request.thread)
        )
        result = self._evaluator.evaluate(thread, request.expression, request.frame)
        if result.error:
            return protocol.EvaluateResult(request.request, None, result.error)
        row = result.value or VariableRow("", "nil", "nil", None)
        target = request.expression if _ASSIGNABLE.fullmatch(request.expression) else ""
        return protocol.EvaluateResult(
            request.request, self._variable_view(row._replace(name=request.expression), target)
        )

    def _thread_view(self, thread: SimThread) -> protocol.ThreadView:
        owner = thread.blocked_by() if thread.blocked_by else None
        pause = self._inspector.pause(thread)
        return protocol.ThreadView(
            thread.name,
            thread.host,
            thread.waiting_for,
            owner.name if owner and owner is not thread else "",
            thread.due_us,
            thread.held,
            pause.call if pause else thread.call,
            self.frames(thread),
        )

    def _variable_view(self, row: VariableRow, target: str) -> protocol.VariableView:
        handle = self._new_handle(row.children, target or None) if row.children else 0
        text_handle = 0
        if row.full_text and "…" in row.text:
            text_handle = self._last_handle = self._last_handle + 1
            self._full_texts[text_handle] = row.full_text
        return protocol.VariableView(row.name, row.type, row.text, handle, text_handle, target)

    def _new_handle(self, pager: Pager, expression: str | None) -> int:
        self._last_handle += 1
        self._containers[self._last_handle] = _Container(pager, expression)
        return self._last_handle

    def _scope_handle(self, thread: SimThread, frame: int, scope: Literal["locals", "upvalues"]) -> int:
        def page(first: int, count: int) -> tuple[list[VariableRow], int]:
            variables = self._inspector.variables(thread, frame, scope)
            # An assignment to an upvalue would change a local of the same name instead.
            inner = self._inspector.variables(thread, frame, "locals") if scope == "upvalues" else []
            hidden = {variable.name for variable in inner}
            rows = map(variable_row, variables[first : first + count])
            return [row._replace(is_assignable=row.name not in hidden) for row in rows], len(variables)

        return self._new_handle(page, "")

    def _globals_handle(self, state: int, expression: str | None) -> int:
        def page(first: int, count: int) -> tuple[list[VariableRow], int]:
            table = self._inspector.globals(state)
            variables, total = table.page(first, count) if table else ([], 0)
            return [variable_row(variable) for variable in variables], total

        return self._new_handle(page, expression)
