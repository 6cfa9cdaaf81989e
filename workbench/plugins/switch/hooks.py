"""The functions of switch/lua, and those that the workbench adds to prototype the rest of switch.h."""

from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from workbench.plugins.common.job_info_fields import job_info_field
from workbench.plugins.common.task_fields import TASK
from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, PluginDeclaration

_JOB = job_info_field("job")
_JOBINFO = Field(
    "jobinfo", "table?", "What job_start returned; nil for a setup that was abandoned.", shape="map"
)
_STEPINFO = replace(
    _JOBINFO, name="stepinfo", doc="This node's copy of the jobinfo. The job's owner can read it."
)
_STEP = Field(
    "step",
    "table",
    "The step. It has no step id.",
    (
        Field("job_id", "integer"),
        Field("sluid", "string"),
        Field("partition", "string?", "nil for a batch step."),
    ),
    "record",
    proxy=True,
)

_hook = partial(Hook, required=False, source="switch_lua.c")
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
    runs_in="a child of slurmscriptd, as SlurmUser",
    state="child",
    family="async",
    timeout="switch_timeout",
)
_LOGGED_SUCCESS = "Slurm logs that, and takes it as success."
_in_stepd = partial(
    _hook,
    params=(_STEP, _STEPINFO),
    runs_in="slurmstepd, as root",
    state="process",
    family="task",
    on_non_numeric=_LOGGED_SUCCESS,
    on_error="Slurm logs it, and the step goes on.",
)
_STEP_FAILS = (
    'A negative code fails the step with "Error configuring interconnect". A positive one is only logged.'
)
_TEARDOWN_FAILS = (
    "A negative code drains the job's nodes. slurm.EAGAIN is retried while the nodes are held, "
    "and drains them otherwise. Other positive codes are only logged."
)
_invented = partial(
    _hook,
    runs_in="slurmctld, as SlurmUser",
    state="process",
    invented=True,
    may_return_nothing=True,
    on_error="It is logged, and counts as 0.",
    source="switch.h",
)

BLOCKS_NODES = _at_load(
    "slurm_switch_block_job_complete", doc="At load. True keeps a job's nodes COMPLETING during its teardown."
)
SPECIAL_STEPS = _at_load(
    "slurm_switch_setup_special_steps", doc="At load. True adds step_init for batch steps."
)
JOB_START = _in_child(
    "slurm_switch_job_start",
    (_JOB,),
    "A job with `--network` has its nodes, and is CONFIGURING. A restart repeats a call that was under way.",
    results=("code", "jobinfo"),
    on_failure="The job is requeued, or else cancelled. No teardown follows: the script must clean up.",
    on_non_numeric="Slurm takes that as a failure.",
)
JOB_COMPLETE = _in_child(
    "slurm_switch_job_complete",
    (_JOB, _JOBINFO),
    "The nodes of a job with a jobinfo, or with an abandoned setup, are being deallocated.",
    on_failure=_TEARDOWN_FAILS,
    on_error="The job's nodes are drained.",
    on_non_numeric=_LOGGED_SUCCESS,
)
PREINIT = _in_stepd(
    "slurm_switch_step_preinit",
    doc="For a step of srun, before its container exists.",
    on_failure=_STEP_FAILS,
)
INIT = _in_stepd(
    "slurm_switch_step_init",
    doc="Before the step's tasks are forked. The second result is a table of variables for them.",
    results=("code", "variables"),
    on_failure=_STEP_FAILS,
)
POSTFINI = _in_stepd(
    "slurm_switch_step_postfini",
    doc="After the tasks of a step of srun have ended.",
    on_failure="A negative code drains the node. A positive one is only logged.",
)
JOB_TEST = _invented(
    "workbench_switch_job_test",
    (_JOB,),
    "While nodes are being picked. The second result is the pending reason.",
    family="start",
    results=("code", "reason"),
    on_failure="The job stays pending.",
)
COMPLETE_SYNC = _invented(
    "workbench_switch_job_complete_sync",
    (_JOB, _JOBINFO),
    "In place of slurm_switch_job_complete, under the controller's locks.",
    family="end",
    on_failure=_TEARDOWN_FAILS,
)
STEPINFO_BUILD = _invented(
    "workbench_switch_stepinfo_build",
    (_STEP, _JOBINFO),
    "A step of srun is created. The second result goes to the nodes in place of the jobinfo.",
    family="start",
    results=("code", "stepinfo"),
    on_failure="The nodes get the jobinfo.",
)
TASK_ATTACH = _invented(
    "workbench_switch_task_attach",
    (_STEP, _STEPINFO, TASK),
    "For each task of a step of srun. The second result is a table of variables for it.",
    runs_in="the task's process",
    family="task",
    results=("code", "variables"),
    on_failure="After a negative code the task exits with status 1.",
)
STEP_COMPLETE = _invented(
    "workbench_switch_step_complete",
    (_STEP, _STEPINFO, Field("nodes", "string", "A ranged host list.")),
    "A step of srun has ended.",
    family="end",
    on_failure="The result is ignored.",
)

DECLARATION = PluginDeclaration(
    kind="switch",
    title="switch/lua",
    script="switch.lua",
    hooks=(
        *(BLOCKS_NODES, SPECIAL_STEPS, JOB_START, JOB_COMPLETE, PREINIT, INIT, POSTFINI),
        *(JOB_TEST, COMPLETE_SYNC, STEPINFO_BUILD, TASK_ATTACH, STEP_COMPLETE),
    ),
    slurm_adds=(
        Field("EAGAIN", "number", "From job_complete: call me again."),
        Field("user_msg", "function", "Here it only writes to the log."),
    ),
)
SCRIPT_PATH = f"{PROJECT_ROOT}/{DECLARATION.script}"


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if conf.selects_lua("SwitchType") else []
