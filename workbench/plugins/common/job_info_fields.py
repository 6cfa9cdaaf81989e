"""The fields of `job_info`, which burst buffer and switch scripts are given."""

from workbench.slurm.constants import INFINITE16, NICE_OFFSET, NO_VAL, NO_VAL16
from workbench.slurm.declarations import Field

# What each numeric field holds while nothing has set it.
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
    "start_protocol_ver": 11776,
}
# Texts that the job's owner chooses, and the others. Each is nil while unset.
USER_TEXT_FIELDS = """account burst_buffer command comment container container_id mail_user mcs_label
    name network selinux_context std_err std_in std_out wckey work_dir""".split()  # noqa: SIM905
TEXT_FIELDS = """admin_comment alloc_node array_task_str batch_features batch_host burst_buffer_state cluster
    cluster_features cpus_per_tres cronspec dependency exc_nodes features fed_origin_str
    fed_siblings_active_str fed_siblings_viable_str gres_total het_job_id_set licenses mem_per_tres nodes
    partition prefer qos req_nodes resv_name runtime sched_nodes sluid state_desc system_comment
    tres_alloc_str tres_bind tres_freq tres_per_job tres_per_node tres_per_socket tres_per_task tres_req_str
    user_name""".split()  # noqa: SIM905

_DOCS = {
    "array_task_id": "NO_VAL outside an array.",
    "burst_buffer": "The job's directive lines.",
    "exit_code": "A wait status: `exit 3` is 768.",
    "job_state": "A base state in the low byte (0 pending, 1 running, 3 completed, ...), and flag bits.",
    "nice": "With slurm.NICE_OFFSET added.",
    "nodes": "A ranged host list; nil until the job has started, so still in slurm_bb_paths.",
    "time_limit": "Minutes; slurm.INFINITE without a limit.",
    "user_name": "nil without accounting: use the uid.",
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
        Field("min_mem_per_cpu", "integer?", "MiB; nil unless memory was asked for by CPU."),
        Field("min_mem_per_node", "integer?", "MiB; nil if memory was asked for by CPU."),
    )
    doc = "A snapshot of the job, taken just before the call."
    return Field(
        name, "table", doc, tuple(sorted(fields, key=lambda field: field.name)), "record", proxy=True
    )
