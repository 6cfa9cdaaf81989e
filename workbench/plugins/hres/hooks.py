"""The declarations of the thirteen hres/lua hooks."""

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
    "The resource's current configuration.",
    _RESOURCE,
    Field(
        "config",
        "table<string, string>",
        "The `plugin.config` entries in resources.yaml, including `path`.",
        shape="map",
    ),
)
_DISABLE_LAYER = Field("disable_layer", "boolean", "If true, no new job can use the layer.")
_LAYER_FIELDS = (
    Field("name", "string", "The layer's name."),
    Field("nodes", "string?", "The layer's host list, such as `n[1-2]`, or nil if it has no nodes."),
    Field("total", "integer", "The layer's count minus its base, or 4294967295 if it is unlimited."),
    Field("used", "integer", "The total amount that is allocated to jobs."),
)
_LAYERS = Field("layers", "table", "The resource's layers.", (*_LAYER_FIELDS, _DISABLE_LAYER), "list")
_MAINTAINED_LAYERS = Field(
    "layers",
    "table",
    "The resource's layers. After the call, Slurm reads `disable_layer` and `down` from each, by position.",
    (
        *_LAYER_FIELDS,
        replace(_DISABLE_LAYER, writable=True),
        Field(
            "down",
            "boolean?",
            "Set it to true to disable the layer and requeue its jobs. It starts as nil in every call.",
            writable=True,
        ),
    ),
    "list",
)
_ARGS = Field(
    "args",
    "table<string, string>",
    "The `[key=value]` arguments in the job's request.",
    shape="map",
    user_text=True,
)
_JOB = _record(
    "job",
    "The job.",
    Field("job_id", "integer", "The job's id. It does not change when the job is requeued."),
    Field("sluid", "string", "A unique id for this run of the job. It changes when the job is requeued."),
    Field("user_id", "integer", "The owner's uid."),
    Field(
        "user_name",
        "string?",
        "The owner's name. It is nil in both preruns and in the revoke hook, and in the controller epilog "
        "unless `PrologFlags=Alloc` is in effect. The node hooks always get it.",
        unset_hint="It is nil in most of slurmctld's hooks, so use `user_id` there.",
    ),
    Field("group_id", "integer", "The job's gid."),
    Field("account", "string?", "The job's account, or nil if it has none.", user_text=True),
    Field("partition", "string", "The partition in which the job runs."),
    Field("nodes", "string", "The job's host list, such as `n[1-2]`. In a task hook, it is the step's."),
    Field("end_time", "integer", "The planned end as Unix time. In the job epilogs, the actual end."),
)
_PREP = _record(
    "prep",
    "The job's share of the resource, which is fixed when the job starts.",
    _RESOURCE,
    Field("config", "table<string, string>", "`plugin.config` as it was when the job started.", shape="map"),
    replace(_ARGS, name="plugin_args"),
    Field(
        "payload",
        "string?",
        "The payload that a prerun returned, or nil in the first prerun. The job's owner can read it.",
    ),
    Field(
        "layers",
        "table",
        "The layers from which the job's share is taken.",
        (
            Field("name", "string", "The layer's name."),
            Field("count", "integer", "The amount that the job takes from this layer."),
            Field("nodes", "string", "The job's nodes in this layer."),
        ),
        "list",
    ),
    Field(
        "async_running",
        "boolean",
        "True if revoke or an epilog runs while the async prerun is still running.",
    ),
)
_TASK_PARAMS = (
    _PREP,
    _JOB,
    Field("node_tid", "integer", "The task's rank on its node, starting at 0."),
    Field("global_tid", "integer", "The task's rank in its step, starting at 0."),
    Field(
        "env",
        "table<string, string>",
        "The task's environment. You can read a variable by name, but cannot list or change the variables.",
        shape="map",
        proxy=True,
        user_text=True,
    ),
)

_hook = partial(
    Hook,
    on_non_numeric="Slurm treats that as success.",
    may_return_nothing=True,
    source="hres_lua.c",
    evidence="test-driver",
)
_in_controller = partial(_hook, runs_in="slurmctld, as SlurmUser", state="controller")
_on_node = partial(_hook, state="node")
# The warning that Slurm logs when hres_maintenance runs past its timeout.
SLOW_MAINTENANCE_WARNING = "Warning: Note very large processing time from hres/lua"
_ONLY_LOGGED = "Slurm logs the failure and continues."
_TASK_FAILS = "The task exits with status 1 before its program starts."

CREATE = _in_controller(
    "hres_create_context",
    (_CTX, _LAYERS),
    "Called whenever slurmctld starts or is reconfigured, before running jobs are counted in the layers.",
    family="daemon",
    on_failure="slurmctld does not start. Return `slurm.ESLURM_HRES_MAINTENANCE_DISABLE` or "
    "`slurm.ESLURM_HRES_MAINTENANCE_DOWN` to start it with all of the resource's layers disabled.",
    on_error="slurmctld does not start.",
)
DESTROY = _in_controller(
    "hres_destroy_context",
    (_CTX,),
    "May be called before a reconfigure or at a clean shutdown, so do not rely on it. It is never called "
    "after a crash or a script reload.",
    family="daemon",
    on_failure="Slurm ignores the failure.",
)
MAINTENANCE = _hook(
    "hres_maintenance",
    (_CTX, _MAINTAINED_LAYERS),
    "Called when slurmctld starts, and then every `maintenance_cycle` seconds (rounded up to a multiple of "
    "5). It is never called if `maintenance_cycle` is 0.",
    runs_in="a thread of slurmctld, as SlurmUser",
    periodic=True,
    state="maintenance",
    family="daemon",
    on_failure="Slurm logs the failure, but still applies the changes to the layers.",
)
VALIDATE = _in_controller(
    "hres_validate_args",
    (_CTX, _ARGS),
    "Called when a job is submitted or requeued, when its request is updated, and for each pending job when "
    "slurmctld starts.",
    family="submit",
    required=False,
    on_failure='Slurm rejects the request, and the user sees only "Invalid license specification". A job '
    "that is already queued is held.",
)
PRERUN = _in_controller(
    "hres_controller_job_prerun",
    (_CTX, _JOB, _PREP),
    "Called at each attempt to start the job, when nodes and layers are chosen but not yet allocated.",
    family="start",
    results=("code", "payload"),
    on_failure="Slurm holds the job until an operator releases it. Return `slurm.ESLURM_HRES_REMOTE_FAIL` "
    "to keep the job pending and try again later.",
    on_error="Slurm holds the job until an operator releases it.",
)
ASYNC_PRERUN = _hook(
    "hres_controller_job_async_prerun",
    (_CTX, _JOB, _PREP),
    "Called immediately after a successful prerun. The job is CONFIGURING until the hook returns. "
    "Cancelling the job does not interrupt the hook.",
    runs_in="a separate thread of slurmctld, as SlurmUser",
    state="async",
    family="async",
    required=False,
    results=("code", "payload"),
    on_failure="Slurm requeues the job without holding it, however often this happens. A job that cannot be "
    "requeued is cancelled.",
)
REVOKE = _in_controller(
    "hres_controller_job_revoke",
    (_CTX, _JOB, _PREP),
    "Called if the prerun succeeded but the job did not start, for example because a later resource's "
    "prerun failed.",
    family="end",
    on_failure=_ONLY_LOGGED,
)
CONTROLLER_EPILOG = _in_controller(
    "hres_controller_job_epilog",
    (_CTX, _JOB, _PREP),
    "Called once for each allocation, however it ends, after all node epilogs have finished.",
    family="end",
    on_failure=_ONLY_LOGGED,
)
JOB_PROLOG = _on_node(
    "hres_node_job_prolog",
    (_PREP, _JOB),
    "Called once on each node, when the job's first step starts there. With `PrologFlags=Alloc`, it is "
    "called on all nodes as soon as they are allocated.",
    runs_in="slurmd, as root",
    family="node",
    timeout="PrologTimeout",
    on_failure="Slurm requeues and holds the job, and drains the node. Return "
    "`slurm.ESLURM_HRES_REMOTE_FAIL` to avoid the drain.",
    on_error="Slurm requeues and holds the job, and drains the node.",
)
JOB_EPILOG = _on_node(
    "hres_node_job_epilog",
    (_PREP, _JOB),
    "Called once on each of the job's nodes, even if the prolog failed or never ran there.",
    runs_in="slurmd, as root",
    family="node",
    timeout="EpilogTimeout",
    on_failure="Slurm drains the node. Return `slurm.ESLURM_HRES_REMOTE_FAIL` to avoid that.",
    on_error="Slurm drains the node.",
)
TASK_PROLOG = _on_node(
    "hres_node_task_prolog",
    _TASK_PARAMS,
    "Called for each task, including the batch script, before root privileges are dropped.",
    runs_in="the task's process, as root",
    family="task",
    timeout="PrologTimeout",
    on_failure=_TASK_FAILS,
)
USER_TASK_PROLOG = _on_node(
    "hres_node_user_task_prolog",
    _TASK_PARAMS,
    "Called for each task, just before its program starts. The hook's output goes to the task's output.",
    runs_in="the task's process, as the job's owner",
    family="task",
    timeout="PrologTimeout",
    on_failure=_TASK_FAILS,
)
TASK_EPILOG = _on_node(
    "hres_node_task_epilog",
    _TASK_PARAMS,
    "Called after each task has exited, even if a task prolog failed.",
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
# In the order in which Slurm checks them, which has the user task prolog last.
REQUIRED = (
    *(hook.name for hook in DECLARATION.hooks if hook.required and hook is not USER_TASK_PROLOG),
    USER_TASK_PROLOG.name,
)


def scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    default_path = f"{PROJECT_ROOT}/{DECLARATION.script}"
    plugins = filter(None, (resource.plugin for resource in read_resources(files, conf)))
    # A plugin without a `path` still counts as in use, because it must stop slurmctld from starting.
    return list(dict.fromkeys(plugin.config.get("path") or default_path for plugin in plugins))
