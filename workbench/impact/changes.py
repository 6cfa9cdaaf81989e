"""Describes how two results for one job differ, and finds the line that decides each difference."""

from collections.abc import Iterator

from workbench.impact.results import Change, JobOutcome
from workbench.impact.simulated_site import Rejection, SimulatedJob
from workbench.reports.values import explain_special_value
from workbench.slurm.constants import INFINITE
from workbench.trace.events import Place
from workbench.util.text import counted, one_line

# For these fields the job's final values are compared. For all others, what the scripts wrote is compared.
MAIN_FIELDS = {"account": "account", "partition": "partition", "qos": "QOS", "time_limit": "time limit"}
# The fields that can cause each of slurmctld's errors, the most likely first.
_FIELDS_BY_ERROR = {
    "ESLURM_INVALID_QOS": ("qos", "account", "partition"),
    "ESLURM_INVALID_ACCOUNT": ("account", "partition"),
    "ESLURM_INVALID_PARTITION_NAME": ("partition",),
    "ESLURM_INVALID_TIME_LIMIT": ("time_limit", "partition"),
    "ESLURM_ACCOUNTING_POLICY": ("qos", "time_limit", "account", "partition"),
    "ESLURM_INVALID_FEATURE": ("features",),
    "ESLURM_RESERVATION_INVALID": ("reservation",),
}
_INVALID_NAMES = {
    "ESLURM_INVALID_QOS": "qos",
    "ESLURM_INVALID_ACCOUNT": "account",
    "ESLURM_INVALID_PARTITION_NAME": "partition",
}
_MEMORY_FIELDS = ("pn_min_memory", "min_mem_per_cpu", "min_mem_per_node")
_MAX_VALUE_WIDTH = 60


def outcome(job: SimulatedJob, rejection: Rejection | None) -> JobOutcome:
    if rejection:
        return JobOutcome(accepted=False, error=rejection.message)
    minutes = None if job.time_limit == INFINITE else job.time_limit
    return JobOutcome(True, job.partition, job.qos, minutes, job.account)


class JobDifference:
    """Compares what the old and the new script made of one job."""

    def __init__(self, old: SimulatedJob, new: SimulatedJob) -> None:
        self._old, self._new = old, new
        self._rewritten = [
            name
            for name in sorted(old.writes.keys() | new.writes.keys())
            if _written(old, name) != _written(new, name)
            and not (name in _MEMORY_FIELDS and old.memory == new.memory)
        ]

    def changes(self, before: Rejection | None, after: Rejection | None) -> tuple[Change, ...]:
        if after and not (before and before.stops_slurmctld == after.stops_slurmctld):
            return (self._rejection(after),)
        if before and not after:
            return (Change("accepted", "are now accepted", before.place, in_old_script=bool(before.place)),)
        return () if before else tuple(self._changes_of_accepted_job())

    def _rejection(self, rejection: Rejection) -> Change:
        message = one_line(rejection.message, 200).removesuffix(".")
        if rejection.stops_slurmctld:
            return Change(
                "stops-slurmctld", f"now stop slurmctld: {message}", rejection.place, is_at_line=True
            )
        if rejection.by_script:
            text = f'are now rejected by the script: "{message}"'
            return Change("rejected", text, rejection.place, error=rejection.error, is_at_line=True)
        name = _INVALID_NAMES.get(rejection.error)
        if name in self._new.writes and name in self._rewritten:
            value = one_line(self._new.writes[name].left.strip('"'), _MAX_VALUE_WIDTH)
            message = f"invalid {MAIN_FIELDS[name]} `{value}`"
        place, in_old = self._deciding_line(*_FIELDS_BY_ERROR.get(rejection.error, ()))
        return Change("rejected", f"are now rejected: {message}", place, in_old, rejection.error)

    def _changes_of_accepted_job(self) -> Iterator[Change]:
        old, new = self._old, self._new
        if new.lua_error and not old.lua_error:
            text = f"now cause a Lua error, which Slurm ignores: {one_line(new.lua_error.message, 200)}"
            yield Change("lua-error", text, new.lua_error.place, is_at_line=True)
            return  # The other differences follow from the error.
        for name, title in MAIN_FIELDS.items():
            if (before := getattr(old, name)) != (after := getattr(new, name)):
                text = f"get the {title} {_shown(after)} instead of {_shown(before)}"
                yield Change(name, text, *self._deciding_line(name))
        for name in self._rewritten:
            if name not in MAIN_FIELDS:
                got = (new.writes.get(name) or old.writes[name]).got
                unset = "nil" if name.startswith("environment.") else got
                before, after = (
                    one_line(explain_special_value(_written(job, name) or unset), _MAX_VALUE_WIDTH)
                    for job in (old, new)
                )
                yield Change(name, f"get `{name}` = {after} instead of {before}", *self._deciding_line(name))
        if bool(old.waits) != bool(new.waits):
            text = f"can never start, because {new.waits}" if new.waits else "no longer exceed a limit"
            yield Change("waits", text, *self._deciding_line("qos", "time_limit", "partition"))

    def _deciding_line(self, *likely_fields: str) -> tuple[Place | None, bool]:
        """Return the line that last set a field that differs, and whether it is in the old script."""
        for name in (*likely_fields, *MAIN_FIELDS, *self._rewritten):
            if name in self._rewritten:
                is_new = name in self._new.writes
                return (self._new if is_new else self._old).writes[name].place, not is_new
        return None, False


def _written(job: SimulatedJob, name: str) -> str | None:
    return job.writes[name].left if name in job.writes else None


def _shown(value: str | int | None) -> str:
    if isinstance(value, int):
        return "unlimited" if value == INFINITE else counted(value, "minute")
    return f"`{one_line(value, _MAX_VALUE_WIDTH)}`" if value else "none"
