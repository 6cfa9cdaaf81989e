"""Validates and sorts the layers of a resource, as slurmctld does when it starts."""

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
    """A layer that is being validated, with its line in resources.yaml and its place in the tree."""

    layer: LayerConf
    line: int
    parent: "LayerDraft | None" = None
    depth: int = 1

    @property
    def name(self) -> str:
        return self.layer.name


def rejection(message: str, line: int | None, fix: str, *log: str) -> ConfigRejected:
    """Build the error for an invalid resources.yaml. `log` has slurmctld's lines; the last one is fatal."""
    errors = [("error", text) for text in log[:-1]]
    return ConfigRejected(message, RESOURCES_FILE, line, fix).with_log(*errors, ("fatal", log[-1]))


def arrange_layers(
    resource: ResourceConf, drafts: list[LayerDraft], rank: dict[str, int]
) -> tuple[LayerConf, ...]:
    """Validate the layers and return them in Slurm's order. `rank` has the index of each node."""
    for draft in drafts:
        _resolve_nodes(resource, draft, rank)
    check_unique = _check_names if resource.named else _check_distinct
    check_unique(resource, drafts)
    if resource.mode == 3:
        link_parents = _link_by_name if resource.named else _link_by_nodes
        link_parents(resource, drafts)
        drafts = _sort_leaves_first(resource, drafts)
        if resource.named:
            _assign_nodes_to_parents(resource, drafts, rank)
    _check_base(resource, drafts)
    return tuple(replace(draft.layer, parent=draft.parent.name if draft.parent else "") for draft in drafts)


def _resolve_nodes(resource: ResourceConf, draft: LayerDraft, rank: dict[str, int]) -> None:
    layer = draft.layer
    where = f"_foreach_license_set_hres: HRES={resource.name} layer={layer.name}"
    if layer.parent and resource.mode != 3:
        fatal = f"{where} parent specified for non-mode 3 HRES"
        raise rejection("Only a MODE_3 layer can have a parent.", draft.line, "Remove `parent_name`.", fatal)
    if unknown := compress(node for node in layer.nodes if node not in rank):
        errors = [
            f'node_name2bitmap: invalid node specified: "{next(n for n in layer.nodes if n not in rank)}"'
        ]
        listed = compress(sorted(layer.nodes, key=node_sort_key))
        fatal = f"{where} can't set node_bitmap for nodes={listed}" if resource.named else _NO_BITMAP
        message = f"This layer lists `{unknown[:80]}`, which slurm.conf does not define."
        fix = "Add a NodeName line to slurm.conf, or remove the nodes from this layer."
        raise rejection(message, draft.line, fix, *errors, fatal)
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
            fix = f"Use a name without white space and without any of these characters: {' '.join(_RESERVED)}"
            raise rejection(f"`{name}` is not a valid layer name.", draft.line, fix, fatal)
        if name.lower() in seen:
            message = f"`{resource.name}` has two layers named `{name}`. Layer names are not case-sensitive."
            raise rejection(
                message, draft.line, "Rename one of them.", f"Detected duplicate HRES layer_name: {name}"
            )
        seen.add(name.lower())


def _check_distinct(resource: ResourceConf, drafts: list[LayerDraft]) -> None:
    seen = {""}
    for draft in drafts:
        if draft.name in seen:
            message = "An unnamed layer is identified by its nodes, so they must be unique and not empty."
            error = f"_foreach_license_set_hres HRes {resource.name} duplicate layer"
            raise rejection(message, draft.line, "Give every layer a `layer_name`.", error, _NO_BITMAP)
        seen.add(draft.name)


def _invalid_tree(message: str, draft: LayerDraft, fix: str, error: str) -> ConfigRejected:
    return rejection(message, draft.line, fix, f"_foreach_license_set_mode3{error}", "Can't set MODE3")


def _check_one_root(resource: ResourceConf, roots: list[LayerDraft], fix: str) -> None:
    if len(roots) > 1:
        message = f"`{resource.name}` has two root layers, `{roots[0].name}` and `{roots[1].name}`."
        raise _invalid_tree(message, roots[1], fix, f" {resource.name} isn't a rooted tree")


def _link_by_name(resource: ResourceConf, drafts: list[LayerDraft]) -> None:
    by_name = {draft.name.lower(): draft for draft in drafts}
    hres = f"HRES={resource.name}"
    roots = []
    for draft in drafts:
        parent_name = draft.layer.parent
        parent = draft.parent = by_name.get(parent_name.lower())
        if not parent_name:
            roots.append(draft)
            _check_one_root(resource, roots, "Give every layer except the root a `parent_name`.")
        elif parent is None:
            error = f": {hres} layer={draft.name}: could not find parent={parent_name}"
            fix = suggest_choice(parent_name, [other.name for other in drafts if other is not draft])
            raise _invalid_tree(f"The parent layer `{parent_name}` does not exist.", draft, fix, error)
        elif parent is draft:
            error = f": Mode 3 {hres} layer={draft.name} parent specified as self"
            raise _invalid_tree(
                f"The layer `{draft.name}` is its own parent.",
                draft,
                "Correct its `parent_name`, or remove that key if this is the root layer.",
                error,
            )
        elif parent.layer.nodes:
            error = (
                f": Mode 3 {hres} non-leaf layer={parent.name} defined nodes, only leaves can define nodes"
            )
            message = f"The layer `{parent.name}` has child layers, so it cannot list nodes."
            raise _invalid_tree(message, parent, "Remove `nodes`. It inherits its children's nodes.", error)


def _link_by_nodes(resource: ResourceConf, drafts: list[LayerDraft]) -> None:
    # For each node, the layers seen so far that contain it, smallest last.
    containing: dict[str, list[tuple[LayerDraft, set[str]]]] = {}
    for draft in sorted(drafts, key=lambda draft: -len(draft.layer.nodes)):
        nodes = set(draft.layer.nodes)
        candidates = reversed(containing.get(draft.layer.nodes[0], []))
        draft.parent = next((other for other, other_nodes in candidates if nodes <= other_nodes), None)
        for node in draft.layer.nodes:
            containing.setdefault(node, []).append((draft, nodes))
    roots = [draft for draft in drafts if draft.parent is None]
    _check_one_root(resource, roots, "Add a root layer that lists the nodes of all the other layers.")


def _sort_leaves_first(resource: ResourceConf, drafts: list[LayerDraft]) -> list[LayerDraft]:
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
            message = f"The parents of layer `{draft.name}` form a cycle or exceed {MAX_DEPTH} levels."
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
            message = f"The leaf layer `{leaf.name}` is closer to the root than the leaf `{deepest.name}`."
            raise rejection(message, leaf.line, "Add layers until all leaves have the same depth.", *log)
    return drafts


def _assign_nodes_to_parents(resource: ResourceConf, drafts: list[LayerDraft], rank: dict[str, int]) -> None:
    owners: dict[str, LayerDraft] = {}
    for leaf in drafts:
        for node in leaf.layer.nodes:
            if (first := owners.setdefault(node, leaf)) is not leaf:
                error = (
                    f"_foreach_license_mode3_no_overlap: HRES={resource.name}: layer={first.name} "
                    f"nodes={compress(first.layer.nodes)} overlaps with layer={leaf.name} "
                    f"nodes={compress(leaf.layer.nodes)}. Mode 3 layers on the same level must be disjoint."
                )
                message = f"The node `{node}` is in two leaf layers, `{first.name}` and `{leaf.name}`."
                raise rejection(message, leaf.line, "Remove it from one of them.", error, "Invalid MODE3")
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
            message = f"The base of `{draft.name}` ({usage[draft]}) exceeds its count ({draft.layer.count})."
            fix = "Raise `count` or lower `base`. In MODE_3, a layer's base also counts in its ancestors."
            raise rejection(message, draft.line, fix, error, "Can't set base")
        usage[draft.parent] += usage[draft]
