"""The fields of `job_info`, which burst buffer and switch hooks receive."""

from workbench.slurm.constants import INFINITE16, NICE_OFFSET, NO_VAL, NO_VAL16
from workbench.slurm.declarations import Field

# The value of each numeric field when nothing has set it.
NUMBER_DEFAULTS: dict[str, int] = {
    **dict.fromkeys(
        """accrue_time alloc_sid array_job_id array_max_tasks assoc_id batch_flag boards_per_node contiguous
        deadline delay_boot derived_ec eligible_time end_time exclusive exit_code gres_detail_cnt group_id
        het_job_id het_job_offset job_id job_state last_sched_eval mail_type max_cpus max_nodes
        ntasks_per_board ntasks_per_node ntasks_per_tres num_cpus num_nodes num_tasks oversubscribe
        pn_min_tmp_disk pre_sus_time preempt_time preemptable_time priority profile reboot req_switch requeue
        resize_time restart_cnt slurm_rc sockets_per_board start_time state_reason submit_time suspend_time
        time_limit time_min user_id wait4switch""".split(),  # noqa: SIM905
        0,
    ),
    **dict.fromkeys(("array_task_id", "cpu_freq_gov", "cpu_freq_max", "cpu_freq_min"), NO_VAL),
    **dict.fromkeys(("core_spec", "cores_per_socket", "sockets_per_node", "threads_per_core"), NO_VAL16),
    **dict.fromkeys(("ntasks_per_core", "ntasks_per_socket"), INFINITE16),
    **dict.fromkeys(("nice", "site_factor"), NICE_OFFSET),
    **dict.fromkeys(("cpus_per_task", "pn_min_cpus"), 1),
    "power_flags": 0,
    "shared": NO_VAL16,
    "show_flags": 2,
    "start_protocol_ver": 0,
}
# String fields are nil when they are not set. The job's owner controls those in the first list.
USER_TEXT_FIELDS = """account burst_buffer command comment container container_id mail_user mcs_label
    name network selinux_context std_err std_in std_out wckey work_dir""".split()  # noqa: SIM905
TEXT_FIELDS = """admin_comment alloc_node array_task_str batch_features batch_host burst_buffer_state cluster
    cluster_features container_type cpus_per_tres cronspec dependency exc_nodes features
    fed_origin_str fed_siblings_active_str fed_siblings_viable_str gres_total het_job_id_set licenses
    mem_per_tres nodes partition prefer qos req_nodes resv_name runtime sched_nodes sluid state_desc
    system_comment tres_alloc_str tres_bind tres_freq tres_per_job tres_per_node tres_per_socket
    tres_per_task tres_req_str user_name""".split()  # noqa: SIM905

_DOCS = {
    "array_task_id": "The job's index in its array. It is unset for a job that is not part of an array.",
    "burst_buffer": "The job's burst buffer directives.",
    "exit_code": "The job's wait status. For example, `exit 3` gives 768.",
    "job_state": (
        "The low byte is the state (0 pending, 1 running, 3 completed and so on). Higher bits are flags."
    ),
    "nice": "The nice value plus `slurm.NICE_OFFSET`.",
    "nodes": (
        "The job's host list, such as `n[1-2]`. It is nil until the job starts, even in slurm_bb_paths."
    ),
    "time_limit": "The time limit in minutes, or `slurm.INFINITE` if there is no limit.",
    "user_name": "The owner's name. It is nil without accounting, so use the uid instead.",
}


def job_info_field(name: str) -> Field:
    fields = (
        *(
            Field(key, "integer", _DOCS.get(key, ""), unset="NO_VAL" * (key == "array_task_id"))
            for key in NUMBER_DEFAULTS
        ),
        *(
            Field(key, "string?", _DOCS.get(key, ""), user_text=key in USER_TEXT_FIELDS)
            for key in USER_TEXT_FIELDS + TEXT_FIELDS
        ),
        Field("billable_tres", "number"),
        Field("gres_detail_str", "table?"),
        Field(
            "min_mem_per_cpu", "integer?", "The memory per CPU in MiB, or nil if it was requested per node."
        ),
        Field(
            "min_mem_per_node", "integer?", "The memory per node in MiB, or nil if it was requested per CPU."
        ),
    )
    doc = "A snapshot of the job, taken just before the call."
    return Field(
        name, "table", doc, tuple(sorted(fields, key=lambda field: field.name)), "record", proxy=True
    )
