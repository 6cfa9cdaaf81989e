"""The variables and tables of a script that is being read, and the facts gathered on the way."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace
from tree_sitter import Node

from workbench.findings.source import syntax
from workbench.findings.source.facts import Operation, ScriptFacts, SourceSite, TableAccess, VariableUse
from workbench.findings.source.values import (
    UNKNOWN,
    AbstractTable,
    AbstractValue,
    Cell,
    member_value,
    merge,
    merge_all,
)

GLOBALS = AbstractValue("table", library="_G")


def _key(value: AbstractValue) -> str | float | None:
    return None if isinstance(value.constant, bool) else value.constant


def _without_taint(value: AbstractValue | None) -> AbstractValue | None:
    return value and replace(value, taints=frozenset())


class StaticEnvironment:
    """Holds the variables of a script during static analysis, and records each access as a fact."""

    def __init__(self, script: ScriptFacts) -> None:
        self.script = script
        self.file = script.file
        self.hook = ""
        self.at_top_level = True
        self.globals = AbstractTable()
        self.argument_writes = 0  # After one, a helper that is called again may read something new.
        self.conditions: list[
            tuple[Node, AbstractValue]
        ] = []  # Of the `if` statements around the line in hand.
        self._undo: list[dict[Cell, AbstractValue | None]] = []

    def site(self, node: Node) -> SourceSite:
        return SourceSite(self.file, node)

    def get(self, cell: Cell, node: Node) -> AbstractValue | None:
        if cell.persistent and self.hook:
            self.script.variable_uses.append(VariableUse(self.site(node), self.hook, cell, False))
        return cell.value

    def put(self, cell: Cell, value: AbstractValue, node: Node) -> None:
        if cell.persistent and self.hook and value.type != "nil":
            self.script.variable_uses.append(VariableUse(self.site(node), self.hook, cell, True))
            name = syntax.text(node)
            if name in self.script.top_locals and self._is_of_the_job(name, value, node):
                self.script.job_locals.setdefault(name, self.site(node))
        self._store(cell, value)

    def _store(self, cell: Cell, value: AbstractValue | None) -> None:
        if self._undo:
            self._undo[-1].setdefault(cell, cell.value)
        cell.value = value

    def branch(self, arms: Iterable[Callable[[], bool]], tested: Iterable[Cell]) -> bool:
        """Tries each arm from the same start, and merges those that go on. True if none does."""
        going_on: list[dict[Cell, AbstractValue | None]] = []
        leaving: dict[Cell, AbstractValue | None] = {}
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
            self._store(cell, merge_all(value for value in values if value))
        return not going_on

    def index(self, base: AbstractValue, key: AbstractValue, node: Node) -> AbstractValue:
        name = _key(key)
        if not base.table or base.table.known_entries():
            self.mark_sanitized(key)  # It is looked up in a list of what is allowed.
        if base.table:
            return self._entry(base.table, name, node)
        if isinstance(name, str) or base.field:
            self.script.accesses.append(TableAccess(self.site(node), self.hook, base, name))
        if base.field and base.field.shape != "value":
            return member_value(base, name)
        if base.library and isinstance(name, str):
            return self._global(name, node) if base is GLOBALS else self._library_member(base, name)
        return AbstractValue(depends_on_job=base.depends_on_job or key.depends_on_job)

    def _library_member(self, base: AbstractValue, name: str) -> AbstractValue:
        path = f"{base.library}.{name}"
        replaced = self.globals.entries.get(path)
        return replaced.value if replaced and replaced.value else AbstractValue(library=path)

    def _global(self, name: str, node: Node) -> AbstractValue:
        if name in ("_G", "_ENV"):
            return GLOBALS
        return self.get(self.globals.entry(name), node) or AbstractValue(library=name)

    def _entry(self, table: AbstractTable, name: str | float | None, node: Node) -> AbstractValue:
        if name is None:
            return merge_all(self.contents(table, node))
        rest = self.get(table.unknown_keys, node)
        return self.get(table.entry(name), node) or rest or UNKNOWN

    def contents(self, table: AbstractTable, node: Node) -> list[AbstractValue]:
        values = (self.get(cell, node) for cell in (*table.entries.values(), table.unknown_keys))
        return [value for value in values if value]

    def assign(self, base: AbstractValue, key: AbstractValue, value: AbstractValue, node: Node) -> None:
        name = _key(key)
        if base.table:
            if name is None:
                self.append(base.table, value, node)
            else:
                self.put(base.table.entry(name), value, node)
            return
        self.script.accesses.append(TableAccess(self.site(node), self.hook, base, name, value))
        self.argument_writes += bool(base.field)
        if base is GLOBALS and isinstance(name, str):
            self._set_global(name, value, node)
        elif base is GLOBALS:
            self.script.may_define_unknown_globals = True
        elif base.library and isinstance(name, str):
            self._store(self.globals.entry(f"{base.library}.{name}"), value)

    def append(self, table: AbstractTable, value: AbstractValue, node: Node) -> None:
        if node.type == "bracket_index_expression" and syntax.child_field(node, "field").type == "identifier":
            # `words[i] = quote(word)` in a loop replaces what was there.
            for cell in (*table.entries.values(), table.unknown_keys):
                self._store(cell, _without_taint(cell.value))
        self.put(
            table.unknown_keys,
            merge(table.unknown_keys.value, value) if table.unknown_keys.value else value,
            node,
        )

    def _set_global(self, name: str, value: AbstractValue, node: Node) -> None:
        cell = self.globals.entry(name)
        cell.persistent |= self.at_top_level
        self.put(cell, value, node)
        if self._is_of_the_job(name, value, node):
            self.script.job_globals.setdefault(name, self.site(node))

    def _is_of_the_job(self, name: str, value: AbstractValue, node: Node) -> bool:
        """Whether an assignment keeps something of the job in hand, and is no counter or cache."""
        if self.at_top_level or value.table or value.type == "nil":
            return False
        statement = node.parent and node.parent.parent
        sources = syntax.named_children(statement)[-1:] if statement else []
        counts = value.type == "number" and any(syntax.mentions(source, name) for source in sources)
        set_once = any(syntax.mentions(condition, name) for condition, _ in self.conditions)
        of_job = value.depends_on_job or any(verdict.depends_on_job for _, verdict in self.conditions)
        return of_job and not counts and not set_once

    def record_operation(
        self, operator: str, operand: AbstractValue, other: AbstractValue, node: Node
    ) -> None:
        if operand.field or operand.library:
            self.script.operations.append(Operation(self.site(node), self.hook, operator, operand, other))

    def record_truth_test(self, value: AbstractValue, node: Node) -> None:
        """The script asks whether the value is there."""
        self.record_operation("if", value, UNKNOWN, node)
        if value.library:
            self.script.tested_names.add(value.library)

    def mark_sanitized(self, value: AbstractValue) -> None:
        """The script checks what a text holds."""
        for taint in value.taints:
            self.script.sanitized.add((self.hook, taint.key))
