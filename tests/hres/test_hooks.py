"""What each hook is given, and what comes of its result."""

from tests.cluster.scenario import (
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
    node_is,
    run,
    shows,
    sleep,
    still,
    until,
)
from tests.hres.project import HALVES, QUIET_HOOKS, SUBMIT, TWO, play, resource

BOTH = run("sbatch -L alpha,beta job.sh")
DONE = until("COMPLETED")
RAISED = "Lua function execution failed due to runtime error"
SPIN = "local function spin() while true do end end "
EDIT = copy("edit.lua", "hres.lua")


@cases(
    case(
        "create with another code is fatal",
        "function hres_create_context() return 7500 end",
        has(
            "fatal: _foreach_add_ctx: create_context failed for HRES qpu: Hierarchical resource plugin reported"
        ),
        fails("sinfo"),
    ),
    case(
        "create, maintenance and destroy go backwards, and on after a failure",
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
        "create sees nothing used, and its 7502 requeues nothing",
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
        "validate stops at the first refusal, and shows no message",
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
        "a held job keeps its hold when validate refuses it",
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
        "a failed prerun keeps the sluid, drops the payload and revokes backwards",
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
        "7500 from the prerun leaves lower jobs to backfill",
        "function hres_controller_job_prerun() return 7500 end",
        SUBMIT,
        run("sbatch job.sh"),
        sleep(5),
        still("PENDING", "Resources"),
        still("PENDING", "Priority", job=2),
        until("RUNNING", job=2, within=30),
    ),
    case(
        "7500 makes srun wait, and another code fails salloc",
        "function hres_controller_job_prerun() tries = (tries or 0) + 1 return ({7500, 0, 1})[tries] end",
        run("srun -L qpu true"),
        fails("salloc -L qpu true", "Hierarchical resource plugin pre-run failed"),
        still("FAILED", job=2),
    ),
    case(
        "an error that is no text takes the code's",
        "function hres_controller_job_prerun() error({}) end",
        SUBMIT,
        until("PENDING", "JobHeldAdmin"),
        run("squeue -h -o %r", stdout=RAISED),
    ),
    case(
        "log_user raises",
        'function hres_controller_job_epilog() slurm.log_user("hi") end',
        SUBMIT,
        DONE,
        has("'user_msg'", f"error: JobId=1 HRES qpu epilog failed: {RAISED}"),
    ),
)
def test_in_the_controller(script, steps, options):
    play(script, steps, **options)


SLOW_ASYNC = """function hres_controller_job_async_prerun() sleep(100) T("async ends") return 1, "late" end
    function hres_controller_job_epilog(_, _, prep) T("epilog", prep.async_running, prep.payload) end
    function hres_node_job_epilog() T("node epilog") end """


@cases(
    case(
        "the time limit runs meanwhile",
        SLOW_ASYNC,
        run("sbatch -t 1 -L qpu job.sh"),
        until("TIMEOUT", within=95),
        sleep(30),
        has("T epilog true nil;", "T async ends;"),
        lacks("async pre-run failed", "T node epilog"),
    ),
    case(
        "7500 requeues without limit",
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
        "the job waits for the slower of two",
        'function hres_controller_job_async_prerun(ctx) sleep(ctx.name == "alpha" and 30 or 20) end',
        BOTH,
        sleep(28),
        still("CONFIGURING"),
        until("RUNNING", within=6),
        resources=TWO,
    ),
    case(
        "a crash cancels what cannot be requeued",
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
        "its state needs no other hook",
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
    play(script, steps, **options)


@cases(
    case(
        "a cycle of 7 acts as 10, and a slow hook delays the others",
        'function hres_maintenance(ctx) T(ctx.name) if ctx.name == "slow" then sleep(100) end end',
        sleep(138),
        count("T fast;", 5),  # At 100 and 105, and then every 10 s.
        resources=resource("fast", cycle=7) + resource("slow", cycle=1000),
    ),
    case(
        "a slow run is logged at verbose, and overwrites scontrol's change",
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
        "down counts after a raise, for a suspended job, and on its own layer only",
        'function hres_maintenance(_, layers) layers[1].down = layers[1].used > 0 layers[2] = 1 error("x") end',
        run("sbatch -w n1 -L qpu job.sh"),
        run("sbatch -w n2 -L qpu job.sh"),
        until("RUNNING"),
        as_root("scontrol suspend 1"),
        until("PENDING", within=10),
        has("JobId=1 uses a down HRES layer, requeuing"),
        still("RUNNING", job=2),
        until("PENDING", "HRESDisabled"),
        resources=resource(layers=HALVES, cycle=10),
    ),
    case(
        "its state reloads by itself, and keeps the old script over a broken edit",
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
    play(script, steps, **options)


@cases(
    case(
        "each runs as its user",
        "".join(
            f'function hres_node_{hook}() T("{hook}", output("id -u"), output("hostname")) end '
            for hook in ("job_prolog", "task_prolog", "user_task_prolog", "task_epilog", "job_epilog")
        ),
        run("srun -L qpu true", user="bob"),
        DONE,
        has(
            "T job_prolog 0 n1;", "T task_prolog 0 n1;", "T user_task_prolog 1001 n1;", "T task_epilog 0 n1;"
        ),
    ),
    case(
        "the user task prolog writes to the task's output",
        'function hres_node_user_task_prolog() print("out") io.stderr:write("err") end',
        run("srun -L qpu true", stdout="out", stderr_has=["err"]),
    ),
    case(
        "a step inherits the batch script's rank",
        """function hres_node_task_prolog(_, _, _, rank, env) T("root", env.SLURM_STEP_ID, rank, env.SLURM_PROCID) end
        function hres_node_user_task_prolog(_, _, _, rank, env) T("user", rank, env.SLURM_PROCID) end
        function hres_node_task_epilog(_, _, _, _, env) T(env.SLURM_SCRIPT_CONTEXT, env.A) end""",
        run("sbatch -n 2 --export=ALL,A=b -L qpu job.sh"),
        DONE,
        has("T root nil 0 nil;", "T user 0 0;", "T root 0 1 0;", "T user 1 1;", "T epilog_task b;"),
        job="srun true",
    ),
    case(
        "env takes a number as a key, but no boolean",
        "function hres_node_task_prolog(_, _, _, _, env) T(env[1], (pcall(function() return env[true] end))) end",
        run("srun -L qpu true"),
        has("T nil false;"),
    ),
    case(
        "a failed task prolog ends one task, and the batch script goes on",
        """function hres_node_task_prolog(prep, _, _, rank) return prep.name == "alpha" and rank * 7500 end
        function hres_node_user_task_prolog(prep, _, _, rank) T("user", prep.name, rank) end
        function hres_node_task_epilog(prep, _, _, rank) T("epilog", prep.name, rank) end""",
        run("sbatch -n 2 -L alpha,beta job.sh"),
        DONE,
        has(
            "_foreach_node_task_prolog: HRES alpha task 1 prolog failed: ",
            "T epilog beta 1;",
            "T epilog alpha 1;",
        ),
        lacks("T user alpha 1", "T user beta 1"),
        resources=TWO,
        job="srun true\ntrue",
    ),
    case(
        "a prolog that fails on the second node drains only that",
        'function hres_node_job_prolog() return output("hostname") == "n2" and 1 end',
        run("sbatch -N 2 -L qpu job.sh"),
        until("PENDING", "JobHeldUser"),
        node_is("idle none"),
        node_is("drained Prolog error", "n2"),
        run("scontrol release 1"),
        job="sleep 2\nsrun true\nsleep 20",
    ),
    case(
        "a failed prolog cancels srun's job",
        "function hres_node_job_prolog() return 7500 end",
        run("srun -L qpu true", exit=1),
        until("CANCELLED", within=5),
        node_is("idle none"),
    ),
    case(
        "with Alloc the batch script waits for its own node only",
        """function hres_node_job_prolog() sleep(output("hostname") == "n2" and 10 or 1) end
        function hres_node_task_prolog() T("task") end""",
        run("sbatch -N 2 -L qpu job.sh"),
        until("RUNNING", "Prolog"),
        sleep(3),
        has("T task;"),
        still("RUNNING", "Prolog"),
        until("RUNNING", "None", within=8),
        conf="PrologFlags=Alloc",
    ),
    case(
        "7500 from the epilog is only logged, and the job is COMPLETING meanwhile",
        "function hres_node_job_epilog() sleep(10) return 7500 end",
        run("salloc -L qpu true"),
        sleep(5),
        still("COMPLETING"),
        run("scontrol show license", stdout_has=["Used=1"]),
        DONE,
        has("error: _foreach_node_epilog: HRES qpu epilog failed: Hierarchical resource plugin reported"),
        node_is("idle none"),
    ),
    case(
        "with RunInJob the epilog sees the planned end",
        "function hres_node_job_epilog(_, job) T(job.end_time - os.time() > 500) end",
        run("sbatch -t 10 -L qpu job.sh"),
        DONE,
        has("[1.extern] lua: T true;"),
        conf="PrologFlags=RunInJob",
    ),
    case(
        "a job without a limit ends in a year",
        "function hres_controller_job_prerun(_, job) T(job.end_time - os.time(), job.account, job.user_name) end",
        run("srun -L qpu true"),
        has("T 31536000 nil alice;"),
    ),
)
def test_on_the_nodes(script, steps, options):
    play(script, steps, **options)


@cases(
    case(
        "it names the line of the running function's caller",
        SPIN + "\nfunction hres_node_task_prolog()\nspin()\nend",
        run("srun -L qpu true", exit=1),
        has("error: hres/lua: hres_node_task_prolog: /etc/slurm/hres.lua:3: timed out"),
        conf="PrologEpilogTimeout=1",
    ),
    case(
        "it is bare in the hook itself",
        "function hres_node_task_epilog() sleep(2) while true do end end",
        run("srun -L qpu true"),
        has("hres_node_task_epilog: timed out", f"task 0 epilog failed: {RAISED}"),
        conf="PrologEpilogTimeout=1",
    ),
    case(
        "the top level does not count, and each call has its own",
        "sleep(3) function hres_node_job_prolog() sleep(1) for _ = 1, 5000 do end end",
        run("srun -L alpha,beta true"),
        conf="PrologTimeout=3",
        resources=TWO,
    ),
    case(
        "0 means none, whatever the shared setting",
        "function hres_node_job_prolog() sleep(5) for _ = 1, 5000 do end end",
        run("srun -L qpu true"),
        conf="PrologEpilogTimeout=1\nPrologTimeout=0",
    ),
    case(
        "1000 instructions after a blocking call are enough",
        "function hres_node_task_prolog() sleep(5) local x = 0 for i = 1, 500 do x = x + i end end",
        run("srun -L qpu true", exit=1),
        conf="PrologTimeout=1",
    ),
    case(
        "a short loop after a blocking call is not",
        "function hres_node_task_prolog() sleep(5) for _ = 1, 100 do end end",
        run("srun -L qpu true"),
        conf="PrologTimeout=1",
    ),
    case(
        "once caught it is raised again",
        SPIN + "function hres_node_task_prolog() sleep(2) T((pcall(spin))) spin() end",
        run("srun -L qpu true", exit=1),
        has("T false;", f"prolog failed: {RAISED}"),
        conf="PrologTimeout=1",
    ),
)
def test_the_deadline(script, steps, options):
    play(script, steps, **options)
