"""Each kind's own rules report a mistake, and do not report the corrected script."""

import re

import pytest

from tests.cluster.scenario_steps import run, sleep
from tests.plugins.burst_buffer.project import run_project as run_buffer
from tests.plugins.hres.project import resource
from tests.plugins.hres.project import run_project as run_hres
from tests.plugins.proctrack.project import run_project as run_proctrack
from tests.plugins.switch.project import run_project as run_switch
from tests.plugins.task.project import run_project as run_task

# Each row has a rule, a hook's signature and its body. <MISTAKE|CORRECTION> marks the part that differs.
HRES = [
    ("result-ignored", "maintenance(ctx, layers)", "<|layers[1].disable_layer = true> return 7501"),
    (
        "result-ignored",
        "maintenance(ctx, layers)",
        "<|layers[1].down = true> return slurm.ESLURM_HRES_MAINTENANCE_DOWN",
    ),
    ("result-ignored", "controller_job_prerun(ctx, job, prep)", "return <7501|7500>"),
    ("bare-code", "node_job_epilog(prep, job)", "return <1|slurm.ERROR>"),
    ("timeout", "maintenance(ctx, layers)", "sleep(<4|2>)"),
    ("value-refused", "maintenance(ctx, layers)", "layers[1].disable_layer = <0|false>"),
    ("write-dropped", "maintenance(ctx, layers)", "layers[1].<down|disable_layer> = false"),
    ("unknown-name", "maintenance(ctx, layers)", "T(layers[1].<down|disable_layer>)"),
    ("write-dropped", "maintenance(ctx, layers)", "<table.sort(layers)|> layers[1].disable_layer = false"),
    (
        "payload-dropped",
        "<node_job_prolog(prep, job)|controller_job_prerun(ctx, job)>",
        "return slurm.SUCCESS, job.nodes",
    ),
    ("env-misuse", "node_<|user_>task_prolog(prep, job, node_tid, global_tid, env)", "T(env.SLURM_PROCID)"),
]
BUFFER = [
    ("non-numeric-return", "data_in()", 'return 0, <nil|"">'),
    ("result-ignored", "<|test_>data_in()", 'return 0, "busy"'),
    ("result-ignored", "test_data_in()", "return <1|0>, slurm.SLURM_BB_BUSY"),
    ("result-ignored", "test_data_in()", '<print|T>("wait") return 0, "BUSY"'),
    ("value-refused", "real_size()", 'return 0, <"1e9"|"1000">'),
    ("value-refused", "pools()", """return 0, '<[|{"pools": [>{"id": "fast"}<]|]}>'"""),
    ("value-refused", "job_teardown(job_id, script, hurry)", 'if hurry<| == "true"> then T() end'),
]
SWITCH = [
    ("result-ignored", "job_complete()", "return <1|slurm.EAGAIN>"),
    ("result-ignored", "step_init()", "return <1|-1>"),
    ("value-refused", "job_start()", 'return 0, {<print|"print">}'),
    *(("unknown-name", f"<job|step>_{name}()", "return 0") for name in ("preinit", "init", "postfini")),
]
PROCTRACK = [
    ("non-numeric-return", "create()", "return <false|7>"),
    ("result-ignored", "create()", "return <slurm.ERROR|7>"),
    ("value-refused", "create()", "return <9007199254740993|9007199254740992>"),
    ("value-refused", "has_pid()", "return <0|false>"),
    ("value-refused", "get_pids()", "return {<[7] = |>7}"),
]
TASK = [
    ("result-ignored", "pre_launch_priv()", "return <1|-1>"),
    ("result-ignored", "slurmd_<batch|launch>_request()", "return -1"),
]


def rows(run_project, prefix, table, sbatch="", **options):
    return [
        pytest.param(
            run_project, f"function {prefix}{head} {body} end", rule, sbatch, options, id=f"{prefix}{rule}"
        )
        for rule, head, body in table
    ]


@pytest.mark.parametrize(
    ("run_project", "source", "rule", "sbatch", "options"),
    rows(run_hres, "hres_", HRES, "-L qpu", resources=resource(cycle=60))
    + rows(run_buffer, "slurm_bb_", BUFFER)
    + rows(run_switch, "slurm_switch_", SWITCH, "--network=blue", job="srun true")
    + rows(run_proctrack, "proctrack_g_", PROCTRACK)
    + rows(run_task, "task_", TASK),
)
def test_a_mistake_is_reported_and_its_correction_is_not(run_project, source, rule, sbatch, options):
    steps = [
        run(f"sbatch {sbatch} job.sh", exit="any"),
        sleep(8),
        run("scontrol pidinfo 1", exit="any"),
        sleep(30),
    ]

    def found(choice):
        script = re.sub(r"<([^<|]*)\|([^>]*)>", choice, source)
        findings = run_project(f"\n{script}", steps, **options).findings
        return [problem.rule for problem in findings if problem.line]

    mistake, corrected = found(r"\1"), found(r"\2")
    assert mistake.count(rule) == corrected.count(rule) + 1 == 1
    assert set(corrected) <= set(mistake)
