"""The fields of `job_desc` and of job records, which share most of their names."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from workbench.slurm.constants import NO_VAL, NO_VAL16, NO_VAL64
from workbench.slurm.declarations import Field
from workbench.slurm.tables import slurm_table

# Maps a field's width in bits to the name and number of its unset value.
UNSET_VALUES = {"16": ("NO_VAL16", NO_VAL16), "32": ("NO_VAL", NO_VAL), "64": ("NO_VAL64", NO_VAL64)}
_LUA_TYPES = {"text": "string?", "user": "string?", "boolean": "boolean", "number?": "number?"}
_IN_EVERY_RECORD = (
    "alloc_node", "gres_req", "name", "original_sluid", "partition", "sluid", "state_reason",
    "tres_fmt_req_str", "tres_req_str", "work_dir",
)  # fmt: skip
_UNSET_HINTS = {
    "num_tasks": "Slurm does not calculate it from `--nodes` and `--ntasks-per-node`.",
    "pn_min_memory": "Use `min_mem_per_cpu` or `min_mem_per_node` instead.",
}


class JobField(NamedTuple):
    """One row of `resources/slurm/job-fields.tsv`."""

    name: str
    # A width in bits, "time", "text", "user" (text that the user controls), "list" or a type.
    value_type: str
    in_request: str  # The access in `job_desc`: "r" (read-only), "w" (writable) or "-" (no such field).
    in_record: str  # The same for `job_rec`.
    doc: str

    @property
    def is_text(self) -> bool:
        return self.value_type in ("text", "user")

    def to_declaration(self, writable: bool, unset: str = "", never_nil: bool = False) -> Field:
        if self.value_type == "list":
            return Field(self.name, "table?", self.doc, shape="list", user_text=True)
        if self.value_type == "environment":
            return Field(self.name, "table", self.doc, shape="map", proxy=True, writable=True, user_text=True)
        lua_type = _LUA_TYPES.get(self.value_type, "number").removesuffix("?" * never_nil)
        return Field(
            self.name,
            lua_type,
            self.doc,
            writable=writable,
            user_text=self.value_type == "user",
            unset=unset,
            unset_hint=_UNSET_HINTS.get(self.name, ""),
        )


@cache
def job_fields() -> dict[str, JobField]:
    return {row[0]: JobField(*row) for row in slurm_table("job-fields")}


def record_fields(writable: Collection[str] = ()) -> tuple[Field, ...]:
    unset = dict.fromkeys(("array_task_id", "max_cpus", "time_limit"), "NO_VAL")
    return tuple(
        field.to_declaration(
            writable=field.name in writable,
            unset=unset.get(field.name, ""),
            never_nil=field.name in _IN_EVERY_RECORD,
        )
        for field in job_fields().values()
        if field.in_record != "-"
    )
