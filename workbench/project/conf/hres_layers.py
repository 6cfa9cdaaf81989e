"""Checks a resource's layers as slurmctld does at its start, and puts them in layer order."""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from workbench.project.settings import ConfigRejected, LayerConf, ResourceConf
from workbench.slurm.hostlist import compress, node_sort_key
from workbench.util.text import suggest_choice

RESOURCES_FILE = "resources.yaml"
MAX_DEPTH = 16
_RESERVED = ",;|:=()*"
_NO_BITMAP = "Can't set hres_id or bitmap"


class LayerDraft(Struct, eq=False):
    layer: LayerConf
    line: int
    parent: "LayerDraft | None" = None
    depth: int = 1

    @property
    def name(self) -> str:
        return self.layer.name


def rejection(message: str, line: int | None, fix: str, *log: str) -> ConfigRejected:
    """The last line of `log` is the fatal one."""
    errors = [("error", text) for text in log[:-1]]
    return ConfigRejected(message, RESOURCES_FILE, line, fix).with_log(*errors, ("fatal", log[-1]))


def arrange_layers(
    resource: ResourceConf, drafts: list[LayerDraft], rank: dict[str, int]
) -> tuple[LayerConf, ...]:
    """`rank` has each node's place in the cluster's order."""
    for draft in drafts:
        _place_nodes(resource, draft, rank)
    (_check_names if resource.named else _check_distinct)(resource, drafts)
    if resource.mode == 3:
        (_link_by_name if resource.named else _link_by_nodes)(resource, drafts)
        drafts = _leaves_first(resource, drafts)
        if resource.named:
            _gather_nodes(resource, drafts, rank)
    _check_base(resource, drafts)
    return tuple(replace(draft.layer, parent=draft.parent.name if draft.parent else "") for draft in drafts)


def _place_nodes(resource: ResourceConf, draft: LayerDraft, rank: dict[str, int]) -> None:
    layer = draft.layer
    where = f"_foreach_license_set_hres: HRES={resource.name} layer={layer.name}"
    if layer.parent and resource.mode != 3:
        fatal = f"{where} parent specified for non-mode 3 HRES"
        raise rejection("Only a MODE_3 layer has a parent.", draft.line, "Remove `parent_name`.", fatal)
    if unknown := compress(node for node in layer.nodes if node not in rank):
        errors = [
            f'node_name2bitmap: invalid node specified: "{next(n for n in layer.nodes if n not in rank)}"'
        ]
        listed = compress(sorted(layer.nodes, key=node_sort_key))
        fatal = f"{where} can't set node_bitmap for nodes={listed}" if resource.named else _NO_BITMAP
        message = f"slurm.conf does not declare `{unknown[:80]}`."
        raise rejection(message, draft.line, "Add a NodeName line, or take it out here.", *errors, fatal)
    nodes = tuple(sorted(layer.nodes, key=rank.__getitem__))
    draft.layer = replace(layer, nodes=nodes, name=layer.name if resource.named else compress(nodes))


def _check_names(resource: ResourceConf, drafts: list[LayerDraft]) -> None:
    seen = set()
    for draft in drafts:
        name = draft.name
        if not name or any(character in _RESERVED or character.isspace() for character in name):
            fatal = (
                f"HRES layer_name '{name}' contains one of the reserved characters "
                f'"{_RESERVED}" or whitespace'
            )
            fix = f"Use no white space and none of {' '.join(_RESERVED)}."
            raise rejection(f"`{name}` cannot be a layer's name.", draft.line, fix, fatal)
        if name.lower() in seen:
            message = f"`{resource.name}` has two layers named `{name}`; case does not count."
            raise rejection(message, draft.line, "Rename one.", f"Detected duplicate HRES layer_name: {name}")
        seen.add(name.lower())


def _check_distinct(resource: ResourceConf, drafts: list[LayerDraft]) -> None:
    seen = {""}
    for draft in drafts:
        if draft.name in seen:
            message = "A layer without a name is known by its nodes, so it needs a list of its own."
            error = f"_foreach_license_set_hres HRes {resource.name} duplicate layer"
            raise rejection(message, draft.line, "Give every layer a `layer_name`.", error, _NO_BITMAP)
        seen.add(draft.name)


def _bad_tree(message: str, draft: LayerDraft, fix: str, error: str) -> ConfigRejected:
    return rejection(message, draft.line, fix, f"_foreach_license_set_mode3{error}", "Can't set MODE3")


def _check_one_root(resource: ResourceConf, roots: list[LayerDraft], fix: str) -> None:
    if len(roots) > 1:
        message = f"`{resource.name}` has two roots, `{roots[0].name}` and `{roots[1].name}`."
        raise _bad_tree(message, roots[1], fix, f" {resource.name} isn't a rooted tree")


def _link_by_name(resource: ResourceConf, drafts: list[LayerDraft]) -> None:
    by_name = {draft.name.lower(): draft for draft in drafts}
    hres = f"HRES={resource.name}"
    roots = []
    for draft in drafts:
        wanted = draft.layer.parent
        parent = draft.parent = by_name.get(wanted.lower())
        if not wanted:
            roots.append(draft)
            _check_one_root(resource, roots, "Give every layer but one a `parent_name`.")
        elif parent is None:
            error = f": {hres} layer={draft.name}: could not find parent={wanted}"
            fix = suggest_choice(wanted, [other.name for other in drafts if other is not draft])
            raise _bad_tree(f"No layer is named `{wanted}`.", draft, fix, error)
        elif parent is draft:
            error = f": Mode 3 {hres} layer={draft.name} parent specified as self"
            raise _bad_tree(
                f"`{draft.name}` is its own parent.", draft, "The root has no `parent_name`.", error
            )
        elif parent.layer.nodes:
            error = (
                f": Mode 3 {hres} non-leaf layer={parent.name} defined nodes, only leaves can define nodes"
            )
            message = f"`{parent.name}` is a parent, so it cannot list nodes."
            raise _bad_tree(message, parent, "Remove its `nodes`: it has those of its children.", error)


def _link_by_nodes(resource: ResourceConf, drafts: list[LayerDraft]) -> None:
    holders: dict[
        str, list[tuple[LayerDraft, set[str]]]
    ] = {}  # The larger layers that hold a node, smallest last.
    for draft in sorted(drafts, key=lambda draft: -len(draft.layer.nodes)):
        nodes = set(draft.layer.nodes)
        candidates = reversed(holders.get(draft.layer.nodes[0], []))
        draft.parent = next((other for other, held in candidates if nodes <= held), None)
        for node in draft.layer.nodes:
            holders.setdefault(node, []).append((draft, nodes))
    roots = [draft for draft in drafts if draft.parent is None]
    _check_one_root(resource, roots, "Add a layer that lists the nodes of all the others.")


def _leaves_first(resource: ResourceConf, drafts: list[LayerDraft]) -> list[LayerDraft]:
    name = resource.name
    for draft in drafts:
        above = draft.parent
        while above and draft.depth <= MAX_DEPTH:
            draft.depth, above = draft.depth + 1, above.parent
        if draft.depth > MAX_DEPTH:
            log = [f"_foreach_license_set_depth: depth of HRES={name} is greater than {MAX_DEPTH}"]
            if not resource.named:
                log = [
                    f"_foreach_license_set_path depth of {name} is greater than 16",
                    "Can't set MODE3 path",
                ]
            message = f"The parents of `{draft.name}` form a cycle, or more than {MAX_DEPTH} levels."
            raise rejection(message, draft.line, "Make the layers a tree with one root.", *log)
    drafts = sorted(drafts, key=lambda draft: -draft.depth)
    parents, deepest = {draft.parent for draft in drafts}, drafts[0]
    for leaf in drafts:
        if leaf not in parents and leaf.depth != deepest.depth:
            log = [
                f"_foreach_license_mode3_uniform_depth: HRES={name} has non-uniform depth: "
                f"leaf={leaf.name} depth={leaf.depth} != leaf={deepest.name} depth={deepest.depth}",
                "MODE3 HRES is not a uniform depth tree",
            ]
            if not resource.named:
                log = [f"_foreach_license_set_cnt {name} isn't a perfect tree", "Can't set MODE3 cnt"]
            message = f"The leaf `{leaf.name}` is nearer to the root than the leaf `{deepest.name}`."
            raise rejection(message, leaf.line, "Add layers until all leaves are at one depth.", *log)
    return drafts


def _gather_nodes(resource: ResourceConf, drafts: list[LayerDraft], rank: dict[str, int]) -> None:
    owners: dict[str, LayerDraft] = {}
    for leaf in drafts:
        for node in leaf.layer.nodes:
            if (first := owners.setdefault(node, leaf)) is not leaf:
                error = (
                    f"_foreach_license_mode3_no_overlap: HRES={resource.name}: layer={first.name} "
                    f"nodes={compress(first.layer.nodes)} overlaps with layer={leaf.name} "
                    f"nodes={compress(leaf.layer.nodes)}. Mode 3 layers on the same level must be disjoint."
                )
                message = f"`{node}` is in both `{first.name}` and `{leaf.name}`."
                raise rejection(message, leaf.line, "Put each node in one leaf.", error, "Invalid MODE3")
    gathered = {draft: list(draft.layer.nodes) for draft in drafts}
    for draft in drafts:
        draft.layer = replace(draft.layer, nodes=tuple(sorted(gathered[draft], key=rank.__getitem__)))
        if draft.parent:
            gathered[draft.parent] += gathered[draft]


def _check_base(resource: ResourceConf, drafts: list[LayerDraft]) -> None:
    usage: Counter[LayerDraft | None] = Counter()
    for draft in drafts:
        usage[draft] += sum(value for _, value in draft.layer.base)
        if usage[draft] > draft.layer.count:
            function = "_set_base" if resource.named else "_foreach_license_set_base"
            error = f"{function} HRes {resource.name} base greater than total"
            message = f"The base of `{draft.name}`, {usage[draft]}, is above its count, {draft.layer.count}."
            fix = "Raise `count`. In mode 3 the base of a layer also counts in all above it."
            raise rejection(message, draft.line, fix, error, "Can't set base")
        usage[draft.parent] += usage[draft]
