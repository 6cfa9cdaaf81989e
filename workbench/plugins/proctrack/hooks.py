"""The declarations of the eight proctrack/lua hooks."""

from collections.abc import Mapping
from functools import partial

from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, PluginDeclaration

_JOB = Field(
    "job",
    "table",
    "The step on this node. Every number is a float.",
    (
        Field("jobid", "number"),
        Field(
            "stepid", "number", "The step id: 4294967291 for the batch step, 4294967292 for the extern step."
        ),
        Field("nodeid", "number", "This node's index in the step."),
        *(
            Field(name, "number")
            for name in ("nnodes", "ntasks", "node_tasks", "cpus_per_task", "uid", "gid")
        ),
        Field("mem", "number", "The job's memory on this node, in MiB."),
        Field("jmgr_pid", "number", "The pid of slurmstepd."),
        Field("pgid", "number", "The pid of the first task, or 0 in the create hook."),
        Field("JobCPUs", "string", "The job's cores on this node, such as 0-3."),
        Field("StepCPUs", "string", "The step's cores on this node, such as 0-3."),
        Field("cwd", "string", user_text=True),
    ),
    "record",
)
_ID = Field("id", "number", "The container id that the create hook returned.")
_PID = Field("pid", "number")

_hook = partial(
    Hook,
    runs_in="slurmstepd, as root",
    state="step",
    family="task",
    source="proctrack_lua.c",
    evidence="source",
)
_with_code = partial(_hook, may_return_nothing=True, on_non_numeric="Slurm treats that as success.")
_IGNORED = "Slurm ignores the failure."

CREATE = _hook(
    "proctrack_g_create",
    (_JOB,),
    "Called when a step starts on a node. Return the container id, or nil for a failure.",
    results=("id",),
    on_failure="The step does not start. For a batch step, Slurm also drains the node and requeues the job.",
)
ADD = _with_code(
    "proctrack_g_add",
    (_JOB, _ID, _PID),
    "Called for each task and for each adopted process.",
    on_failure="Slurm tries again after 1 s, up to five calls in total. It aborts the step only if the fifth "
    "call returns SLURM_ERROR (-1).",
)
SIGNAL = _with_code(
    "proctrack_g_signal",
    (_ID, Field("signal", "number")),
    "Called for each signal that is sent to the step, and with SIGKILL (9) when the step ends.",
    on_failure=_IGNORED,
)
WAIT = _with_code(
    "proctrack_g_wait",
    (_ID,),
    "Called when the step ends. It should block until the container is empty. `UnkillableStepTimeout` "
    "limits the wait.",
    on_failure=_IGNORED,
)
DESTROY = _with_code(
    "proctrack_g_destroy",
    (_ID,),
    "Always called last. The id is 0 if no container was created.",
    on_failure=_IGNORED,
)
FIND = _hook(
    "proctrack_g_find",
    (_PID,),
    "The script must define it, but current Slurm never calls it.",
    never_called=True,
    results=("id",),
)
HAS_PID = _hook(
    "proctrack_g_has_pid",
    (_ID, _PID),
    "Called for `scontrol pidinfo`. Every result except nil and false means that the pid was found.",
    results=("found",),
)
GET_PIDS = _hook(
    "proctrack_g_get_pids",
    (_ID,),
    "Called before each SIGKILL, and for `scontrol listpids`. Return a list of pids.",
    results=("pids",),
    on_failure=_IGNORED,
)

_LOG_FUNCTIONS = ("log", "error", "log_error", "log_info", "log_verbose", "log_debug", "log_debug2")
DECLARATION = PluginDeclaration(
    kind="proctrack",
    title="proctrack/lua",
    script="proctrack.lua",
    hooks=(CREATE, ADD, SIGNAL, WAIT, DESTROY, FIND, HAS_PID, GET_PIDS),
    slurm_only=(*_LOG_FUNCTIONS, "SUCCESS", "ERROR", "FAILURE"),
    caveat="Slurm removed proctrack/lua in 19.05. The workbench runs it inside a current slurmstepd.",
)
SCRIPT_PATH = f"{PROJECT_ROOT}/{DECLARATION.script}"


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return [SCRIPT_PATH] if conf.selects_lua("ProctrackType") else []
