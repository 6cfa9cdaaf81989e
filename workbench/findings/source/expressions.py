"""Evaluates expressions during static analysis, and follows calls into the script's own functions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from msgspec.structs import replace
from tree_sitter import Node

from workbench.findings.source import stdlib, syntax
from workbench.findings.source.environment import GLOBALS, StaticEnvironment
from workbench.findings.source.facts import LibraryCall, ScriptFacts, SourceSite
from workbench.findings.source.values import (
    NIL,
    UNKNOWN,
    AbstractValue,
    Closure,
    Scope,
    arithmetic_result,
    computed_from,
    concatenation,
    float_ids_in,
    literal,
    merge,
    number_of,
)
from workbench.slurm.constants import NO_VAL16

MAX_STEPS = 400_000
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}


class ScriptTooComplex(Exception):
    """The script is too large for static analysis, or it cannot be parsed."""


def _power(operator: str, left: AbstractValue, right: AbstractValue) -> float | None:
    """Return the value of a constant such as `2^63`, `10^9` or `1 << 32`."""
    base, exponent = number_of(left), number_of(right)
    if not (base and exponent and 0 < base <= 1024 and 0 < exponent <= 64):
        return None
    if operator == "^":
        return float(base**exponent)
    return 2.0**exponent if base == 1 and exponent < 63 else None  # A shift into the sign bit is negative.


class ExpressionEvaluator(ABC):
    """Evaluates expressions to abstract values, and records their effects in `environment`."""

    def __init__(self, script: ScriptFacts) -> None:
        self.script = script
        self.environment = StaticEnvironment(script)
        self.scope: Scope = {}
        self.varargs: list[AbstractValue] = []
        self.origin: SourceSite | None = None
        self.closures: list[Closure] = []
        self._steps = 0

    @abstractmethod
    def call_function(
        self, function: Closure, args: list[AbstractValue], returns_to_slurm: bool = False
    ) -> list[AbstractValue]:
        """Return the results of one of the script's own functions."""

    @abstractmethod
    def load(self, loader: str, name: AbstractValue) -> AbstractValue:
        """Return the result of `require` or `dofile`."""

    def value(self, node: Node) -> AbstractValue:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise ScriptTooComplex
        match node.type:
            case "identifier":
                name = syntax.text(node)
                if name in self.scope:
                    return self.environment.get(self.scope[name], node) or UNKNOWN
                return self.environment.index(GLOBALS, literal(name), node)
            case "dot_index_expression" | "bracket_index_expression":
                return self.environment.index(
                    self.value(syntax.child_field(node, "table")), self.key(node), node
                )
            case "string":
                return literal(syntax.string_value(node))
            case "number":
                return AbstractValue("number", syntax.number_value(syntax.text(node)))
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
                return self.value(syntax.named_children(node)[0])
            case "table_constructor":
                return self._table(node)
            case "function_definition":
                return self.closure(node)
        return UNKNOWN

    def values(self, nodes: Sequence[Node], returns_to_slurm: bool = False) -> list[AbstractValue]:
        """Evaluate a list of expressions. As in Lua, the last one may produce several values."""
        if not nodes:
            return []
        results = [self.value(node) for node in nodes[:-1]]
        if nodes[-1].type == "function_call":
            return results + self._call(nodes[-1], returns_to_slurm)
        return results + (self.varargs if nodes[-1].type == "vararg_expression" else [self.value(nodes[-1])])

    def key(self, node: Node) -> AbstractValue:
        if node.type == "bracket_index_expression":
            return self.value(syntax.child_field(node, "field"))
        return literal(syntax.text(syntax.named_children(node)[-1]))

    def condition(self, node: Node, negated: bool = False) -> AbstractValue:
        value = self.value(node)
        self.environment.record_decision(value, node, true_if_nil=negated)
        self.environment.record_truth_test(value, node)
        return value

    def closure(self, node: Node, method: bool = False) -> AbstractValue:
        self.closures.append(Closure(self.environment.file, node, dict(self.scope), method))
        return AbstractValue("function", function=self.closures[-1])

    def _unary(self, node: Node) -> AbstractValue:
        operator, operand = node.children[0].type, syntax.child_field(node, "operand")
        if operator == "not":
            tested = self.condition(operand, negated=True)
            if isinstance(tested.constant, bool):
                return literal(not tested.constant)
            return computed_from([tested], "boolean")
        value = self.value(operand)
        self.environment.record_operation(operator, value, UNKNOWN, node)
        if operator == "-" and isinstance(value.constant, float):
            return literal(-value.constant)
        return arithmetic_result(operator, [value])

    def _binary(self, node: Node) -> AbstractValue:
        operator = syntax.child_field(node, "operator").type
        left = self.value(syntax.child_field(node, "left"))
        depth = len(self.environment.conditions)
        if operator == "and" and isinstance(left.constant, bool):  # A flag guards the right side.
            self.environment.conditions.append((syntax.child_field(node, "left"), left))
        right = self.value(syntax.child_field(node, "right"))
        del self.environment.conditions[depth:]
        if operator == "..":
            for one, other in ((left, right), (right, left)):
                if one.field:
                    self.environment.record_operation(operator, one, other, node)
            if left.text is not None and right.text is not None and len(left.text) + len(right.text) < 1000:
                return literal(left.text + right.text)
            return concatenation([left, right])
        if operator in ("and", "or"):
            return self._logical(operator, left, right, node)
        if operator == "*" and (factor := number_of(left)) and (other_factor := number_of(right)):
            return literal(factor * other_factor)
        if operator == "-" and (limit := number_of(left) or 0) > NO_VAL16 and (offset := number_of(right)):
            return literal(limit - offset)  # For example, `2^32 - 2`.
        if operator in ("^", "<<") and (power := _power(operator, left, right)):
            return literal(power)
        self.environment.record_operation(operator, left, right, node)
        self.environment.record_operation(_MIRRORED.get(operator, operator), right, left, node)
        if operator in ("==", "~="):
            for one, other in ((left, right), (right, left)):
                if other.type == "nil" or isinstance(other.constant, bool):
                    self.script.tested_names.add(one.library)
                if other.type == "nil" or (other.text == "" and one.has_default):
                    self.environment.record_decision(one, node, true_if_nil=operator == "==")
                elif other.text != "":
                    self.environment.mark_sanitized(one)
        if operator in ("==", "~=") or operator in _MIRRORED:
            return computed_from([left, right], "boolean")
        return arithmetic_result(operator, [left, right])

    def _logical(self, operator: str, left: AbstractValue, right: AbstractValue, node: Node) -> AbstractValue:
        self.environment.record_truth_test(left, node)
        if operator == "and":
            self.environment.record_decision(left, syntax.child_field(node, "left"))
            return replace(
                right, type="", constant=None, depends_on_job=left.depends_on_job or right.depends_on_job
            )
        if left.library and right.library:
            self.script.tested_names.add(right.library)  # For example, `table.unpack or unpack`.
            return left
        if left.library == "math.tointeger":  # The right side is for Lua 5.1, which has no integers.
            return left
        merged = merge(left, right)
        if float_ids_in([left]) and float_ids_in([right]):
            merged = replace(merged, float_ids=float_ids_in([left, right]))
        if left.field and not right.path:
            return replace(merged, path=left.path, field=left.field, has_default=right.type != "nil")
        # In `cache = cache or {}`, the left side is a global that is not defined yet.
        return right if left.library and (right.table or right.function) else merged

    def _table(self, node: Node) -> AbstractValue:
        fields = [(field, field.child_by_field_name("name")) for field in syntax.named_children(node)]
        positional = self.values([syntax.child_field(field, "value") for field, name in fields if not name])
        table = stdlib.list_table(positional, self.environment.at_top_level)
        for field, name in fields:
            if name:
                key = self.value(name) if field.children[0].type == "[" else literal(syntax.text(name))
                self.environment.assign(table, key, self.value(syntax.child_field(field, "value")), field)
        return table

    def _call(self, node: Node, returns_to_slurm: bool) -> list[AbstractValue]:
        name = syntax.child_field(node, "name")
        arguments = syntax.named_children(syntax.child_field(node, "arguments"))
        if name.type != "method_index_expression":
            return self._apply(self.value(name), self.values(arguments), node, returns_to_slurm)
        owner, method = self.value(syntax.child_field(name, "table")), self.key(name)
        if owner.table:
            callee = self.environment.index(owner, method, name)
        elif method.text in stdlib.STRING_METHODS:
            callee = AbstractValue(library=f"string.{method.text}")
        else:
            callee = AbstractValue(library=f"io.file.{method.text}")
        return self._apply(callee, [owner, *self.values(arguments)], node, returns_to_slurm)

    def _apply(
        self, callee: AbstractValue, args: list[AbstractValue], node: Node, returns_to_slurm: bool = False
    ) -> list[AbstractValue]:
        if callee.function:
            outer_origin = self.origin
            embeds = any(arg.float_ids or any(taint.embedded for taint in arg.taints) for arg in args)
            self.origin = (outer_origin or self.environment.site(node)) if embeds else None
            results = self.call_function(callee.function, args, returns_to_slurm)
            self.origin = outer_origin
            return results
        name = callee.library
        if name in ("pcall", "xpcall") and args:
            self.script.tested_names.add(args[0].library)
            return [UNKNOWN, *self._apply(args[0], args[1 if name == "pcall" else 2 :], node)]
        if name in ("require", "dofile") and args and not args[0].float_ids:
            return [self.load(name, args[0])]
        site, counts = (
            self.environment.site(node),
            (len(self.script.accesses), len(self.script.presence_tests)),
        )
        self.script.calls.append(
            LibraryCall(site, self.environment.hook, name, tuple(args), self.origin or site, *counts)
        )
        for arg in args:
            if arg.function:
                self.call_function(arg.function, [])
        return stdlib.call_results(self.environment, name, args, node)
