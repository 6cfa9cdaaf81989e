"""Parses YAML into a tree of limited size. Each node has its line number, and scalars stay text."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec import Struct, field

from workbench.util.input_limits import MAX_YAML_BYTES, MAX_YAML_DEPTH, MAX_YAML_VALUES, MIB, InputTooLarge
from workbench.util.problems import BadInput
from workbench.util.text import decode_text_file
from workbench.util.yaml.libyaml import MarkedYAMLError, ReaderError, YAMLError, events, parse

_TAG_PREFIX = "tag:yaml.org,2002:"


class YamlScalar(Struct):
    """A YAML scalar with its literal text."""

    line: int
    text: str
    plain: bool = True  # True unless it is quoted or a block scalar.
    tag: str = ""

    @property
    def is_null(self) -> bool:
        return self.tag == "null" or (self.plain and self.text in ("", "~", "null", "Null", "NULL"))


class YamlSequence(Struct):
    """A YAML list."""

    line: int
    items: list["YamlNode"] = field(default_factory=list)


class YamlMapping(Struct):
    """A YAML mapping, with the line number of each key."""

    line: int
    values: dict[str, "YamlNode"] = field(default_factory=dict)
    key_lines: dict[str, int] = field(default_factory=dict)


YamlNode = YamlScalar | YamlSequence | YamlMapping


@lru_cache(maxsize=4)  # A run reads resources.yaml many times, and never modifies the tree.
def read_yaml(file: str, data: bytes, as_slurm: bool = False) -> YamlNode:
    """Parse a YAML file. With `as_slurm`, aliases are rejected and the last of two equal keys is used."""
    if len(data) > MAX_YAML_BYTES:
        message = f"The file is larger than {MAX_YAML_BYTES // MIB} MiB."
        raise InputTooLarge(message, file, fix="Split it into smaller files.")
    text = decode_text_file(data)
    try:
        return _TreeBuilder(file, parse(text), as_slurm).document()
    except ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        fix = "Remove it, and save the file as UTF-8 text."
        raise BadInput("This line contains a control character.", file, line, fix) from None
    except MarkedYAMLError as error:
        raise _syntax_error(file, text, error) from None
    except (YAMLError, ValueError) as error:
        raise BadInput(f"This is not valid YAML: {error}.", file) from None


def _syntax_error(file: str, text: str, error: MarkedYAMLError) -> BadInput:
    mark = error.problem_mark or error.context_mark
    assert mark
    lines = text.rstrip("\n").split("\n")
    line = min(mark.line + 1, len(lines))
    if "nesting depth" in (error.problem or ""):  # libyaml reads ahead, so it can reach its own limit first.
        return _too_deep(file, line)
    if "\t" in lines[line - 1]:
        fix = "YAML does not allow a tab here, so use spaces."
    elif "unexpected ':'" in (error.problem or ""):
        fix = "Inside brackets, quote any text that ends in `:`, and put a space after the `:` of a key."
    elif "escape" in (error.problem or ""):
        fix = "Use single quotes around text that contains a backslash."
    elif "\xa0" in "".join(lines[max(line - 2, 0) : line]):
        fix = "Retype this line and the previous one: one of them contains a no-break space (U+00A0)."
    elif error.context_mark and error.context_mark.line + 1 < line:
        fix = f"Check the indentation, quotes and brackets from line {error.context_mark.line + 1} on."
    else:
        fix = "Check the indentation, and put quotes around text that contains `: `, `[` or `{`."
    return BadInput(f"This is not valid YAML: {error.problem or error.context}.", file, line, fix)


def _too_deep(file: str, line: int) -> InputTooLarge:
    message = f"Values are nested more than {MAX_YAML_DEPTH} levels deep."
    return InputTooLarge(message, file, line, "Check for unclosed brackets.")


class _TreeBuilder:
    def __init__(self, file: str, stream: Iterator[Any], as_slurm: bool) -> None:
        self._file = file
        self._stream = stream
        self._as_slurm = as_slurm
        self._anchors: dict[str, tuple[YamlNode, int]] = {}
        self._size = 0
        self._alias_line = 0

    def document(self) -> YamlNode:
        root: YamlNode | None = None
        for event in self._stream:
            line = event.start_mark.line + 1
            if isinstance(event, events.NodeEvent):
                if root is not None:
                    message = "A second YAML document starts here, but only one is allowed."
                    raise BadInput(message, self._file, line, "Remove the `---`.")
                root = self._node(event, 1)
        if self._as_slurm and self._alias_line:
            raise BadInput(
                "Slurm rejects YAML aliases.", self._file, self._alias_line, "Replace it with its value."
            )
        return root or YamlScalar(1, "")

    def _node(self, event: Any, depth: int) -> YamlNode:
        line = event.start_mark.line + 1
        if depth > MAX_YAML_DEPTH:
            raise _too_deep(self._file, line)
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor or "", line)
        size_before = self._size
        self._count_values(1, line)
        node: YamlNode
        if isinstance(event, events.ScalarEvent):
            node = YamlScalar(line, event.value, not event.style, (event.tag or "").removeprefix(_TAG_PREFIX))
        elif isinstance(event, events.SequenceStartEvent):
            node = YamlSequence(line, list(self._children(depth)))
        else:
            node = self._mapping(line, list(self._children(depth)))
        if event.anchor:
            self._anchors[event.anchor] = node, self._size - size_before
        return node

    def _children(self, depth: int) -> Iterator[YamlNode]:
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            yield self._node(event, depth + 1)

    def _mapping(self, line: int, children: list[YamlNode]) -> YamlMapping:
        own, merged = YamlMapping(line), YamlMapping(line)
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, YamlScalar):
                raise BadInput("A key must be text.", self._file, key.line, "Put quotes around it.")
            if key.text == "<<" and isinstance(value, YamlMapping) and not self._as_slurm:
                merged = value
                continue
            if key.text in own.values and not self._as_slurm:
                raise BadInput(
                    f"`{key.text}` appears twice, first on line {own.key_lines[key.text]}.",
                    self._file,
                    key.line,
                    "Remove one of them, or start a new list item with `- `.",
                )
            own.values[key.text], own.key_lines[key.text] = value, key.line
        return YamlMapping(line, merged.values | own.values, merged.key_lines | own.key_lines)

    def _alias(self, name: str, line: int) -> YamlNode:
        self._alias_line = self._alias_line or line
        if name not in self._anchors:
            message = f"The alias `*{name}` has no earlier anchor `&{name}`."
            raise BadInput(message, self._file, line, "If it is meant as text, put quotes around it.")
        node, size = self._anchors[name]
        self._count_values(size, line)
        return node

    def _count_values(self, values: int, line: int) -> None:
        self._size += values
        if self._size > MAX_YAML_VALUES:
            aliases = " after its aliases are expanded" if self._alias_line else ""
            message = f"The file has more than {MAX_YAML_VALUES:,} values{aliases}."
            raise InputTooLarge(message, self._file, line, "Split it, or submit many jobs as one array.")
