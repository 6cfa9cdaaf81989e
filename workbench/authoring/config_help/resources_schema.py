"""The keys of resources.yaml with their descriptions, in the form of a JSON Schema."""

from typing import Any


def _value(kind: str, description: str, **more: Any) -> dict[str, Any]:
    return {"type": kind, "description": description, **more}


def _list_of(description: str, **properties: Any) -> dict[str, Any]:
    return _value("array", description, items={"type": "object", "properties": properties})


def _amounts(description: str) -> dict[str, Any]:
    name, value = _value("string", "The name of the amount."), _value("integer", "The amount.")
    return _list_of(description, name=name, value=value)


_PLUGIN = {
    "type": _value("string", "The plugin that manages the resource.", enum=["hres/lua"]),
    "config": _list_of(
        "Settings that the script reads from ctx.config. The one named path is the script's location.",
        name=_value("string", "The key in ctx.config."),
        value=_value("string", "The value in ctx.config, which is always text."),
    ),
    "maintenance_cycle": _value(
        "integer", "The seconds between maintenance calls. 0 turns maintenance off.", default=0
    ),
    "maintenance_timeout": _value(
        "integer", "The seconds after which Slurm logs that a maintenance call was slow.", default=3
    ),
}
_LAYERS = _list_of(
    "The groups of nodes, each with its own amount of the resource.",
    layer_name=_value("string", "The name of the layer."),
    nodes=_value("array", 'Host lists in quotes, such as "n[1-4]". In mode 3, only leaf layers list nodes.'),
    count=_value("integer", "The amount in this layer. -1 means unlimited.", default=0),
    parent_name=_value("string", "The parent layer, in mode 3 only."),
    base=_amounts("Amounts that are always in use. They are subtracted from the count."),
    disable_layer=_value("boolean", "Stops new jobs from using the layer.", default=False),
)
RESOURCES_SCHEMA = _list_of(
    "The hierarchical resources.",
    resource=_value("string", "The name with which a job requests the resource."),
    mode=_value(
        "string",
        "MODE_1 charges a job on one layer, MODE_2 on every layer that has one of its nodes, and MODE_3 "
        "for each node, on every layer from the node's leaf to the root.",
        enum=["MODE_1", "MODE_2", "MODE_3"],
    ),
    variables=_amounts("Named counts that a job can use in its request."),
    disable_hres=_value("boolean", "Disables all layers.", default=False),
    topology=_value("string", "The topology that the layers follow. It is not simulated."),
    plugin=_value("object", "The script that Slurm calls for this resource.", properties=_PLUGIN),
    layers=_LAYERS,
)
