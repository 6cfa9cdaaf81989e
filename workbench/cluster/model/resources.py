"""Plain licenses and hierarchical resources: their layers, and what jobs are charged."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from workbench.cluster.model.licenses import (
    InvalidLicenseRequest,
    LayerCharge,
    LicenseCharge,
    LicenseDemand,
    LicenseRequest,
    parse_license_request,
)
from workbench.cluster.model.node import NodeTable
from workbench.project.settings import ResourceConf
from workbench.sim import Sim
from workbench.slurm.constants import INFINITE
from workbench.slurm.hostlist import compress
from workbench.trace.events import Cause, LayerChanged

PLAIN_LICENSE = 0  # The mode of a plain license, which has one layer without a name.


class Layer(Struct, eq=False):
    name: str
    count: int
    mask: int = 0
    nodes: str = ""  # Ranged.
    base: tuple[tuple[str, int], ...] = ()
    base_usage: int = 0  # In mode 3, with that of the layers below.
    parent: Layer | None = None
    disabled: bool = False
    used: int = 0

    @property
    def total(self) -> int:
        return INFINITE if self.count == INFINITE else self.count - self.base_usage

    @property
    def free(self) -> int:
        return INFINITE if self.count == INFINITE else max(0, self.count - self.base_usage - self.used)

    def path_to_root(self) -> Iterator[Layer]:
        layer: Layer | None = self
        while layer:
            yield layer
            layer = layer.parent


class Resource(Struct, eq=False):
    name: str
    mode: int
    layers: list[Layer]
    conf: ResourceConf | None = None
    disabled: bool = False
    leaves: list[Layer] = field(default_factory=list)
    by_folded_name: dict[str, Layer] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.by_folded_name = {layer.name.lower(): layer for layer in reversed(self.layers)}

    def layer(self, name: str) -> Layer | None:
        return self.by_folded_name.get(name.lower())

    def update_base_usage(self) -> None:
        for layer in self.layers:
            layer.base_usage = 0
        for layer in self.layers:
            for above in layer.path_to_root():
                above.base_usage += sum(amount for _, amount in layer.base)

    def eligible_nodes(self, count: int) -> int:
        """The nodes that qualify for a request; a count of 0 asks only which are enabled."""
        if self.mode == PLAIN_LICENSE:
            return -1
        held = barred = 0
        for layer in self.layers:
            if self.usable(layer, count):
                held |= layer.mask
            elif self.mode != 1:
                barred |= layer.mask
        return held & ~barred

    def usable(self, layer: Layer, count: int) -> bool:
        return not (self.disabled or layer.disabled) and count <= layer.free


class ResourceTable:
    """All of them, licenses first and then in the file's order. Made anew at each start of slurmctld."""

    def __init__(
        self, sim: Sim, nodes: NodeTable, licenses: dict[str, int], confs: Iterable[ResourceConf]
    ) -> None:
        self._sim = sim
        self._nodes = nodes
        self.by_name = {
            name: Resource(name, PLAIN_LICENSE, [Layer("", count)]) for name, count in licenses.items()
        }
        self.by_name |= {conf.name: self._build(conf) for conf in confs}

    def __iter__(self) -> Iterator[Resource]:
        return iter(self.by_name.values())

    def _build(self, conf: ResourceConf) -> Resource:
        layers = {
            spec.name: Layer(
                spec.name,
                spec.count,
                self._nodes.mask(spec.nodes),
                compress(spec.nodes),
                spec.base,
                disabled=spec.disabled,
            )
            for spec in conf.layers
        }
        resource = Resource(conf.name, conf.mode, list(layers.values()), conf, conf.disabled)
        for spec in conf.layers:
            layers[spec.name].parent = resource.layer(spec.parent)
        parents = {layer.parent for layer in resource.layers}
        resource.leaves = [layer for layer in resource.layers if layer not in parents]
        resource.update_base_usage()
        return resource

    def parse_request(self, text: str) -> LicenseRequest:
        """Raises BadRequest for one that Slurm refuses before any plugin sees it."""
        request = parse_license_request(text, self._variable)
        for demand in request.demands:
            resource = self.by_name.get(demand.name)
            if resource is None:
                raise InvalidLicenseRequest(f"there is no license or resource {demand.name}")
            if demand.args and resource.mode == PLAIN_LICENSE:
                raise InvalidLicenseRequest(f"the plain license {demand.name} takes no arguments")
            measure = resource.layers[-1:] if resource.mode == 3 else resource.layers[:1]
            if demand.count > sum(layer.total for layer in measure):
                which = {PLAIN_LICENSE: "total", 3: "root layer"}.get(resource.mode, "first layer")
                raise InvalidLicenseRequest(
                    f"{demand.count} is more than the {which} of {demand.name} offers"
                )
        if sum(self.by_name[demand.name].mode == 3 for demand in request.demands) > 1:
            raise InvalidLicenseRequest("a job may ask for only one mode 3 resource")
        return request

    def _variable(self, resource_name: str, name: str) -> int | None:
        resource = self.by_name.get(resource_name)
        return resource.conf.variables.get(name) if resource and resource.conf else None

    def plan_charge(self, demand: LicenseDemand, mask: int) -> LicenseCharge:
        """What a job on these nodes would be charged."""
        resource = self.by_name[demand.name]
        touched = [layer for layer in resource.layers if layer.mask & mask or resource.mode == PLAIN_LICENSE]
        if resource.mode == 1:
            touched = [next(layer for layer in touched if resource.usable(layer, demand.count))]
        layers = tuple(
            LayerCharge(
                layer.name,
                demand.count * ((layer.mask & mask).bit_count() if resource.mode == 3 else 1),
                compress(self._nodes.names(layer.mask & mask)),
            )
            for layer in touched
        )
        if resource.conf and resource.conf.named:
            where = "(" + ",".join(f"{part.layer}*{part.amount}" for part in layers) + ")"
        else:
            where = f"({touched[0].nodes})" if resource.mode == 1 else ""
        return LicenseCharge(demand, layers, f"{demand.name}{where}:{demand.count}{demand.args_text}")

    def book_charges(
        self, job_id: int, charges: Iterable[LicenseCharge], cause: Cause, taken: bool = True
    ) -> None:
        """Take a job's charges or give them back. Layers that are no longer configured are passed over."""
        for charge in charges:
            resource = self.by_name.get(charge.demand.name)
            for part in charge.layers:
                if resource and (layer := resource.layer(part.layer)):
                    layer.used += part.amount if taken else -part.amount
                    self.record_layer(resource, layer, cause, job_id, part.amount if taken else 0)

    def set_disabled(self, resource: Resource, layer: Layer, disabled: bool, cause: Cause) -> None:
        layer.disabled = disabled
        self.record_layer(resource, layer, cause)

    def record_layer(
        self, resource: Resource, layer: Layer, cause: Cause, job_id: int | None = None, share: int = 0
    ) -> None:
        self._sim.record(
            LayerChanged(
                resource.name,
                layer.name,
                "license" if resource.mode == PLAIN_LICENSE else f"mode {resource.mode}",
                None if layer.count == INFINITE else layer.total,
                layer.used,
                cause,
                layer.nodes,
                layer.parent.name if layer.parent else "",
                layer.disabled or resource.disabled,
                job_id,
                share,
            )
        )
