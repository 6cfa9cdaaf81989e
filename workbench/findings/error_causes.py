"""Shows from the source that the value behind a Lua error cannot have come from outside the script."""

import re
from collections.abc import Mapping

from tree_sitter import Node

from workbench.findings.lua_versions import CODE_LOADERS, is_in_any_library
from workbench.findings.source import syntax
from workbench.findings.source.scopes import NameUse, Operand, TableLiteral, read_names
from workbench.util.text import decode_text_file

# The results of these names depend only on their arguments.
_PURE_GLOBALS = ("slurm", "string", "table", "math", "tostring", "tonumber", "type", "pairs", "ipairs")
_MAX_DEPTH = 8


class ErrorSource:
    """The names on the line of an error. In any doubt, a name counts as one that a command can change."""

    def __init__(
        self, sources: Mapping[str, bytes], file: str, line: int, hook: str, lacks_module: bool
    ) -> None:
        """`lacks_module` says that a module was not loaded, so the globals that it defines are unknown."""
        texts = {name: decode_text_file(source) for name, source in sources.items()}
        names = {name: read_names(name, text) for name, text in texts.items()}
        self._file, self._line, self._hook = file, line, hook
        self._lines = texts[file].split("\n")
        self._root = syntax.parse(sources[file])
        self._uses = [use for each in names.values() for use in each.uses]
        self._is_complete = names[file].is_complete
        self._knows_globals = not (
            lacks_module
            or any(each.environment_line for each in names.values())
            or any(use.kind == "global" and use.text in CODE_LOADERS for use in self._uses)
        )

    def is_self_contained(self, name: str) -> bool:
        """Return whether the value that Lua named depends only on the script's text and on Slurm.

        If Lua named no value, this must hold for every name in the statement.
        """
        uses = self._uses_in_statement(self._line)
        named = [use for use in uses if use.text == name and not use.is_definition]
        suspects = named or [use for use in uses if not use.is_definition]
        return self._is_complete and bool(suspects) and all(self._is_fixed(use, 0) for use in suspects)

    def may_have_set_field(self, name: str) -> bool:
        """Return whether an assignment to a field with this name can have run before the error."""
        function = self._enclosing_function(self._line)
        later = range(self._line, syntax.last_line(function) + 1 if function else self._line + 1)
        return any(
            (use.kind, use.text, use.is_definition) == ("field", name, True)
            and not isinstance(use.table, TableLiteral)
            and not (use.file == self._file and use.line in later)
            for use in self._uses
        )

    def _is_fixed(self, use: Operand, depth: int) -> bool:
        if not isinstance(use, NameUse) or depth > _MAX_DEPTH:
            return False
        if use.kind == "field":
            return not self.may_have_set_field(use.text) and self._is_fixed(use.table, depth)
        same = [
            other
            for other in self._uses
            if (other.kind, other.text) == (use.kind, use.text) and other.declaration is use.declaration
        ]
        definitions = [other for other in same if other.is_definition]
        if use.kind == "global" and not definitions:
            is_library = use.text in _PURE_GLOBALS
            return is_library or (self._knows_globals and not is_in_any_library(use.text))
        if len(definitions) != 1 or definitions[0].file != self._file:
            return False
        if use.kind == "global" and not (self._knows_globals and self._is_top_level(definitions[0])):
            return False
        return self._has_fixed_value(definitions[0], same, depth)

    def _has_fixed_value(self, definition: NameUse, uses: list[NameUse], depth: int) -> bool:
        node = self._node_of(definition)
        if node.parent and node.parent.type == "parameters":
            function = node.parent.parent
            name = function.child_by_field_name("name") if function else None
            return name is not None and syntax.text(name) == self._hook
        statement = syntax.enclosing_statement(node)
        if statement.type not in ("variable_declaration", "assignment_statement"):
            return False
        tables = syntax.code(statement).split().count("{")
        others = [use for use in uses if use is not definition and use.line != self._line]
        if tables and others and (tables > 1 or not all(map(self._only_reads_entry, others))):
            return False
        inputs = [use for use in self._uses_in(statement) if not use.is_definition]
        return all(self._is_fixed(use, depth + 1) for use in inputs)

    def _only_reads_entry(self, use: NameUse) -> bool:
        if use.file != self._file:
            return False
        line = self._lines[use.line - 1]
        before, after = line[: use.column], line[use.column + len(use.text) :]
        if re.search(r"(#|pairs\s*\()\s*$", before):
            return True
        return after.startswith((".", "[")) and not re.search(r"(?<![=~<>])=(?!=)", after)

    def _node_of(self, use: NameUse) -> Node:
        point = (use.line - 1, len(self._lines[use.line - 1][: use.column].encode()))
        return self._root.named_descendant_for_point_range(point, (point[0], point[1] + 1)) or self._root

    def _is_top_level(self, use: NameUse) -> bool:
        return syntax.enclosing_statement(self._node_of(use)).parent == self._root

    def _uses_in(self, node: Node) -> list[NameUse]:
        return self._uses_on(range(syntax.line(node), syntax.last_line(node) + 1))

    def _uses_on(self, lines: range) -> list[NameUse]:
        return [use for use in self._uses if use.file == self._file and use.line in lines]

    def _uses_in_statement(self, line: int) -> list[NameUse]:
        """Return the names on a line, and those on the other lines of an expression that it is a part of."""
        first = last = line
        for use in self._uses_on(range(line, line + 1)):
            for node in syntax.ancestors(self._node_of(use)):
                if node.type.endswith(("_expression", "function_call")):
                    first, last = min(first, syntax.line(node)), max(last, syntax.last_line(node))
        return self._uses_on(range(first, last + 1))

    def _enclosing_function(self, line: int) -> Node | None:
        for use in self._uses_on(range(line, line + 1))[-1:]:
            for node in syntax.ancestors(self._node_of(use)):
                if node.type.startswith("function_de"):
                    return node
        return None
