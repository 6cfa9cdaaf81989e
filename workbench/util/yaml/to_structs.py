"""Converts a YAML tree to msgspec Structs. The declared type decides how each scalar is parsed."""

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
_TYPE_DESCRIPTIONS = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    bytes: "text",
}


def to_struct(node: YamlNode, struct: type[T], file: str, located: type[Struct]) -> T:
    """Convert a YAML node to `struct`, or raise BadInput.

    Subclasses of `located` receive their line number. In a union of untagged Structs, the name of each one's
    first field identifies it.
    """
    return cast(T, _Converter(file, located).value(node, struct, "The file"))


def _strip_metadata(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation


def _is_struct(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Struct)


@cache
def _split_union(annotation: Any) -> tuple[list[type[Struct]], list[Any]]:
    """Return the Struct types that an annotation allows, and the other types that it allows."""
    base_type = _strip_metadata(annotation)
    choices = get_args(base_type) if get_origin(base_type) in (Union, UnionType) else (annotation,)
    structs = [_strip_metadata(choice) for choice in choices if _is_struct(_strip_metadata(choice))]
    return structs, [choice for choice in choices if not _is_struct(_strip_metadata(choice))]


@cache
def _fields_by_key(struct: type[Struct], located: type[Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    hidden = located.__struct_fields__ if issubclass(struct, located) else ()
    return {field.encode_name: field for field in msgspec.structs.fields(struct) if field.name not in hidden}


def _describe_type(annotation: Any) -> str:
    if get_origin(annotation) is Literal:
        return " or ".join(f"`{choice}`" if choice is not True else "true" for choice in get_args(annotation))
    return _TYPE_DESCRIPTIONS[_strip_metadata(annotation)]


class _Converter:
    def __init__(self, file: str, located: type[Struct]) -> None:
        self._file = file
        self._located = located

    def value(self, node: YamlNode, annotation: Any, label: str) -> Any:
        base_type = _strip_metadata(annotation)
        origin, parts = get_origin(base_type), get_args(base_type)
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
        structs, scalars = _split_union(annotation)
        if structs and (isinstance(node, YamlMapping) or not scalars):
            return self._struct_of_union(node, structs, label)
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
            raise BadInput(f"{label} must be a mapping of keys to values.", self._file, node.line, fix)
        return node

    def _struct_of_union(self, node: YamlNode, structs: list[type[Struct]], label: str) -> Struct:
        if len(structs) == 1:
            return self._struct(self._mapping(node, label), structs[0], label)
        if tag_key := structs[0].__struct_config__.tag_field:
            return self._tagged_struct(self._mapping(node, label), structs, tag_key, label)
        by_key = {struct.__struct_encode_fields__[0]: struct for struct in structs}
        word = node.text if isinstance(node, YamlScalar) else ""
        # A step such as `- expect_no_findings` may be written without its value `true`.
        if word in by_key and _fields_by_key(by_key[word], self._located)[word].type == Literal[True]:
            node = YamlMapping(node.line, {word: YamlScalar(node.line, "true")}, {word: node.line})
        if isinstance(node, YamlScalar) and not node.is_null:
            fix = f"Write `KEY: value`, where KEY is one of: {', '.join(by_key)}."
            raise BadInput(f"{label} must be a mapping of keys to values.", self._file, node.line, fix)
        mapping = self._mapping(node, label)
        found = [key for key in mapping.values if key in by_key]
        if len(found) > 1:
            message = f"`{found[0]}` and `{found[1]}` cannot be in the same list item."
            fix = "Start each of them with `- `."
            raise BadInput(message, self._file, mapping.key_lines[found[1]], fix)
        if not found:
            key = next(iter(mapping.values), "")
            message = f"{label} cannot start with the key `{key}`." if key else f"{label} is empty."
            raise BadInput(message, self._file, node.line, suggest_choice(key, by_key))
        return self._struct(mapping, by_key[found[0]], f"`{found[0]}`")

    def _tagged_struct(
        self, mapping: YamlMapping, structs: list[type[Struct]], key: str, label: str
    ) -> Struct:
        by_tag = {str(struct.__struct_config__.tag): struct for struct in structs}
        if key not in mapping.values:
            message = f"{label} is missing the required key `{key}`."
            raise BadInput(message, self._file, mapping.line, suggest_choice("", by_tag))
        tag = self._scalar(mapping.values[key], [Literal[tuple(by_tag)]], f"`{key}`")
        rest = {name: value for name, value in mapping.values.items() if name != key}
        return self._struct(YamlMapping(mapping.line, rest, mapping.key_lines), by_tag[tag], f"`{tag}`")

    def _struct(self, mapping: YamlMapping, struct: type[Struct], label: str) -> Struct:
        fields = _fields_by_key(struct, self._located)
        values: dict[str, Any] = {"line": mapping.line} if issubclass(struct, self._located) else {}
        for key, node in mapping.values.items():
            if key not in fields:
                message = f"{label} has an unknown key `{key}`."
                raise BadInput(message, self._file, mapping.key_lines[key], suggest_choice(key, fields))
            values[fields[key].name] = self.value(node, fields[key].type, f"`{key}`")
        for key, field in fields.items():
            if field.required and field.name not in values:
                message = f"{label} is missing the required key `{key}`."
                raise BadInput(message, self._file, mapping.line, f"Add `{key}: …`.")
        try:
            return struct(**values)
        except ValueError as error:
            raise BadInput(f"{error}.", self._file, mapping.line) from None

    def _scalar(self, node: YamlNode, choices: list[Any], label: str) -> Any:
        kinds = [choice for choice in choices if choice is not NoneType]
        if not isinstance(node, YamlScalar):
            message = f"{label} must be {' or '.join(map(_describe_type, kinds))}, not a list or mapping."
            raise BadInput(
                message, self._file, node.line, "Put quotes around text that contains `: ` or `[`."
            )
        if node.is_null and node.text and len(kinds) < len(choices):
            return None
        words: list[str] = []
        for kind in kinds:
            try:
                plain = _read_scalar(node, _strip_metadata(kind))
            except (ValueError, KeyError):
                words += [word for word in get_args(_strip_metadata(kind)) if isinstance(word, str)]
                continue
            try:
                return msgspec.convert(plain, kind) if kind is not _strip_metadata(kind) else plain
            except msgspec.ValidationError as error:
                message = f"{label} cannot be `{node.text[:80]}`."
                fix = f"{error}.".replace(f"`{type(plain).__name__}`", _describe_type(kind))
                raise BadInput(message, self._file, node.line, fix) from None
        if len(kinds) == 1 and words:
            message = f"{label} cannot be `{node.text[:80]}`."
            raise BadInput(message, self._file, node.line, suggest_choice(node.text, words))
        message = f"{label} must be {' or '.join(map(_describe_type, kinds))}, not `{node.text[:80]}`."
        raise BadInput(message, self._file, node.line)


def _read_scalar(node: YamlScalar, annotation: Any) -> Any:
    if get_origin(annotation) is Literal:
        return {str(choice).lower(): choice for choice in get_args(annotation)}[node.text.lower()]
    if annotation is bool:
        return BOOLEANS[node.text.lower()]
    if annotation is bytes:
        return base64.b64decode(node.text) if node.tag == "binary" else node.text.encode()
    return annotation(node.text)
