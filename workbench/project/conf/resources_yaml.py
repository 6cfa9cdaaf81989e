"""Reads resources.yaml into typed settings, following the rules of Slurm's data parser."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from workbench.project.conf.hres_layers import RESOURCES_FILE, LayerDraft, arrange_layers, rejection
from workbench.project.settings import ConfigRejected, LayerConf, PluginConf, ResourceConf, SlurmConf
from workbench.slurm.codes import code_text, codes_by_name
from workbench.slurm.constants import INFINITE
from workbench.slurm.hostlist import BadHostlist, expand_in_file
from workbench.util.input_limits import MAX_MEMBERSHIPS, SMALLER_CLUSTER_FIX, InputTooLarge
from workbench.util.problems import BadInput, Problem, RuleId
from workbench.util.text import closest_match, suggest_choice
from workbench.util.yaml import tree as yaml

_MODES = {"MODE_1": 1, "MODE_2": 2, "MODE_3": 3}
_RESOURCE_KEYS = ("resource", "mode", "variables", "disable_hres", "topology", "plugin", "layers")
_PLUGIN_KEYS = ("type", "config", "maintenance_cycle", "maintenance_timeout")
_LAYER_KEYS = ("layer_name", "nodes", "count", "parent_name", "base", "disable_layer")
_PAIR_KEYS = ("name", "value")
_BOOLEANS = {"true": True, "yes": True, "y": True, "t": True, "on": True}
_BOOLEANS |= {"false": False, "no": False, "n": False, "f": False, "off": False}


class PluginSetting(NamedTuple):
    """One entry of a plugin's `config`."""

    name: str
    value: str
    line: int


def read_resources(files: Mapping[str, bytes], conf: SlurmConf) -> tuple[ResourceConf, ...]:
    """Return the configured resources, or raise ConfigRejected with the lines that slurmctld logs.

    Errors in a resource's plugin are detected later, when the plugin is loaded.
    """
    merged: dict[str, tuple[ResourceConf, list[LayerDraft]]] = {}
    for resource, drafts in _Reader(files).resources:
        first, layers = merged.setdefault(resource.name, (resource, []))
        if resource.name in conf.licenses or first.mode != resource.mode:
            other = "a license in slurm.conf" if resource.name in conf.licenses else "one with another mode"
            message = f"The resource `{resource.name}` has the same name as {other}."
            text = f"_foreach_license_set_hres HRES Mode mismatch {resource.name}"
            log = [text] if resource.named else [text, "Can't set hres_id or bitmap"]
            raise rejection(message, resource.line, "Rename one of them.", *log)
        if first.named != resource.named and drafts:
            raise _missing_key_error("layer_name", (drafts if first.named else layers or drafts)[0].line)
        layers += drafts
    rank = {node.name: rank for rank, node in enumerate(conf.nodes)}
    return tuple(
        replace(resource, layers=arrange_layers(resource, drafts, rank))
        for resource, drafts in merged.values()
        if drafts
    )


def resource_notes(files: Mapping[str, bytes]) -> list[Problem]:
    """Return findings for the keys of a valid file that Slurm ignores or the workbench does not simulate."""
    return _Reader(files).notes


def plugin_settings(files: Mapping[str, bytes]) -> list[PluginSetting]:
    """Return the `config` entries of all plugins, or none if the file is invalid."""
    try:
        return _Reader(files).plugin_settings
    except BadInput:  # `read_resources` reports the error.
        return []


def referenced_nodes(files: Mapping[str, bytes]) -> Iterator[str]:
    try:
        resources = _Reader(files).resources
    except ConfigRejected:  # `read_resources` reports the error.
        resources = []
    return (node for _, drafts in resources for draft in drafts for node in draft.layer.nodes)


def _parse_error(message: str, line: int | None, fix: str, code: str, *errors: str) -> ConfigRejected:
    fatal = f"Something wrong with reading {RESOURCES_FILE}: {code_text(codes_by_name()[code])}"
    return rejection(message, line, fix, *errors, fatal)


def _missing_key_error(key: str, line: int, present: tuple[str, ...] = ()) -> ConfigRejected:
    close = closest_match(key, present)
    fix = f"Is `{close}` a misspelling of it?" if close else f"Add `{key}: …`."
    error = f"Missing required field '{key}' in dictionary"
    return _parse_error(
        f"This item is missing the required key `{key}`.", line, fix, "ESLURM_DATA_PATH_NOT_FOUND", error
    )


class _Reader:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.notes: list[Problem] = []
        self.plugin_settings: list[PluginSetting] = []
        self._memberships = 0
        try:
            root = (
                yaml.read_yaml(RESOURCES_FILE, files[RESOURCES_FILE], as_slurm=True)
                if RESOURCES_FILE in files
                else None
            )
        except InputTooLarge:
            raise
        except BadInput as error:
            problem = error.problem
            raise _parse_error(
                problem.message, problem.line, problem.fix, "ESLURM_DATA_CONV_FAILED"
            ) from None
        self.resources = [self._resource(item) for item in _items(root, "The file")]

    def _resource(self, node: yaml.YamlNode) -> tuple[ResourceConf, list[LayerDraft]]:
        keys = self._checked_mapping(node, "A resource", _RESOURCE_KEYS, ("resource", "mode", "layers"))
        mode = _text(keys["mode"], "mode")
        if mode.upper() not in _MODES:
            fix = "Use MODE_1, MODE_2 or MODE_3."
            raise _parse_error(
                f"`{mode}` is not a valid mode.", keys["mode"].line, fix, "ESLURM_DATA_FLAGS_INVALID"
            )
        if topology := keys.get("topology"):
            message = "`topology` is not simulated: nodes are chosen without regard to topology blocks."
            self.notes.append(
                Problem(RuleId.NOT_MODELLED, message, RESOURCES_FILE, topology.line, severity="note")
            )
        items = _items(keys["layers"], "`layers`")
        named = "plugin" in keys or any(
            isinstance(item, yaml.YamlMapping) and "layer_name" in item.values for item in items
        )
        resource = ResourceConf(
            name=_text(keys["resource"], "resource"),
            mode=_MODES[mode.upper()],
            layers=(),
            named=named,
            variables=dict(self._counts(keys.get("variables"), "`variables`")),
            disabled=_flag(keys.get("disable_hres"), "disable_hres"),
            plugin=self._plugin(keys["plugin"]) if "plugin" in keys else None,
            line=node.line,
        )
        return resource, [self._layer(item, named) for item in items]

    def _plugin(self, node: yaml.YamlNode) -> PluginConf:
        keys = self._checked_mapping(node, "`plugin`", _PLUGIN_KEYS, ("type",))
        plugin_type = _text(keys["type"], "type")
        pairs = self._pairs(keys.get("config"), "`config`")
        settings = [PluginSetting(name, _text(value, "value"), value.line) for name, value in pairs]
        self.plugin_settings += settings
        return PluginConf(
            type=plugin_type,
            config={setting.name: setting.value for setting in settings},
            maintenance_cycle=_number(keys.get("maintenance_cycle"), "maintenance_cycle"),
            maintenance_timeout=_number(keys.get("maintenance_timeout"), "maintenance_timeout", 3),
            line=node.line,
        )

    def _layer(self, node: yaml.YamlNode, named: bool) -> LayerDraft:
        keys = self._checked_mapping(node, "A layer", _LAYER_KEYS, ("layer_name",) if named else ("nodes",))
        layer = LayerConf(
            name=_text(keys.get("layer_name"), "layer_name"),
            nodes=self._nodes(keys.get("nodes")),
            count=_number(keys.get("count"), "count"),
            base=self._counts(keys.get("base"), "`base`"),
            parent=_text(keys.get("parent_name"), "parent_name") if named else "",
            disabled=_flag(keys.get("disable_layer"), "disable_layer"),
        )
        return LayerDraft(layer, node.line)

    def _nodes(self, node: yaml.YamlNode | None) -> tuple[str, ...]:
        names: list[str] = []
        for item in [node] if isinstance(node, yaml.YamlScalar) else _items(node, "`nodes`"):
            try:
                hosts = expand_in_file(_text(item, "nodes"), RESOURCES_FILE, item.line)
            except BadHostlist as error:
                message = f"`nodes` is not a valid host list: {error}."
                fix = 'Use the form "n[1-4,7]", with the quotes.'
                raise _parse_error(message, item.line, fix, "ESLURM_DATA_CONV_FAILED") from None
            self._memberships += len(hosts)
            if self._memberships > MAX_MEMBERSHIPS:
                raise InputTooLarge(
                    f"The layers list more than {MAX_MEMBERSHIPS:,} nodes in total.",
                    RESOURCES_FILE,
                    item.line,
                    SMALLER_CLUSTER_FIX,
                )
            names += hosts
        return tuple(dict.fromkeys(names))

    def _counts(self, node: yaml.YamlNode | None, label: str) -> tuple[tuple[str, int], ...]:
        return tuple((name, _number(value, "value")) for name, value in self._pairs(node, label))

    def _pairs(self, node: yaml.YamlNode | None, label: str) -> Iterator[tuple[str, yaml.YamlNode]]:
        for item in _items(node, label, "Write each item as `- {name: NAME, value: VALUE}`."):
            keys = self._checked_mapping(item, f"An item of {label}", _PAIR_KEYS, required=_PAIR_KEYS)
            yield _text(keys["name"], "name"), keys["value"]

    def _checked_mapping(
        self, node: yaml.YamlNode, label: str, known: tuple[str, ...], required: tuple[str, ...]
    ) -> dict[str, yaml.YamlNode]:
        if not isinstance(node, yaml.YamlMapping):
            message = f"{label} must be a mapping of keys to values."
            fix = f"It requires these keys: {', '.join(required)}."
            raise _parse_error(message, node.line, fix, "ESLURM_DATA_EXPECTED_DICT")
        unknown = tuple(key for key in node.values if key not in known)
        for key in required:
            if key not in node.values:
                raise _missing_key_error(key, node.line, unknown)
        for key in unknown:
            message = f"{label} has an unknown key `{key}`, which Slurm silently ignores."
            line = node.key_lines[key]
            self.notes.append(
                Problem(
                    RuleId.UNKNOWN_NAME, message, RESOURCES_FILE, line, suggest_choice(key, known), "warning"
                )
            )
        return node.values


def _items(
    node: yaml.YamlNode | None, label: str, fix: str = "Start each item with `- `."
) -> list[yaml.YamlNode]:
    if node is None or (isinstance(node, yaml.YamlScalar) and node.is_null):
        return []
    if not isinstance(node, yaml.YamlSequence):
        raise _parse_error(f"{label} must be a list.", node.line, fix, "ESLURM_DATA_EXPECTED_LIST")
    return node.items


def _text(node: yaml.YamlNode | None, key: str) -> str:
    if node is not None and not isinstance(node, yaml.YamlScalar):
        raise _parse_error(
            f"`{key}` must be text.", node.line, "Put quotes around it.", "ESLURM_DATA_CONV_FAILED"
        )
    return node.text if node else ""


def _number(node: yaml.YamlNode | None, key: str, default: int = 0) -> int:
    text = _text(node, key)
    if node is None or not text:
        return default
    if text == "-1":
        return INFINITE
    if not re.fullmatch(r"\+?[0-9]{1,10}", text) or int(text) > INFINITE:
        message = f"`{key}` must be a whole number from 0 to {INFINITE}, not `{text[:80]}`."
        raise _parse_error(message, node.line, "For an unlimited count, use -1.", "ESLURM_DATA_CONV_FAILED")
    return int(text)


def _flag(node: yaml.YamlNode | None, key: str) -> bool:
    text = _text(node, key).lower()
    if node is None or text in ("", "0", "1"):
        return text == "1"
    if text not in _BOOLEANS:
        raise _parse_error(f"`{key}` must be true or false.", node.line, "", "ESLURM_DATA_CONV_FAILED")
    return _BOOLEANS[text]
