"""Builds the tables that hres hooks receive as arguments."""

from msgspec import Struct

from workbench.cluster.model.job import Allocation
from workbench.cluster.model.licenses import LicenseCharge
from workbench.cluster.model.resources import Resource
from workbench.lua.runtime.values import LargeRecord
from workbench.lua.scripts.call_site import CallSite
from workbench.plugins.hres.default_project import BUILT_IN_SCRIPT
from workbench.project.settings import PROJECT_ROOT

Table = dict[str, object]
_MANY_LAYERS = 16


class ResourcePrep(Struct, eq=False):
    """An allocation's share of one resource: the `prep` argument. Slurm saves it and sends it to nodes."""

    allocation: Allocation
    charge: LicenseCharge
    config: dict[str, str]
    payload: bytes | None = None
    async_running: bool = False
    _record: LargeRecord | None = None

    @property
    def name(self) -> str:
        return self.charge.demand.name

    def table(self) -> Table | LargeRecord:
        if len(self.charge.layers) < _MANY_LAYERS:
            return self._entries()
        # Every node gets all layers, so building them for each call would take quadratic time.
        if (
            self._record is None
            or self._record.entries["payload"] != self.payload
            or self._record.entries["async_running"] != self.async_running
        ):
            self._record = LargeRecord(self._entries(), lazy_field="layers")
        return self._record

    def _entries(self) -> Table:
        return {
            "name": self.name,
            "payload": self.payload,
            "config": self.config,
            "plugin_args": self.charge.demand.args,
            "layers": [
                {"count": part.amount, "name": part.layer, "nodes": part.nodes} for part in self.charge.layers
            ],
            "async_running": self.async_running,
        }

    def call_site(self, locked: bool = False, job_step: str = "", task: int | None = None) -> CallSite:
        return CallSite(
            job=self.allocation.job.id,
            job_step=job_step,
            task=task,
            resource=self.name,
            payload=self.payload,
            locked=locked,
            built_in=is_built_in(self.config),
        )


def is_built_in(config: dict[str, str]) -> bool:
    return config.get("path") == f"{PROJECT_ROOT}/{BUILT_IN_SCRIPT}"


def preps_of(alloc: Allocation) -> list[ResourcePrep]:
    """Return the allocation's preps, in the order of resources.yaml."""
    preps = alloc.plugin_data.setdefault("hres", [])
    assert isinstance(preps, list)
    return preps


def job_table(alloc: Allocation, nodes: str = "", end_time: int = 0) -> Table:
    """Return the `job` argument of a node hook."""
    job = alloc.job
    return {
        "job_id": job.id,
        "sluid": alloc.sluid,
        "user_id": job.user.uid,
        "user_name": job.user.name,
        "group_id": job.request.group_id,
        "account": job.request.account,
        "partition": alloc.partition,
        "nodes": nodes or alloc.nodes,
        "end_time": end_time or alloc.end_time,
    }


def controller_job_table(alloc: Allocation) -> Table:
    """Return the `job` argument of a hook in slurmctld, which may not know the owner's name."""
    return job_table(alloc) | ({} if alloc.job.has_user_name else {"user_name": None})


def layer_tables(resource: Resource) -> list[Table]:
    return [
        {
            "disable_layer": layer.disabled,
            "name": layer.name,
            "nodes": layer.nodes or None,
            "total": layer.total,
            "used": layer.used,
        }
        for layer in resource.layers
    ]
