"""What the window is shown of a run that stands still."""

from typing import Literal

from workbench.debugger.evaluation import Evaluator, Pager, VariableRow, variable_row
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.sim import SimThread
from workbench.util.problems import BadInput
from workbench.worker import protocol as wire

_MAX_SHOWN = 500  # Threads or states, on a cluster that has thousands.


class ViewBuilder:
    def __init__(self, lua: LuaEnvironment, evaluator: Evaluator) -> None:
        self._lua = lua
        self._evaluator = evaluator
        self._inspector = evaluator.inspector
        self._pagers: dict[int, Pager] = {}
        self._handles = 0  # No number is used twice, so a stale one is refused and never misread.

    def release_handles(self) -> None:
        """Call it before the run goes on: a handle keeps its Lua table alive."""
        self._pagers.clear()

    def frames(self, thread: SimThread) -> tuple[wire.FrameView, ...]:
        inspector, state = self._inspector, self._inspector.state_of(thread)
        if state is None:
            return ()
        in_globals = self._globals(state)
        return tuple(
            wire.FrameView(
                frame.function,
                frame.place,
                self._scope(thread, index, "locals"),
                self._scope(thread, index, "upvalues"),
                in_globals,
            )
            for index, frame in enumerate(inspector.frames(thread))
        )

    def threads(self) -> tuple[wire.ThreadView, ...]:
        sim = self._lua.sim
        first = sorted(sim.threads, key=lambda it: (it is not sim.current, not it.held, it.call is None))
        shown = set(first[:_MAX_SHOWN])
        return tuple(self._thread(thread) for thread in sim.threads if thread in shown)

    def states(self) -> tuple[wire.StateView, ...]:
        return tuple(
            wire.StateView(state, self._globals(state)) for state in list(self._lua.states)[:_MAX_SHOWN]
        )

    def inspect(self, request: wire.Inspect) -> wire.Variables:
        if request.handle not in self._pagers:
            raise BadInput("The run has moved on since that value was shown.")
        rows, total = self._pagers[request.handle](max(request.offset, 0), max(request.count, 0))
        return wire.Variables(request.request, tuple(map(self._variable, rows)), total)

    def evaluate(self, request: wire.Evaluate, paused: SimThread) -> wire.EvaluateResult:
        thread = (
            paused if request.thread in ("", paused.name) else self._evaluator.thread_named(request.thread)
        )
        result = self._evaluator.evaluate(thread, request.expression, request.frame)
        if result.error:
            return wire.EvaluateResult(request.request, None, result.error)
        row = result.value or VariableRow("", "nil", "nil", None)
        return wire.EvaluateResult(request.request, self._variable(row._replace(name=request.expression)))

    def _thread(self, thread: SimThread) -> wire.ThreadView:
        owner = thread.blocked_by() if thread.blocked_by else None
        pause = self._inspector.pause(thread)
        return wire.ThreadView(
            thread.name,
            thread.host,
            thread.waiting_for,
            owner.name if owner and owner is not thread else "",
            thread.due_us,
            thread.held,
            pause.call if pause else thread.call,
            self.frames(thread),
        )

    def _variable(self, row: VariableRow) -> wire.VariableView:
        return wire.VariableView(
            row.name, row.type, row.text, self._handle(row.children) if row.children else 0
        )

    def _handle(self, pager: Pager) -> int:
        self._handles += 1
        self._pagers[self._handles] = pager
        return self._handles

    def _scope(self, thread: SimThread, frame: int, scope: Literal["locals", "upvalues"]) -> int:
        def page(first: int, count: int) -> tuple[list[VariableRow], int]:
            variables = self._inspector.variables(thread, frame, scope)
            return [variable_row(it) for it in variables[first : first + count]], len(variables)

        return self._handle(page)

    def _globals(self, state: int) -> int:
        def page(first: int, count: int) -> tuple[list[VariableRow], int]:
            table = self._inspector.globals(state)
            variables, total = table.page(first, count) if table else ([], 0)
            return [variable_row(it) for it in variables], total

        return self._handle(page)
