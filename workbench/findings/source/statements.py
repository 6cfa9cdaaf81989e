"""Evaluates statements during static analysis. It takes every branch of an `if`, and a loop's body once."""

from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from workbench.findings.source import syntax
from workbench.findings.source.environment import GLOBALS
from workbench.findings.source.expressions import ExpressionEvaluator
from workbench.findings.source.facts import HookReturn, ScriptFacts, SourceSite
from workbench.findings.source.values import (
    NIL,
    UNKNOWN,
    AbstractValue,
    Cell,
    Taint,
    literal,
    member_value,
    merge_all,
)

_MAX_UNROLLED = 40


class StatementEvaluator(ExpressionEvaluator):
    """Adds statements and control flow to the evaluation of expressions."""

    def __init__(self, script: ScriptFacts) -> None:
        super().__init__(script)
        self.returned: list[list[AbstractValue]] = []
        self.returns_to_slurm = False
        self._unrolling = False
        self._clauses: list[SourceSite] = []

    def block(self, node: Node | None, names: dict[str, AbstractValue] | None = None) -> bool:
        """Evaluate a block in a new scope. Return whether it always exits before its end."""
        outer, self.scope = self.scope, dict(self.scope)
        for name, value in (names or {}).items():
            self.scope[name] = Cell(value)
        exits = self.statements(node)
        self.scope = outer
        return exits

    def statements(self, node: Node | None) -> bool:
        exits = False
        for statement in syntax.named_children(node):
            exits = self._statement(statement) or (exits and statement.type != "label_statement")
        return exits

    def _statement(self, node: Node) -> bool:
        match node.type:
            case "variable_declaration":
                self._declare(syntax.named_children(node)[0])
            case "assignment_statement":
                targets, sources = syntax.named_children(node)
                values = self.values(syntax.named_children(sources))
                for position, target in enumerate(syntax.named_children(targets)):
                    self._assign(target, values[position] if position < len(values) else UNKNOWN)
            case "function_declaration":
                name = syntax.child_field(node, "name")
                if node.children[0].type == "local":
                    self.scope[syntax.text(name)] = Cell(UNKNOWN, self.environment.at_top_level)
                self._assign(name, self.closure(node, name.type == "method_index_expression"))
            case "function_call":
                self.values([node])
                return syntax.text(syntax.child_field(node, "name")) in ("error", "os.exit")
            case "return_statement":
                self._return(node)
                return True
            case "if_statement":
                return self._if(node)
            case "do_statement":
                return self.block(node.child_by_field_name("body"))
            case "for_statement":
                self._for(syntax.child_field(node, "clause"), node.child_by_field_name("body"))
            case "while_statement" | "repeat_statement":
                return self._loop(node)
        return False

    def _declare(self, node: Node) -> None:
        targets, sources = (
            syntax.named_children(node) if node.type == "assignment_statement" else (node, None)
        )
        values = self.values(syntax.named_children(sources))
        for position, name in enumerate(targets.children_by_field_name("name")):
            value = values[position] if position < len(values) else UNKNOWN if sources else NIL
            self.scope[syntax.text(name)] = Cell(value, self.environment.at_top_level)
            self.script.may_define_unknown_globals |= syntax.text(name) == "_ENV"

    def _assign(self, target: Node, value: AbstractValue) -> None:
        if target.type != "identifier":
            self.environment.assign(
                self.value(syntax.child_field(target, "table")), self.key(target), value, target
            )
        elif (name := syntax.text(target)) in self.scope:
            self.environment.put(self.scope[name], value, target)
        else:
            self.environment.assign(GLOBALS, literal(name), value, target)

    def _return(self, node: Node) -> None:
        nodes = [part for listed in syntax.named_children(node) for part in syntax.named_children(listed)]
        values = self.values(nodes, self.returns_to_slurm and len(nodes) == 1)
        self.returned.append(values)
        if self.returns_to_slurm:
            site, hook = self.environment.site(node), self.environment.hook
            self.script.returns.append(
                HookReturn(site, hook, tuple(nodes), tuple(values), tuple(self._clauses))
            )

    def _if(self, node: Node) -> bool:
        clauses = [node, *node.children_by_field_name("alternative")]
        depth = len(self.environment.conditions)
        branches = [partial(self._clause, clause) for clause in clauses]
        condition = syntax.text(syntax.child_field(node, "condition")).replace("(", " ").replace(")", " ")
        tested = [self.scope[word] for word in condition.split() if word in self.scope]
        has_else = clauses[-1].type == "else_statement"
        exits = self.environment.branch(branches if has_else else [*branches, lambda: False], tested)
        del self.environment.conditions[depth:]
        return exits

    def _clause(self, node: Node) -> bool:
        if condition := node.child_by_field_name("condition"):
            self.environment.conditions.append((condition, self.condition(condition)))
        self._clauses.append(self.environment.site(node))
        exits = self.block(node.child_by_field_name("consequence" if condition else "body"))
        self._clauses.pop()
        return exits

    def _loop(self, node: Node) -> bool:
        condition = syntax.child_field(node, "condition")
        outer, self.scope = self.scope, dict(self.scope)
        if node.type == "while_statement":
            self.condition(condition)
        self.statements(node.child_by_field_name("body"))
        if node.type == "repeat_statement":
            self.condition(condition)
        self.scope = outer
        is_infinite = condition.type == ("true" if node.type == "while_statement" else "false")
        return is_infinite and not syntax.mentions(node, "break")

    def _for(self, clause: Node, body: Node | None) -> None:
        if clause.type == "for_numeric_clause":
            name, *bounds = syntax.named_children(clause)
            for bound in bounds:
                self.environment.record_operation("+", self.value(bound), UNKNOWN, bound)
            self.block(body, {syntax.text(name): AbstractValue("number")})
            return
        targets, sources = syntax.named_children(clause)
        names = [syntax.text(name) for name in syntax.named_children(targets)]
        iterations = list(self._iterations(syntax.named_children(sources)))
        unrolling, self._unrolling = self._unrolling, self._unrolling or len(iterations) > 1
        for values in iterations:
            self.block(body, dict(zip(names, [*values, *[UNKNOWN] * len(names)], strict=False)))
        self._unrolling = unrolling

    def _iterations(self, sources: list[Node]) -> Iterator[list[AbstractValue]]:
        """Yield the loop variables of each iteration. Only a small literal table gets more than one."""
        call_count = len(self.script.calls)
        values = self.values(sources)
        call = self.script.calls[-1] if len(self.script.calls) > call_count else None
        if not call or call.site.node != sources[-1] or call.name not in ("pairs", "ipairs") or not call.args:
            yield values if call and call.name in ("string.gmatch", "io.lines", "io.file.lines") else []
            return
        listed = call.args[0]
        if table := listed.table:
            contents, entries = self.environment.contents(table, sources[-1]), table.known_entries()
            if (
                entries
                and not table.unknown_keys.value
                and len(entries) <= _MAX_UNROLLED
                and not self._unrolling
            ):
                yield from ([literal(key), value] for key, value in entries)
            else:
                yield [UNKNOWN, merge_all(contents)]
        elif listed.field and listed.field.shape in ("list", "map"):
            is_user_text = listed.field.user_text and listed.field.shape == "map"
            key = AbstractValue(
                taints=frozenset({Taint(f"a key of {listed.path}", "*key")} if is_user_text else ())
            )
            yield [key, member_value(listed, None)]
        else:
            yield [UNKNOWN, AbstractValue(depends_on_job=listed.depends_on_job)]
