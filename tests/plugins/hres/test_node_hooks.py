"""What each hook on a node receives, and what Slurm does with its result."""

from tests.cluster.scenario_steps import case, cases, has, lacks, node_is, run, sleep, still, until
from tests.plugins.hres.project import TWO, run_project

DONE = until("COMPLETED")
RAISED = "Lua function execution failed due to runtime error"
SPIN = "local function spin() while true do end end "


@cases(
    case(
        "each hook runs as the right user",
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
        """function hres_node_task_prolog(_, _, _, rank, env)
            T("root", env.SLURM_STEP_ID, rank, env.SLURM_PROCID) end
        function hres_node_user_task_prolog(_, _, _, rank, env) T("user", rank, env.SLURM_PROCID) end
        function hres_node_task_epilog(_, _, _, _, env) T(env.SLURM_SCRIPT_CONTEXT, env.A) end""",
        run("sbatch -n 2 --export=ALL,A=b -L qpu job.sh"),
        DONE,
        has("T root nil 0 nil;", "T user 0 0;", "T root 0 1 0;", "T user 1 1;", "T epilog_task b;"),
        job="srun true",
    ),
    case(
        "env takes a number as a key, but no boolean",
        """function hres_node_task_prolog(_, _, _, _, env)
            T(env[1], (pcall(function() return env[true] end))) end""",
        run("srun -L qpu true"),
        has("T nil false;"),
    ),
    case(
        "a failed task prolog ends one task, and the batch script continues",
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
        "a prolog that fails on the second node drains only that node",
        'function hres_node_job_prolog() return output("hostname") == "n2" and 1 end',
        run("sbatch -N 2 -L qpu job.sh"),
        until("PENDING", "JobHeldUser"),
        node_is("idle none"),
        node_is("drained Prolog error", "n2"),
        run("scontrol release 1"),
        job="sleep 2\nsrun true\nsleep 20",
    ),
    case(
        "a failed prolog cancels srun's job, even if srun's exit is reported first",
        "function hres_node_job_prolog() return 7500 end",
        run("srun -L qpu true", exit=1),
        until("CANCELLED", within=5),
        node_is("idle none"),
        seed=8,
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
        "REMOTE_FAIL from the epilog is only logged, and the job is COMPLETING meanwhile",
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
        "function hres_controller_job_prerun(_, job) T(job.end_time - os.time(), job.account) end",
        run("srun -L qpu true"),
        has("T 31536000 nil;"),
    ),
)
def test_hooks_on_the_nodes(script, steps, options):
    run_project(script, steps, **options)


@cases(
    case(
        "the timeout error names the line of the running function's caller",
        SPIN + "\nfunction hres_node_task_prolog() sleep(2)\nspin()\nend",
        run("srun -L qpu true", exit=1),
        has("error: hres/lua: hres_node_task_prolog: /etc/slurm/hres.lua:3: timed out"),
        conf="PrologEpilogTimeout=1",
    ),
    case(
        "the timeout error has no line if it is raised in the hook itself",
        "function hres_node_task_epilog() sleep(2) while true do end end",
        run("srun -L qpu true"),
        has("hres_node_task_epilog: timed out", f"task 0 epilog failed: {RAISED}"),
        conf="PrologEpilogTimeout=1",
    ),
    case(
        "loading the script does not count, and each call has its own deadline",
        "sleep(3) function hres_node_job_prolog() sleep(1) for _ = 1, 5000 do end end",
        run("srun -L alpha,beta true"),
        conf="PrologTimeout=3",
        resources=TWO,
    ),
    case(
        "a timeout of 0 means no deadline, whatever PrologEpilogTimeout is",
        "function hres_node_job_prolog() sleep(5) for _ = 1, 5000 do end end",
        run("srun -L qpu true"),
        conf="PrologEpilogTimeout=1\nPrologTimeout=0",
    ),
    case(
        "1000 instructions after a blocking call trigger the timeout",
        "function hres_node_task_prolog() sleep(5) local x = 0 for i = 1, 500 do x = x + i end end",
        run("srun -L qpu true", exit=1),
        conf="PrologTimeout=1",
    ),
    case(
        "a short loop after a blocking call does not trigger the timeout",
        "function hres_node_task_prolog() sleep(5) for _ = 1, 100 do end end",
        run("srun -L qpu true"),
        conf="PrologTimeout=1",
    ),
    case(
        "a timeout error that pcall caught is raised again",
        SPIN + "function hres_node_task_prolog() sleep(2) T((pcall(spin))) spin() end",
        run("srun -L qpu true", exit=1),
        has("T false;", f"prolog failed: {RAISED}"),
        conf="PrologTimeout=1",
    ),
)
def test_the_deadline_interrupts_only_lua_code(script, steps, options):
    run_project(script, steps, **options)
