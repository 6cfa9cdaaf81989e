"""The burst buffer pools that the script reports, and the space that jobs use in them."""

from msgspec import Struct

from workbench.cluster.slurmctld.controller import Controller
from workbench.lua.slurm_api.json_text import read_json
from workbench.trace.events import Cause, LayerChanged


class BufferPool(Struct):
    """One pool's size and usage, in bytes."""

    granularity: int = 1
    total: int = 0
    used: int = 0  # The space that Slurm has allocated to jobs.
    unfree: int = 0  # The space that the script reported as not free, adjusted by later allocations.

    @property
    def available(self) -> int:
        return self.total - max(self.used, self.unfree)


class BufferPools:
    """All pools, by name. It is created again whenever slurmctld starts."""

    def __init__(self, controller: Controller, configured: dict[str, int]) -> None:
        self.by_name = {name: BufferPool(total=total) for name, total in configured.items()}
        self._controller = controller
        for name in self.by_name:
            self._record_change(name, Cause("slurmctld read its configuration"))

    def charge(self, name: str, change: int, job_id: int, share: int, cause: Cause) -> None:
        if pool := self.by_name.get(name):
            pool.used, pool.unfree = max(0, pool.used + change), max(0, pool.unfree + change)
            self._record_change(name, cause, job_id, share)

    def update(self, response: str, cause: Cause) -> None:
        """Update the pools from the response of a successful slurm_bb_pools call."""
        log = self._controller.log
        entries = self._parse_entries(response)
        before = {name: (pool.total, pool.available) for name, pool in self.by_name.items()}
        for name, entry in entries.items():
            pool = self.by_name.setdefault(name, BufferPool())
            quantity = _as_count(entry.get("quantity")) or 0
            pool.granularity = _as_count(entry.get("granularity")) or 1
            pool.total = quantity * pool.granularity
            if (free := _as_count(entry.get("free"))) is not None:
                if free > quantity:
                    log.error(f"Underflow on pool={name}: Free space={free} bigger than quantity={quantity}")
                pool.unfree = max(0, quantity - free) * pool.granularity
        for name, pool in self.by_name.items():
            if entries and name not in entries and pool.total:
                log.error(f"Pool {name} is no longer reported by the system, setting size to zero")
                pool.total = pool.used = pool.unfree = 0
            if before.get(name) != (pool.total, pool.available):
                self._record_change(name, cause)
                self._controller.queue.request_pass()

    def _parse_entries(self, response: str) -> dict[str, dict[str, object]]:
        if not response:
            return {}
        try:
            document = read_json(response)
        except ValueError:
            self._controller.log.error(f'_bb_get_pools: Problem parsing "{response}": Failure during parsing')
            return {}
        listed = document.get("pools") if isinstance(document, dict) else None
        entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
        if not entries or not all(isinstance(entry.get("id"), str) for entry in entries):
            self._controller.log.error(
                f'_bb_get_pools: Did not find a list of pools with ids in "{response}"'
            )
            return {}
        return {entry["id"]: entry for entry in entries}

    def _record_change(self, name: str, cause: Cause, job_id: int | None = None, share: int = 0) -> None:
        pool = self.by_name[name]
        taken = max(pool.used, pool.unfree)
        event = LayerChanged("burst buffer", name, "pool", pool.total, taken, cause, job=job_id, share=share)
        self._controller.sim.record(event)


def _as_count(value: object) -> int | None:
    return max(0, value) if isinstance(value, int) and not isinstance(value, bool) else None
