"""Finds every name in a Lua file, and the declaration that each local name refers to."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from tree_sitter import Node

from workbench.findings.source import syntax

_MAX_BYTES = 2**20
_LOADERS = ("require", "dofile", "loadfile")
_INDEXING = {
    "dot_index_expression": "field",
    "bracket_index_expression": "field",
    "method_index_expression": "method",
}


@dataclass(eq=False)
class TableLiteral:
    """One table constructor in the source."""


@dataclass(eq=False)
class ModuleLoad:
    """A call that loads another file. Its name is None if the script computes it."""

    file: str
    line: int
    columns: range
    loader: str
    name: str | None


@dataclass(eq=False)
class NameUse:
    """One occurrence of a name. The line counts from 1, and the column counts characters from 0."""

    file: str
    line: int
    column: int
    text: str
    kind: Literal["local", "global", "field", "label"]
    is_definition: bool = False  # The name is declared or assigned here.
    declaration: "NameUse | None" = None  # This is set for every local name and label.
    table: "Operand" = None  # The table of a field.
    value: "Operand" = None  # The value that a definition assigns.
    has_value: bool = False  # This is False for `local x`, which only declares the name.
    is_implicit: bool = False  # It is a method's `self`, which is not written in the source.


Operand = NameUse | TableLiteral | ModuleLoad | None  # None is any other expression.
_Scope = dict[str, NameUse]


@dataclass
class FileNames:
    """The names in one file, and what else decides which table or global a name belongs to."""

    uses: list[NameUse] = field(default_factory=list)
    loads: list[ModuleLoad] = field(default_factory=list)
    returned: list[Operand] = field(default_factory=list)  # The results of the file's top level.
    computed_keys: list[tuple[Operand, int]] = field(default_factory=list)  # Each `table[key]` and its line.
    environment_line: int = 0  # A line that uses `_G` or `_ENV` other than with a fixed key.
    is_complete: bool = True  # This is False if the file has a syntax error or is too large.


@lru_cache(maxsize=256)
def read_names(file: str, text: str) -> FileNames:
    """Return the names in a file whose lines end with a line feed."""
    source = text.replace("\ufeff", " ").encode(errors="replace")
    if len(source) > _MAX_BYTES:
        return FileNames(is_complete=False)
    reader, root = _NameReader(file, source), syntax.parse(source)
    try:
        reader.read_block(root, {})
    except RecursionError:
        return FileNames(is_complete=False)
    reader.names.is_complete = not root.has_error
    reader.names.uses.sort(key=lambda use: (use.line, use.column))
    return reader.names


class _NameReader:
    """Walks a syntax tree. Any part of a node may be missing, because the text is being edited."""

    def __init__(self, file: str, source: bytes) -> None:
        self.names = FileNames()
        self._file, self._source = file, source
        self._function_depth = 0

    def read_block(self, block: Node | None, outer: _Scope) -> _Scope:
        scope, statements = dict(outer), syntax.named_children(block)
        for statement in statements:  # A label is also visible before its statement.
            if statement.type == "label_statement" and statement.named_child_count:
                self._declare(statement.named_children[0], scope, "label")
        for statement in statements:
            self._visit(statement, scope)
        return scope

    def _visit(self, node: Node | None, scope: _Scope) -> Operand:
        if node is None:
            return None
        children, part = syntax.named_children(node), node.child_by_field_name
        match node.type:
            case "identifier":
                return self._variable(node, scope)
            case kind if kind in _INDEXING:
                return self._index(node, scope)
            case "block":
                self.read_block(node, scope)
            case "variable_declaration" if children:
                self._read_locals(children[0], scope)
            case "assignment_statement" if len(children) >= 2:
                values = self._values(children[-1], scope)
                for position, target in enumerate(syntax.named_children(children[0])):
                    _assign(self._visit(target, scope), values, position)
            case "function_declaration" | "function_definition":
                self._read_function(node, scope)
            case "for_statement":
                self._read_for(node, scope)
            case "repeat_statement":  # The condition sees the locals of the body.
                self._visit(part("condition"), self.read_block(part("body"), scope))
            case "goto_statement" if children:
                self._add(children[0], "label").declaration = scope.get(f"::{self._text(children[0])}")
            case "label_statement":
                pass
            case "table_constructor":
                return self._read_table(children, scope)
            case "function_call":
                return self._read_call(node, scope)
            case "return_statement" if children:
                values = self._values(children[0], scope)
                self.names.returned += [] if self._function_depth else values[:1]
            case _:
                operands = [self._visit(child, scope) for child in children]
                return operands[0] if node.type == "parenthesized_expression" and operands else None
        return None

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def _column(self, node: Node) -> int:
        line_start = node.start_byte - node.start_point[1]
        return len(self._source[line_start : node.start_byte].decode(errors="replace"))

    def _add(self, node: Node, kind: Literal["local", "global", "field", "label"]) -> NameUse:
        use = NameUse(self._file, syntax.line(node), self._column(node), self._text(node), kind)
        self.names.uses.append(use)
        return use

    def _declare(self, node: Node, scope: _Scope, kind: Literal["local", "label"] = "local") -> NameUse:
        use = self._add(node, kind)
        use.is_definition, use.declaration = True, use
        scope[use.text if kind == "local" else f"::{use.text}"] = use
        if use.text == "_ENV":
            self.names.environment_line = use.line
        return use

    def _variable(self, node: Node, scope: _Scope) -> NameUse:
        declaration = scope.get(self._text(node))
        use = self._add(node, "local" if declaration else "global")
        use.declaration = declaration
        if use.kind == "global" and use.text in ("_G", "_ENV", "setfenv", "getfenv", "module"):
            self.names.environment_line = use.line
        return use

    def _values(self, expressions: Node, scope: _Scope) -> list[Operand]:
        return [self._visit(expression, scope) for expression in syntax.named_children(expressions)]

    def _index(self, node: Node, scope: _Scope) -> Operand:
        owner, key = node.child_by_field_name("table"), node.child_by_field_name(_INDEXING[node.type])
        name = _fixed_string(key) if node.type == "bracket_index_expression" else key
        if name and owner and self._text(owner) in ("_G", "_ENV") and self._text(owner) not in scope:
            return self._add(name, "global")
        return self._field(self._visit(owner, scope), name, key, scope)

    def _field(self, table: Operand, name: Node | None, key: Node | None, scope: _Scope) -> Operand:
        if name:
            use = self._add(name, "field")
            use.table = table
            return use
        if key and key.type != "number":
            self._visit(key, scope)
            self.names.computed_keys.append((table, syntax.line(key)))
        return None

    def _read_locals(self, node: Node, scope: _Scope) -> None:
        children = syntax.named_children(node)
        has_values = node.type == "assignment_statement"
        values = self._values(children[-1], scope) if has_values else []  # They cannot see the new names.
        for position, name in enumerate((children[0] if has_values else node).children_by_field_name("name")):
            use = self._declare(name, scope)
            if has_values:
                _assign(use, values, position)

    def _read_function(self, node: Node, outer: _Scope) -> None:
        name = node.child_by_field_name("name")
        is_local = node.children[0].type == "local"
        target = self._declare(name, outer) if name and is_local else self._visit(name, outer)
        _assign(target, [], 0)
        scope = {key: use for key, use in outer.items() if use.kind != "label"}
        if name and name.type == "method_index_expression" and isinstance(target, NameUse):
            this = scope["self"] = NameUse(self._file, target.line, target.column, "self", "local", True)
            this.declaration, this.value, this.is_implicit = this, target.table, True
        for parameter in syntax.named_children(node.child_by_field_name("parameters")):
            if parameter.type == "identifier":
                _assign(self._declare(parameter, scope), [], 0)
        self._function_depth += 1
        self.read_block(node.child_by_field_name("body"), scope)
        self._function_depth -= 1

    def _read_for(self, node: Node, outer: _Scope) -> None:
        scope, parts = dict(outer), syntax.named_children(node.child_by_field_name("clause"))
        for expression in parts[1:]:
            self._visit(expression, outer)
        for variables in parts[:1]:
            for name in syntax.named_children(variables) or [variables]:
                _assign(self._declare(name, scope), [], 0)
        self.read_block(node.child_by_field_name("body"), scope)

    def _read_table(self, entries: list[Node], scope: _Scope) -> TableLiteral:
        table = TableLiteral()
        for entry in entries:
            key = entry.child_by_field_name("name")
            name = _fixed_string(key) if key and entry.children[0].type == "[" else key
            target = self._field(table, name, key, scope)
            _assign(target, [self._visit(entry.child_by_field_name("value"), scope)], 0)
        return table

    def _read_call(self, node: Node, scope: _Scope) -> Operand:
        function = self._visit(node.child_by_field_name("name"), scope)
        arguments = syntax.named_children(node.child_by_field_name("arguments"))
        operands = [self._visit(argument, scope) for argument in arguments]
        if _is_global(function, "pcall") and operands:
            self._read_load(operands[0], arguments[1:])
        if _is_global(function, "setmetatable") and operands:
            return operands[0]
        return self._read_load(function, arguments)

    def _read_load(self, function: Operand, arguments: list[Node]) -> ModuleLoad | None:
        loader = next((loader for loader in _LOADERS if _is_global(function, loader)), None)
        if loader is None or not arguments:
            return None
        first, column = arguments[0], self._column(arguments[0])
        content = _fixed_string(first)
        columns = range(column, column + len(self._text(first)) + 1)
        load = ModuleLoad(self._file, syntax.line(first), columns, loader, content and self._text(content))
        self.names.loads.append(load)
        return None if loader == "loadfile" else load


def _fixed_string(node: Node | None) -> Node | None:
    """Return the content of a string literal that has no escapes or line breaks."""
    content = node.child_by_field_name("content") if node and node.type == "string" else None
    return content if content and not set(syntax.text(content)) & set("\\\n") else None


def _is_global(operand: Operand, name: str) -> bool:
    return isinstance(operand, NameUse) and (operand.kind, operand.text) == ("global", name)


def _assign(target: Operand, values: list[Operand], position: int) -> None:
    if isinstance(target, NameUse):
        target.is_definition = target.has_value = True
        target.value = values[position] if position < len(values) else None
