"""Watches, hovers, conditions and log points. They leave the run as it was."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct

from workbench.engine.what_ifs import ScriptLocator
from workbench.lua.inspector import LuaEvaluation, LuaVariable
from workbench.sim import SimThread
from workbench.trace.events import Value
from workbench.worker.supervisor import call_in_fork

_LONGEST_S = 1

# Takes the first row and a count. Returns those rows and the total number of rows.
Pager = Callable[[int, int], tuple[Sequence["VariableRow"], int]]


class VariableRow(NamedTuple):
    name: str
    type: str
    text: str
    children: Pager | None


class EvaluationResult(NamedTuple):
    value: VariableRow | None
    error: str = ""
    truthy: bool = False


class _ForkResult(Struct):
    """Rows as they come back from a fork, each with whether it has rows of its own."""

    rows: list[tuple[str, str, str, bool]]
    total: int
    error: str = ""
    truthy: bool = False


def variable_row(variable: LuaVariable) -> VariableRow:
    table = variable.table

    def page(first: int, count: int) -> tuple[list[VariableRow], int]:
        assert table
        variables, total = table.page(first, count)
        return [variable_row(it) for it in variables], total

    return VariableRow(variable.name, variable.type, variable.text, page if table else None)


class Evaluator(ScriptLocator):
    """Evaluates an expression in a paused script, in a forked process if it could have side effects."""

    def evaluate(self, thread: SimThread, expression: str, frame: int = 0) -> EvaluationResult:
        state = self.state_of(thread)
        if state is None:
            return EvaluationResult(None, "no script is paused here")
        pause = self.inspector.pause(thread)
        if pause and pause.ended:
            expression = _with_arguments(expression, self._history.calls[pause.ended.call].arguments)
        if (seen := self.inspector.evaluate_pure(state, expression, frame)) is not None:
            return EvaluationResult(
                variable_row(seen.values[0]) if seen.values else None, seen.error, seen.truthy
            )
        return _forked(lambda: self.inspector.execute(state, expression, frame, may_wait=False))


def _with_arguments(expression: str, stack: Sequence[Value]) -> str:
    """A call that has ended has no frame, so copies of its arguments stand in, under their declared names."""
    arguments = {it.name: _literal(it) for it in stack if it.type != "function" and it.name.isidentifier()}
    used = {name: literal for name, literal in arguments.items() if name in expression}
    if not used:
        return expression
    return f"(function({', '.join(used)}) return {expression}\nend)({', '.join(used.values())})"


def _literal(value: Value) -> str:
    if value.type == "table":
        keyed = (it for it in value.fields if it.name)
        return "{" + ", ".join(f"[{_key(it.name)}] = {_literal(it)}" for it in keyed) + "}"
    if value.type == "string":
        return value.text[: value.text.rindex('"') + 1]  # A long one was cut, and has its size after it.
    return value.text if value.type in ("number", "boolean") else "nil"


def _key(name: str) -> str:
    return name[1:-1] if name.startswith("[") else f'"{name}"'


def _forked(execute: Callable[[], LuaEvaluation]) -> EvaluationResult:
    """The value dies with its fork, so each look inside it evaluates again."""

    def fetch(path: tuple[int, ...], first: int, count: int) -> _ForkResult:
        copy = call_in_fork(lambda: _copy(execute(), path, first, count), _ForkResult, _LONGEST_S)
        return copy or _ForkResult([], 0, "it runs for too long")

    def rows(copy: _ForkResult, path: tuple[int, ...], first: int) -> list[VariableRow]:
        return [
            VariableRow(name, kind, text, pager((*path, index)) if opens else None)
            for index, (name, kind, text, opens) in enumerate(copy.rows, first)
        ]

    def pager(path: tuple[int, ...]) -> Pager:
        def page(first: int, count: int) -> tuple[list[VariableRow], int]:
            copy = fetch(path, first, count)
            return rows(copy, path, first), copy.total

        return page

    top = fetch((), 0, 1)
    return EvaluationResult(next(iter(rows(top, (), 0)), None), top.error, top.truthy)


def _copy(evaluation: LuaEvaluation, path: tuple[int, ...], first: int, count: int) -> _ForkResult:
    variables, total = evaluation.values[:1], 1
    for next_first, next_count in [*((index, 1) for index in path[1:]), (first, count)] if path else ():
        table = variables[0].table if variables else None
        variables, total = table.page(next_first, next_count) if table else ([], 0)
    rows = [(it.name, it.type, it.text, it.table is not None) for it in variables]
    return _ForkResult(rows, total, evaluation.error, evaluation.truthy)
