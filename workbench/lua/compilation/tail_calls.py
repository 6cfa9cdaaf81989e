"""Finds the statements `return f(...)` in which `f` is a library function and not the script's own.

In Slurm the library functions are written in C. A tail call of a C function keeps the caller's stack frame,
so an error names the caller's line. Here many of them are written in Lua, and a tail call would replace that
frame. The compiler therefore turns these calls, and no others, into ordinary calls.
"""

import re
from collections import defaultdict
from functools import cache

import tree_sitter_lua
from tree_sitter import Language, Node, Parser, Query, QueryCursor

_FUNCTIONS = re.compile(
    rb"(?:io|os|debug|slurm|bit32|coroutine|posix|cjson|lfs|math)\.(?!log_)\w+"
    rb"|string\.(?:format|rep|dump)|table\.sort"
    rb"|format|tostring|next|pairs|print|require|dofile|load(?:file|string)?|raw[gs]et|[gs]etmetatable"
    rb"|[gs]etfenv|collectgarbage|require\W+(?:posix|cjson|lfs)[\w.]*\W+\w+"
)
# These are methods of strings and files.
_METHODS = frozenset(b"format rep read write lines seek close".split())
_LIBRARIES = frozenset(b"io os debug slurm bit32 coroutine posix cjson lfs math string table _G _ENV".split())
_REQUIRES_LIBRARY = re.compile(rb"(?:pcall\s*\(\s*)?require\W+(?:%b)\b" % b"|".join(_LIBRARIES))
_FUNCTION_NODES = ("function_declaration", "function_definition")
_MAX_ALIAS_DEPTH = 16
_LANGUAGE = Language(tree_sitter_lua.language())
_QUERY = """
(return_statement (expression_list (function_call) @returned))
(assignment_statement) @assignment
(variable_declaration (variable_list) @declared)
(function_declaration) @function
(parameters (identifier) @parameter)
(for_generic_clause (variable_list (identifier) @loop_variable))
(field name: (identifier) @field)
"""


def parenthesize_library_tail_calls(source: bytes) -> bytes:
    """Return the source with parentheses around each tail call of a library function."""
    # The replacements keep every offset. The grammar reserves `global` for Lua 5.5, and ends lines at \n.
    text = re.sub(rb"[\0\x80-\xff]", b"_", source).replace(b"\r", b"\n").replace(b"global", b"Global")
    captures = QueryCursor(_query()).captures(Parser(_LANGUAGE).parse(text).root_node)
    tail_calls = [call for call in captures.get("returned", ()) if len(_children(call.parent)) == 1]
    definitions = _Definitions(captures)
    calls = [call for call in tail_calls if definitions.is_library_function(call.children[0])]
    insertions = [(call.start_byte, b"(") for call in calls] + [(call.end_byte, b")") for call in calls]
    result = bytearray(source)
    for offset, parenthesis in sorted(insertions, reverse=True):
        result[offset:offset] = parenthesis
    return bytes(result)


@cache
def _query() -> Query:
    return Query(_LANGUAGE, _QUERY)


class _Definitions:
    """The variables and fields that a chunk defines, each with the expression that gives it its value."""

    def __init__(self, captures: dict[str, list[Node]]) -> None:
        # A scope is the range of offsets in the source at which a local variable is visible.
        self._scopes: dict[bytes, list[range]] = defaultdict(list)
        self._values: dict[tuple[bytes, range | None], list[Node]] = defaultdict(list)
        self._assignments: list[tuple[Node, Node]] = []
        self._fields = {_text(name) for name in captures.get("field", ())}
        for name in (*captures.get("parameter", ()), *captures.get("loop_variable", ())):
            header = _parent(name) if _parent(name).type == "parameters" else _parent(_parent(name))
            self._declare(name, None, header.end_byte, _parent(header))
        for names in captures.get("declared", ()):
            for name in _children(names):
                self._declare(name, None, names.end_byte, _parent(_parent(names)))
        for function in captures.get("function", ()):
            name = _children(function)[0]
            if function.children[0].type == "local":
                self._declare(name, function, name.end_byte, _parent(function))
            else:
                self._assignments.append((name, function))
        for statement in captures.get("assignment", ()):
            self._add_assignment(statement)
        for target, value in sorted(self._assignments, key=lambda pair: pair[0].start_byte):
            self._values[self._variable(target)].append(value)
            if target.type != "identifier":
                self._fields.update(_text(key) for key in _children(target)[-1:])

    def _add_assignment(self, statement: Node) -> None:
        lists = _children(statement)
        values, declaration = _children(lists[-1]) or [statement], _parent(statement)
        for index, target in enumerate(node for node in _children(lists[0]) if node.type != "attribute"):
            value = values[min(index, len(values) - 1)]  # The last expression can have several results.
            if declaration.type == "variable_declaration":
                self._declare(target, value, statement.end_byte, _parent(declaration))
            else:
                self._assignments.append((target, value))

    def _declare(self, name: Node, value: Node | None, start: int, block: Node) -> None:
        self._scopes[_text(name)].append(scope := range(start, block.end_byte))
        self._values[_text(name), scope] = [value] if value else []

    def _variable(self, name: Node) -> tuple[bytes, range | None]:
        """Return a name with the scope of the local variable that it refers to, if there is one."""
        offset = name.start_byte
        scopes = [scope for scope in self._scopes.get(_text(name), ()) if offset in scope]
        return _text(name), max(scopes, key=lambda scope: scope.start, default=None)

    def is_library_function(self, callee: Node) -> bool:
        if callee.type != "method_index_expression":
            return bool(_FUNCTIONS.fullmatch(_text(callee))) and self._is_from_library(callee)
        receiver, *_, method = _children(callee)
        # If the chunk has a method of the same name, the receiver must be known to be a string or a file.
        name = _text(method)
        return name in _METHODS and (name not in self._fields or self._is_from_library(receiver))

    def _is_from_library(self, node: Node, depth: int = 0) -> bool:
        """Return whether an expression is a string, a library, a member of one, or a file that one opened."""
        children = _children(node)
        if node.type == "string" or _REQUIRES_LIBRARY.match(_text(node)):
            return True
        if depth > _MAX_ALIAS_DEPTH:
            return False
        if node.type == "function_call":
            if _text(children[0]) == b"assert":
                return any(self._is_from_library(first, depth + 1) for first in _children(children[-1])[:1])
            return _text(children[0]).startswith(b"io.")
        # For example, `loadstring or load`.
        if node.type in ("parenthesized_expression", "binary_expression"):
            return self._is_from_library(children[0], depth + 1)
        if node.type not in ("identifier", "dot_index_expression"):
            return False
        variable = name, scope = self._variable(node)
        for value in reversed(self._values.get(variable, ())):
            # The last value counts. But within `loadstring = loadstring or load`, the one before it does.
            if not value.start_byte <= node.start_byte < value.end_byte or value.type in _FUNCTION_NODES:
                return self._is_from_library(value, depth + 1)
        if children:
            return self._is_from_library(children[0], depth + 1)
        return scope is None and (name in _LIBRARIES or bool(_FUNCTIONS.fullmatch(name)))


def _text(node: Node) -> bytes:
    return node.text or b""


def _parent(node: Node) -> Node:
    assert node.parent
    return node.parent


def _children(node: Node | None) -> list[Node]:
    """Return a node's children without punctuation and comments."""
    return [child for child in node.named_children if child.type != "comment"] if node else []
