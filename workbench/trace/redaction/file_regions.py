"""Finds the parts of a file that redaction may change: literals, comments and values, but never code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import tree_sitter_lua
from tree_sitter import Language, Node, Parser

from workbench.trace.redaction.secret_patterns import is_lua, looks_random
from workbench.util.input_limits import MAX_YAML_DEPTH
from workbench.util.yaml import libyaml

Syntax = Literal["lua", "yaml", "conf", "shell", "text"]

_BACKSLASH_ESCAPE = re.compile(
    rb"\\(\d{1,3}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|u\{[0-9a-fA-F]{1,5}\}|z\s*|.)", re.S
)
_DOUBLED_QUOTE = re.compile(rb"'(')")
_CONTROL_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_NOT_ASCII = bytes.maketrans(bytes([0, *range(127, 256)]), b"x" * 130)
_LUA_NOT_IN_GRAMMAR = re.compile(rb"\\[^\]\r\nz]|\bglobal\b")
_YAML_PROPERTIES = re.compile(rb"(?:[&!]\S*\s+)*(?:[|>][^\n]*\n?)?")
_YAML_COMMENT = re.compile(rb"#([^\r\n]*)")
_YAML_NAME = re.compile(rb"[A-Za-z_][\w.-]*")
# The user chooses the keys of these mappings in a scenario, so those keys are values too.
_KEYED_BY_VALUES = frozenset({b"log_count", b"users", b"qos", b"files", b"mounts", b"modules"})
_EMBEDDED_LUA = frozenset({b"end_state", b"source", b"results"})
# In these two patterns, the group `fixed` is structure. The other alternatives skip over values.
_CONF_STRUCTURE = re.compile(
    rb"""#[^\n]*|^[ \t]*(?P<include>(?i:include))(?=[ \t])"""
    rb"""|(?<!\S)(?P<fixed>[A-Za-z_][\w.]{0,60}[ \t]*[-+]?=)(?:[ \t]*"[^"\n]*"|\S*)""",
    re.M,
)
_SHELL_STRUCTURE = re.compile(
    rb"""(?P<directive>\A#![^\n]*|^#(?:SBATCH|PBS|BSUB|DW|BB\w*)\b)|(?<!\S)#[^\n]*"""
    rb"""|<<-?[ ]?["']?(\w+)["']?.*?(?:^\s*\2$|\Z)|'[^']*'|"(?:[^"\\]|\\.)*"|\\\n[ \t]*\w*|\\."""
    rb"""|(?<!\S)(?P<option>--[a-z][a-z-]*)(?![^\s=])"""
    rb"""|(?:^|(?<=[;|&][ ]))[ \t]*(?P<fixed>(?:export[ ]+)?[A-Za-z_]\w{0,60}=|[a-z_]+(?!\S))""",
    re.M | re.S,
)


class TextRegion(NamedTuple):
    """A range of a file's bytes that may be changed."""

    start: int
    end: int
    escape: re.Pattern[bytes] | None = None  # Matches one escape sequence, if the region is quoted.
    key: bytes = b""  # In YAML, the name that the value is stored under.
    is_comment: bool = False
    is_lua: bool = False  # The value is Lua code, of which only the literals and comments may be changed.

    def text(self, content: bytes) -> bytes:
        """Return the region's text with its escape sequences decoded."""
        written = content[self.start : self.end]
        return self.escape.sub(_unescape, written) if self.escape else written

    def offsets(self, content: bytes) -> list[int]:
        """Return the position in the file of each byte of `text`, and of its end."""
        offsets: list[int] = []
        done = self.start
        for match in self.escape.finditer(content, self.start, self.end) if self.escape else ():
            offsets += [*range(done, match.start()), *[match.start()] * len(_unescape(match))]
            done = match.end()
        return [*offsets, *range(done, self.end + 1)]


def _unescape(match: re.Match[bytes]) -> bytes:
    escape = match[1]
    if escape.isdigit():
        return bytes([int(escape) % 256])
    if escape.startswith(b"z"):
        return b""
    if len(escape) == 1:
        return bytes([_CONTROL_ESCAPES.get(escape[0], escape[0])])
    number = int(escape[1:].strip(b"{}"), 16)
    return bytes([number]) if escape.startswith(b"x") else chr(number).encode(errors="replace")


def syntax_of(name: str, content: bytes) -> Syntax:
    if is_lua(name):
        return "lua"
    if name.endswith((".yaml", ".yml", ".json")):
        return "yaml" if _yaml_regions(content) is not None else "text"
    if name.endswith((".conf", ".env", ".ini", ".cnf")):
        return "conf"
    return "shell" if name.endswith((".sh", ".sbatch")) or content.startswith(b"#!") else "text"


def editable_regions(syntax: Syntax, content: bytes) -> list[TextRegion]:
    """Return the regions in the order of the file."""
    match syntax:
        case "lua":
            return _lua_regions(content)
        case "yaml":
            return _yaml_regions(content) or []
        case "conf":
            return list(_regions_between(_CONF_STRUCTURE, content))
        case "shell":
            return list(_regions_between(_SHELL_STRUCTURE, content))
    return [TextRegion(0, len(content))]


def fixed_parts(syntax: Syntax, content: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the position and the text of each piece of code or structure."""
    done = 0
    for region in editable_regions(syntax, content):
        yield done, content[done : region.start]
        done = region.end
        if region.is_lua:
            yield from (
                (region.start + offset, code) for offset, code in fixed_parts("lua", region.text(content))
            )
    yield done, content[done:]


def _regions_between(structure: re.Pattern[bytes], content: bytes) -> Iterator[TextRegion]:
    done = 0
    for match in structure.finditer(content):
        if (group := match.lastgroup) and not looks_random(match[group]):
            yield TextRegion(done, match.start(group))
            done = match.end(group)
    yield TextRegion(done, len(content))


def _ascii_copy(content: bytes) -> bytes:
    """Return text of the same length and structure, in which a parser's positions are byte offsets."""
    return re.sub(rb"\A\xef\xbb\xbf", b"  \n", content).translate(_NOT_ASCII)


@lru_cache(maxsize=64)
def _lua_regions(source: bytes) -> list[TextRegion]:
    # The grammar is that of Lua 5.5. It rejects the name `global`, and the unknown escapes that 5.1 allows.
    plain = _LUA_NOT_IN_GRAMMAR.sub(lambda match: b"_" * len(match[0]), _ascii_copy(source))
    plain = re.sub(rb"\r(?!\n)", b"\n", plain)
    regions: list[TextRegion] = []
    pending = [Parser(Language(tree_sitter_lua.language())).parse(plain).root_node]
    while pending:
        node = pending.pop()
        if regions and node.end_byte <= regions[-1].end:
            continue
        if node.type not in ("string", "comment", '"', "'", "[["):
            pending += reversed(node.children)
        elif region := _lua_region(node, plain):
            regions.append(region._replace(start=max(region.start, regions[-1].end if regions else 0)))
    return regions


def _lua_region(node: Node, source: bytes) -> TextRegion | None:
    if not node.is_named:  # After a syntax error, a string may have no end. It then takes the whole line.
        return TextRegion(node.end_byte, (source + b"\n").index(b"\n", node.end_byte))
    if (content := node.child_by_field_name("content")) is None:
        return None
    escape = _BACKSLASH_ESCAPE if source[node.start_byte] in b"\"'" else None
    return TextRegion(content.start_byte, content.end_byte, escape, is_comment=node.type == "comment")


@dataclass
class _YamlCollection:
    """A mapping or a list that the parser has entered."""

    name: bytes  # The key that it is stored under.
    is_mapping: bool
    key: bytes | None = None  # In a mapping, the key whose value comes next.
    label: bytes = b""  # The `name` of a `{name: ..., value: ...}` pair, as in resources.yaml.
    value_index: int | None = None  # The position of that pair's value among the regions.


@lru_cache(maxsize=64)
def _yaml_regions(content: bytes) -> list[TextRegion] | None:
    """Return the values and comments, or None if the text is not valid YAML."""
    events, text = libyaml.events, _ascii_copy(content)
    regions: list[TextRegion] = []
    stack, done = [_YamlCollection(b"", is_mapping=False)], 0
    try:
        for event in libyaml.parse(text.decode()):
            parent = stack[-1]
            has_ended = isinstance(event, events.CollectionEndEvent)
            if has_ended and stack.pop().label and parent.value_index is not None:
                regions[parent.value_index] = regions[parent.value_index]._replace(key=parent.label)
            if not isinstance(event, events.NodeEvent):
                continue
            is_key = parent.is_mapping and parent.key is None
            name, parent.key = parent.key or parent.name, b"" if is_key else None
            if isinstance(event, events.CollectionStartEvent):
                stack.append(_YamlCollection(name, isinstance(event, events.MappingStartEvent)))
                if len(stack) > MAX_YAML_DEPTH:
                    return None
            elif isinstance(event, events.ScalarEvent):
                assert event.start_mark and event.end_mark
                region = _yaml_scalar(text, event.start_mark.index, event.end_mark.index, event.style)
                regions += _yaml_comments(text, done, region.start)
                done, value = event.end_mark.index, region.text(content)
                if is_key:
                    parent.key = value
                    if name in _KEYED_BY_VALUES or not _YAML_NAME.fullmatch(value) or looks_random(value):
                        regions.append(region._replace(key=name if name in _KEYED_BY_VALUES else b""))
                    continue
                if name == b"name":
                    parent.label = value
                elif name == b"value":
                    parent.value_index = len(regions)
                is_code = name in _EMBEDDED_LUA and parent.name in (b"always", b"do")
                regions.append(region._replace(key=name, is_lua=is_code))
    except libyaml.YAMLError:
        return None
    return [*regions, *_yaml_comments(text, done, len(text))]


def _yaml_scalar(text: bytes, start: int, end: int, style: str | None) -> TextRegion:
    """Return the region of a scalar without its anchor, its tag, its quotes or its block header."""
    properties = _YAML_PROPERTIES.match(text, start, end)
    assert properties
    if style in ('"', "'"):
        return TextRegion(
            properties.end() + 1, end - 1, _BACKSLASH_ESCAPE if style == '"' else _DOUBLED_QUOTE
        )
    return TextRegion(properties.end(), end)


def _yaml_comments(text: bytes, start: int, end: int) -> list[TextRegion]:
    return [TextRegion(*match.span(1), is_comment=True) for match in _YAML_COMMENT.finditer(text, start, end)]
