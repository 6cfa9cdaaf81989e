"""YAML as a bounded tree in which every value knows its line and every scalar is its literal text."""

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
    line: int
    text: str
    plain: bool = True  # Neither quoted nor a block.
    tag: str = ""

    @property
    def is_null(self) -> bool:
        return self.tag == "null" or (self.plain and self.text in ("", "~", "null", "Null", "NULL"))


class YamlSequence(Struct):
    line: int
    items: list["YamlNode"] = field(default_factory=list)


class YamlMapping(Struct):
    line: int
    values: dict[str, "YamlNode"] = field(default_factory=dict)
    key_lines: dict[str, int] = field(default_factory=dict)


YamlNode = YamlScalar | YamlSequence | YamlMapping


@lru_cache(maxsize=4)  # resources.yaml is asked for many times in a run. Nothing changes a tree.
def read_yaml(file: str, data: bytes, as_slurm: bool = False) -> YamlNode:
    """`as_slurm` refuses aliases, and lets the last of two equal keys win."""
    if len(data) > MAX_YAML_BYTES:
        raise InputTooLarge(f"The file is larger than {MAX_YAML_BYTES // MIB} MiB.", file, fix="Split it.")
    text = decode_text_file(data)
    try:
        return _Builder(file, parse(text), as_slurm).document()
    except ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise BadInput("This line holds a control character.", file, line, "Save it as UTF-8 text.") from None
    except MarkedYAMLError as error:
        raise _syntax_error(file, text, error) from None
    except (YAMLError, ValueError) as error:
        raise BadInput(f"This is not valid YAML: {error}.", file) from None


def _syntax_error(file: str, text: str, error: MarkedYAMLError) -> BadInput:
    mark = error.problem_mark or error.context_mark
    assert mark
    lines = text.rstrip("\n").split("\n")
    line = min(mark.line + 1, len(lines))
    if "nesting depth" in (error.problem or ""):  # libyaml reads ahead, and may meet its own limit first.
        return _too_deep(file, line)
    if "\t" in lines[line - 1]:
        fix = "YAML does not allow a tab here: use spaces."
    elif "unexpected ':'" in (error.problem or ""):
        fix = "Between brackets, put quotes around text that ends in `:`, and a space after a key's `:`."
    elif "escape" in (error.problem or ""):
        fix = "Put text that holds a backslash in single quotes."
    elif "\xa0" in "".join(lines[max(line - 2, 0) : line]):
        fix = "This line or the one before holds a no-break space, as text from a web page may: retype it."
    elif error.context_mark and error.context_mark.line + 1 < line:
        fix = f"Check the indentation, quotes and brackets from line {error.context_mark.line + 1} on."
    else:
        fix = "Check the indentation, and put quotes around text that holds `: `, `[` or `{`."
    return BadInput(f"This is not valid YAML: {error.problem or error.context}.", file, line, fix)


def _too_deep(file: str, line: int) -> InputTooLarge:
    return InputTooLarge(
        f"Values are nested more than {MAX_YAML_DEPTH} deep.", file, line, "Look for open brackets."
    )


class _Builder:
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
                    raise BadInput("A second document starts here.", self._file, line, "Remove the `---`.")
                root = self._node(event, 1)
        if self._as_slurm and self._alias_line:
            raise BadInput(
                "Slurm refuses YAML aliases.", self._file, self._alias_line, "Write the value out."
            )
        return root or YamlScalar(1, "")

    def _node(self, event: Any, depth: int) -> YamlNode:
        line = event.start_mark.line + 1
        if depth > MAX_YAML_DEPTH:
            raise _too_deep(self._file, line)
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor or "", line)
        size_before = self._size
        self._grow(1, line)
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
                    f"`{key.text}` is given twice, first on line {own.key_lines[key.text]}.",
                    self._file,
                    key.line,
                    "Remove one, or start a new item with `- `.",
                )
            own.values[key.text], own.key_lines[key.text] = value, key.line
        return YamlMapping(line, merged.values | own.values, merged.key_lines | own.key_lines)

    def _alias(self, name: str, line: int) -> YamlNode:
        self._alias_line = self._alias_line or line
        if name not in self._anchors:
            raise BadInput(
                f"No `&{name}` comes before `*{name}`.", self._file, line, "Quote it if it is text."
            )
        node, size = self._anchors[name]
        self._grow(size, line)
        return node

    def _grow(self, values: int, line: int) -> None:
        self._size += values
        if self._size > MAX_YAML_VALUES:
            aliases = ", with its aliases written out" if self._alias_line else ""
            message = f"The file has more than {MAX_YAML_VALUES:,} values{aliases}."
            raise InputTooLarge(message, self._file, line, "Split it, or submit many jobs as one array.")
