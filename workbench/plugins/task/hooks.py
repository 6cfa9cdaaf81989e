"""The nine operations of a task plugin, as the workbench's own Lua functions."""

from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from workbench.plugins.common.task_fields import TASK
from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, PluginDeclaration

_STEP = Field(
    "step",
    "table",
    "The step, as this node has it.",
    (
        *(Field(name, "integer") for name in ("job_id", "step_id", "user_id", "group_id")),
        Field("kind", "string", '"normal", "batch", "extern" or "interactive".'),
        Field("user_name", "string"),
        Field("node_name", "string"),
        Field("node_id", "integer", "This node's index in the step."),
        *(Field(name, "integer") for name in ("num_nodes", "num_tasks", "node_tasks", "cpus_per_task")),
        Field("job_mem", "integer", "The job's MiB on this node."),
        Field("step_mem", "integer", "The step's MiB on this node."),
        Field("cpu_bind", "string?", "The text of --cpu-bind.", user_text=True),
    ),
    "record",
)
_ENDED_TASK = replace(
    TASK,
    fields=(*TASK.fields, Field("exit_code", "integer"), Field("signal", "integer", "0 if none ended it.")),
)
_ENV = Field(
    "env", "table<string, string>", "The task's variables; writes are lost.", shape="map", user_text=True
)

_hook = partial(
    Hook,
    state="node",
    required=False,
    may_return_nothing=True,
    on_non_numeric="That counts as success.",
    source="task_plugin.c",
)
_in_slurmd = partial(_hook, runs_in="slurmd, as root", family="node")
_in_stepd = partial(_hook, runs_in="slurmstepd, as root", family="task")
_IGNORED = "The plugins after it are passed over, and the step goes on."
_ABORTS = "No program of the step starts. A batch step also drains its node and requeues its job."

BATCH_REQUEST = _in_slurmd(
    "task_slurmd_batch_request", (_STEP,), "slurmd is asked for a batch step.", on_failure=_IGNORED
)
LAUNCH_REQUEST = _in_slurmd(
    "task_slurmd_launch_request",
    (_STEP,),
    "slurmd is asked for a step of srun.",
    results=("code", "message"),
    on_failure="The launch is refused, and srun prints the message.",
)
PRE_SETUID = _in_stepd("task_pre_setuid", (_STEP,), "Before the tasks are forked.", on_failure=_ABORTS)
PRE_LAUNCH_PRIV = _in_stepd(
    "task_pre_launch_priv",
    (_STEP, TASK),
    "For each task in turn, while all wait. The second result is a CPU mask, as hex text.",
    results=("code", "mask"),
    on_failure=f"A positive code passes. After a negative one: {_ABORTS[0].lower()}{_ABORTS[1:]}",
)
PRE_LAUNCH = _hook(
    "task_pre_launch",
    (_STEP, TASK, _ENV),
    "Just before the task's program. The second result is a table of variables for it.",
    runs_in="the task's process, as the job's owner",
    family="task",
    results=("code", "variables"),
    on_failure="The task exits with status 1 before its program starts.",
)
POST_TERM = _in_stepd(
    "task_post_term",
    (_STEP, _ENDED_TASK),
    "As each task ends.",
    on_failure="slurm.ENOMEM marks the step out of memory. Another code replaces a wait status of 0.",
)
POST_STEP = _in_stepd(
    "task_post_step", (_STEP,), "At the step's end, after an abort too.", on_failure=_IGNORED
)
ADD_PID = _in_stepd(
    "task_add_pid",
    (Field("pid", "integer"),),
    "A process is adopted into the extern step: `pam_slurm_adopt NODE` with `PrologFlags=Contain`.",
    on_failure="The adoption is refused.",
)
UPDATE_MEM_LIMIT = _in_stepd(
    "task_update_mem_limit",
    (_STEP, Field("job_mem", "integer", "The new limit in MiB."), Field("step_mem", "integer", "In MiB.")),
    "A running job's memory is lowered: `scontrol update JobId=N MinMemoryNode=MIB`.",
    on_failure="The old limits stay.",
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
    slurm_adds=(Field("ENOMEM", "number", "From task_post_term: the task ran out of memory."),),
    caveat="Slurm has no Lua task plugin. This binding is the workbench's own, for prototyping one in C.",
)


def stack_of(conf: SlurmConf) -> dict[str, str]:
    """The Lua plugins by name, with their paths. Slurm sorts the names backwards, however they are listed."""
    listed = conf.get("TaskPlugin")
    names = sorted((name.strip().removeprefix("task/") for name in listed.split(",")), reverse=True)
    return {
        f"task/{name}": f"{PROJECT_ROOT}/task{name.removeprefix('lua').replace(':', '_', 1)}.lua"
        for name in names
        if name.partition(":")[0] == "lua" and "none" not in listed
    }


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return list(stack_of(conf).values())
