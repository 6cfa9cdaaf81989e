"""Lists the keys and values that a JSON Schema allows at a position in a YAML file."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from workbench.authoring.config_help.suggestion import Suggestion, value_suggestions
from workbench.authoring.config_help.yaml_position import LIST_ITEM, YamlPosition
from workbench.slurm.declarations import Field

Schema = Mapping[str, Any]
_TYPE_NAMES = {"array": "list", "object": "mapping", "string": "text"}


class SchemaHelp:
    """Answers questions about one kind of file. `values_by_key` has values that the schema does not list."""

    def __init__(self, schema: Schema, values_by_key: Mapping[str, Sequence[str]] | None = None) -> None:
        self._root, self._values_by_key = schema, values_by_key or {}

    def suggestions(self, position: YamlPosition) -> list[Suggestion]:
        choices, found = self._choices_at(position.path), []
        if position.allows_key:
            mappings = self._mappings(choices, position.earlier_keys)
            for mapping in mappings:
                # A step begins with the key that says which kind of step it is.
                keys = mapping.get("required", [])[:1] if len(mappings) > 1 else mapping["properties"]
                new_keys = (key for key in keys if key not in position.earlier_keys)
                found += [Suggestion(self._field(mapping, key), ": ") for key in new_keys]
        if position.allows_value:
            found += value_suggestions(*(value for choice in choices for value in _listed_values(choice)))
            found += value_suggestions(*self._values_by_key.get("".join(position.path[-1:]), ()))
        by_name: dict[str, Suggestion] = {}
        for suggestion in found:
            by_name.setdefault(suggestion.field.name, suggestion)
        return list(by_name.values())

    def describe_key(self, position: YamlPosition, key: str) -> Field | None:
        mappings = self._mappings(self._choices_at(position.path), (*position.earlier_keys, key))
        return self._field(mappings[0], key) if mappings and position.allows_key else None

    def _mappings(self, choices: list[Schema], keys: Sequence[str]) -> list[Schema]:
        """Return the mappings that allow all these keys, or else those that allow the last of them."""
        mappings = [choice for choice in choices if "properties" in choice]
        matching = [mapping for mapping in mappings if all(key in mapping["properties"] for key in keys)]
        return matching or [mapping for mapping in mappings if keys[-1] in mapping["properties"]]

    def _choices_at(self, path: Sequence[str]) -> list[Schema]:
        choices = list(self._choices(self._root))
        for step in path:
            children = [
                choice.get("items")
                if step == LIST_ITEM
                else choice.get("properties", {}).get(step, choice.get("additionalProperties"))
                for choice in choices
            ]
            choices = [each for child in children if isinstance(child, dict) for each in self._choices(child)]
        return choices

    def _choices(self, schema: Schema) -> Iterator[Schema]:
        """Yield the alternatives of a schema, with references resolved."""
        if "$ref" in schema:
            yield from self._choices(self._root["$defs"][schema["$ref"].rpartition("/")[2]])
        elif "anyOf" in schema:
            for choice in schema["anyOf"]:
                yield from self._choices(choice)
        elif schema.get("type") != "null":
            yield schema

    def _field(self, mapping: Schema, key: str) -> Field:
        schema = mapping["properties"][key]
        choices = list(self._choices(schema))
        names_mapping = mapping.get("required", [])[:1] == [key]
        sources = [schema, *([mapping] if names_mapping else []), *choices]
        doc = next((source["description"] for source in sources if "description" in source), "")
        default = schema.get("default")
        if isinstance(default, str | int | float) and default != "":
            doc += f" The default is {_as_yaml(default)}."
        kinds = " or ".join(dict.fromkeys(map(_type_name, choices)))
        return Field(key, kinds, " ".join(doc.split()))


def _listed_values(schema: Schema) -> list[str]:
    values = [True, False] if schema.get("type") == "boolean" else schema.get("enum", [])
    return [_as_yaml(value) for value in values]


def _as_yaml(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _type_name(schema: Schema) -> str:
    if values := list(dict.fromkeys(_listed_values(schema))):
        return " or ".join(values) if len(values) < 4 else "name"
    kind = schema.get("type", "string")
    name: str = kind[0] if isinstance(kind, list) else kind
    return _TYPE_NAMES.get(name, name)
