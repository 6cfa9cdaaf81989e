"""The JSON Schema of a scenario, for editors. It is generated from the types that read one."""

from types import UnionType
from typing import Any, get_args, get_origin

import msgspec

from workbench.project.scenario.scenario import Located, Scenario

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_AS_TEXT = ["string", "number", "boolean"]  # A scalar is read as its literal text.


def json_schema() -> dict[str, Any]:
    """msgspec knows no union of untagged Structs, so the lists of steps and rules are put in by hand."""
    unions, others = {}, []
    for field in msgspec.structs.fields(Scenario):
        item = get_args(field.type)[0] if get_origin(field.type) is tuple else None
        if isinstance(item, UnionType):
            unions[field.encode_name] = get_args(item)
        else:
            default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
            others.append((field.encode_name, field.type, default))
    head = msgspec.defstruct("Scenario", others, forbid_unknown_fields=True)
    placed = Located.__subclasses__()
    references, definitions = msgspec.json.schema_components([*placed, head])
    named = {
        struct: item["$ref"].rpartition("/")[2] for struct, item in zip(placed, references, strict=False)
    }
    for name in named.values():
        del definitions[name]["properties"]["line"]
    schema = definitions.pop("Scenario")
    for key, union in unions.items():
        choices = [{"$ref": f"#/$defs/{named[member]}"} for member in union]
        words = [{"const": word} for member in union for word in _bare_words(definitions[named[member]])]
        schema["properties"][key] = {"type": "array", "items": {"anyOf": choices + words}}
    return {"$schema": _DIALECT, **_loosen(schema), "$defs": _loosen(definitions)}


def _bare_words(definition: dict[str, Any]) -> list[str]:
    return [key for key, value in definition["properties"].items() if value == {"enum": [True]}]


def _loosen(schema: Any) -> Any:
    """Allow what the reader allows: any scalar for a text, 5.4 for "5.4", one text for a list of them."""
    if isinstance(schema, list):
        return [_loosen(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    loose = {key: _loosen(value) for key, value in schema.items() if key != "contentEncoding"}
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
