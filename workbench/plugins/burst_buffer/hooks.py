"""The thirteen functions of burst_buffer/lua."""

from collections.abc import Mapping
from functools import partial

from workbench.plugins.common.job_info_fields import job_info_field
from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, HookChange, PluginDeclaration

_JOB_ID = Field("job_id", "string", "The job's id, as text.")
_SCRIPT = Field("job_script", "string", "The path of a copy of the batch script.")
_UID = Field("uid", "string", "The owner's uid, as text.")
_GID = Field("gid", "string", "The job's gid, as text.")
_JOB_INFO = job_info_field("job_info")
_STAGE_PARAMS = (_JOB_ID, _SCRIPT, _UID, _GID, _JOB_INFO)


def _before_23_02(*params: str) -> tuple[HookChange, ...]:
    return (HookChange("23.02", "Parameters were added at the end.", params),)


_POLLING = (HookChange("24.05", "The two test functions are new, and required."),)
_STAGE_IN_FAILS = (
    "The job is held until an operator releases it. Only with Flags=TeardownFailure is it torn down, "
    "so that a release starts over."
)
_STAGE_OUT_FAILS = (
    "The job stays in STAGE_OUT with its space until `scancel --hurry`, unless Flags=TeardownFailure is set."
)
_hook = partial(
    Hook,
    results=("code", "response"),
    may_return_nothing=True,
    on_non_numeric="Slurm takes that as the failure -1.",
    source="burst_buffer_lua.c",
)
_inline = partial(_hook, runs_in="slurmctld, as SlurmUser", state="inline")
_in_child = partial(_hook, runs_in="a child of slurmscriptd, as SlurmUser", state="child", family="async")
_stage_in = partial(_in_child, on_failure=_STAGE_IN_FAILS, timeout="StageInTimeout")
_stage_out = partial(_in_child, on_failure=_STAGE_OUT_FAILS, timeout="StageOutTimeout")

JOB_PROCESS = _inline(
    "slurm_bb_job_process",
    (_SCRIPT, _UID, _GID, _JOB_INFO),
    "At submission, once the job has its id. It holds the controller's locks.",
    family="submit",
    on_failure='The job is refused with the response and "Burst Buffer request invalid"; its id is spent.',
    changes=_before_23_02("job_script"),
)
POOLS = _inline(
    "slurm_bb_pools",
    (),
    'At start and every 30 s. The response is JSON: {"pools": [{"id", "quantity", "granularity", "free"}]}.',
    family="daemon",
    on_failure="Known pools stay. Until one call has succeeded no job is staged.",
)
SETUP = _stage_in(
    "slurm_bb_setup",
    (
        _JOB_ID,
        _UID,
        _GID,
        Field("pool", "string", 'The pool; "(null)" if the job names none.'),
        Field("bb_size", "string", 'Bytes, rounded up to the granularity; "0" without a pool.'),
        _SCRIPT,
        _JOB_INFO,
    ),
    "The pending job is eligible and its pool has room. Free nodes are not needed.",
    timeout="OtherTimeout",
    changes=_before_23_02("job_id", "uid", "gid", "pool", "bb_size", "job_script"),
)
DATA_IN = _stage_in(
    "slurm_bb_data_in", _STAGE_PARAMS, "After setup.", changes=_before_23_02("job_id", "job_script")
)
TEST_DATA_IN = _stage_in(
    "slurm_bb_test_data_in",
    _STAGE_PARAMS,
    "After data_in, and again every `PollInterval` while it succeeds with the response BUSY.",
    changes=_POLLING,
)
REAL_SIZE = _stage_in(
    "slurm_bb_real_size",
    (_JOB_ID, _UID, _GID, _JOB_INFO),
    "After the stage-in, if a capacity was asked for. A larger size as the response replaces the charge.",
    changes=_before_23_02("job_id"),
)
PATHS = _inline(
    "slurm_bb_paths",
    (
        _JOB_ID,
        _SCRIPT,
        Field("path_file", "string", "Its NAME=value lines join the job's environment."),
        _UID,
        _GID,
        _JOB_INFO,
    ),
    "Nodes are chosen, and the job is still pending. It holds the controller's locks.",
    family="start",
    on_failure="The job is held, the response is dropped, and nothing is torn down until it is cancelled.",
    changes=_before_23_02("job_id", "job_script", "path_file"),
)
PRE_RUN = _in_child(
    "slurm_bb_pre_run",
    _STAGE_PARAMS,
    "After paths. The job is CONFIGURING until it ends.",
    timeout="OtherTimeout",
    on_failure="The buffer is torn down in a hurry and the job is requeued; a fourth failure holds it.",
    changes=_before_23_02("job_id", "job_script"),
)
POST_RUN = _stage_out(
    "slurm_bb_post_run",
    _STAGE_PARAMS,
    "The job has ended or is requeued. Its nodes are released without waiting.",
    timeout="OtherTimeout",
    changes=_before_23_02("job_id", "job_script"),
)
DATA_OUT = _stage_out(
    "slurm_bb_data_out", _STAGE_PARAMS, "After post_run.", changes=_before_23_02("job_id", "job_script")
)
TEST_DATA_OUT = _stage_out(
    "slurm_bb_test_data_out",
    _STAGE_PARAMS,
    "After data_out, and again every `PollInterval` while it succeeds with the response BUSY.",
    changes=_POLLING,
)
TEARDOWN = _in_child(
    "slurm_bb_job_teardown",
    (_JOB_ID, _SCRIPT, Field("hurry", "string", '"true" or "false": both are true in Lua.'), _UID, _GID),
    "After the stage-out, a cancel or a failure. It can be called more than once for a job.",
    timeout="OtherTimeout",
    on_failure="It is tried three times, 10 s apart, and then counts as done.",
    changes=_before_23_02("job_id", "job_script", "hurry"),
)
GET_STATUS = _in_child(
    "slurm_bb_get_status",
    (
        Field("uid", "string", "The caller's uid, as text."),
        Field("gid", "string", "The caller's gid, as text."),
        Field("...", "string", "The words after `scontrol show bbstat`.", user_text=True),
    ),
    "For `scontrol show bbstat`, which any user may run, and which prints the response.",
    timeout="OtherTimeout",
    on_failure='The user gets "Error running slurm_bb_get_status" in place of the response.',
    changes=(HookChange("23.02", "The words come after uid and gid.", ("...",)),),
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
    slurm_adds=(Field("SLURM_BB_BUSY", "string", "The response that has a test function called again."),),
)
SCRIPT_PATH = f"{PROJECT_ROOT}/{DECLARATION.script}"


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if conf.selects_lua("BurstBufferType") else []
