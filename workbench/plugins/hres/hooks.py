"""The thirteen hooks of hres/lua."""

from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from workbench.project.conf.resources_yaml import read_resources
from workbench.project.settings import PROJECT_ROOT, SlurmConf
from workbench.slurm.declarations import Field, Hook, PluginDeclaration


def _record(name: str, doc: str, *fields: Field) -> Field:
    return Field(name, "table", doc, fields, "record")


_RESOURCE = Field("name", "string", "The resource's name.")
_CTX = _record(
    "ctx",
    "The resource as it is configured now.",
    _RESOURCE,
    Field(
        "config", "table<string, string>", "`plugin.config` of resources.yaml, `path` included.", shape="map"
    ),
)
_DISABLE_LAYER = Field("disable_layer", "boolean", "The layer serves no new job.")
_LAYER_FIELDS = (
    Field("name", "string", "The layer's name."),
    Field("nodes", "string?", "A ranged host list; nil for a layer without nodes."),
    Field("total", "integer", "Its count less its base; 4294967295 if unlimited."),
    Field("used", "integer", "The sum of the jobs' charges."),
)
_LAYERS = Field("layers", "table", "The resource's layers.", (*_LAYER_FIELDS, _DISABLE_LAYER), "list")
_MAINTAINED_LAYERS = Field(
    "layers",
    "table",
    "The resource's layers. Slurm reads two flags of each back, by position.",
    (
        *_LAYER_FIELDS,
        replace(_DISABLE_LAYER, writable=True),
        Field(
            "down",
            "boolean?",
            "Set it to disable the layer and requeue its jobs. It comes in as nil.",
            writable=True,
        ),
    ),
    "list",
)
_ARGS = Field(
    "args", "table<string, string>", "The request's `[key=value]` arguments.", shape="map", user_text=True
)
_JOB = _record(
    "job",
    "The job.",
    Field("job_id", "integer", "It stays the same over a requeue."),
    Field("sluid", "string", "Names this run of the job; a requeue gives a new one."),
    Field("user_id", "integer", "The owner's uid."),
    Field("user_name", "string?", "The owner's name; Slurm may leave it nil."),
    Field("group_id", "integer", "The job's gid."),
    Field("account", "string?", "nil unless the job has one.", user_text=True),
    Field("partition", "string", "The partition chosen for it."),
    Field("nodes", "string", "A ranged host list: the job's nodes, or in a task hook the step's."),
    Field("end_time", "integer", "Unix time: the planned end, or in the job epilogs the real one."),
)
_PREP = _record(
    "prep",
    "The job's share of the resource, fixed when it starts.",
    _RESOURCE,
    Field("config", "table<string, string>", "`plugin.config` as it was when the job started.", shape="map"),
    replace(_ARGS, name="plugin_args"),
    Field(
        "payload", "string?", "What the preruns left; nil in the first of them. The job's owner can read it."
    ),
    Field(
        "layers",
        "table",
        "The layers that the job is charged on.",
        (
            Field("name", "string", "The layer's name."),
            Field("count", "integer", "The charge."),
            Field("nodes", "string", "The job's nodes in this layer."),
        ),
        "list",
    ),
    Field("async_running", "boolean", "True in a revoke or epilog that has overtaken the async prerun."),
)
_TASK_PARAMS = (
    _PREP,
    _JOB,
    Field("node_tid", "integer", "The task's rank on its node, from 0."),
    Field("global_tid", "integer", "The task's rank in its step, from 0."),
    Field(
        "env",
        "table<string, string>",
        "The task's environment. It can be looked up by name, but neither listed nor changed.",
        shape="map",
        proxy=True,
        user_text=True,
    ),
)

_hook = partial(
    Hook,
    on_non_numeric="Slurm takes that as success.",
    may_return_nothing=True,
    source="hres_lua.c",
)
_in_controller = partial(_hook, runs_in="slurmctld, as SlurmUser", state="controller")
_on_node = partial(_hook, state="node")
# The warning that Slurm logs when hres_maintenance runs past its timeout.
SLOW_MAINTENANCE_WARNING = "Warning: Note very large processing time from hres/lua"
_ONLY_LOGGED = "Slurm logs it and goes on."
_TASK_FAILS = "The task exits with status 1 before its program starts."

CREATE = _in_controller(
    "hres_create_context",
    (_CTX, _LAYERS),
    "At each start and reconfigure of slurmctld, before running jobs are counted.",
    family="daemon",
    on_failure="slurmctld does not start, unless the code is 7501 or 7502: those disable every layer.",
    on_error="slurmctld does not start.",
)
DESTROY = _in_controller(
    "hres_destroy_context",
    (_CTX,),
    "Before a reconfigure and at a clean stop; never at a crash or a reload of the script.",
    family="daemon",
    on_failure="Slurm goes on.",
)
MAINTENANCE = _hook(
    "hres_maintenance",
    (_CTX, _MAINTAINED_LAYERS),
    "At start and then every `maintenance_cycle` seconds, rounded up to 5; never if that is 0.",
    runs_in="a thread of slurmctld, as SlurmUser",
    periodic=True,
    state="maintenance",
    family="daemon",
    on_failure="Slurm logs it, and applies the changes to the layers all the same.",
)
VALIDATE = _in_controller(
    "hres_validate_args",
    (_CTX, _ARGS),
    "At submission, at an update of the request, after a requeue, and for each pending job at start.",
    family="submit",
    required=False,
    on_failure='The user is told only "Invalid license specification"; a job that is already queued is held.',
)
PRERUN = _in_controller(
    "hres_controller_job_prerun",
    (_CTX, _JOB, _PREP),
    "At each attempt to start the job: nodes and layers are chosen, and nothing is charged yet.",
    family="start",
    results=("code", "payload"),
    on_failure="The job is held until an operator releases it; with 7500 it waits and is tried again.",
    on_error="The job is held until an operator releases it.",
)
ASYNC_PRERUN = _hook(
    "hres_controller_job_async_prerun",
    (_CTX, _JOB, _PREP),
    "Straight after a successful prerun. The job is CONFIGURING until it ends, and nothing can stop it.",
    runs_in="a thread of its own in slurmctld, as SlurmUser",
    state="async",
    family="async",
    required=False,
    results=("code", "payload"),
    on_failure="The job is requeued, without a hold or a limit, or cancelled if it may not be requeued.",
)
REVOKE = _in_controller(
    "hres_controller_job_revoke",
    (_CTX, _JOB, _PREP),
    "The prerun succeeded, but the attempt did not: a later resource's prerun failed.",
    family="end",
    on_failure=_ONLY_LOGGED,
)
CONTROLLER_EPILOG = _in_controller(
    "hres_controller_job_epilog",
    (_CTX, _JOB, _PREP),
    "Once for each allocation, however it ends, after all node epilogs.",
    family="end",
    on_failure=_ONLY_LOGGED,
)
JOB_PROLOG = _on_node(
    "hres_node_job_prolog",
    (_PREP, _JOB),
    "Once on each node, at its first step; with `PrologFlags=Alloc`, on all nodes at once.",
    runs_in="slurmd, as root",
    family="node",
    timeout="PrologTimeout",
    on_failure="The job is requeued and held, and the node is drained unless the code is 7500.",
    on_error="The job is requeued and held, and the node is drained.",
)
JOB_EPILOG = _on_node(
    "hres_node_job_epilog",
    (_PREP, _JOB),
    "Once on every node of the job, even one whose prolog failed or never ran.",
    runs_in="slurmd, as root",
    family="node",
    timeout="EpilogTimeout",
    on_failure="The node is drained unless the code is 7500.",
    on_error="The node is drained.",
)
TASK_PROLOG = _on_node(
    "hres_node_task_prolog",
    _TASK_PARAMS,
    "For each task, the batch script included, before privileges are dropped.",
    runs_in="the task's process, as root",
    family="task",
    timeout="PrologTimeout",
    on_failure=_TASK_FAILS,
)
USER_TASK_PROLOG = _on_node(
    "hres_node_user_task_prolog",
    _TASK_PARAMS,
    "For each task, just before its program. Its output is the task's.",
    runs_in="the task's process, as the job's owner",
    family="task",
    timeout="PrologTimeout",
    on_failure=_TASK_FAILS,
)
TASK_EPILOG = _on_node(
    "hres_node_task_epilog",
    _TASK_PARAMS,
    "After each task has exited, even if a task prolog failed.",
    runs_in="slurmstepd, as root",
    family="task",
    timeout="EpilogTimeout",
    on_failure=_ONLY_LOGGED,
)

DECLARATION = PluginDeclaration(
    kind="hres",
    title="hres/lua",
    script="hres.lua",
    hooks=(
        CREATE,
        DESTROY,
        MAINTENANCE,
        VALIDATE,
        PRERUN,
        ASYNC_PRERUN,
        REVOKE,
        CONTROLLER_EPILOG,
        JOB_PROLOG,
        JOB_EPILOG,
        TASK_PROLOG,
        USER_TASK_PROLOG,
        TASK_EPILOG,
    ),
)
REQUIRED = tuple(hook.name for hook in DECLARATION.hooks if hook.required)


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    usual_path = f"{PROJECT_ROOT}/{DECLARATION.script}"
    plugins = filter(None, (resource.plugin for resource in read_resources(files, conf)))
    # One that names no script is in use all the same: it keeps slurmctld from starting.
    return list(dict.fromkeys(plugin.config.get("path") or usual_path for plugin in plugins))
