"""Parses Lua with tree-sitter, and reads the nodes of the syntax tree."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import tree_sitter_lua
from tree_sitter import Language, Node, Parser

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}


@cache
def _language() -> Language:
    return Language(tree_sitter_lua.language())


def parse(source: bytes) -> Node:
    # tree-sitter treats only \n as a line ending, but Lua also counts a lone \r.
    clean = re.sub(r"\r\n|\n\r|\r", "\n", source.decode("utf-8-sig", "replace"))
    # The grammar reserves `global` for Lua 5.5, but it is an ordinary name in the supported versions.
    return Parser(_language()).parse(re.sub(r"\bglobal\b", "Global", clean).encode()).root_node


def text(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    return node.end_point[0] + 1


def named_children(node: Node | None) -> list[Node]:
    """Return a node's children, without punctuation and comments."""
    return [child for child in node.named_children if child.type != "comment"] if node else []


def child_field(node: Node, name: str) -> Node:
    child = node.child_by_field_name(name)
    assert child is not None, f"the grammar gives every {node.type} a {name}"
    return child


def mentions(node: Node, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text(node)) is not None


def string_value(node: Node) -> str:
    content = node.child_by_field_name("content")
    written = text(content) if content else ""
    if text(node).startswith("["):
        return written.removeprefix("\n")
    return re.sub(r"\\(\d{1,3}|x[0-9a-fA-F]{2}|.)", _unescape, written, flags=re.DOTALL)


def _unescape(match: re.Match[str]) -> str:
    escape = match[1]
    if escape.isdecimal():
        return chr(int(escape))
    return chr(int(escape[1:], 16)) if len(escape) == 3 else _ESCAPES.get(escape, escape)


def number_value(written: str) -> float | None:
    """Convert text to a number as Lua's `tonumber` does."""
    if not re.fullmatch(r"\s*[-+]?[\d.][\da-fA-FxXpP.+-]*\s*", written):
        return None
    try:
        return float.fromhex(written) if "x" in written.lower() else float(written)
    except (ValueError, OverflowError):
        return None


def ancestors(node: Node) -> Iterator[Node]:
    """Yield the syntax nodes that contain `node`, from its parent up to the enclosing function."""
    while (parent := node.parent) and not node.type.startswith("function_de"):
        yield (node := parent)


def enclosing_function(node: Node) -> Node:
    """Return the function that contains a node, or the whole file for top-level code."""
    return [node, *ancestors(node)][-1]


def descendants(node: Node | None) -> Iterator[Node]:
    """Yield a node and all the nodes inside it, in the order of the source."""
    pending = [node] if node else []
    while pending:
        yield (current := pending.pop())
        pending += reversed(named_children(current))


def operator(node: Node | None) -> str:
    """Return the operator of a unary or binary expression, or "" for any other node."""
    if node and node.type == "binary_expression":
        return child_field(node, "operator").type
    return node.children[0].type if node and node.type == "unary_expression" else ""


def assigned_names(node: Node | None) -> set[str]:
    """Return the variables and fields that the assignments inside a node set, as `code` writes them."""
    lists = (inner for inner in descendants(node) if inner.type == "variable_list")
    return {code(target) for targets in lists for target in named_children(targets)}


def enclosing_statement(node: Node) -> Node:
    """Return the statement, or the `elseif` clause, that contains an expression."""
    while node.parent and node.parent.type not in ("block", "chunk") and node.type != "elseif_statement":
        node = node.parent
    return node


class Branches(NamedTuple):
    """The code that a test selects. A branch is None if the script does not have it."""

    if_true: Node | None
    if_false: Node | None


def branches(test: Node) -> Branches | None:
    """Return the branches of the `if` whose condition contains a test, or None if it is not in one."""
    statement = enclosing_statement(test)
    if statement.type not in ("if_statement", "elseif_statement"):
        return None
    if statement.type == "if_statement":
        other = statement.child_by_field_name("alternative")
    else:
        other = statement.next_named_sibling
    found = (statement.child_by_field_name("consequence"), other)
    negations = sum(
        node.type == "unary_expression" and node.children[0].type == "not" for node in ancestors(test)
    )
    return Branches(*(reversed(found) if negations % 2 else found))


def choices(test: Node) -> Branches | None:
    """Return `a` and `b` for a test in the condition of `condition and a or b`, or else None."""
    is_negated, inner = False, test
    for node in ancestors(test):
        if operator(node) == "and" and inner == child_field(node, "left"):
            outer = next(other for other in ancestors(node) if other.type != "parenthesized_expression")
            if operator(outer) == "or" and node.end_byte <= child_field(outer, "left").end_byte:
                found = (child_field(node, "right"), child_field(outer, "right"))
                return Branches(*(reversed(found) if is_negated else found))
        elif operator(node) == "not":
            is_negated = not is_negated
        elif operator(node) not in ("and", "or") and node.type != "parenthesized_expression":
            break
        inner = node
    return None


def only_affects_log(test: Node) -> bool:
    """Return whether a test decides nothing but what is written to the daemon's log."""
    statement = enclosing_statement(test)
    if statement.type == "if_statement":
        blocks = (node for node in descendants(statement) if node.type == "block")
        return all(_is_log_call(inner) for block in blocks for inner in named_children(block))
    return _is_log_call(statement)


def _is_log_call(statement: Node) -> bool:
    return re.match(r"slurm\.log_(?!user)", text(statement)) is not None


def code(node: Node | None) -> str:
    """Return the tokens of a node, without comments and with one space between each two, or "" for None."""
    if node is None or node.type == "comment":
        return ""
    if node.type == "string" or not node.children:
        return text(node)
    return " ".join(filter(None, map(code, node.children)))
