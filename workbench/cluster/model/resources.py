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
from workbench.sim import Lock, Sim
from workbench.slurm.constants import INFINITE
from workbench.slurm.hostlist import compress
from workbench.trace.events import Cause, LayerChanged

PLAIN_LICENSE = 0  # The mode of a plain license, which has one layer without a name.


class Layer(Struct, eq=False):
    """A layer of a resource: a set of nodes, and the amounts that are configured and in use on them."""

    name: str
    count: int
    mask: int = 0
    nodes: str = ""  # A host list, such as "n[1-4]".
    base: tuple[tuple[str, int], ...] = ()
    base_usage: int = 0  # In mode 3, this includes the base usage of the layers below.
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
    """A hierarchical resource or a plain license, with its layers."""

    name: str
    mode: int
    layers: list[Layer]
    conf: ResourceConf | None = None
    disabled: bool = False
    leaves: list[Layer] = field(default_factory=list)
    by_lowercase_name: dict[str, Layer] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.by_lowercase_name = {layer.name.lower(): layer for layer in reversed(self.layers)}

    def layer(self, name: str) -> Layer | None:
        return self.by_lowercase_name.get(name.lower())

    def update_base_usage(self) -> None:
        for layer in self.layers:
            layer.base_usage = 0
        for layer in self.layers:
            for ancestor in layer.path_to_root():
                ancestor.base_usage += sum(amount for _, amount in layer.base)

    def eligible_nodes(self, count: int) -> int:
        """Return the mask of the nodes on which `count` is available. With 0, return the enabled nodes."""
        if self.mode == PLAIN_LICENSE:
            return -1
        included = excluded = 0
        for layer in self.layers:
            if self.usable(layer, count):
                included |= layer.mask
            elif self.mode != 1:
                excluded |= layer.mask
        return included & ~excluded

    def usable(self, layer: Layer, count: int) -> bool:
        return not (self.disabled or layer.disabled) and count <= layer.free


class ResourceTable:
    """All licenses, followed by the hierarchical resources. It is rebuilt at each start of slurmctld."""

    def __init__(
        self, sim: Sim, nodes: NodeTable, licenses: dict[str, int], confs: Iterable[ResourceConf]
    ) -> None:
        self._sim = sim
        self._nodes = nodes
        self.lock = Lock(sim, "the license lock")
        self.by_name = {
            name: Resource(name, PLAIN_LICENSE, [Layer("", count)]) for name, count in licenses.items()
        }
        self.by_name |= {conf.name: self._build(conf) for conf in confs}

    def __iter__(self) -> Iterator[Resource]:
        return iter(self.by_name.values())

    def _build(self, conf: ResourceConf) -> Resource:
        layers = {
            spec.name: Layer(
                name=spec.name,
                count=spec.count,
                mask=self._nodes.mask(spec.nodes),
                nodes=compress(spec.nodes),
                base=spec.base,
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
        """Parse a request. Raises InvalidLicenseRequest if Slurm rejects it before plugins run."""
        request = parse_license_request(text, self._variable)
        for demand in request.demands:
            resource = self.by_name.get(demand.name)
            if resource is None:
                raise InvalidLicenseRequest(f"no license or resource named {demand.name} is configured")
            if demand.args and resource.mode == PLAIN_LICENSE:
                raise InvalidLicenseRequest(f"the plain license {demand.name} does not accept arguments")
            # The build of Slurm that has no layer names accepts such a request.
            if request.any_of and resource.conf and resource.conf.named:
                raise InvalidLicenseRequest(
                    f"the hierarchical resource {demand.name} cannot be part of a request with `|`"
                )
            limiting_layers = resource.layers[-1:] if resource.mode == 3 else resource.layers[:1]
            if demand.count > (total := sum(layer.total for layer in limiting_layers)):
                where = {PLAIN_LICENSE: "in total", 3: "in its root layer"}.get(
                    resource.mode, "in its first layer"
                )
                raise InvalidLicenseRequest(
                    f"the job requests {demand.count} of {demand.name}, which has only {total} {where}"
                )
        if sum(self.by_name[demand.name].mode == 3 for demand in request.demands) > 1:
            raise InvalidLicenseRequest("a job may request only one mode 3 resource")
        return request

    def _variable(self, resource_name: str, name: str) -> int | None:
        resource = self.by_name.get(resource_name)
        return resource.conf.variables.get(name) if resource and resource.conf else None

    def plan_charge(self, demand: LicenseDemand, mask: int) -> LicenseCharge:
        """Return what a job on these nodes would be charged, without charging it."""
        resource = self.by_name[demand.name]
        charged = [layer for layer in resource.layers if layer.mask & mask or resource.mode == PLAIN_LICENSE]
        if resource.mode == 1:
            charged = [next(layer for layer in charged if resource.usable(layer, demand.count))]
        layers = tuple(
            LayerCharge(
                layer.name,
                demand.count * ((layer.mask & mask).bit_count() if resource.mode == 3 else 1),
                compress(self._nodes.names(layer.mask & mask)),
            )
            for layer in charged
        )
        if resource.conf and resource.conf.named:
            where = "(" + ",".join(f"{part.layer}*{part.amount}" for part in layers) + ")"
        else:
            where = f"({charged[0].nodes})" if resource.mode == 1 else ""
        return LicenseCharge(demand, layers, f"{demand.name}{where}:{demand.count}{demand.args_text}")

    def book_charges(
        self, job_id: int, charges: Iterable[LicenseCharge], cause: Cause, taken: bool = True
    ) -> None:
        """Charge a job, or release its charges if `taken` is False. Removed layers are skipped."""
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
                resource=resource.name,
                layer=layer.name,
                mode="license" if resource.mode == PLAIN_LICENSE else f"mode {resource.mode}",
                total=None if layer.count == INFINITE else layer.total,
                used=layer.used,
                cause=cause,
                nodes=layer.nodes,
                parent=layer.parent.name if layer.parent else "",
                disabled=layer.disabled or resource.disabled,
                job=job_id,
                share=share,
            )
        )
