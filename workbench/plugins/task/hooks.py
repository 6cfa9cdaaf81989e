"""The declarations of the nine task/lua hooks, one for each operation of Slurm's task plugin interface."""

from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from workbench.plugins.common.task_fields import TASK
from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, PluginDeclaration

_STEP = Field(
    "step",
    "table",
    "The step on this node.",
    (
        *(Field(name, "integer") for name in ("job_id", "step_id", "user_id", "group_id")),
        Field("kind", "string", 'The type of step: "normal", "batch", "extern" or "interactive".'),
        Field("user_name", "string"),
        Field("node_name", "string"),
        Field("node_id", "integer", "This node's index in the step."),
        *(Field(name, "integer") for name in ("num_nodes", "num_tasks", "node_tasks", "cpus_per_task")),
        Field("job_mem", "integer", "The job's memory on this node, in MiB."),
        Field("step_mem", "integer", "The step's memory on this node, in MiB."),
        Field("cpu_bind", "string?", "The value of `--cpu-bind`.", user_text=True),
    ),
    "record",
)
_ENDED_TASK = replace(
    TASK,
    fields=(
        *TASK.fields,
        Field("exit_code", "integer"),
        Field("signal", "integer", "The signal that killed the task, or 0."),
    ),
)
_ENV = Field(
    "env",
    "table<string, string>",
    "A copy of the task's environment. Changing it has no effect.",
    shape="map",
    user_text=True,
)

_hook = partial(
    Hook,
    state="node",
    required=False,
    may_return_nothing=True,
    on_non_numeric="That is treated as success.",
    source="task_plugin.c",
    evidence="workbench",
)
_in_slurmd = partial(_hook, runs_in="slurmd, as root", family="node")
_in_stepd = partial(_hook, runs_in="slurmstepd, as root", family="task")
_IGNORED = "The remaining task plugins are skipped, and the step continues."
_ABORTS = (
    "None of the step's programs start. For a batch step, Slurm also drains the node and requeues the job."
)

BATCH_REQUEST = _in_slurmd(
    "task_slurmd_batch_request",
    (_STEP,),
    "Called when slurmd receives a request to start a batch step.",
    on_failure=_IGNORED,
)
LAUNCH_REQUEST = _in_slurmd(
    "task_slurmd_launch_request",
    (_STEP,),
    "Called when slurmd receives a request to start an srun step.",
    results=("code", "message"),
    on_failure="The launch is rejected, and srun prints the message.",
)
PRE_SETUID = _in_stepd("task_pre_setuid", (_STEP,), "Called before the tasks are forked.", on_failure=_ABORTS)
PRE_LAUNCH_PRIV = _in_stepd(
    "task_pre_launch_priv",
    (_STEP, TASK),
    "Called for each task in turn, before any task starts. The second result is a CPU mask as a hexadecimal "
    "string.",
    results=("code", "mask"),
    on_failure="A positive code does not stop the step. After a negative code, "
    f"{_ABORTS[0].lower()}{_ABORTS[1:]}",
)
PRE_LAUNCH = _hook(
    "task_pre_launch",
    (_STEP, TASK, _ENV),
    "Called just before the task's program starts. The second result is a table of environment variables "
    "for the task.",
    runs_in="the task's process, as the job's owner",
    family="task",
    results=("code", "variables"),
    on_failure="The task exits with status 1 before its program starts.",
)
POST_TERM = _in_stepd(
    "task_post_term",
    (_STEP, _ENDED_TASK),
    "Called when each task ends.",
    on_failure="`slurm.ENOMEM` marks the step as out of memory. Any other code becomes the task's wait "
    "status, if that was 0.",
)
POST_STEP = _in_stepd(
    "task_post_step", (_STEP,), "Called when the step ends, even if it was aborted.", on_failure=_IGNORED
)
ADD_PID = _in_stepd(
    "task_add_pid",
    (Field("pid", "integer"),),
    "Called when a process is adopted into the extern step, by `pam_slurm_adopt NODE` with "
    "`PrologFlags=Contain`.",
    on_failure="The process is not adopted.",
)
UPDATE_MEM_LIMIT = _in_stepd(
    "task_update_mem_limit",
    (
        _STEP,
        Field("job_mem", "integer", "The job's new memory limit, in MiB."),
        Field("step_mem", "integer", "The step's new memory limit, in MiB."),
    ),
    "Called when `scontrol update JobId=N MinMemoryNode=MIB` lowers a running job's memory limit.",
    on_failure="The old limits stay in effect.",
)

DECLARATION = PluginDeclaration(
    kind="task",
    title="task/lua",
    script="task.lua",
    hooks=(
        BATCH_REQUEST,
        LAUNCH_REQUEST,
        PRE_SETUID,
        PRE_LAUNCH_PRIV,
        PRE_LAUNCH,
        POST_TERM,
        POST_STEP,
        ADD_PID,
        UPDATE_MEM_LIMIT,
    ),
    slurm_adds=(Field("ENOMEM", "number", "Return this from task_post_term if the task ran out of memory."),),
    caveat="Slurm has no Lua task plugin. This one exists only in the workbench, for prototyping a C plugin.",
)


def stack_of(conf: SlurmConf) -> dict[str, str]:
    """Return the script path of each Lua task plugin, in the reverse alphabetical order that Slurm uses."""
    listed = conf.get("TaskPlugin")
    names = sorted((name.strip().removeprefix("task/") for name in listed.split(",")), reverse=True)
    return {
        f"task/{name}": f"{PROJECT_ROOT}/task{name.removeprefix('lua').replace(':', '_', 1)}.lua"
        for name in names
        if name.partition(":")[0] == "lua" and "none" not in listed
    }


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return list(stack_of(conf).values())
