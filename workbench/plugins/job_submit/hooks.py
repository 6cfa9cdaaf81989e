"""The two functions of job_submit/lua, and the records that they are given."""

from collections.abc import Mapping
from functools import partial

from workbench.plugins.common.job_fields import UNSET_MARKERS, job_fields, record_fields
from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, HookChange, PluginDeclaration

# Numbers that are 0, and no marker, when they are not given.
_ALWAYS_ZERO = {"argc", "boards_per_node", "immediate", "ntasks_per_board", "sockets_per_board"}
_ALWAYS_ZERO |= {"begin_time", "end_time", "spank_job_env_size"}
ZERO_IN_SUBMISSION = frozenset({*_ALWAYS_ZERO, "contiguous", "mail_type", "segment_size"})
ZERO_IN_UPDATE = frozenset({*_ALWAYS_ZERO, "het_job_offset", "pack_job_offset"})


def _job_desc(doc: str, zero: frozenset[str], *always_given: str) -> Field:
    always_given += ("alloc_node", "bitflags", "group_id", "user_id", "user_name")

    def unset(name: str, holds: str) -> str:
        if name in zero or name in always_given:
            return "0" if holds == "time" else ""
        return UNSET_MARKERS.get(holds, ("", 0))[0]

    fields = tuple(
        it.to_declaration(it.in_request == "w", unset(it.name, it.value_type), it.name in always_given)
        for it in job_fields().values()
        if it.in_request != "-"
    )
    return Field("job_desc", "table", doc, fields, "record", proxy=True)


_number = partial(Field, type="number")
_text = partial(Field, type="string?")
PARTITION_FIELDS = (
    _text("allow_accounts", doc="`AllowAccounts`; nil for all."),
    _text("allow_alloc_nodes", doc="`AllocNodes`; nil for all."),
    _text("allow_groups", doc="`AllowGroups`; nil for all."),
    _text("allow_qos", doc="`AllowQos`; nil for all."),
    _text("alternate", doc="`Alternate`."),
    _text("billing_weights_str", doc="`TRESBillingWeights`."),
    Field("def_mem_per_cpu", "number?", "`DefMemPerCPU` in MiB, if the partition has one."),
    Field("def_mem_per_node", "number?", "`DefMemPerNode` in MiB, or 0; nil if memory is by CPU."),
    _number("default_time", doc="`DefaultTime`, in minutes.", unset="NO_VAL"),
    _text("deny_accounts", doc="`DenyAccounts`."),
    _text("deny_qos", doc="`DenyQos`."),
    _number("flag_default", doc="1 for the default partition, else 0, which is true in Lua too."),
    _number("flags", doc="1 default, 2 hidden, 4 no jobs of root, 8 root only."),
    _number("max_cpus_per_node", doc="`MaxCPUsPerNode`, or `slurm.INFINITE`."),
    _number("max_cpus_per_socket", doc="`MaxCPUsPerSocket`, or `slurm.INFINITE`."),
    Field("max_mem_per_cpu", "number?", "`MaxMemPerCPU` in MiB, if the partition has one."),
    Field("max_mem_per_node", "number?", "`MaxMemPerNode` in MiB, or 0; nil if memory is by CPU."),
    _number("max_nodes", doc="`MaxNodes`, or `slurm.INFINITE`."),
    _number("max_nodes_orig", doc="The same as `max_nodes`."),
    _number("max_oversubscribe", doc="Jobs to a CPU: 0 if exclusive, plus `slurm.SHARED_FORCE` if forced."),
    _number("max_share", doc="The same as `max_oversubscribe`."),
    _number("max_time", doc="`MaxTime` in minutes, or `slurm.INFINITE`."),
    _number("min_nodes", doc="`MinNodes`."),
    _number("min_nodes_orig", doc="The same as `min_nodes`."),
    Field("name", "string", "The partition's name."),
    _text("nodes", doc='Its nodes, such as "n[1-2]".'),
    _number("priority_job_factor", doc="`PriorityJobFactor`."),
    _number("priority_tier", doc="`PriorityTier`."),
    _text("qos", doc="`QOS`."),
    _number("state_up", doc="3 up, 1 down, 2 drain, 0 inactive."),
    _number("total_cpus", doc="The CPUs of all its nodes."),
    _number("total_nodes", doc="How many nodes it has."),
)
_RESERVATION_FIELDS = (
    _text("accounts", doc="The accounts that may use it."),
    _text("assoc_list", doc="Always nil here."),
    _number("duration", doc="In minutes."),
    _number("end_time", doc="Unix time."),
    _text("features", doc="The features of its nodes."),
    _number("flags", doc="1 for maintenance; 32768 if its nodes were named."),
    Field("flags_set_node", "boolean", "Whether its nodes are marked as reserved now."),
    Field("full_nodes", "boolean", "Whether it has whole nodes."),
    _text("licenses", doc="Its licenses."),
    _number("node_cnt", doc="How many nodes it has."),
    _text("node_list", doc="Its nodes."),
    _text("partition", doc="Its partition."),
    _number("start_time", doc="Unix time."),
    _text("users", doc="The users who may use it."),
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
    on_error="The request is refused, and the user sees the Lua message. Up to Slurm 25.11 it was accepted.",
    on_non_numeric="Slurm takes that as success: the request is ACCEPTED.",
    source="job_submit_lua.c",
)

SUBMIT = _hook(
    "slurm_job_submit",
    (
        _job_desc("The request, before defaults.", ZERO_IN_SUBMISSION, "min_cpus", "name", "work_dir"),
        _PART_LIST,
        Field("submit_uid", "number", "The uid of who submits."),
    ),
    "For each request of sbatch, salloc or srun, also with --test-only; once for an array. It has no id yet.",
    on_failure="The job is refused with the code's text, and no id is spent.",
    changes=tuple(
        HookChange(release, note, ("job_desc", "part_list", "submit_uid"))
        for release, note in (
            ("23.02", "`assoc_comment` and `selinux_context` can be read."),
            ("23.11", "GRES texts start with `gres/`; `mcs_label` is new."),
            ("24.05", "`power_flags` is gone."),
            ("24.11", "`assoc_qos` is new."),
            ("25.11", "`segment_size` is new."),
            ("26.05", "A Lua error refuses the job; `core_spec` and `thread_spec` are new."),
        )
    ),
)
MODIFY = _hook(
    "slurm_job_modify",
    (
        _job_desc("Only what is to change, and the owner's `user_id`.", ZERO_IN_UPDATE),
        Field("job_rec", "table", "The job as it stands.", record_fields(), "record", proxy=True),
        _PART_LIST,
        Field("modify_uid", "number", "The uid of who asks for the change."),
    ),
    "Before each update of an unfinished job, hold and release included. Not for scancel.",
    on_failure="The update is refused with the code's text.",
    changes=tuple(
        HookChange(release, note, ("job_desc", "job_rec", "part_list", "modify_uid"))
        for release, note in (
            ("23.02", "Its messages reach the user; `job_rec.extra` is new."),
            ("24.05", "`job_rec.curr_dependency` and `orig_dependency` are new."),
            ("26.05", "A Lua error refuses the update; `job_rec.sluid` and `original_sluid` are new."),
        )
    ),
)
DECLARATION = PluginDeclaration(
    "job_submit",
    "job_submit/lua",
    "job_submit.lua",
    (SUBMIT, MODIFY),
    slurm_adds=(
        Field("user_msg", "function", "`user_msg(text)` sends a line to the user, as it is."),
        Field(
            "jobs",
            "table",
            "Every job, ended ones too, by its id as a string; each is like `job_rec`. "
            "It can miss a job of the same second, and is not there at top level.",
            shape="map",
        ),
        Field("reservations", "table", "By name. Not there at top level.", _RESERVATION_FIELDS, "map"),
    ),
)
SCRIPT_PATH = f"{PROJECT_ROOT}/{DECLARATION.script}"


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if {"lua", DECLARATION.title} & conf.options("JobSubmitPlugins").keys() else []
