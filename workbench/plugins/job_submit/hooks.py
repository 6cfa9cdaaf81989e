"""The declarations of the two job_submit/lua hooks, and of the records that they receive."""

from collections.abc import Mapping
from functools import partial

from workbench.plugins.common.job_fields import UNSET_VALUES, job_fields, record_fields
from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, PluginDeclaration

# Numeric fields that are 0, not an unset value such as NO_VAL, when they are not given.
_ALWAYS_ZERO = {"argc", "boards_per_node", "immediate", "ntasks_per_board", "sockets_per_board"}
_ALWAYS_ZERO |= {"begin_time", "end_time", "power_flags", "spank_job_env_size"}
ZERO_IN_SUBMISSION = frozenset({*_ALWAYS_ZERO, "contiguous", "mail_type", "segment_size"})
ZERO_IN_UPDATE = frozenset({*_ALWAYS_ZERO, "het_job_offset", "pack_job_offset"})


def _job_desc(doc: str, zero_fields: frozenset[str], *always_given: str) -> Field:
    always_given += ("alloc_node", "bitflags", "group_id", "user_id", "user_name")

    def unset(name: str, value_type: str) -> str:
        if name in zero_fields or name in always_given:
            return "0" if value_type == "time" else ""
        return UNSET_VALUES.get(value_type, ("", 0))[0]

    fields = tuple(
        field.to_declaration(
            writable=field.in_request == "w",
            unset=unset(field.name, field.value_type),
            never_nil=field.name in always_given,
        )
        for field in job_fields().values()
        if field.in_request != "-"
    )
    return Field("job_desc", "table", doc, fields, "record", proxy=True)


_number = partial(Field, type="number")
_text = partial(Field, type="string?")
PARTITION_FIELDS = (
    _text("allow_accounts", doc="`AllowAccounts`, or nil if all are allowed."),
    _text("allow_alloc_nodes", doc="`AllocNodes`, or nil if all are allowed."),
    _text("allow_groups", doc="`AllowGroups`, or nil if all are allowed."),
    _text("allow_qos", doc="`AllowQos`, or nil if all are allowed."),
    _text("alternate", doc="`Alternate`."),
    _text("billing_weights_str", doc="`TRESBillingWeights`."),
    Field("def_mem_per_cpu", "number?", "`DefMemPerCPU` in MiB, if the partition has one."),
    Field("def_mem_per_node", "number?", "`DefMemPerNode` in MiB, or 0. It is nil if memory is set per CPU."),
    _number("default_time", doc="`DefaultTime`, in minutes.", unset="NO_VAL"),
    _text("deny_accounts", doc="`DenyAccounts`."),
    _text("deny_qos", doc="`DenyQos`."),
    _number("flag_default", doc="1 for the default partition, and otherwise 0. Lua treats both as true."),
    _number(
        "flags",
        doc="A sum of flags, including 1 (default), 2 (`Hidden`), 4 (`DisableRootJobs`) and 8 (`RootOnly`).",
    ),
    _number("max_cpus_per_node", doc="`MaxCPUsPerNode`, or `slurm.INFINITE`."),
    _number("max_cpus_per_socket", doc="`MaxCPUsPerSocket`, or `slurm.INFINITE`."),
    Field("max_mem_per_cpu", "number?", "`MaxMemPerCPU` in MiB, if the partition has one."),
    Field("max_mem_per_node", "number?", "`MaxMemPerNode` in MiB, or 0. It is nil if memory is set per CPU."),
    _number("max_nodes", doc="`MaxNodes`, or `slurm.INFINITE`."),
    _number("max_nodes_orig", doc="The same as `max_nodes`."),
    _number(
        "max_oversubscribe",
        doc="How many jobs can share a CPU: 0 for EXCLUSIVE. FORCE adds `slurm.SHARED_FORCE`.",
    ),
    _number("max_share", doc="The same as `max_oversubscribe`."),
    _number("max_time", doc="`MaxTime` in minutes, or `slurm.INFINITE`."),
    _number("min_nodes", doc="`MinNodes`."),
    _number("min_nodes_orig", doc="The same as `min_nodes`."),
    Field("name", "string", "The partition's name."),
    _text("nodes", doc='The nodes in the partition, such as "n[1-2]".'),
    _number("priority_job_factor", doc="`PriorityJobFactor`."),
    _number("priority_tier", doc="`PriorityTier`."),
    _text("qos", doc="`QOS`."),
    _number("state_up", doc="The partition's state: 3 (UP), 1 (DOWN), 2 (DRAIN) or 0 (INACTIVE)."),
    _number("total_cpus", doc="The number of CPUs in the partition."),
    _number("total_nodes", doc="The number of nodes in the partition."),
)
_RESERVATION_FIELDS = (
    _text("accounts", doc="The accounts that may use the reservation."),
    _text("assoc_list", doc="Always nil in the workbench."),
    _number("duration", doc="The duration in minutes."),
    _number("end_time", doc="The end as Unix time."),
    _text("features", doc="The features that the reserved nodes must have."),
    _number("flags", doc="A sum of flags: 1 (maintenance) and 32768 (the nodes were given by name)."),
    Field("flags_set_node", "boolean", "Whether the nodes are currently marked as reserved."),
    Field("full_nodes", "boolean", "Whether whole nodes are reserved."),
    _text("licenses", doc="The reserved licenses."),
    _number("node_cnt", doc="The number of reserved nodes."),
    _text("node_list", doc="The reserved nodes."),
    _text("partition", doc="The reservation's partition."),
    _number("start_time", doc="The start as Unix time."),
    _text("users", doc="The users who may use the reservation."),
)
_PART_LIST = Field(
    "part_list",
    "table",
    "The partitions that the user may use, by name. Accounts and QOS are not checked.",
    PARTITION_FIELDS,
    "map",
)
_hook = partial(
    Hook,
    runs_in="slurmctld, as SlurmUser",
    state="controller",
    family="submit",
    on_error="Slurm rejects the request, and the user sees the Lua error. Slurm 25.11 and earlier accepted "
    "the request.",
    on_non_numeric="Slurm treats that as success, so the request is ACCEPTED.",
    source="job_submit_lua.c",
    evidence="recorded",
)

SUBMIT = _hook(
    "slurm_job_submit",
    (
        _job_desc(
            "The request, before Slurm applies its defaults.",
            ZERO_IN_SUBMISSION,
            "min_cpus",
            "name",
            "work_dir",
        ),
        _PART_LIST,
        Field("submit_uid", "number", "The uid of the user who submits the job."),
    ),
    "Called for each request from sbatch, salloc or srun, even with `--test-only`, and only once for a job "
    "array. The job does not have an id yet.",
    on_failure="Slurm rejects the job with the code's error message, and does not use up a job id.",
)
MODIFY = _hook(
    "slurm_job_modify",
    (
        _job_desc("The fields that the update changes, and the owner's `user_id`.", ZERO_IN_UPDATE),
        Field("job_rec", "table", "The job before the update.", record_fields(), "record", proxy=True),
        _PART_LIST,
        Field("modify_uid", "number", "The uid of the user who requests the update."),
    ),
    "Called before each update of an unfinished job, including a hold or a release. It is not called for "
    "scancel.",
    on_failure="Slurm rejects the update with the code's error message.",
)
DECLARATION = PluginDeclaration(
    "job_submit",
    "job_submit/lua",
    "job_submit.lua",
    (SUBMIT, MODIFY),
    slurm_adds=(
        Field("user_msg", "function", "`user_msg(text)` sends a line to the user without formatting it."),
        Field(
            "jobs",
            "table",
            "All jobs, including finished ones, keyed by job id as a string. Each has the fields of "
            "`job_rec`. A job submitted in the same second as the one before it can be missing until "
            "a job changes in a later second. It is nil while the script first loads.",
            shape="map",
        ),
        Field(
            "reservations",
            "table",
            "The reservations, by name. It is nil while the script first loads.",
            _RESERVATION_FIELDS,
            "map",
        ),
    ),
)
SCRIPT_PATH = f"{PROJECT_ROOT}/{DECLARATION.script}"


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if {"lua", DECLARATION.title} & conf.options("JobSubmitPlugins").keys() else []
