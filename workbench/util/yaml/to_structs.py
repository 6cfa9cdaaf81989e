"""A YAML tree as msgspec Structs. The declared type decides how a scalar is read, so text stays text."""

import base64
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

import msgspec
from msgspec import Struct

from workbench.util.problems import BadInput
from workbench.util.text import suggest_choice
from workbench.util.yaml.tree import YamlMapping, YamlNode, YamlScalar, YamlSequence

T = TypeVar("T", bound=Struct)
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WANTED = {int: "a whole number", float: "a number", bool: "true or false", str: "text", bytes: "text"}


def to_struct(node: YamlNode, struct: type[T], file: str, placed: type[Struct]) -> T:
    """Subclasses of `placed` get their line. A union of them is told apart by each one's first key."""
    return cast(T, _Converter(file, placed).value(node, struct, "The file"))


def _bare(wanted: Any) -> Any:
    return get_args(wanted)[0] if get_origin(wanted) is Annotated else wanted


def _is_struct(wanted: Any) -> bool:
    return isinstance(wanted, type) and issubclass(wanted, Struct)


@cache
def _choices(wanted: Any) -> tuple[list[type[Struct]], list[Any]]:
    """The Structs that a type allows, and the rest."""
    bare = _bare(wanted)
    choices = get_args(bare) if get_origin(bare) in (Union, UnionType) else (wanted,)
    structs = [_bare(choice) for choice in choices if _is_struct(_bare(choice))]
    return structs, [choice for choice in choices if not _is_struct(_bare(choice))]


@cache
def _keys(struct: type[Struct], placed: type[Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    hidden = placed.__struct_fields__ if issubclass(struct, placed) else ()
    return {field.encode_name: field for field in msgspec.structs.fields(struct) if field.name not in hidden}


def _describe(wanted: Any) -> str:
    if get_origin(wanted) is Literal:
        return " or ".join(f"`{choice}`" if choice is not True else "true" for choice in get_args(wanted))
    return _WANTED[_bare(wanted)]


class _Converter:
    def __init__(self, file: str, placed: type[Struct]) -> None:
        self._file = file
        self._placed = placed

    def value(self, node: YamlNode, wanted: Any, label: str) -> Any:
        bare = _bare(wanted)
        origin, parts = get_origin(bare), get_args(bare)
        if origin is tuple:
            return tuple(self.value(item, parts[0], f"An item of {label}") for item in self._items(node))
        if origin is dict:
            mapping = self._mapping(node, label)
            return {
                self._scalar(YamlScalar(mapping.key_lines[key], key), [parts[0]], f"A key of {label}"): (
                    self.value(item, parts[1], f"`{key}`")
                )
                for key, item in mapping.values.items()
            }
        structs, scalars = _choices(wanted)
        if structs and (isinstance(node, YamlMapping) or not scalars):
            return self._one_of(node, structs, label)
        return self._scalar(node, scalars, label)

    @staticmethod
    def _items(node: YamlNode) -> list[YamlNode]:
        if isinstance(node, YamlSequence):
            return node.items
        return [] if isinstance(node, YamlScalar) and node.is_null else [node]

    def _mapping(self, node: YamlNode, label: str) -> YamlMapping:
        if isinstance(node, YamlScalar) and node.is_null:
            return YamlMapping(node.line)
        if not isinstance(node, YamlMapping):
            fix = "Write `key: value`, with a space after the colon."
            raise BadInput(f"{label} must hold keys and values.", self._file, node.line, fix)
        return node

    def _one_of(self, node: YamlNode, structs: list[type[Struct]], label: str) -> Struct:
        if len(structs) == 1:
            return self._struct(self._mapping(node, label), structs[0], label)
        if tag_key := structs[0].__struct_config__.tag_field:
            return self._tagged(self._mapping(node, label), structs, tag_key, label)
        by_key = {struct.__struct_encode_fields__[0]: struct for struct in structs}
        word = node.text if isinstance(node, YamlScalar) else ""
        if (
            word in by_key and _keys(by_key[word], self._placed)[word].type == Literal[True]
        ):  # `- expect_no_findings`
            node = YamlMapping(node.line, {word: YamlScalar(node.line, "true")}, {word: node.line})
        if isinstance(node, YamlScalar) and not node.is_null:
            fix = f"Write `KEY: value`, where KEY is one of: {', '.join(by_key)}."
            raise BadInput(f"{label} must hold keys and values.", self._file, node.line, fix)
        mapping = self._mapping(node, label)
        found = [key for key in mapping.values if key in by_key]
        if len(found) > 1:
            message = f"`{found[0]}` and `{found[1]}` are in one item."
            raise BadInput(message, self._file, mapping.key_lines[found[1]], "Start each with `- `.")
        if not found:
            key = next(iter(mapping.values), "")
            raise BadInput(
                f"{label} cannot start with `{key}`.", self._file, node.line, suggest_choice(key, by_key)
            )
        return self._struct(mapping, by_key[found[0]], f"`{found[0]}`")

    def _tagged(self, mapping: YamlMapping, structs: list[type[Struct]], key: str, label: str) -> Struct:
        by_tag = {str(struct.__struct_config__.tag): struct for struct in structs}
        if key not in mapping.values:
            raise BadInput(f"{label} lacks `{key}`.", self._file, mapping.line, suggest_choice("", by_tag))
        tag = self._scalar(mapping.values[key], [Literal[tuple(by_tag)]], f"`{key}`")
        rest = {name: value for name, value in mapping.values.items() if name != key}
        return self._struct(YamlMapping(mapping.line, rest, mapping.key_lines), by_tag[tag], f"`{tag}`")

    def _struct(self, mapping: YamlMapping, struct: type[Struct], label: str) -> Struct:
        fields = _keys(struct, self._placed)
        values: dict[str, Any] = {"line": mapping.line} if issubclass(struct, self._placed) else {}
        for key, node in mapping.values.items():
            if key not in fields:
                line = mapping.key_lines[key]
                raise BadInput(f"{label} has no key `{key}`.", self._file, line, suggest_choice(key, fields))
            values[fields[key].name] = self.value(node, fields[key].type, f"`{key}`")
        for key, field in fields.items():
            if field.required and field.name not in values:
                raise BadInput(f"{label} lacks `{key}`.", self._file, mapping.line, f"Add `{key}: …`.")
        try:
            return struct(**values)
        except ValueError as error:
            raise BadInput(f"{error}.", self._file, mapping.line) from None

    def _scalar(self, node: YamlNode, choices: list[Any], label: str) -> Any:
        kinds = [choice for choice in choices if choice is not NoneType]
        if not isinstance(node, YamlScalar):
            message = f"{label} must be {' or '.join(map(_describe, kinds))}, not a list or mapping."
            raise BadInput(message, self._file, node.line, "Put quotes around text that holds `: ` or `[`.")
        if node.is_null and node.text and len(kinds) < len(choices):
            return None
        words: list[str] = []
        for kind in kinds:
            try:
                plain = _read_scalar(node, _bare(kind))
            except (ValueError, KeyError):
                words += [word for word in get_args(_bare(kind)) if isinstance(word, str)]
                continue
            try:
                return msgspec.convert(plain, kind) if kind is not _bare(kind) else plain
            except msgspec.ValidationError as error:
                message = f"{label} cannot be `{node.text[:80]}`."
                raise BadInput(message, self._file, node.line, f"{error}.") from None
        if len(kinds) == 1 and words:
            message = f"{label} cannot be `{node.text[:80]}`."
            raise BadInput(message, self._file, node.line, suggest_choice(node.text, words))
        message = f"{label} must be {' or '.join(map(_describe, kinds))}, not `{node.text[:80]}`."
        raise BadInput(message, self._file, node.line)


def _read_scalar(node: YamlScalar, wanted: Any) -> Any:
    if get_origin(wanted) is Literal:
        return {str(choice).lower(): choice for choice in get_args(wanted)}[node.text.lower()]
    if wanted is bool:
        return BOOLEANS[node.text.lower()]
    if wanted is bytes:
        return base64.b64decode(node.text) if node.tag == "binary" else node.text.encode()
    return wanted(node.text)
