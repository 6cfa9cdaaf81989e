"""Goes through a block's statements. Both arms of an `if` are taken, and a loop's body once."""

from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from workbench.findings.source import syntax
from workbench.findings.source.expressions import Expressions
from workbench.findings.source.facts import Return, Script
from workbench.findings.source.memory import GLOBALS
from workbench.findings.source.values import (
    NIL,
    UNKNOWN,
    Cell,
    Taint,
    Value,
    any_of,
    literal,
    member,
)

_MAX_UNROLLED = 40


class Statements(Expressions):
    """Adds statements and control flow to the evaluation of expressions."""

    def __init__(self, script: Script) -> None:
        super().__init__(script)
        self.returned: list[list[Value]] = []
        self.answers = False
        self._unrolling = False

    def block(self, node: Node | None, names: dict[str, Value] | None = None) -> bool:
        """True if the block cannot reach its end."""
        outer, self.scope = self.scope, dict(self.scope)
        for name, value in (names or {}).items():
            self.scope[name] = Cell(value)
        leaves = self.statements(node)
        self.scope = outer
        return leaves

    def statements(self, node: Node | None) -> bool:
        leaves = False
        for statement in syntax.parts(node):
            leaves = self._statement(statement) or (leaves and statement.type != "label_statement")
        return leaves

    def _statement(self, node: Node) -> bool:
        match node.type:
            case "variable_declaration":
                self._declare(syntax.parts(node)[0])
            case "assignment_statement":
                targets, sources = syntax.parts(node)
                values = self.values(syntax.parts(sources))
                for position, target in enumerate(syntax.parts(targets)):
                    self._assign(target, values[position] if position < len(values) else UNKNOWN)
            case "function_declaration":
                name = syntax.part(node, "name")
                if node.children[0].type == "local":
                    self.scope[syntax.text(name)] = Cell(UNKNOWN, self.memory.at_top)
                self._assign(name, self.closure(node, name.type == "method_index_expression"))
            case "function_call":
                self.values([node])
                return syntax.text(syntax.part(node, "name")) in ("error", "os.exit")
            case "return_statement":
                self._return(node)
                return True
            case "if_statement":
                return self._if(node)
            case "do_statement":
                return self.block(node.child_by_field_name("body"))
            case "for_statement":
                self._for(syntax.part(node, "clause"), node.child_by_field_name("body"))
            case "while_statement" | "repeat_statement":
                return self._loop(node)
        return False

    def _declare(self, node: Node) -> None:
        targets, sources = syntax.parts(node) if node.type == "assignment_statement" else (node, None)
        values = self.values(syntax.parts(sources))
        for position, name in enumerate(targets.children_by_field_name("name")):
            value = values[position] if position < len(values) else UNKNOWN if sources else NIL
            self.scope[syntax.text(name)] = Cell(value, self.memory.at_top)
            self.script.open_ended |= syntax.text(name) == "_ENV"

    def _assign(self, target: Node, value: Value) -> None:
        if target.type != "identifier":
            self.memory.assign(self.value(syntax.part(target, "table")), self.key(target), value, target)
        elif (name := syntax.text(target)) in self.scope:
            self.memory.put(self.scope[name], value, target)
        else:
            self.memory.assign(GLOBALS, literal(name), value, target)

    def _return(self, node: Node) -> None:
        nodes = [part for listed in syntax.parts(node) for part in syntax.parts(listed)]
        values = self.values(nodes, self.answers and len(nodes) == 1)
        self.returned.append(values)
        if self.answers:
            self.script.returns.append(
                Return(self.memory.site(node), self.memory.hook, tuple(nodes), tuple(values))
            )

    def _if(self, node: Node) -> bool:
        clauses = [node, *node.children_by_field_name("alternative")]
        depth = len(self.memory.conditions)
        arms = [partial(self._clause, clause) for clause in clauses]
        condition = syntax.text(syntax.part(node, "condition")).replace("(", " ").replace(")", " ")
        tested = [self.scope[word] for word in condition.split() if word in self.scope]
        has_else = clauses[-1].type == "else_statement"
        leaves = self.memory.branch(arms if has_else else [*arms, lambda: False], tested)
        del self.memory.conditions[depth:]
        return leaves

    def _clause(self, node: Node) -> bool:
        if condition := node.child_by_field_name("condition"):
            self.memory.conditions.append((condition, self.condition(condition)))
        return self.block(node.child_by_field_name("consequence" if condition else "body"))

    def _loop(self, node: Node) -> bool:
        condition = syntax.part(node, "condition")
        outer, self.scope = self.scope, dict(self.scope)
        if node.type == "while_statement":
            self.condition(condition)
        self.statements(node.child_by_field_name("body"))
        if node.type == "repeat_statement":
            self.condition(condition)
        self.scope = outer
        endless = condition.type == ("true" if node.type == "while_statement" else "false")
        return endless and not syntax.mentions(node, "break")

    def _for(self, clause: Node, body: Node | None) -> None:
        if clause.type == "for_numeric_clause":
            name, *bounds = syntax.parts(clause)
            for bound in bounds:
                self.memory.operate("+", self.value(bound), UNKNOWN, bound)
            self.block(body, {syntax.text(name): Value("number")})
            return
        targets, sources = syntax.parts(clause)
        names = [syntax.text(name) for name in syntax.parts(targets)]
        rounds = list(self._rounds(syntax.parts(sources)))
        unrolling, self._unrolling = self._unrolling, self._unrolling or len(rounds) > 1
        for values in rounds:
            self.block(body, dict(zip(names, [*values, *[UNKNOWN] * len(names)], strict=False)))
        self._unrolling = unrolling

    def _rounds(self, sources: list[Node]) -> Iterator[list[Value]]:
        """The loop's variables. A table that is written out gets a round for each entry."""
        known = len(self.script.calls)
        values = self.values(sources)
        call = self.script.calls[-1] if len(self.script.calls) > known else None
        if not call or call.site.node != sources[-1] or call.name not in ("pairs", "ipairs") or not call.args:
            yield values if call and call.name == "string.gmatch" else []
            return
        listed = call.args[0]
        if table := listed.table:
            contents, entries = self.memory.contents(table, sources[-1]), table.known()
            if entries and not table.rest.value and len(entries) <= _MAX_UNROLLED and not self._unrolling:
                yield from ([literal(key), value] for key, value in entries)
            else:
                yield [UNKNOWN, any_of(contents)]
        elif listed.field and listed.field.shape in ("list", "map"):
            chosen = listed.field.user_text and listed.field.shape == "map"
            key = Value(taints=frozenset({Taint(f"a key of {listed.path}", "*key")} if chosen else ()))
            yield [key, member(listed, None)]
        else:
            yield [UNKNOWN, Value(of_job=listed.of_job)]
