"""Writes a scenario as readable YAML. Parsing the output gives the same scenario."""

from io import StringIO
from typing import Any

import msgspec
from msgspec import Struct
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from workbench.project.scenario.scenario import Located, Scenario

_MAX_INLINE_LENGTH = 70


def write_scenario(scenario: Scenario) -> str:
    return write_yaml(scenario)


def write_yaml(value: object) -> str:
    """Return a scenario or any part of one as YAML."""
    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 2**30
    stream = StringIO()
    yaml.dump(_to_yaml(value), stream)
    return stream.getvalue()


def _to_yaml(value: Any) -> Any:
    if isinstance(value, Struct):
        config = value.__struct_config__
        keys = {config.tag_field: config.tag} if config.tag_field else {}
        for field in msgspec.structs.fields(value):
            default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
            hidden = isinstance(value, Located) and field.name in Located.__struct_fields__
            if not hidden and getattr(value, field.name) != default:
                keys[field.encode_name] = getattr(value, field.name)
        mapping = CommentedMap((key, _to_yaml(item)) for key, item in keys.items())
        return (
            mapping
            if isinstance(value, Located | Scenario)
            else _inline_if_short(mapping, list(mapping.values()))
        )
    if isinstance(value, dict):
        return CommentedMap((_styled_string(key, block=False), _to_yaml(item)) for key, item in value.items())
    if isinstance(value, tuple):
        items = CommentedSeq(map(_to_yaml, value))
        return _inline_if_short(items, items)
    if isinstance(value, bytes):
        try:
            return _styled_string(value.decode())
        except UnicodeDecodeError:
            return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    # `str` converts a `StrEnum`, which ruamel.yaml cannot write.
    return _styled_string(str(value)) if isinstance(value, str) else value


def _styled_string(text: str, block: bool = True) -> Any:
    lines = text.split("\n")
    if text.isprintable():
        return DoubleQuotedScalarString(text) if text.startswith(("?", ":", "<<", "=")) else text
    if (
        block
        and all(line.isprintable() for line in lines)
        and lines[0][:1].strip()
        and lines[-2:] != ["", ""]
    ):
        return LiteralScalarString(text)
    return DoubleQuotedScalarString(text)


def _inline_if_short(collection: CommentedMap | CommentedSeq, items: list[Any]) -> Any:
    simple = not any(
        isinstance(item, CommentedMap | CommentedSeq | LiteralScalarString | bytes) for item in items
    )
    if simple and sum(len(str(item)) for item in items) <= _MAX_INLINE_LENGTH:
        collection.fa.set_flow_style()
    return collection
