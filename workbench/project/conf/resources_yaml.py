"""resources.yaml as typed settings, read as Slurm's data parser reads it."""

import re
from collections.abc import Iterator, Mapping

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
_TRUTH = {"true": True, "yes": True, "y": True, "t": True, "on": True}
_TRUTH |= {"false": False, "no": False, "n": False, "f": False, "off": False}


def read_resources(files: Mapping[str, bytes], conf: SlurmConf) -> tuple[ResourceConf, ...]:
    """Raises ConfigRefused with slurmctld's log lines. Faults of a plugin show only when it is loaded."""
    merged: dict[str, tuple[ResourceConf, list[LayerDraft]]] = {}
    for resource, drafts in _Reader(files).resources:
        first, layers = merged.setdefault(resource.name, (resource, []))
        if resource.name in conf.licenses or first.mode != resource.mode:
            other = (
                "a license in slurm.conf" if resource.name in conf.licenses else "a resource of another mode"
            )
            text = f"_foreach_license_set_hres HRES Mode mismatch {resource.name}"
            log = [text] if resource.named else [text, "Can't set hres_id or bitmap"]
            raise rejection(f"`{resource.name}` is also {other}.", resource.line, "Rename one of them.", *log)
        if first.named != resource.named and drafts:
            raise _missing("layer_name", (drafts if first.named else layers or drafts)[0].line)
        layers += drafts
    rank = {node.name: rank for rank, node in enumerate(conf.nodes)}
    return tuple(
        replace(resource, layers=arrange_layers(resource, drafts, rank))
        for resource, drafts in merged.values()
        if drafts
    )


def resource_notes(files: Mapping[str, bytes]) -> list[Problem]:
    """What Slurm drops in silence, or the workbench leaves out, in a file that `read_resources` took."""
    return _Reader(files).notes


def referenced_nodes(files: Mapping[str, bytes]) -> Iterator[str]:
    try:
        resources = _Reader(files).resources
    except ConfigRejected:  # read_resources will say why.
        resources = []
    return (node for _, drafts in resources for draft in drafts for node in draft.layer.nodes)


def _unreadable(message: str, line: int | None, fix: str, code: str, *errors: str) -> ConfigRejected:
    fatal = f"Something wrong with reading {RESOURCES_FILE}: {code_text(codes_by_name()[code])}"
    return rejection(message, line, fix, *errors, fatal)


def _missing(key: str, line: int, present: tuple[str, ...] = ()) -> ConfigRejected:
    close = closest_match(key, present)
    fix = f"Is `{close}` a misspelling of it?" if close else f"Add `{key}: …`."
    error = f"Missing required field '{key}' in dictionary"
    return _unreadable(f"This item lacks `{key}`.", line, fix, "ESLURM_DATA_PATH_NOT_FOUND", error)


class _Reader:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.notes: list[Problem] = []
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
            raise _unreadable(problem.message, problem.line, problem.fix, "ESLURM_DATA_CONV_FAILED") from None
        self.resources = [self._resource(item) for item in _items(root, "The file")]

    def _resource(self, node: yaml.YamlNode) -> tuple[ResourceConf, list[LayerDraft]]:
        keys = self._keys(node, "A resource", _RESOURCE_KEYS, ("resource", "mode", "layers"))
        mode = _text(keys["mode"], "mode")
        if mode.upper() not in _MODES:
            fix = "Use MODE_1, MODE_2 or MODE_3."
            raise _unreadable(f"`{mode}` is no mode.", keys["mode"].line, fix, "ESLURM_DATA_FLAGS_INVALID")
        if topology := keys.get("topology"):
            message = "`topology` is not simulated: nodes are chosen without regard to blocks."
            self.notes.append(
                Problem(RuleId.NOT_MODELLED, message, RESOURCES_FILE, topology.line, severity="note")
            )
        items = _items(keys["layers"], "`layers`")
        named = "plugin" in keys or any(
            isinstance(i, yaml.YamlMapping) and "layer_name" in i.values for i in items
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
        keys = self._keys(node, "`plugin`", _PLUGIN_KEYS, ("type",))
        return PluginConf(
            type=_text(keys["type"], "type"),
            config={
                name: _text(value, "value") for name, value in self._pairs(keys.get("config"), "`config`")
            },
            maintenance_cycle=_number(keys.get("maintenance_cycle"), "maintenance_cycle"),
            maintenance_timeout=_number(keys.get("maintenance_timeout"), "maintenance_timeout", 3),
            line=node.line,
        )

    def _layer(self, node: yaml.YamlNode, named: bool) -> LayerDraft:
        keys = self._keys(node, "A layer", _LAYER_KEYS, ("layer_name",) if named else ("nodes",))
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
                message, fix = f"This is not a host list: {error}.", 'Write it like "n[1-4,7]", in quotes.'
                raise _unreadable(message, item.line, fix, "ESLURM_DATA_CONV_FAILED") from None
            self._memberships += len(hosts)
            if self._memberships > MAX_MEMBERSHIPS:
                raise InputTooLarge(
                    f"The layers hold more than {MAX_MEMBERSHIPS:,} nodes in all.",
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
            keys = self._keys(item, f"An item of {label}", ("name", "value"), ("name", "value"))
            yield _text(keys["name"], "name"), keys["value"]

    def _keys(
        self, node: yaml.YamlNode, label: str, known: tuple[str, ...], required: tuple[str, ...]
    ) -> dict[str, yaml.YamlNode]:
        if not isinstance(node, yaml.YamlMapping):
            message, fix = f"{label} must hold keys and values.", f"It needs: {', '.join(required)}."
            raise _unreadable(message, node.line, fix, "ESLURM_DATA_EXPECTED_DICT")
        unknown = tuple(key for key in node.values if key not in known)
        for key in required:
            if key not in node.values:
                raise _missing(key, node.line, unknown)
        for key in unknown:
            message = f"{label} has no key `{key}`. Slurm drops it without a word."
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
        raise _unreadable(f"{label} must be a list.", node.line, fix, "ESLURM_DATA_EXPECTED_LIST")
    return node.items


def _text(node: yaml.YamlNode | None, key: str) -> str:
    if node is not None and not isinstance(node, yaml.YamlScalar):
        raise _unreadable(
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
        message = f"`{key}` must be a whole number of at most {INFINITE}, not `{text[:80]}`."
        raise _unreadable(message, node.line, "A count of -1 is unlimited.", "ESLURM_DATA_CONV_FAILED")
    return int(text)


def _flag(node: yaml.YamlNode | None, key: str) -> bool:
    text = _text(node, key).lower()
    if node is None or text in ("", "0", "1"):
        return text == "1"
    if text not in _TRUTH:
        raise _unreadable(f"`{key}` must be true or false.", node.line, "", "ESLURM_DATA_CONV_FAILED")
    return _TRUTH[text]
