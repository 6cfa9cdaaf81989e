"""`scontrol update HRESName=...`: changes to a resource that last until the next restart."""

from msgspec import Struct

from workbench.cluster.model.request import SlurmError
from workbench.cluster.model.resources import PLAIN_LICENSE, Layer, Resource
from workbench.cluster.slurmctld.controller import Controller
from workbench.project.settings import User
from workbench.slurm.constants import INFINITE
from workbench.slurm.hostlist import BadHostlist, compress, expand


class ResourceUpdate(Struct, frozen=True):
    """The changes that one `scontrol update HRESName=...` command requests."""

    name: str
    layer: str | None = None
    count: int | None = None  # INFINITE if the user gave -1.
    nodes: str | None = None  # A host list, with an optional prefix + or -.
    base: tuple[tuple[str, int], ...] | None = None
    disable_layer: str | None = None  # The text that the user typed. It is validated later.
    disable_hres: str | None = None


def update_resource(controller: Controller, update: ResourceUpdate, user: User) -> None:
    """Apply the update, or raise SlurmError and change nothing."""
    if not controller.is_administrator(user):
        raise SlurmError("ESLURM_USER_ID_MISSING")
    resource = controller.resources.by_name.get(update.name)
    if resource is None or resource.mode == PLAIN_LICENSE:
        raise SlurmError("ESLURM_INVALID_HRES_NAME")
    disable_hres, disable_layer = _parse_flag(update.disable_hres), _parse_flag(update.disable_layer)
    layer = None if update.layer is None else resource.layer(update.layer)
    if update.layer is not None and layer is None:
        raise SlurmError("ESLURM_INVALID_HRES_NAME")
    if layer is None and any(
        value is not None for value in (update.count, update.nodes, update.base, disable_layer)
    ):
        raise SlurmError("ESLURM_HRES_MISSING_LAYER_NAME")

    def snapshot(member: Layer) -> tuple[object, ...]:
        return member.total, member.mask, member.disabled or resource.disabled

    before = [snapshot(member) for member in resource.layers]
    if layer:
        mask = None if update.nodes is None else _new_mask(controller, resource, layer, update.nodes)
        _resize(resource, layer, update)
        if mask is not None:
            _set_layer_nodes(controller, resource, layer, mask)
        layer.disabled = layer.disabled if disable_layer is None else disable_layer
    resource.disabled = resource.disabled if disable_hres is None else disable_hres
    for member, old in zip(resource.layers, before, strict=True):
        if snapshot(member) != old:
            controller.resources.record_layer(
                resource, member, controller.cause(f"{user.name} changed the resource with scontrol")
            )
    controller.queue.request_pass()


def _parse_flag(text: str | None) -> bool | None:
    if text is not None and text.lower() not in ("true", "false"):
        raise SlurmError("ESLURM_HRES_INVALID_DISABLE")
    return None if text is None else text.lower() == "true"


def _new_mask(controller: Controller, resource: Resource, layer: Layer, text: str) -> int:
    if layer not in resource.leaves:
        raise SlurmError("ESLURM_HRES_MODE3_NON_LEAF")
    try:
        named = controller.nodes.mask(expand(text.lstrip("+-"))) if text else 0
    except (KeyError, BadHostlist):
        raise SlurmError("ESLURM_INVALID_HRES_NODES") from None
    mask = {"+": layer.mask | named, "-": layer.mask & ~named}.get(text[:1], named)
    if resource.mode == 3 and any(leaf.mask & mask for leaf in resource.leaves if leaf is not layer):
        raise SlurmError("ESLURM_HRES_MODE3_OVERLAP")
    return mask


def _resize(resource: Resource, layer: Layer, update: ResourceUpdate) -> None:
    old = layer.count, layer.base
    layer.count = layer.count if update.count is None else update.count
    layer.base = layer.base if update.base is None else update.base
    resource.update_base_usage()
    overflow = any(ancestor.base_usage >= INFINITE for ancestor in layer.path_to_root())
    if overflow or any(ancestor.base_usage > ancestor.count for ancestor in layer.path_to_root()):
        layer.count, layer.base = old
        resource.update_base_usage()
        raise SlurmError("ESLURM_HRES_BASE_OVERFLOW" if overflow else "ESLURM_INVALID_HRES_COUNT")


def _set_layer_nodes(controller: Controller, resource: Resource, layer: Layer, mask: int) -> None:
    dropped = layer.mask & ~mask
    for ancestor in layer.path_to_root():
        ancestor.mask = ancestor.mask & ~dropped | mask
        ancestor.nodes = compress(controller.nodes.names(ancestor.mask))
