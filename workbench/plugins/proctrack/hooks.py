"""The eight functions of proctrack/lua."""

from collections.abc import Mapping
from functools import partial

from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, PluginDeclaration

_JOB = Field(
    "job",
    "table",
    "The step, as this node has it. Every number is a float.",
    (
        Field("jobid", "number"),
        Field("stepid", "number", "4294967291 for the batch step, 4294967292 for the extern one."),
        Field("nodeid", "number", "This node's index in the step."),
        *(
            Field(name, "number")
            for name in ("nnodes", "ntasks", "node_tasks", "cpus_per_task", "uid", "gid")
        ),
        Field("mem", "number", "The job's MiB on this node."),
        Field("jmgr_pid", "number", "The pid of slurmstepd."),
        Field("pgid", "number", "The first task's pid; 0 at create."),
        Field("JobCPUs", "string", "Core ranges such as 0-3."),
        Field("StepCPUs", "string", "Core ranges such as 0-3."),
        Field("cwd", "string", user_text=True),
    ),
    "record",
)
_ID = Field("id", "number", "The container's id, as create gave it.")
_PID = Field("pid", "number")

_hook = partial(Hook, runs_in="slurmstepd, as root", state="step", family="task", source="proctrack_lua.c")
_with_code = partial(_hook, may_return_nothing=True, on_non_numeric="Slurm takes that as success.")
_IGNORED = "Slurm goes on."

CREATE = _hook(
    "proctrack_g_create",
    (_JOB,),
    "As a step starts on a node. It gives the container's id; only nil is a failure.",
    results=("id",),
    on_failure="The step does not start. A batch step also drains its node and requeues its job.",
)
ADD = _with_code(
    "proctrack_g_add",
    (_JOB, _ID, _PID),
    "For each task, and for each adopted process.",
    on_failure="It is called five times in all, 1 s apart. The step is aborted only if the last gives -1.",
)
SIGNAL = _with_code(
    "proctrack_g_signal",
    (_ID, Field("signal", "number")),
    "For each signal to the step, and with 9 at its end.",
    on_failure=_IGNORED,
)
WAIT = _with_code(
    "proctrack_g_wait",
    (_ID,),
    "At the step's end. It should block until the container is empty; `UnkillableStepTimeout` bounds that.",
    on_failure=_IGNORED,
)
DESTROY = _with_code(
    "proctrack_g_destroy", (_ID,), "Last, and always: with 0 if no container was made.", on_failure=_IGNORED
)
FIND = _hook("proctrack_g_find", (_PID,), "Required, but today's Slurm never calls it.", results=("id",))
HAS_PID = _hook(
    "proctrack_g_has_pid",
    (_ID, _PID),
    "For `scontrol pidinfo`. The result is read by Lua's truth.",
    results=("found",),
)
GET_PIDS = _hook(
    "proctrack_g_get_pids",
    (_ID,),
    "Before each signal 9, and for `scontrol listpids`. It gives a list of pids.",
    results=("pids",),
    on_failure=_IGNORED,
)

DECLARATION = PluginDeclaration(
    kind="proctrack",
    title="proctrack/lua",
    script="proctrack.lua",
    hooks=(CREATE, ADD, SIGNAL, WAIT, DESTROY, FIND, HAS_PID, GET_PIDS),
    slurm_only=(
        *("log", "error", "log_error", "log_info", "log_verbose", "log_debug", "log_debug2"),
        *("SUCCESS", "ERROR", "FAILURE"),
    ),
    caveat="Slurm dropped proctrack/lua in 19.05. The workbench runs that plugin under today's slurmstepd.",
)
SCRIPT_PATH = f"{PROJECT_ROOT}/{DECLARATION.script}"


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if conf.selects_lua("ProctrackType") else []
