"""Evaluates watches, hovers, breakpoint conditions and log points without changing the run."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import Struct

from workbench.engine.what_ifs import ScriptLocator
from workbench.lua.inspector import LuaEvaluation, LuaVariable
from workbench.sim import SimThread
from workbench.trace.events import Value
from workbench.util.problems import BadInput
from workbench.worker.supervisor import call_in_fork

_CPU_LIMIT_S = 1

# Takes the first row and a count. Returns those rows and the total number of rows.
Pager = Callable[[int, int], tuple[Sequence["VariableRow"], int]]


class VariableRow(NamedTuple):
    """A variable as the debugger shows it. `children` lists the fields of a table."""

    name: str
    type: str
    text: str
    children: Pager | None
    full_text: Callable[[], str] | None = None
    is_assignable: bool = True


class EvaluationResult(NamedTuple):
    """The value of an expression, or its error."""

    value: VariableRow | None
    error: str = ""
    truthy: bool = False


class _ForkResult(Struct):
    """The rows that a forked process returns. Each has a name, a type, a text and whether it has children."""

    rows: list[tuple[str, str, str, bool]]
    total: int
    error: str = ""
    truthy: bool = False


def variable_row(variable: LuaVariable) -> VariableRow:
    table = variable.table

    def page(first: int, count: int) -> tuple[list[VariableRow], int]:
        assert table
        variables, total = table.page(first, count)
        return [variable_row(child) for child in variables], total

    return VariableRow(
        variable.name, variable.type, variable.text, page if table else None, variable.full_text
    )


class Evaluator(ScriptLocator):
    """Evaluates an expression in a paused script, in a forked process if it could have side effects."""

    def evaluate(self, thread: SimThread, expression: str, frame: int = 0) -> EvaluationResult:
        state = self.state_of(thread)
        if state is None:
            return EvaluationResult(None, "No script is paused here.")
        pause = self.inspector.pause(thread)
        if pause and pause.ended:
            expression = _with_arguments(expression, self._history.calls[pause.ended.call].arguments)
        if (result := self.inspector.evaluate_pure(state, expression, frame)) is not None:
            return EvaluationResult(
                variable_row(result.values[0]) if result.values else None, result.error, result.truthy
            )
        return _evaluate_in_fork(lambda: self.inspector.execute(state, expression, frame, may_wait=False))


def _with_arguments(expression: str, values: Sequence[Value]) -> str:
    """Bind copies of a call's arguments to their declared names, because an ended call has no stack frame."""
    arguments = {
        value.name: _lua_literal(value)
        for value in values
        if value.type != "function" and value.name.isidentifier()
    }
    used = {name: literal for name, literal in arguments.items() if name in expression}
    if not used:
        return expression
    return f"(function({', '.join(used)}) return {expression}\nend)({', '.join(used.values())})"


def _lua_literal(value: Value) -> str:
    if value.type == "table":
        fields = (field for field in value.fields if field.name)
        return "{" + ", ".join(f"[{_lua_key(field.name)}] = {_lua_literal(field)}" for field in fields) + "}"
    if value.type == "string":
        # A long string is truncated and followed by its size.
        return value.text[: value.text.rindex('"') + 1]
    return value.text if value.type in ("number", "boolean") else "nil"


def _lua_key(name: str) -> str:
    return name[1:-1] if name.startswith("[") else f'"{name}"'


def _evaluate_in_fork(execute: Callable[[], LuaEvaluation]) -> EvaluationResult:
    """Evaluate in a temporary process. The value is lost with it, so expanding a table evaluates again."""

    def fetch(path: tuple[int, ...], first: int, count: int) -> _ForkResult:
        result = call_in_fork(lambda: _copy_rows(execute(), path, first, count), _ForkResult, _CPU_LIMIT_S)
        return result or _ForkResult([], 0, "The expression takes too long to evaluate.")

    def full_text(path: tuple[int, ...], index: int) -> str:
        text = call_in_fork(
            lambda: _variables_at(execute(), path, index, 1)[0][0].full_text(), str, _CPU_LIMIT_S
        )
        if text is None:
            raise BadInput("The value takes too long to copy.")
        return text

    def rows(result: _ForkResult, path: tuple[int, ...], first: int) -> list[VariableRow]:
        return [
            VariableRow(
                name,
                kind,
                text,
                pager((*path, index)) if has_children else None,
                partial(full_text, path, index),
            )
            for index, (name, kind, text, has_children) in enumerate(result.rows, first)
        ]

    def pager(path: tuple[int, ...]) -> Pager:
        def page(first: int, count: int) -> tuple[list[VariableRow], int]:
            result = fetch(path, first, count)
            return rows(result, path, first), result.total

        return page

    top = fetch((), 0, 1)
    return EvaluationResult(next(iter(rows(top, (), 0)), None), top.error, top.truthy)


def _variables_at(
    evaluation: LuaEvaluation, path: tuple[int, ...], first: int, count: int
) -> tuple[list[LuaVariable], int]:
    variables, total = evaluation.values[:1], 1
    for next_first, next_count in [*((index, 1) for index in path[1:]), (first, count)] if path else ():
        table = variables[0].table if variables else None
        variables, total = table.page(next_first, next_count) if table else ([], 0)
    return variables, total


def _copy_rows(evaluation: LuaEvaluation, path: tuple[int, ...], first: int, count: int) -> _ForkResult:
    variables, total = _variables_at(evaluation, path, first, count)
    rows = [
        (variable.name, variable.type, variable.text, variable.table is not None) for variable in variables
    ]
    return _ForkResult(rows, total, evaluation.error, evaluation.truthy)
