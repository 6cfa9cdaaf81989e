"""The JSON Schema of a scenario, for editors. It is generated from the scenario's types."""

from types import UnionType
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec

from workbench.project.scenario.scenario import Located, Scenario

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_AS_TEXT = ["string", "number", "boolean"]  # A scalar is read as its literal text.
_UNION_DESCRIPTIONS = {
    "steps": "The commands, waits and expectations, which run in order.",
    "always": "Rules that must hold for the whole run, even when the explorer injects faults.",
}


def json_schema() -> dict[str, Any]:
    """Return the schema. msgspec does not support unions of untagged Structs, so those are added here."""
    unions, others = {}, []
    for field in msgspec.structs.fields(Scenario):
        item = get_args(field.type)[0] if get_origin(field.type) is tuple else None
        if isinstance(item, UnionType):
            unions[field.encode_name] = get_args(item)
        else:
            default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
            others.append((field.encode_name, field.type, default))
    top_level = msgspec.defstruct("Scenario", others, forbid_unknown_fields=True)
    located = Located.__subclasses__()
    references, definitions = msgspec.json.schema_components(
        [*map(_without_boolean_literals, located), top_level]
    )
    named = {
        struct: item["$ref"].rpartition("/")[2] for struct, item in zip(located, references, strict=False)
    }
    for name in named.values():
        del definitions[name]["properties"]["line"]
    schema = definitions.pop("Scenario")
    for key, union in unions.items():
        choices = [{"$ref": f"#/$defs/{named[member]}"} for member in union]
        words = [
            {"const": word} for member in union for word in _keys_without_value(definitions[named[member]])
        ]
        schema["properties"][key] = {
            "description": _UNION_DESCRIPTIONS[key],
            "type": "array",
            "items": {"anyOf": choices + words},
        }
    return {"$schema": _DIALECT, **_allow_short_forms(schema), "$defs": _allow_short_forms(definitions)}


def _without_boolean_literals(struct: type[Located]) -> type[msgspec.Struct]:
    """Return a subclass in which `Literal[True]` is replaced. msgspec supports that type only from 0.22."""
    only_true = Annotated[bool, msgspec.Meta(extra_json_schema={"enum": [True]})]
    fields = [
        (field.name, only_true) for field in msgspec.structs.fields(struct) if field.type == Literal[True]
    ]
    if not fields:
        return struct
    return msgspec.defstruct(struct.__name__, fields, bases=(struct,), namespace={"__doc__": struct.__doc__})


def _keys_without_value(definition: dict[str, Any]) -> list[str]:
    return [key for key, value in definition["properties"].items() if value.get("enum") == [True]]


def _allow_short_forms(schema: Any) -> Any:
    """Allow the reader's short forms: any scalar as text, 5.4 for "5.4", and one string for a list."""
    if isinstance(schema, list):
        return [_allow_short_forms(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    loose = {key: _allow_short_forms(value) for key, value in schema.items() if key != "contentEncoding"}
    if schema.get("type") == "string":
        loose["type"] = _AS_TEXT
    elif schema.get("type") == "array" and schema.get("items") == {"type": "string"}:
        loose["type"] = ["array", *_AS_TEXT]
    elif isinstance(schema.get("enum"), list):
        numbers = [
            float(item)
            for item in schema["enum"]
            if isinstance(item, str) and item.replace(".", "").isdecimal()
        ]
        loose["enum"] = schema["enum"] + numbers
    return loose
