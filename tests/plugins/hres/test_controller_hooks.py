"""What each hook in slurmctld receives, and what Slurm does with its result."""

from tests.cluster.scenario_steps import (
    CRASH,
    RESTART,
    as_root,
    case,
    cases,
    copy,
    count,
    fails,
    has,
    lacks,
    run,
    shows,
    sleep,
    still,
    until,
)
from tests.plugins.hres.project import HALVES, QUIET_HOOKS, SUBMIT, TWO, resource, run_project

BOTH = run("sbatch -L alpha,beta job.sh")
DONE = until("COMPLETED")
RAISED = "Lua function execution failed due to runtime error"
EDIT = copy("edit.lua", "hres.lua")


@cases(
    case(
        "any other code from create stops slurmctld from starting",
        "function hres_create_context() return 7500 end",
        has("fatal: _foreach_add_ctx: create_context failed for HRES qpu: Hierarchical resource"),
        fails("sinfo"),
    ),
    case(
        "create, maintenance and destroy run in reverse order, and continue after a failure",
        """function hres_create_context(ctx) T("create", ctx.name) end
        function hres_maintenance(ctx) T("maintain", ctx.name) return 1 end
        function hres_destroy_context(ctx) T("destroy", ctx.name) return -1 end""",
        sleep(1),
        RESTART,
        has(
            *(f"T {hook} {name};" for hook in ("create", "maintain", "destroy") for name in ("beta", "alpha"))
        ),
        has("error: _maintenance_thread: maintenance for HRES beta returned Operation not permitted"),
        CRASH,
        count("T destroy", 2),
        resources=resource("alpha", cycle=60) + resource("beta", cycle=60),
    ),
    case(
        "create sees no usage, and its MAINTENANCE_DOWN requeues no job",
        "function hres_create_context(_, layers) T(layers[1].used) end",
        SUBMIT,
        until("RUNNING"),
        RESTART,
        count("T 0;", 2),
        EDIT,
        RESTART,
        DONE,
        shows("Restarts=0"),
        files={"edit.lua": QUIET_HOOKS + "function hres_create_context() return 7502 end"},
    ),
    case(
        "two resources share no state",
        "function hres_validate_args(ctx) calls = (calls or 0) + 1 T(ctx.name, calls) end",
        BOTH,
        has("T alpha 1;", "T beta 1;"),
        resources=TWO,
    ),
    case(
        "validate stops at the first rejection, and shows no message",
        'function hres_validate_args(ctx) T(ctx.name) error("secret", 0) end',
        run("sbatch -L beta,alpha job.sh", exit=1, stderr_lacks=["secret"]),
        has(
            "T beta;",
            ", 2, 1, 0)=LUA_ERRRUN(Runtime error)=secret",
            "error: hres/lua: hres_validate_args: secret",
        ),
        lacks("T alpha"),
        resources=TWO,
    ),
    case(
        "a held job keeps its hold when validate rejects it",
        "",
        run("sbatch -H -L qpu job.sh"),
        run("sbatch --begin=now+600 -L qpu job.sh"),
        EDIT,
        as_root("scontrol reconfigure"),
        until("PENDING", "JobHeldAdmin", job=2, within=5),
        still("PENDING", "JobHeldUser"),
        count("no longer valid, holding job", 1),
        shows("Reason=License_request_'qpu:1'_is_no_longer_valid,_holding_job", "Priority=0", job=2),
        files={"edit.lua": QUIET_HOOKS + "function hres_validate_args() return 1 end"},
    ),
    case(
        "a failed prerun keeps the sluid, drops the payload and revokes in reverse order",
        """function hres_controller_job_prerun(ctx, job, prep)
            T("prerun", ctx.name, prep.payload, (first or job.sluid) == job.sluid)
            if not first and ctx.name == "gamma" then first = job.sluid return -5, "no message" end
            return 0, "kept" end
        function hres_controller_job_revoke(ctx, _, prep) T("revoke", ctx.name, prep.payload) return 1 end""",
        run("sbatch -L gamma,alpha,beta job.sh"),
        until("PENDING", "JobHeldAdmin"),
        run("squeue -h -o %r", stdout="HRES pre-run failed: Unknown negative error number"),
        has("error: JobId=1 HRES pre-run failed: Unknown", "T revoke beta kept;", "T revoke alpha kept;"),
        has("error: JobId=1 HRES beta revoke failed: Operation not permitted"),
        fails("scontrol release 1", "Access/permission denied"),
        as_root("scontrol release 1"),
        DONE,
        count("T prerun gamma nil true;", 2),
        count("T prerun alpha nil true;", 2),
        resources=TWO + resource("gamma"),
    ),
    case(
        "REMOTE_FAIL from the prerun leaves lower-priority jobs to backfill",
        "function hres_controller_job_prerun() return 7500 end",
        SUBMIT,
        run("sbatch job.sh"),
        sleep(5),
        still("PENDING", "Resources"),
        still("PENDING", "Priority", job=2),
        until("RUNNING", job=2, within=30),
    ),
    case(
        "REMOTE_FAIL makes srun wait, and another code fails salloc",
        "function hres_controller_job_prerun() tries = (tries or 0) + 1 return ({7500, 0, 1})[tries] end",
        run("srun -L qpu true"),
        fails("salloc -L qpu true", "Hierarchical resource plugin pre-run failed"),
        still("FAILED", job=2),
    ),
    case(
        "an error value that is not a string gets the code's message",
        "function hres_controller_job_prerun() error({}) end",
        SUBMIT,
        until("PENDING", "JobHeldAdmin"),
        run("squeue -h -o %r", stdout=RAISED),
    ),
    case(
        "log_user raises an error",
        'function hres_controller_job_epilog() slurm.log_user("hi") end',
        SUBMIT,
        DONE,
        has("'user_msg'", f"error: JobId=1 HRES qpu epilog failed: {RAISED}"),
    ),
)
def test_hooks_in_slurmctld(script, steps, options):
    run_project(script, steps, **options)


SLOW_ASYNC = """function hres_controller_job_async_prerun() sleep(100) T("async ends") return 1, "late" end
    function hres_controller_job_epilog(_, _, prep) T("epilog", prep.async_running, prep.payload) end
    function hres_node_job_epilog() T("node epilog") end """


@cases(
    case(
        "the time limit runs during the async prerun",
        SLOW_ASYNC,
        run("sbatch -t 1 -L qpu job.sh"),
        until("TIMEOUT", within=95),
        sleep(30),
        has("T epilog true nil;", "T async ends;"),
        lacks("async pre-run failed", "T node epilog"),
    ),
    case(
        "REMOTE_FAIL requeues the job without a limit",
        "function hres_controller_job_async_prerun() return 7500 end",
        SUBMIT,
        sleep(1000),
        shows("Restarts=7", "Priority=1", "Reason=BeginTime"),
        has("async pre-run failed for JobId=1: Hierarchical resource plugin reported", "Requeuing JobId=1"),
    ),
    case(
        "a failure cancels srun",
        SLOW_ASYNC,
        run("srun -L qpu true", exit=1),
        until("CANCELLED", within=1),
        has("T epilog false nil;"),
    ),
    case(
        "the job waits for the slower of two async preruns",
        'function hres_controller_job_async_prerun(ctx) sleep(ctx.name == "alpha" and 30 or 20) end',
        BOTH,
        sleep(28),
        still("CONFIGURING"),
        until("RUNNING", within=6),
        resources=TWO,
    ),
    case(
        "a crash cancels a job that cannot be requeued",
        SLOW_ASYNC,
        run("sbatch --no-requeue -L qpu job.sh"),
        until("CONFIGURING"),
        CRASH,
        until("CANCELLED", within=5),
        has(
            "lost its HRES async pre-run",
            "Unable to requeue JobId=1: Requested operation is presently disabled",
        ),
        has("T epilog true nil;"),
    ),
    case(
        "the async state does not require the other hooks",
        "function hres_controller_job_async_prerun() end",
        EDIT,
        SUBMIT,
        sleep(4),
        has(
            "missing required function hres_create_context", "not present, using previous script", "T async;"
        ),
        files={"edit.lua": 'function hres_controller_job_async_prerun() T("async") sleep(10) end'},
    ),
    case(
        "a payload of any bytes survives a crash",
        """function hres_controller_job_async_prerun() return "0", "a\\0\\255" end
        function hres_controller_job_epilog(_, _, prep) T(prep.payload:byte(1, -1)) end""",
        SUBMIT,
        until("RUNNING"),
        CRASH,
        DONE,
        has("T 97 0 255;"),
    ),
)
def test_the_async_prerun(script, steps, options):
    run_project(script, steps, **options)


@cases(
    case(
        "a cycle of 7 acts as 10, and a slow hook delays the others",
        'function hres_maintenance(ctx) T(ctx.name) if ctx.name == "slow" then sleep(100) end end',
        sleep(138),
        count("T fast;", 5),  # At 100 and 105, and then every 10 s.
        resources=resource("fast", cycle=7) + resource("slow", cycle=1000),
    ),
    case(
        "a slow call is logged at the verbose level, and overwrites scontrol's change",
        "function hres_maintenance() sleep(4) end",
        sleep(1),
        as_root("scontrol update HRESName=qpu LayerName=all DisableLayer=true"),
        sleep(4),
        run("scontrol show license", stdout_has=["DisableLayer=false"]),
        has("Warning: Note very large processing time from hres/lua: usec=4"),
        resources=resource(cycle=60),
        conf="SlurmctldDebug=verbose",
    ),
    case(
        "down applies after a Lua error, to a suspended job, and only to its own layer",
        """function hres_maintenance(_, layers)
            layers[1].down, layers[2] = layers[1].used > 0, "no table" error("x") end""",
        run("sbatch -w n1 -L qpu job.sh"),
        run("sbatch -w n2 -L qpu job.sh"),
        until("RUNNING"),
        as_root("scontrol suspend 1"),
        until("PENDING", within=10),
        has("JobId=1 uses a down HRES layer, requeuing"),
        still("RUNNING", job=2),
        until("PENDING", "JobHeldAdmin"),  # Suspending a job sets its priority to 0.
        as_root("scontrol release 1"),
        until("PENDING", "HRESDisabled"),
        resources=resource(layers=HALVES, cycle=10),
    ),
    case(
        "the maintenance state reloads separately, and keeps the old script after a broken edit",
        "function hres_maintenance() runs = (runs or 0) + 1 T(runs) end",
        sleep(1),
        EDIT,
        sleep(10),
        has("T 1;", "T 2;", "T 3;"),
        count("error: hres/lua: /etc/slurm/hres.lua: returned 3 on load, using previous script", 2),
        resources=resource(cycle=1),
        files={"edit.lua": "return 3"},
    ),
)
def test_maintenance(script, steps, options):
    run_project(script, steps, **options)
