"""The fields of `job_desc` and of job records, which share most of their names."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from workbench.slurm.constants import NO_VAL, NO_VAL16, NO_VAL64
from workbench.slurm.declarations import Field
from workbench.slurm.tables import slurm_table

# By a number's width in bits: the name of the marker for "not given", and its value.
UNSET_MARKERS = {"16": ("NO_VAL16", NO_VAL16), "32": ("NO_VAL", NO_VAL), "64": ("NO_VAL64", NO_VAL64)}
MEM_PER_CPU = 2**63
_TYPES = {"text": "string?", "user": "string?", "boolean": "boolean", "number?": "number?"}
_IN_EVERY_RECORD = (
    "alloc_node", "gres_req", "name", "original_sluid", "partition", "sluid", "tres_fmt_req_str",
    "tres_req_str", "work_dir",
)  # fmt: skip
_UNSET_HINTS = {
    "num_tasks": "It is not worked out from `--nodes` and `--ntasks-per-node`.",
    "pn_min_memory": "Prefer `min_mem_per_*`.",
}


class JobField(NamedTuple):
    name: str
    value_type: str  # A width, "time", "text", "user" (text of the owner's choice), "list", or a type.
    in_request: str  # "r", "w", or "-" if `job_desc` lacks it.
    in_record: str
    doc: str

    @property
    def is_text(self) -> bool:
        return self.value_type in ("text", "user")

    def to_declaration(self, writable: bool, unset: str = "", always: bool = False) -> Field:
        if self.value_type == "list":
            return Field(self.name, "table?", self.doc, shape="list", user_text=True)
        if self.value_type == "environment":
            return Field(self.name, "table", self.doc, (), "map", proxy=True, writable=True, user_text=True)
        kind = _TYPES.get(self.value_type, "number").removesuffix("?" * always)
        return Field(
            self.name,
            kind,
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
            field.name in writable, unset.get(field.name, ""), field.name in _IN_EVERY_RECORD
        )
        for field in job_fields().values()
        if field.in_record != "-"
    )
