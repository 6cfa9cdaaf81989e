"""The variables and tables of a script during static analysis."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec.structs import replace
from tree_sitter import Node

from workbench.findings.source import syntax
from workbench.findings.source.facts import (
    Operation,
    PresenceTest,
    ScriptFacts,
    SourceSite,
    TableAccess,
    VariableUse,
)
from workbench.findings.source.values import (
    UNKNOWN,
    AbstractTable,
    AbstractValue,
    Cell,
    canonical_path,
    literal,
    member_value,
    merge,
    merge_all,
)

GLOBALS = AbstractValue("table", library="_G")


def _key(value: AbstractValue) -> str | float | None:
    return None if isinstance(value.constant, bool) else value.constant


def _without_taint(value: AbstractValue | None) -> AbstractValue | None:
    return value and replace(value, taints=frozenset(), float_ids=frozenset(), source_ids=frozenset())


class StaticEnvironment:
    """Holds the variables of a script during static analysis, and records each access as a fact."""

    def __init__(self, script: ScriptFacts) -> None:
        self.script = script
        self.file = script.file
        self.hook = ""
        self.at_top_level = True
        self.globals = AbstractTable()
        self.argument_writes = 0  # A write to a hook's argument invalidates the cached results of helpers.
        # The conditions of the `if` statements that enclose the current line.
        self.conditions: list[tuple[Node, AbstractValue]] = []
        # For each hook and path of a field, whether the script has certainly replaced the user's value.
        self._replaced: defaultdict[tuple[str, str], Cell] = defaultdict(lambda: Cell(literal(False)))
        self._undo: list[dict[Cell, AbstractValue | None]] = []

    def site(self, node: Node) -> SourceSite:
        return SourceSite(self.file, node)

    def get(self, cell: Cell, node: Node) -> AbstractValue | None:
        if cell.persistent and self.hook:
            self.script.variable_uses.append(VariableUse(self.site(node), self.hook, cell, writes=False))
        return cell.value

    def put(self, cell: Cell, value: AbstractValue, node: Node) -> None:
        if cell.persistent and self.hook and value.type != "nil":
            self.script.variable_uses.append(VariableUse(self.site(node), self.hook, cell, writes=True))
            name = syntax.text(node)
            if name in self.script.top_locals and self._stores_job_data(name, value, node):
                self.script.job_locals.setdefault(name, self.site(node))
        self._store(cell, value)

    def _store(self, cell: Cell, value: AbstractValue | None) -> None:
        if self._undo:
            self._undo[-1].setdefault(cell, cell.value)
        cell.value = value

    def branch(self, branches: Iterable[Callable[[], bool]], tested: Iterable[Cell]) -> bool:
        """Evaluate each branch of an `if` from the same state, and merge the values that they assign.

        Each callable returns whether its branch exits, for example with `return`. The result is whether all
        of them do. `tested` holds the variables that the conditions test.
        """
        continuing: list[dict[Cell, AbstractValue | None]] = []
        exiting: dict[Cell, AbstractValue | None] = {}
        for run_branch in branches:
            self._undo.append({})
            exits = run_branch()
            after = {}
            for cell, before in self._undo.pop().items():
                after[cell], cell.value = cell.value, before
            if exits:
                exiting |= after
            else:
                continuing.append(after)
        for cell, value in exiting.items():
            if cell.value is None:
                self._store(cell, _without_taint(value))
        for cell in {cell: None for after in continuing for cell in after}:
            # In `if x then x = quote(x) end`, the unquoted x survives only if it is nil.
            old = _without_taint(cell.value) if cell in tested else cell.value
            values = [after.get(cell, old) for after in reversed(continuing)]
            self._store(cell, merge_all(value for value in values if value))
        return not continuing

    def index(self, base: AbstractValue, key: AbstractValue, node: Node) -> AbstractValue:
        name = _key(key)
        if not base.table or base.table.known_entries():
            self.mark_sanitized(key)  # The script looks the key up in an allow list.
        self.mark_maybe_tested(key)
        if base.table:
            if key.float_ids:
                self.record_operation("[]", key, base, node)
            return self._entry(base.table, name, node)
        if isinstance(name, str) or base.field:
            self.script.accesses.append(TableAccess(self.site(node), self.hook, base, name))
        if base.field and base.field.shape != "value":
            member = member_value(base, name)
            if self._replaced[self.hook, canonical_path(member.path)].value == literal(True):
                return AbstractValue(depends_on_job=member.depends_on_job)
            return member
        if base.library and isinstance(name, str):
            return self._global(name, node) if base is GLOBALS else self._library_member(base, name)
        return AbstractValue(depends_on_job=base.depends_on_job or key.depends_on_job, examined=base.examined)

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
        if base.field and base.field.proxy and isinstance(name, str):
            path = canonical_path(f"{base.path}.{name}")
            may_be_unset = value.field and value.field.unset
            self._store(self._replaced[self.hook, path], literal(not (value.taints or may_be_unset)))
        # In `job.name = site.clean(job.name)`, the result of an unknown function replaces the text.
        replaced = frozenset(taint for taint in value.examined if taint.path == f"{base.path}.{name}")
        self.mark_sanitized(AbstractValue(taints=replaced))
        if base is GLOBALS and isinstance(name, str):
            self._set_global(name, value, node)
        elif base is GLOBALS:
            self.script.may_define_unknown_globals = True
        elif base.library and isinstance(name, str):
            self._store(self.globals.entry(f"{base.library}.{name}"), value)

    def append(self, table: AbstractTable, value: AbstractValue, node: Node) -> None:
        if node.type == "bracket_index_expression" and syntax.child_field(node, "field").type == "identifier":
            # `words[i] = quote(word)` in a loop replaces the unquoted entries.
            for cell in (*table.entries.values(), table.unknown_keys):
                self._store(cell, _without_taint(cell.value))
        earlier = table.unknown_keys.value
        self.put(table.unknown_keys, merge(earlier, value) if earlier else value, node)

    def _set_global(self, name: str, value: AbstractValue, node: Node) -> None:
        cell = self.globals.entry(name)
        cell.persistent |= self.at_top_level
        self.put(cell, value, node)
        if self._stores_job_data(name, value, node):
            self.script.job_globals.setdefault(name, self.site(node))

    def _stores_job_data(self, name: str, value: AbstractValue, node: Node) -> bool:
        """Return whether an assignment stores data of the current job, and is not a counter or a cache."""
        if self.at_top_level or value.table or value.type == "nil":
            return False
        statement = node.parent and node.parent.parent
        sources = syntax.named_children(statement)[-1:] if statement else []
        is_counter = value.type == "number" and any(syntax.mentions(source, name) for source in sources)
        set_once = any(syntax.mentions(condition, name) for condition, _ in self.conditions)
        # A function that reloads a cache stores the same data, whichever job made its caller call it.
        function = syntax.enclosing_function(node)
        depends_on_job = value.depends_on_job or any(
            result.depends_on_job
            for condition, result in self.conditions
            if value.constant is not None or syntax.enclosing_function(condition) == function
        )
        return depends_on_job and not is_counter and not set_once

    def record_operation(
        self, operator: str, operand: AbstractValue, other: AbstractValue, node: Node
    ) -> None:
        if operand.field or operand.library or (operand.float_ids and operand.type == "string"):
            self.script.operations.append(Operation(self.site(node), self.hook, operator, operand, other))

    def record_truth_test(self, value: AbstractValue, node: Node) -> None:
        """Record that the script tests whether the value exists."""
        self.record_operation("if", value, UNKNOWN, node)
        if value.library:
            self.script.tested_names.add(value.library)

    def record_decision(self, value: AbstractValue, node: Node, true_if_nil: bool = False) -> None:
        """Record that what the script does next depends on whether the value exists."""
        if value.field or value.taints:
            under_flag = any(isinstance(result.constant, bool) for _, result in self.conditions)
            test = PresenceTest(self.site(node), self.hook, value, true_if_nil, under_flag)
            self.script.presence_tests.append(test)
        self.mark_sanitized(AbstractValue(taints=value.examined))

    def mark_maybe_tested(self, value: AbstractValue) -> None:
        if value.field:
            self.script.maybe_tested.add(canonical_path(value.path))

    def mark_sanitized(self, value: AbstractValue) -> None:
        """Record that the script validates the user-controlled (tainted) text in this value."""
        for taint in value.taints:
            self.script.sanitized.add((self.hook, canonical_path(taint.key)))
