"""The declarations of the switch/lua hooks, and of the workbench's extra hooks for the rest of switch.h."""

from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from workbench.plugins.common.job_info_fields import job_info_field
from workbench.plugins.common.task_fields import TASK
from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, PluginDeclaration

_JOB = job_info_field("job")
_JOBINFO = Field(
    "jobinfo",
    "any",
    "The value that slurm_switch_job_start returned, which is usually a table. It is nil if that hook timed "
    "out, called `os.exit` or returned a jobinfo that Slurm cannot save.",
    shape="map",
)
_STEPINFO = replace(
    _JOBINFO, name="stepinfo", doc="This node's copy of the jobinfo. The job's owner can read it."
)
_STEP = Field(
    "step",
    "table",
    "The step. Slurm does not include the step id.",
    (
        Field("job_id", "integer", "The job's id."),
        Field("sluid", "string", "A unique id for this run of the job."),
        Field("partition", "string?", "The job's partition, or nil in a batch step."),
    ),
    "record",
    proxy=True,
)

_hook = partial(Hook, required=False, source="switch_lua.c", evidence="source")
_at_load = partial(
    _hook,
    params=(),
    runs_in="slurmctld and each slurmstepd",
    state="process",
    family="daemon",
    results=("yes",),
)
_in_child = partial(
    _hook,
    runs_in="a child process of slurmscriptd, as SlurmUser",
    state="child",
    family="async",
    timeout="switch_timeout",
)
_LOGGED_SUCCESS = "Slurm logs that and treats it as success."
_in_stepd = partial(
    _hook,
    params=(_STEP, _STEPINFO),
    runs_in="slurmstepd, as root",
    state="process",
    family="task",
    on_non_numeric=_LOGGED_SUCCESS,
    on_error="Slurm logs the error, and the step continues.",
)
_STEP_FAILS = (
    'A negative code fails the step with "Error configuring interconnect". A positive code is only logged.'
)
_TEARDOWN_FAILS = (
    "A negative code drains the job's nodes. After `slurm.EAGAIN`, Slurm retries if the job still holds its "
    "nodes, and drains them otherwise. Other positive codes are only logged."
)
_workbench_only = partial(
    _hook,
    runs_in="slurmctld, as SlurmUser",
    state="process",
    invented=True,
    may_return_nothing=True,
    on_error="The error is logged and treated as success.",
    source="switch.h",
    evidence="workbench",
)

BLOCKS_NODES = _at_load(
    "slurm_switch_block_job_complete",
    doc="Called when the script loads. Return true to keep a job's nodes COMPLETING during its teardown.",
)
SPECIAL_STEPS = _at_load(
    "slurm_switch_setup_special_steps",
    doc="Called when the script loads. Return true to have step_init called for batch steps too.",
)
JOB_START = _in_child(
    "slurm_switch_job_start",
    (_JOB,),
    "Called when a job with `--network` has been allocated nodes and is CONFIGURING. If slurmctld restarts "
    "during the call, it repeats the call.",
    results=("code", "jobinfo"),
    on_failure="Slurm requeues the job, or cancels it if it cannot be requeued. The teardown hook is not "
    "called, so the script must clean up.",
    on_non_numeric="Slurm treats that as a failure.",
)
JOB_COMPLETE = _in_child(
    "slurm_switch_job_complete",
    (_JOB, _JOBINFO),
    "Called when a job's nodes are being deallocated, if slurm_switch_job_start returned a jobinfo, timed "
    "out or called `os.exit`.",
    on_failure=_TEARDOWN_FAILS,
    on_error="Slurm drains the job's nodes.",
    on_non_numeric=_LOGGED_SUCCESS,
)
PREINIT = _in_stepd(
    "slurm_switch_step_preinit",
    doc="Called for each srun step, before its process container is created.",
    on_failure=_STEP_FAILS,
)
INIT = _in_stepd(
    "slurm_switch_step_init",
    doc="Called before the step's tasks are forked. The second result is a table of environment variables "
    "for them.",
    results=("code", "variables"),
    on_failure=_STEP_FAILS,
)
POSTFINI = _in_stepd(
    "slurm_switch_step_postfini",
    doc="Called after the tasks of an srun step have ended.",
    on_failure="A negative code drains the node. A positive code is only logged.",
)
JOB_TEST = _workbench_only(
    "workbench_switch_job_test",
    (_JOB,),
    "Called while nodes are being chosen. The second result says why the job stays pending.",
    family="start",
    results=("code", "reason"),
    on_failure="The job stays pending.",
)
COMPLETE_SYNC = _workbench_only(
    "workbench_switch_job_complete_sync",
    (_JOB, _JOBINFO),
    "Called instead of slurm_switch_job_complete. It holds the controller's locks.",
    family="end",
    on_failure=_TEARDOWN_FAILS,
)
STEPINFO_BUILD = _workbench_only(
    "workbench_switch_stepinfo_build",
    (_STEP, _JOBINFO),
    "Called when an srun step is created. The second result is sent to the nodes instead of the jobinfo.",
    family="start",
    results=("code", "stepinfo"),
    on_failure="The nodes receive the jobinfo instead.",
)
TASK_ATTACH = _workbench_only(
    "workbench_switch_task_attach",
    (_STEP, _STEPINFO, TASK),
    "Called for each task of an srun step. The second result is a table of environment variables for the "
    "task.",
    runs_in="the task's process",
    family="task",
    results=("code", "variables"),
    on_failure="A negative code makes the task exit with status 1.",
)
STEP_COMPLETE = _workbench_only(
    "workbench_switch_step_complete",
    (_STEP, _STEPINFO, Field("nodes", "string", "The step's host list, such as `n[1-2]`.")),
    "Called when an srun step has ended.",
    family="end",
    on_failure="The result is ignored.",
)

DECLARATION = PluginDeclaration(
    kind="switch",
    title="switch/lua",
    script="switch.lua",
    hooks=(
        BLOCKS_NODES,
        SPECIAL_STEPS,
        JOB_START,
        JOB_COMPLETE,
        PREINIT,
        INIT,
        POSTFINI,
        JOB_TEST,
        COMPLETE_SYNC,
        STEPINFO_BUILD,
        TASK_ATTACH,
        STEP_COMPLETE,
    ),
    slurm_adds=(
        Field("EAGAIN", "number", "Return this from job_complete to ask Slurm to call it again."),
        Field("user_msg", "function", "In this plugin, it only writes the message to the log."),
    ),
)
SCRIPT_PATH = f"{PROJECT_ROOT}/{DECLARATION.script}"


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if conf.selects_lua("SwitchType") else []
