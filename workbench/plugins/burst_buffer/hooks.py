"""The declarations of the thirteen burst_buffer/lua hooks."""

from collections.abc import Mapping
from functools import partial

from workbench.plugins.common.job_info_fields import job_info_field
from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, PluginDeclaration

_JOB_ID = Field("job_id", "string", "The job's id, as a string.")
_SCRIPT = Field("job_script", "string", "The path of a copy of the batch script.")
_UID = Field("uid", "string", "The owner's uid, as a string.")
_GID = Field("gid", "string", "The job's gid, as a string.")
_JOB_INFO = job_info_field("job_info")
_STAGE_PARAMS = (_JOB_ID, _SCRIPT, _UID, _GID, _JOB_INFO)
_STAGE_IN_FAILS = (
    "Slurm holds the job until an operator releases it. Its buffer is torn down, so that staging can start "
    "again, only if `Flags=TeardownFailure` is set."
)
_STAGE_OUT_FAILS = (
    "The job stays in STAGE_OUT and keeps its buffer space until you run `scancel --hurry`, unless "
    "`Flags=TeardownFailure` is set."
)
_hook = partial(
    Hook,
    results=("code", "response"),
    may_return_nothing=True,
    on_non_numeric="Slurm treats that as the failure SLURM_ERROR (-1).",
    source="burst_buffer_lua.c",
    evidence="recorded",
)
_inline = partial(_hook, runs_in="slurmctld, as SlurmUser", state="inline")
_in_child = partial(
    _hook, runs_in="a child process of slurmscriptd, as SlurmUser", state="child", family="async"
)
_stage_in = partial(_in_child, on_failure=_STAGE_IN_FAILS, timeout="StageInTimeout")
_stage_out = partial(_in_child, on_failure=_STAGE_OUT_FAILS, timeout="StageOutTimeout")

JOB_PROCESS = _inline(
    "slurm_bb_job_process",
    (_SCRIPT, _UID, _GID, _JOB_INFO),
    "Called at submission, after the job has been given an id. It holds the controller's locks.",
    family="submit",
    on_failure='Slurm rejects the job with the response and "Burst Buffer request invalid". The job id is '
    "not reused.",
)
POOLS = _inline(
    "slurm_bb_pools",
    (),
    'Called when slurmctld starts, and then every 30 s. The response is JSON of the form {"pools": [{"id", '
    '"quantity", "granularity", "free"}]}.',
    family="daemon",
    on_failure="Slurm keeps the pools that it already knows. No job is staged in until one call has "
    "succeeded.",
)
SETUP = _stage_in(
    "slurm_bb_setup",
    (
        _JOB_ID,
        _UID,
        _GID,
        Field("pool", "string", 'The name of the pool, or "(null)" if the job does not name one.'),
        Field(
            "bb_size",
            "string",
            'The size in bytes, rounded up to the granularity, or "0" without a pool.',
        ),
        _SCRIPT,
        _JOB_INFO,
    ),
    "Called when the pending job is eligible to run and its pool has enough space, even if no nodes are "
    "free.",
    timeout="OtherTimeout",
)
DATA_IN = _stage_in(
    "slurm_bb_data_in",
    _STAGE_PARAMS,
    "Called after setup, to stage the data in.",
)
TEST_DATA_IN = _stage_in(
    "slurm_bb_test_data_in",
    _STAGE_PARAMS,
    "Called after data_in, and again every `PollInterval` seconds for as long as it returns success and "
    "BUSY.",
)
REAL_SIZE = _stage_in(
    "slurm_bb_real_size",
    (_JOB_ID, _UID, _GID, _JOB_INFO),
    "Called after the stage-in, if the job requested a capacity. If the response is a larger size, Slurm "
    "allocates that size instead.",
)
PATHS = _inline(
    "slurm_bb_paths",
    (
        _JOB_ID,
        _SCRIPT,
        Field(
            "path_file",
            "string",
            "The path of a file. Slurm adds its NAME=value lines to the job's environment.",
        ),
        _UID,
        _GID,
        _JOB_INFO,
    ),
    "Called after nodes are chosen, while the job is still pending. It holds the controller's locks.",
    family="start",
    on_failure="Slurm holds the job and discards the response. The buffer is not torn down until the job is "
    "cancelled.",
)
PRE_RUN = _in_child(
    "slurm_bb_pre_run",
    _STAGE_PARAMS,
    "Called after paths. The job is CONFIGURING until the hook returns.",
    timeout="OtherTimeout",
    on_failure="Slurm tears the buffer down with `hurry` set, and requeues the job. The job is not tried "
    "again until any update, such as `scontrol release`, clears its reason. The fourth failure "
    "also holds it.",
)
POST_RUN = _stage_out(
    "slurm_bb_post_run",
    _STAGE_PARAMS,
    "Called when the job ends or is requeued. Slurm releases the nodes without waiting for the hook.",
    timeout="OtherTimeout",
)
DATA_OUT = _stage_out(
    "slurm_bb_data_out",
    _STAGE_PARAMS,
    "Called after post_run, to stage the data out.",
)
TEST_DATA_OUT = _stage_out(
    "slurm_bb_test_data_out",
    _STAGE_PARAMS,
    "Called after data_out, and again every `PollInterval` seconds for as long as it returns success and "
    "BUSY.",
)
TEARDOWN = _in_child(
    "slurm_bb_job_teardown",
    (
        _JOB_ID,
        _SCRIPT,
        Field(
            "hurry",
            "string",
            'The string "true" or "false". Lua treats both as true, so compare it with "true".',
        ),
        _UID,
        _GID,
    ),
    "Called after the stage-out, a cancellation or a failure. It can be called more than once for a job.",
    timeout="OtherTimeout",
    on_failure="Slurm calls the hook up to three times, 10 s apart, and then treats the buffer as torn down.",
)
GET_STATUS = _in_child(
    "slurm_bb_get_status",
    (
        Field("uid", "string", "The caller's uid, as a string."),
        Field("gid", "string", "The caller's gid, as a string."),
        Field("...", "string", "The arguments after `scontrol show bbstat`.", user_text=True),
    ),
    "Called for `scontrol show bbstat`, which prints the response. Any user can run that command.",
    timeout="OtherTimeout",
    on_failure='The user sees "Error running slurm_bb_get_status" instead of the response.',
)

DECLARATION = PluginDeclaration(
    kind="burst_buffer",
    title="burst_buffer/lua",
    script="burst_buffer.lua",
    hooks=(
        JOB_PROCESS,
        POOLS,
        SETUP,
        DATA_IN,
        TEST_DATA_IN,
        REAL_SIZE,
        PATHS,
        PRE_RUN,
        POST_RUN,
        DATA_OUT,
        TEST_DATA_OUT,
        TEARDOWN,
        GET_STATUS,
    ),
    slurm_adds=(
        Field("SLURM_BB_BUSY", "string", "The response with which a test hook asks to be called again."),
        Field(
            "job_info_to_string",
            "function",
            "`job_info_to_string(job_info)` returns a code, and the text that `scontrol show job` prints.",
        ),
    ),
)
SCRIPT_PATH = f"{PROJECT_ROOT}/{DECLARATION.script}"


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if conf.selects_lua("BurstBufferType") else []
