"""The behaviours that differ between releases. Each is named after what the newer releases do."""

from enum import Enum, unique
from typing import NamedTuple

_SUBMIT = ("job_submit",)
_MODIFY = ("slurm_job_modify",)
_RECORDS = ("job_rec", "job_info")
_FILTER = ("cli_filter",)
_BUFFER = ("burst_buffer",)
_GRES_FIELDS = (
    "gres", "gres_req", "gres_used", "gres_total", "cpus_per_tres", "mem_per_tres", "tres_bind",
    "tres_per_job", "tres_per_node", "tres_per_socket", "tres_per_task",
)  # fmt: skip
_ACCEPTED_AFTER_ERROR = (
    "Slurm only logs the error, and ACCEPTS the request with the changes made so far. Slurm 26.05 and later "
    "reject it."
)


class BehaviourChange(NamedTuple):
    """What a release changed, in words for an administrator."""

    release: str  # The first release that has the behaviour.
    before: str
    after: str
    fix: str = ""  # How to write a script that works both before and after. Empty if there is no such way.
    kinds: tuple[str, ...] = ()  # The plugin kinds whose scripts are affected. Empty means all of them.
    names: tuple[str, ...] = ()  # The fields, options or names in `slurm` in which a script sees it.
    ended_in: str = ""  # The first later release that does not have the behaviour.
    wording_only: bool = False  # Only the text of a log line or a message differs.
    records: tuple[str, ...] = ()  # If set, `names` differ only in the hook parameters with these names.
    hooks: tuple[str, ...] = ()  # If set, only these hooks are affected.
    # If set, `names` differ only for a request that has one of these `job_desc` fields or options.
    only_with: tuple[str, ...] = ()
    # What the declarations say in the releases without the behaviour: a hook or field, attribute and value.
    declared_before: tuple[tuple[str, str, str], ...] = ()

    @property
    def before_with_release(self) -> str:
        return f"Before Slurm {self.release}: {self.before}"

    def affects_kind(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds

    def affects_hook(self, hook: str) -> bool:
        return not self.hooks or hook in self.hooks

    def affects_field(self, record: str, name: object) -> bool:
        return name in self.names and (not self.records or record in self.records)


@unique
class Behaviour(Enum):
    """A behaviour that only some releases have. Test for it with `Release.has`."""

    ALL_ERROR_NAMES = BehaviourChange(
        "23.02",
        "The `slurm` table has only eight ESLURM_ names. Any other is nil, and returning it accepts the job.",
        "The `slurm` table has the name of every error code.",
        "Add a fallback, as in `return slurm.ESLURM_INVALID_QOS or slurm.ERROR`.",
    )
    TASKS_PER_NODE_LEAVES_NUM_TASKS_UNSET = BehaviourChange(
        "23.02",
        "sbatch and salloc multiply `--ntasks-per-node` by the node count, and store that in `num_tasks`.",
        "With `--ntasks-per-node`, sbatch and salloc leave `num_tasks` at NO_VAL.",
        "If `num_tasks` is `slurm.NO_VAL`, calculate it from `ntasks_per_node` and `min_nodes`.",
        _SUBMIT,
        ("num_tasks", "SLURM_NTASKS", "SLURM_NPROCS"),
        only_with=("ntasks_per_node",),
        declared_before=(("num_tasks", "unset_hint", ""),),
    )
    MODIFY_MESSAGES_REACH_USER = BehaviourChange(
        "23.02",
        "Slurm discards what `slurm_job_modify` sends with `slurm.log_user`, and logs an error.",
        "The user sees what `slurm_job_modify` sends with `slurm.log_user`.",
        "Return an error code whose standard message explains the refusal.",
        _SUBMIT,
        hooks=_MODIFY,
    )
    UPDATE_CHECKS_OWNER_FIRST = BehaviourChange(
        "23.02",
        "`slurm_job_modify` runs even for a user who may not update the job.",
        "Slurm refuses an update of another user's job before `slurm_job_modify` runs.",
        "Compare `modify_uid` with `job_rec.user_id` before the hook does anything that has side effects.",
        _SUBMIT,
        hooks=_MODIFY,
    )
    UPDATE_GROUP_IS_NOBODY = BehaviourChange(
        "23.02",
        "In an update, `job_desc.group_id` is NO_VAL.",
        "In an update, `job_desc.group_id` is 99.",
        "Read `job_rec.group_id` in `slurm_job_modify`.",
        _SUBMIT,
        ("group_id",),
        records=("job_desc",),
        hooks=_MODIFY,
    )
    UPDATE_NUM_NODES_SETS_MAX_NODES = BehaviourChange(
        "23.02",
        "`scontrol update NumNodes=N` sets only `min_nodes`.",
        "`scontrol update NumNodes=N` sets both `min_nodes` and `max_nodes`.",
        "Use `min_nodes` if `max_nodes` is `slurm.NO_VAL`.",
        _SUBMIT,
        ("max_nodes",),
        records=("job_desc",),
        hooks=_MODIFY,
        only_with=("min_nodes",),
    )
    ARGV_HAS_WHOLE_COMMAND = BehaviourChange(
        "23.02",
        "`job_desc.argv` has only the first word of srun's command. Neither it nor cli_filter's `argv` has "
        "salloc's command.",
        "`argv` has the whole command of srun and salloc.",
        "Check that `argv` and each of its items is not nil before you use it.",
        (*_SUBMIT, *_FILTER),
        ("argc", "argv"),
        records=("job_desc", "options"),
    )
    CLI_FILTER_IDS_ARE_NOBODY = BehaviourChange(
        "23.02",
        "cli_filter reads the user's own ids from the options `uid` and `gid`.",
        'cli_filter reads "99" from the options `uid` and `gid`, unless the user gives them.',
        "Do not identify the user with these options. Run `id -u`, or make the decision in job_submit.",
        _FILTER,
        ("uid", "gid"),
    )
    TASKS_PER_CORE_MUST_FIT_THREADS = BehaviourChange(
        "23.02",
        "The command accepts an `--ntasks-per-core` that is larger than `--threads-per-core`.",
        "The command refuses an `--ntasks-per-core` that is larger than `--threads-per-core`.",
        "Do not request more tasks than threads for a core.",
    )
    CPUS_PER_GPU_NEEDS_GPUS = BehaviourChange(
        "23.02",
        "Slurm 22.05.8 accepts `cpus_per_tres` in a job that has no GPUs.",
        "Slurm refuses a job that has `cpus_per_tres` but no GPUs.",
        "Set this field only for a job that requests GPUs.",
        (*_SUBMIT, *_FILTER),
    )
    PTY_HAS_A_VALUE = BehaviourChange(
        "23.02",
        'cli_filter reads `pty` in srun as "set" or "unset".',
        "cli_filter reads `pty` in srun as its value, which can be empty, or as nil if it is not given.",
        'Test `options.pty ~= nil and options.pty ~= "unset"`.',
        _FILTER,
        ("pty",),
        declared_before=(("pty", "unset", '"unset"'),),
    )
    SLURMD_DEBUG_DEFAULTS_TO_ERROR = BehaviourChange(
        "23.02",
        'If it is not given, cli_filter reads `slurmd-debug` in srun as "quiet".',
        'If it is not given, cli_filter reads `slurmd-debug` in srun as "error".',
        "Treat both values as the default.",
        _FILTER,
        ("slurmd-debug",),
        declared_before=(("slurmd-debug", "unset", '"quiet"'),),
    )
    SHOW_JOB_HAS_TWO_TRES_LINES = BehaviourChange(
        "23.02",
        "`scontrol show job` prints one `TRES` line.",
        "`scontrol show job` prints `ReqTRES` and `AllocTRES`.",
        wording_only=True,
    )
    BURST_BUFFER_HOOKS_GET_JOB_INFO = BehaviourChange(
        "23.02",
        "No burst buffer hook receives `job_info`, and only `slurm_bb_setup` receives `uid` and `gid`.",
        "Burst buffer hooks receive `uid`, `gid` and `job_info` after their other arguments.",
        "Check that these arguments are not nil before you use them.",
        _BUFFER,
    )
    SELINUX_CONTEXT_IS_READABLE = BehaviourChange(
        "23.02",
        "A script can set `job_desc.selinux_context`, but always reads it as nil.",
        "A script can read `job_desc.selinux_context`.",
        "Check that it is not nil before you use it.",
        _SUBMIT,
        ("selinux_context",),
    )
    BURST_BUFFER_STATUS_GETS_CALLER = BehaviourChange(
        "23.02",
        "`slurm_bb_get_status` receives only the words of the user's command.",
        "`slurm_bb_get_status` receives the caller's uid and gid in front of the user's words.",
        "Declare it with `...`, and skip the first two arguments if `slurm.SLURM_SUCCESS` is not nil.",
        _BUFFER,
    )
    ALLOW_GROUPS_LEAVES_JOB_PENDING = BehaviourChange(
        "23.02",
        "Slurm rejects a job whose user is not in the `AllowGroups` of its partition.",
        "A job whose user is not in the `AllowGroups` of its partition stays pending.",
        "Set `EnforcePartLimits=ALL` in slurm.conf.",
    )
    ACCOUNT_LISTS_INCLUDE_SUB_ACCOUNTS = BehaviourChange(
        "23.02",
        "`AllowAccounts` and `DenyAccounts` match only the accounts that they name.",
        "`AllowAccounts` and `DenyAccounts` also match sub-accounts, and apply only if associations are "
        "enforced.",
        "List each sub-account, and set `AccountingStorageEnforce=associations` in slurm.conf.",
    )
    DEPENDENCY_NEEDS_KNOWN_JOB = BehaviourChange(
        "23.02",
        "An `afterok` or `afternotok` dependency on a job that slurmctld does not know counts as met.",
        "Slurm refuses an `afterok` or `afternotok` dependency on a job that slurmctld does not know.",
        "Name only jobs that are in the queue, or that ended less than `MinJobAge` seconds ago.",
    )
    TASKS_PER_GPU_SETS_NUM_TASKS = BehaviourChange(
        "23.02",
        "Slurm refuses a job that has `ntasks_per_tres`, but no GPUs, task count or exact node count.",
        "Slurm derives the task count of such a job from `ntasks_per_tres` and its minimum node count.",
        "If you set `ntasks_per_tres` in a job without GPUs, also set `num_tasks`.",
        _SUBMIT,
    )
    THROTTLE_NEEDS_ARRAY_ID = BehaviourChange(
        "23.11",
        "`scontrol update` accepts `ArrayTaskThrottle` for any job, and `slurm_job_modify` is called.",
        "`scontrol update` rejects `ArrayTaskThrottle` unless the id is that of a whole array.",
        "Set the throttle only on the id of the array.",
        _SUBMIT,
        hooks=_MODIFY,
    )
    GRES_PREFIX_HAS_SLASH = BehaviourChange(
        "23.11",
        "GRES values start with `gres:`, as in `gres:gpu:2`, and Slurm refuses a job that has `gres/`.",
        "GRES values start with `gres/`, as in `gres/gpu:2`, and Slurm refuses a job that has `gres:`.",
        'Match with the pattern `gres[:/]gpu`, and write without a prefix: `job_desc.gres = "gpu:1"`.',
        names=_GRES_FIELDS,
        only_with=(*_GRES_FIELDS, "gpus", "gpus-per-node", "gpus-per-task"),
    )
    TRES_ITEM_CAN_LACK_COLON = BehaviourChange(
        "23.11",
        "Slurm refuses a job if an item of a TRES field has no colon, as in `--tres-per-task=cpu=2`.",
        "Slurm accepts TRES items that have no colon.",
        "Put a colon before each count, as in `cpu:2`.",
    )
    CPUS_PER_TASK_FILLS_TRES_PER_TASK = BehaviourChange(
        "23.11",
        "`--cpus-per-task` leaves `tres_per_task` nil.",
        "`--cpus-per-task` adds a `cpu` item to `tres_per_task`.",
        "Search `tres_per_task` for `gpu`. Do not assume that a job has GPUs because the field is set.",
        names=("tres_per_task", "tres-per-task"),
        only_with=("cpus_per_task", "cpus-per-task"),
    )
    GPUS_PER_TASK_SETS_TRES_BIND = BehaviourChange(
        "23.11",
        "`--gpus-per-task` leaves `tres_bind` nil.",
        "`--gpus-per-task=1` sets `tres_bind` to `gres/gpu:per_task:1`.",
        "Do not assume that the user gave `--gpu-bind` because `tres_bind` is set.",
        names=("tres_bind",),
        only_with=("tres_per_task",),
    )
    CLI_FILTER_UNSET_TIME_IS_NIL = BehaviourChange(
        "23.11",
        'If they are not given, cli_filter reads `time` and `time-min` as "2982616-04:14:00", and '
        '`delay-boot` as "49710-06:28:14".',
        "If they are not given, cli_filter reads `time`, `time-min` and `delay-boot` as nil.",
        'Test for both: `options.time == nil or options.time == "2982616-04:14:00"`.',
        _FILTER,
        ("time", "time-min", "delay-boot"),
        declared_before=(
            ("time", "unset", '"2982616-04:14:00"'),
            ("time-min", "unset", '"2982616-04:14:00"'),
            ("delay-boot", "unset", '"49710-06:28:14"'),
        ),
    )
    RECONFIGURE_RESTARTS_CONTROLLER = BehaviourChange(
        "23.11",
        "The global variables of job_submit.lua keep their values after `scontrol reconfigure`.",
        "`scontrol reconfigure` starts a new slurmctld, so job_submit.lua loses its global variables.",
        "Keep anything that must last in a file.",
        _SUBMIT,
    )
    TASK_COUNTS_SET_MIN_NODES = BehaviourChange(
        "23.11",
        "`--ntasks` with `--ntasks-per-node` leaves `min_nodes` at NO_VAL.",
        "`--ntasks` with `--ntasks-per-node` sets `min_nodes` to the number of nodes that the tasks need.",
        "If `min_nodes` is `slurm.NO_VAL`, calculate it from `num_tasks` and `ntasks_per_node`.",
        _SUBMIT,
        ("min_nodes",),
        only_with=("ntasks_per_node",),
    )
    DEFAULT_PRIORITY_IS_MULTIFACTOR = BehaviourChange(
        "23.11",
        "The default `PriorityType` is priority/basic, with which priorities count down from 4294901759.",
        "The default `PriorityType` is priority/multifactor, with which a job's priority is 1 if no weights "
        "are set.",
        "Set `PriorityType` in slurm.conf.",
        names=("priority",),
        records=_RECORDS,
    )
    DEFAULT_SELECT_IS_CONS_TRES = BehaviourChange(
        "23.11",
        "The default `SelectType` is select/linear, which gives each job whole nodes.",
        "The default `SelectType` is select/cons_tres, which lets jobs share a node.",
        "Set `SelectType` in slurm.conf.",
    )
    ENVIRONMENT_LACKS_GPUS_PER_TASK = BehaviourChange(
        "23.11",
        "With `--gpus-per-task`, `job_desc.environment` has SLURM_GPUS_PER_TASK.",
        "With `--gpus-per-task`, `job_desc.environment` has only SLURM_TRES_PER_TASK.",
        "Read `job_desc.tres_per_task`.",
        _SUBMIT,
        ("SLURM_GPUS_PER_TASK", "SLURM_TRES_PER_TASK"),
        only_with=("tres_per_task",),
    )
    PENDING_JOB_SHOWS_NODE_RANGE = BehaviourChange(
        "23.11",
        "`scontrol show job` prints a maximum in `NumNodes` only if the job requested one.",
        "`scontrol show job` also prints a maximum in `NumNodes` for most other pending jobs.",
        wording_only=True,
    )
    TRES_PER_TASK_USES_EQUALS = BehaviourChange(
        "24.05",
        "`tres_per_task` has a colon before each count, as in `gres/gpu:1`.",
        "`tres_per_task` has an equals sign before each count, as in `gres/gpu=1`.",
        "Match the count with the pattern `[:=](%d+)`.",
        names=("tres_per_task", "tres-per-task"),
        only_with=("tres_per_task", "cpus_per_task", "gpus-per-task", "cpus-per-task"),
    )
    CPUS_PER_GPU_COUNTS_IN_MIN_CPUS = BehaviourChange(
        "24.05",
        "`min_cpus` does not include the CPUs that `--cpus-per-gpu` requests.",
        "`min_cpus` includes the CPUs that `--cpus-per-gpu` requests.",
        "If `cpus_per_tres` is set, calculate the CPUs from it and the number of GPUs.",
        _SUBMIT,
        ("min_cpus",),
        only_with=("cpus_per_tres",),
    )
    SRUN_KEEPS_TASKS_PER_NODE = BehaviourChange(
        "24.05",
        "srun drops an `--ntasks-per-node` that is not `--ntasks` divided by the node count.",
        "srun keeps `--ntasks-per-node` when it requests a new job, whatever the task and node counts are.",
        "If `ntasks_per_node` is `slurm.NO_VAL16`, calculate it from `num_tasks` and `min_nodes`.",
        _SUBMIT,
    )
    BURST_BUFFER_POLLS_STAGING = BehaviourChange(
        "24.05",
        "Slurm never calls `slurm_bb_test_data_in` or `slurm_bb_test_data_out`.",
        "`slurm_bb_test_data_in` and `slurm_bb_test_data_out` are required, and Slurm calls them after each "
        "transfer.",
        "Define both, and let them return `slurm.SUCCESS`. Older releases ignore them.",
        _BUFFER,
    )
    BURST_BUFFER_LOADS_AT_START = BehaviourChange(
        "24.05",
        "slurmctld starts even if burst_buffer.lua does not load.",
        "slurmctld exits at its start if burst_buffer.lua does not load.",
        "Define every required hook, and make sure that the script's top level cannot fail.",
        _BUFFER,
    )
    STAGE_IN_FAILURE_LOGS_RESPONSE = BehaviourChange(
        "24.05",
        "Each staging hook has its own log line for a failure, and a failed stage-in logs no response.",
        "The log has the status and response of every failed staging hook.",
        kinds=_BUFFER,
        wording_only=True,
    )
    STAGE_OUT_FAILURE_HOLDS_JOB = BehaviourChange(
        "24.05",
        "A failed stage-out leaves the job's priority unchanged.",
        "A failed stage-out sets the job's priority to 0, so a requeued job is held.",
        "Release the job with `scontrol release` after you have repaired its buffer.",
        _BUFFER,
    )
    BURST_BUFFER_CALLS_ARE_UNLIMITED = BehaviourChange(
        "24.05",
        "At most 128 burst buffer hooks of each stage run at a time.",
        "Any number of burst buffer hooks can run at a time.",
        "If your storage needs a limit, enforce it in the script.",
        _BUFFER,
    )
    ASSOC_QOS_CRASHES_WITHOUT_ASSOCIATION = BehaviourChange(
        "24.11",
        "`job_desc.assoc_qos` is nil for a user who has no association.",
        "Reading `job_desc.assoc_qos` for a user who has no association crashes slurmctld.",
        "Read `assoc_qos` only if `job_desc.default_qos` is not nil, or upgrade to 25.05.3 or later.",
        _SUBMIT,
        ("assoc_qos",),
        ended_in="25.05",
    )
    UPDATE_WITHOUT_ASSOCIATION_FAILS_AT_RANDOM = BehaviourChange(
        "24.11",
        "An update of the account or partition of a job that has no association normally succeeds.",
        "Up to 26.05, such an update often fails with `Resource temporarily unavailable`.",
        "Repeat the update, or use accounting and give every user an association.",
        ended_in="26.11",
    )
    JOB_BEYOND_LIMITS_MUST_FIT_NODES = BehaviourChange(
        "24.11",
        "Without `EnforcePartLimits`, Slurm accepts a job that exceeds a limit of its only partition, even "
        "if no nodes could ever run it.",
        "Slurm rejects a job that no nodes could ever run, even if it also exceeds a limit of its partition.",
        "Set `EnforcePartLimits=ALL` in slurm.conf.",
    )
    RESERVATION_SIGNAL_NEEDS_PREEMPTION = BehaviourChange(
        "24.11",
        "Slurm accepts `--signal=R:...` even if `PreemptMode` is off.",
        "Slurm rejects `--signal=R:...` if `PreemptMode` is off.",
        "Use `R:` only on a cluster that has preemption.",
    )
    EXCLUSIVE_MEMORY_USES_LARGEST_NODE = BehaviourChange(
        "24.11",
        "To compare an exclusive job's memory per CPU with `MaxMemPerNode`, Slurm counts the CPUs of the "
        "partition's first node.",
        "For that comparison, Slurm counts the CPUs of the partition's largest node.",
        "Give exclusive jobs their memory per node.",
    )
    QOS_CAN_BE_A_LIST = BehaviourChange(
        "24.11",
        "A job can request only one QOS.",
        "A job can request a list of QOS, as in `--qos=normal,high`.",
        "Split `job_desc.qos` at commas before you compare it with a name, and write only one name.",
        (*_SUBMIT, *_FILTER),
    )
    MIN_MEMORY_SHOWS_MEMORY_PER_GPU = BehaviourChange(
        "24.11",
        "`scontrol show job` and squeue print a job's memory for each node or CPU.",
        "They print the memory for each GPU instead, if the job has one.",
        wording_only=True,
    )
    ENVIRONMENT_LACKS_JOB_NAME = BehaviourChange(
        "24.11",
        "`job_desc.environment` has SLURM_JOB_NAME.",
        "`job_desc.environment` does not have SLURM_JOB_NAME.",
        "Read `job_desc.name`.",
        _SUBMIT,
        ("SLURM_JOB_NAME",),
    )
    BURST_BUFFER_CHILD_IS_NEW_PROGRAM = BehaviourChange(
        "24.11",
        "A burst buffer hook runs in a fork of slurmscriptd. Its log lines start with `slurmscriptd: `, and "
        "what it prints is not part of its response.",
        "A burst buffer hook runs in a new program. Its log lines start with `burst_buffer.lua: `, and what "
        "it prints is put in front of its response.",
        "Use `slurm.log_info` instead of `print`, and redirect the output of the commands that a hook runs.",
        _BUFFER,
    )
    BURST_BUFFER_TIMEOUT_ENDS_HOOK = BehaviourChange(
        "24.11",
        "At a timeout, Slurm first ends only the command that the hook is running. If the hook then returns "
        "success at once, the stage succeeds.",
        "At a timeout, Slurm ends the hook, and the stage fails.",
        "Check the result of each command, and return an error code if it failed.",
        _BUFFER,
    )
    DIRECTIVES_REPLACE_PERCENT_B = BehaviourChange(
        "24.11",
        "`%b` is not replaced in burst buffer directives.",
        "`%b` is replaced in burst buffer directives with the array task id modulo 10.",
        "Do not use `%b` in directives.",
        _BUFFER,
    )
    STAGE_FAILURE_NAMES_HOLD = BehaviourChange(
        "25.05",
        "After a failed stage, the job's reason is `burst_buffer/lua: HOOK: RESPONSE`, or "
        "`Burst buffer pre_run error`.",
        "After a failed stage, the job's reason is `burst_buffer/lua: JobHeldAdmin: HOOK failed: RESPONSE`.",
        kinds=_BUFFER,
        wording_only=True,
    )
    LOAD_ERRORS_ARE_REPORTED = BehaviourChange(
        "25.05",
        "Only the log says why a script did not load. If it has vanished, the line has `using old script`.",
        "The user is told why burst_buffer.lua did not load. The log also has `required function(s) not "
        "present` for a first load, and `using previous script` for a script that has vanished.",
        wording_only=True,
    )
    HOLD_ERROR_LACKS_SPACE = BehaviourChange(
        "25.05",
        "A failed `scontrol hold` or `release` prints `slurm_suspend error: REASON`.",
        "A failed `scontrol hold` or `release` prints `slurm_suspend error:REASON`.",
        wording_only=True,
    )
    GET_USER_ENV_IS_A_FLAG = BehaviourChange(
        "25.05",
        'cli_filter reads `get-user-env` as "0" if it is given, and otherwise as nil.',
        'cli_filter reads `get-user-env` as "set" or "unset".',
        'Treat both nil and "unset" as not given.',
        _FILTER,
        ("get-user-env",),
        declared_before=(("get-user-env", "unset", ""), ("get-user-env", "type", "string?")),
    )
    TEST_ONLY_MESSAGE_HAS_EXTRA_WORD = BehaviourChange(
        "25.05",
        "`--test-only` prints `to start at TIME using`.",
        "`--test-only` prints `to start at TIME a using`.",
        wording_only=True,
    )
    JOBCOMP_LOGS_AS_RECORD_JOB_END = BehaviourChange(
        "25.05",
        "jobcomp's errors start with `jobcomp_p_log_record/lua`.",
        "jobcomp's errors start with `jobcomp_p_record_job_end/lua`.",
        kinds=("jobcomp",),
        wording_only=True,
    )
    LUA_ERRORS_LOG_PCALL = BehaviourChange(
        "25.11",
        "Slurm logs one line for a Lua error.",
        "Slurm logs an additional line with `lua_pcall(` for an error in a script's top level.",
        wording_only=True,
    )
    RECORD_HAS_DEFAULT_STD_OUT = BehaviourChange(
        "25.11",
        "The record of a batch job without `--output` has a `std_out` of nil.",
        "The record of a batch job without `--output` has a `std_out` of `slurm-%j.out`, or "
        "`slurm-%A_%a.out` for an array.",
        "Treat both nil and those two names as the default.",
        names=("std_out",),
        records=_RECORDS,
    )
    STD_ERR_IS_EMPTY_BY_DEFAULT = BehaviourChange(
        "25.11",
        "Without `--error`, `scontrol show job` prints the output file as `StdErr`.",
        "Without `--error`, `scontrol show job` prints an empty `StdErr`.",
        wording_only=True,
    )
    CLI_FILTER_PATH_IS_CONFIGURABLE = BehaviourChange(
        "25.11",
        "cli_filter.lua must be in the same folder as slurm.conf.",
        "`CliFilterParameters=cli_filter_lua_path=PATH` can name another file.",
        "Keep cli_filter.lua in the same folder as slurm.conf.",
        _FILTER,
    )
    UNKNOWN_QOS_IN_LIST_IS_FATAL = BehaviourChange(
        "25.11",
        "slurmctld logs and ignores an unknown name in `AllowQos` or `DenyQos`.",
        "slurmctld does not start if `AllowQos` or `DenyQos` has an unknown name.",
        "Remove the name from slurm.conf, or add the QOS to the accounting database.",
    )
    TOO_MANY_NODES_LEAVES_JOB_PENDING = BehaviourChange(
        "25.11",
        "Without `EnforcePartLimits`, Slurm 24.11 and 25.05 reject a job that requests more nodes than its "
        "partition has. Earlier releases do so only if the job lists several partitions.",
        "Without `EnforcePartLimits`, a job that requests more nodes than its partition has stays pending.",
        "Set `EnforcePartLimits=ALL` in slurm.conf.",
    )
    LUA_ERROR_REJECTS_REQUEST = BehaviourChange(
        "26.05",
        "After a Lua error in `slurm_job_submit` or `slurm_job_modify`, Slurm accepts the request with the "
        "changes made so far, and only the log shows the error.",
        "After a Lua error in `slurm_job_submit` or `slurm_job_modify`, Slurm rejects the request, and the "
        "user sees the error.",
        "Correct the error. To decide the outcome yourself, run the hook's body with `pcall`.",
        _SUBMIT,
        declared_before=(
            ("slurm_job_submit", "on_error", _ACCEPTED_AFTER_ERROR),
            ("slurm_job_modify", "on_error", _ACCEPTED_AFTER_ERROR),
        ),
    )
    TASK_COUNT_LIMITS_NODES = BehaviourChange(
        "26.05",
        "For a job that has a task count but no node count, `job_rec.max_nodes` is 0.",
        "For a job that has a task count but no node count, `job_rec.max_nodes` is the number of tasks. "
        "Slurm can refuse the job, or leave it pending, if that is more than the partition's `MaxNodes`.",
        "Give such jobs a `max_nodes`. Do not assume that the user gave `--nodes` if it is not 0.",
        names=("max_nodes",),
        records=_RECORDS,
        only_with=("num_tasks",),
    )
    BATCH_HOST_IS_CHOSEN_AT_LAUNCH = BehaviourChange(
        "26.05",
        "`job_info.batch_host` is set as soon as the job has nodes, so `slurm_bb_pre_run` can read it.",
        "`job_info.batch_host` is nil until the job is launched, which is after `slurm_bb_pre_run`.",
        "Use the first host of `job_info.nodes`.",
        _BUFFER,
        ("batch_host",),
    )
    EXCLUSIVE_HAS_ALLOCATION_VALUE = BehaviourChange(
        "26.05",
        'cli_filter reads `--exclusive` without a value as "exclusive".',
        'cli_filter reads it as "allocation" in an srun whose step does not also get `--exact`.',
        "Accept both values.",
        _FILTER,
        ("exclusive",),
        only_with=("exclusive",),
    )
    SHOW_JOB_HAS_EXCLUSIVE = BehaviourChange(
        "26.05",
        "In `scontrol show job`, `OverSubscribe` is OK by default, and NO for an exclusive job.",
        "In `scontrol show job`, `OverSubscribe` is NO by default, and `Exclusive` is a separate field.",
        wording_only=True,
    )
    GPUS_PER_NODE_EXCLUDES_GRES = BehaviourChange(
        "26.05",
        "A job can have both `--gpus-per-node` and `--gres=gpu`, and `tres_per_node` then has two GPU items.",
        "The command refuses `--gpus-per-node` together with `--gres=gpu`.",
        "Do not add one of these options in cli_filter if the user gave the other.",
        _FILTER,
    )
    SEGMENT_MUST_DIVIDE_NODES = BehaviourChange(
        "26.05",
        "The command does not compare `--segment` with the node count.",
        "The command refuses a `--segment` that does not divide the node count, so job_submit is not called.",
        "Request a multiple of the segment size.",
    )
    ONE_NODE_JOB_COUNTS_GPUS_OF_ALL_NODES = BehaviourChange(
        "26.05",
        "Slurm rejects a job for one node whose `--gpus` exceeds the GPUs of every node.",
        "Slurm accepts a job for one node if all nodes together have its `--gpus`, and it waits forever.",
        "Reject such a job in job_submit.",
    )
    OWNER_MAY_SUSPEND = BehaviourChange(
        "26.05",
        "Only an operator may suspend or resume a job.",
        "The owner of a job may also suspend and resume it.",
        "Suspend and resume jobs only from a hook that runs as root or SlurmUser.",
    )
    UPDATE_SEGMENT_SIZE_IS_UNSET = BehaviourChange(
        "26.11",
        "In an update that does not change it, `job_desc.segment_size` is 0.",
        "In an update that does not change it, `job_desc.segment_size` is NO_VAL16.",
        "Treat both 0 and `slurm.NO_VAL16` as unchanged.",
        _SUBMIT,
        ("segment_size",),
        records=("job_desc",),
        hooks=_MODIFY,
    )
