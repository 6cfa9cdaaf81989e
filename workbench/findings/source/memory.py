"""The variables and tables of a script that is being read, and the facts gathered on the way."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace
from tree_sitter import Node

from workbench.findings.source import syntax
from workbench.findings.source.facts import Access, Operation, Script, Site, VariableUse
from workbench.findings.source.values import (
    UNKNOWN,
    Cell,
    Table,
    Value,
    any_of,
    either,
    member,
)

GLOBALS = Value("table", library="_G")


def _key(value: Value) -> str | float | None:
    return None if isinstance(value.constant, bool) else value.constant


def _without_taint(value: Value | None) -> Value | None:
    return value and replace(value, taints=frozenset())


class Memory:
    """Holds the variables of a script during static analysis, and records each access as a fact."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.file = script.file
        self.hook = ""
        self.at_top = True
        self.globals = Table()
        self.argument_writes = 0  # After one, a helper that is called again may read something new.
        self.conditions: list[tuple[Node, Value]] = []  # Of the `if` statements around the line in hand.
        self._undo: list[dict[Cell, Value | None]] = []

    def site(self, node: Node) -> Site:
        return Site(self.file, node)

    def get(self, cell: Cell, node: Node) -> Value | None:
        if cell.lasting and self.hook:
            self.script.uses.append(VariableUse(self.site(node), self.hook, cell, False))
        return cell.value

    def put(self, cell: Cell, value: Value, node: Node) -> None:
        if cell.lasting and self.hook and value.type != "nil":
            self.script.uses.append(VariableUse(self.site(node), self.hook, cell, True))
            name = syntax.text(node)
            if name in self.script.top_locals and self._is_of_the_job(name, value, node):
                self.script.job_locals.setdefault(name, self.site(node))
        self._store(cell, value)

    def _store(self, cell: Cell, value: Value | None) -> None:
        if self._undo:
            self._undo[-1].setdefault(cell, cell.value)
        cell.value = value

    def branch(self, arms: Iterable[Callable[[], bool]], tested: Iterable[Cell]) -> bool:
        """Tries each arm from the same start, and merges those that go on. True if none does."""
        going_on: list[dict[Cell, Value | None]] = []
        leaving: dict[Cell, Value | None] = {}
        for arm in arms:
            self._undo.append({})
            leaves = arm()
            after = {}
            for cell, before in self._undo.pop().items():
                after[cell], cell.value = cell.value, before
            if leaves:
                leaving |= after
            else:
                going_on.append(after)
        for cell, value in leaving.items():
            if cell.value is None:
                self._store(cell, _without_taint(value))
        for cell in {cell: None for after in going_on for cell in after}:
            # After `if x then x = quote(x) end`, the old x is nil.
            old = _without_taint(cell.value) if cell in tested else cell.value
            values = [after.get(cell, old) for after in reversed(going_on)]
            self._store(cell, any_of(value for value in values if value))
        return not going_on

    def index(self, base: Value, key: Value, node: Node) -> Value:
        name = _key(key)
        if not base.table or base.table.known():
            self.vet(key)  # It is looked up in a list of what is allowed.
        if base.table:
            return self._entry(base.table, name, node)
        if isinstance(name, str) or base.field:
            self.script.accesses.append(Access(self.site(node), self.hook, base, name))
        if base.field and base.field.shape != "value":
            return member(base, name)
        if base.library and isinstance(name, str):
            return self._global(name, node) if base is GLOBALS else self._library_member(base, name)
        return Value(of_job=base.of_job or key.of_job)

    def _library_member(self, base: Value, name: str) -> Value:
        path = f"{base.library}.{name}"
        replaced = self.globals.entries.get(path)
        return replaced.value if replaced and replaced.value else Value(library=path)

    def _global(self, name: str, node: Node) -> Value:
        if name in ("_G", "_ENV"):
            return GLOBALS
        return self.get(self.globals.entry(name), node) or Value(library=name)

    def _entry(self, table: Table, name: str | float | None, node: Node) -> Value:
        if name is None:
            return any_of(self.contents(table, node))
        rest = self.get(table.rest, node)
        return self.get(table.entry(name), node) or rest or UNKNOWN

    def contents(self, table: Table, node: Node) -> list[Value]:
        values = (self.get(cell, node) for cell in (*table.entries.values(), table.rest))
        return [value for value in values if value]

    def assign(self, base: Value, key: Value, value: Value, node: Node) -> None:
        name = _key(key)
        if base.table:
            if name is None:
                self.append(base.table, value, node)
            else:
                self.put(base.table.entry(name), value, node)
            return
        self.script.accesses.append(Access(self.site(node), self.hook, base, name, value))
        self.argument_writes += bool(base.field)
        if base is GLOBALS and isinstance(name, str):
            self._set_global(name, value, node)
        elif base is GLOBALS:
            self.script.open_ended = True
        elif base.library and isinstance(name, str):
            self._store(self.globals.entry(f"{base.library}.{name}"), value)

    def append(self, table: Table, value: Value, node: Node) -> None:
        if node.type == "bracket_index_expression" and syntax.part(node, "field").type == "identifier":
            # `words[i] = quote(word)` in a loop replaces what was there.
            for cell in (*table.entries.values(), table.rest):
                self._store(cell, _without_taint(cell.value))
        self.put(table.rest, either(table.rest.value, value) if table.rest.value else value, node)

    def _set_global(self, name: str, value: Value, node: Node) -> None:
        cell = self.globals.entry(name)
        cell.lasting |= self.at_top
        self.put(cell, value, node)
        if self._is_of_the_job(name, value, node):
            self.script.job_globals.setdefault(name, self.site(node))

    def _is_of_the_job(self, name: str, value: Value, node: Node) -> bool:
        """Whether an assignment keeps something of the job in hand, and is no counter or cache."""
        if self.at_top or value.table or value.type == "nil":
            return False
        statement = node.parent and node.parent.parent
        sources = syntax.parts(statement)[-1:] if statement else []
        counts = value.type == "number" and any(syntax.mentions(source, name) for source in sources)
        set_once = any(syntax.mentions(condition, name) for condition, _ in self.conditions)
        of_job = value.of_job or any(verdict.of_job for _, verdict in self.conditions)
        return of_job and not counts and not set_once

    def operate(self, operator: str, operand: Value, other: Value, node: Node) -> None:
        if operand.field or operand.library:
            self.script.operations.append(Operation(self.site(node), self.hook, operator, operand, other))

    def test(self, value: Value, node: Node) -> None:
        """The script asks whether the value is there."""
        self.operate("if", value, UNKNOWN, node)
        if value.library:
            self.script.tested.add(value.library)

    def vet(self, value: Value) -> None:
        """The script checks what a text holds."""
        for taint in value.taints:
            self.script.vetted.add((self.hook, taint.key))
