"""Works out what is known of each expression. A call of the script's own function is followed into it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from msgspec.structs import replace
from tree_sitter import Node

from workbench.findings.source import library, syntax
from workbench.findings.source.facts import LibraryCall, Script, Site
from workbench.findings.source.memory import GLOBALS, Memory
from workbench.findings.source.values import (
    NIL,
    UNKNOWN,
    Closure,
    Scope,
    Value,
    computed_from,
    either,
    joined,
    literal,
    number_of,
)

MAX_STEPS = 400_000
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}


class TooIntricate(Exception):
    """Following the script would take too long."""


class Expressions(ABC):
    """Evaluates expressions to abstract values, and records what they do in `memory`."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.memory = Memory(script)
        self.scope: Scope = {}
        self.varargs: list[Value] = []
        self.origin: Site | None = None
        self.closures: list[Closure] = []
        self._steps = 0

    @abstractmethod
    def enter(self, function: Closure, args: list[Value], answers: bool = False) -> list[Value]:
        """The results of one of the script's functions. If it `answers`, they go to Slurm."""

    @abstractmethod
    def load(self, loader: str, name: Value) -> Value:
        """The result of `require` or `dofile`."""

    def value(self, node: Node) -> Value:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise TooIntricate
        match node.type:
            case "identifier":
                name = syntax.text(node)
                if name in self.scope:
                    return self.memory.get(self.scope[name], node) or UNKNOWN
                return self.memory.index(GLOBALS, literal(name), node)
            case "dot_index_expression" | "bracket_index_expression":
                return self.memory.index(self.value(syntax.part(node, "table")), self.key(node), node)
            case "string":
                return literal(syntax.string_value(node))
            case "number":
                return Value("number", syntax.number_value(syntax.text(node)))
            case "true" | "false":
                return literal(node.type == "true")
            case "nil":
                return NIL
            case "function_call" | "vararg_expression":
                return [*self.values([node]), UNKNOWN][0]
            case "binary_expression":
                return self._binary(node)
            case "unary_expression":
                return self._unary(node)
            case "parenthesized_expression":
                return self.value(syntax.parts(node)[0])
            case "table_constructor":
                return self._table(node)
            case "function_definition":
                return self.closure(node)
        return UNKNOWN

    def values(self, nodes: Sequence[Node], answers: bool = False) -> list[Value]:
        """Of a list of expressions, whose last one may give several."""
        if not nodes:
            return []
        found = [self.value(node) for node in nodes[:-1]]
        if nodes[-1].type == "function_call":
            return found + self._call(nodes[-1], answers)
        return found + (self.varargs if nodes[-1].type == "vararg_expression" else [self.value(nodes[-1])])

    def key(self, node: Node) -> Value:
        if node.type == "bracket_index_expression":
            return self.value(syntax.part(node, "field"))
        return literal(syntax.text(syntax.parts(node)[-1]))

    def condition(self, node: Node) -> Value:
        value = self.value(node)
        self.memory.test(value, node)
        return value

    def closure(self, node: Node, method: bool = False) -> Value:
        self.closures.append(Closure(self.memory.file, node, dict(self.scope), method))
        return Value("function", function=self.closures[-1])

    def _unary(self, node: Node) -> Value:
        operator, operand = node.children[0].type, syntax.part(node, "operand")
        if operator == "not":
            return computed_from([self.condition(operand)], "boolean")
        value = self.value(operand)
        self.memory.operate(operator, value, UNKNOWN, node)
        if operator == "-" and isinstance(value.constant, float):
            return literal(-value.constant)
        return computed_from([value], "number")

    def _binary(self, node: Node) -> Value:
        operator = syntax.part(node, "operator").type
        left, right = self.value(syntax.part(node, "left")), self.value(syntax.part(node, "right"))
        if operator == "..":
            for one, other in ((left, right), (right, left)):
                if one.field:
                    self.memory.operate(operator, one, other, node)
            if left.text is not None and right.text is not None and len(left.text) + len(right.text) < 1000:
                return literal(left.text + right.text)
            return joined([left, right])
        if operator in ("and", "or"):
            return self._logical(operator, left, right, node)
        if operator == "*" and (factor := number_of(left)) and (other_factor := number_of(right)):
            return literal(factor * other_factor)
        self.memory.operate(operator, left, right, node)
        self.memory.operate(_MIRRORED.get(operator, operator), right, left, node)
        if operator in ("==", "~="):
            for one, other in ((left, right), (right, left)):
                if other.type == "nil":
                    self.script.tested.add(one.library)
                elif other.text != "":
                    self.memory.vet(one)
        is_verdict = operator in ("==", "~=") or operator in _MIRRORED
        return computed_from([left, right], "boolean" if is_verdict else "number")

    def _logical(self, operator: str, left: Value, right: Value, node: Node) -> Value:
        self.memory.test(left, node)
        if operator == "and":
            return replace(right, type="", constant=None, of_job=left.of_job or right.of_job)
        if left.library and right.library:
            self.script.tested.add(right.library)  # As in `table.unpack or unpack`.
            return left
        merged = either(left, right)
        if left.field and not right.path:
            return replace(merged, path=left.path, field=left.field)
        # In `cache = cache or {}` the left side is a global that is not there yet.
        return right if left.library and (right.table or right.function) else merged

    def _table(self, node: Node) -> Value:
        fields = [(field, field.child_by_field_name("name")) for field in syntax.parts(node)]
        listed = self.values([syntax.part(field, "value") for field, name in fields if not name])
        made = library.packed(listed, self.memory.at_top)
        for field, name in fields:
            if name:
                key = self.value(name) if field.children[0].type == "[" else literal(syntax.text(name))
                self.memory.assign(made, key, self.value(syntax.part(field, "value")), field)
        return made

    def _call(self, node: Node, answers: bool) -> list[Value]:
        name, arguments = syntax.part(node, "name"), syntax.parts(syntax.part(node, "arguments"))
        if name.type != "method_index_expression":
            return self._apply(self.value(name), self.values(arguments), node, answers)
        owner, method = self.value(syntax.part(name, "table")), self.key(name)
        if owner.table:
            callee = self.memory.index(owner, method, name)
        elif method.text in library.STRING_METHODS:
            callee = Value(library=f"string.{method.text}")
        else:
            callee = Value(library=f"io.file.{method.text}")
        return self._apply(callee, [owner, *self.values(arguments)], node, answers)

    def _apply(self, callee: Value, args: list[Value], node: Node, answers: bool = False) -> list[Value]:
        if callee.function:
            outer = self.origin
            embeds = any(taint.embedded for arg in args for taint in arg.taints)
            self.origin = (outer or self.memory.site(node)) if embeds else None
            results = self.enter(callee.function, args, answers)
            self.origin = outer
            return results
        name = callee.library
        if name in ("pcall", "xpcall") and args:
            self.script.tested.add(args[0].library)
            return [UNKNOWN, *self._apply(args[0], args[1 if name == "pcall" else 2 :], node)]
        if name in ("require", "dofile") and args:
            return [self.load(name, args[0])]
        site, after = self.memory.site(node), len(self.script.accesses)
        self.script.calls.append(
            LibraryCall(site, self.memory.hook, name, tuple(args), self.origin or site, after)
        )
        for arg in args:
            if arg.function:
                self.enter(arg.function, [])
        return library.results(self.memory, name, args, node)
