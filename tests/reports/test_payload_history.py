"""Following a job's payload through the hooks of real runs."""

import pytest

from tests.support import simulate_project
from workbench.plugins import KINDS
from workbench.reports.payload_history import PayloadHistory, payload_hooks
from workbench.reports.payload_text import call_note, readers_note
from workbench.trace.index import TraceIndex
from workbench.util.bundled import SAMPLES

HOOKS = {
    "prerun": "hres_controller_job_prerun",
    "async_prerun": "hres_controller_job_async_prerun",
    "prolog": "hres_node_job_prolog",
    "task_prolog": "hres_node_task_prolog",
}
HRES_HOOKS = next(kind for kind in KINDS if kind.declaration.kind == "hres").declaration.hooks
RESOURCE = """\
- resource: %s
  mode: MODE_1
  plugin: {type: hres/lua, config: [{name: path, value: /etc/slurm/hres.lua}]}
  layers: [{layer_name: all, nodes: ["n[1-%d]"], count: 9}]
"""
OWNER = "SlurmUser, root on nodes, alice (owner)"


def project(steps=("sleep: 60",), nodes=2, resources=("qpu",), **bodies):
    """Return the files of a project with one job. Each keyword gives the body of a hook in `HOOKS`."""
    script = "".join(f"function {hook.name}() return 0 end\n" for hook in HRES_HOOKS if hook.required)
    for name, body in bodies.items():
        params = "ctx, job, prep" if "prerun" in name else "prep, job, node_tid, global_tid"
        script += f"function {HOOKS[name]}({params}) {body} end\n"
    submit = f"run: sbatch -N{nodes} -n{2 * nodes} --resources={','.join(resources)} job.sh"
    return {
        "hres.lua": script,
        "job.sh": "#!/bin/sh\nsrun sleep 10\n",
        "resources.yaml": "".join(RESOURCE % (name, nodes) for name in resources),
        "slurm.conf": f"NodeName=n[1-{nodes}] CPUs=2\nPartitionName=main Nodes=ALL Default=YES\n",
        "a.scenario.yaml": "steps:\n" + "".join(f"  - {step}\n" for step in (submit, *steps)),
    }


def follow(trace, job=1):
    index = TraceIndex.of(trace)
    history = PayloadHistory(index, index.jobs[job])
    history.move_to()
    return history


def run(**options):
    return follow(simulate_project(project(**options)))


def summary(history, resource="qpu", attempt=-1, plugin="hres"):
    """Return what the first call of each hook did, and who could read the payload there."""
    return {
        stage.role.hook.name.removeprefix("hres_").removeprefix("controller_job_"): (
            call_note(stage, stage.calls[0]).summary,
            readers_note(stage, history.job).summary,
        )
        for stage in history.attempts[plugin, resource][attempt].stages.values()
        if stage.calls
    }


def test_only_hres_and_switch_pass_on_a_payload():
    roles = {kind.declaration.kind: payload_hooks(kind.declaration).values() for kind in KINDS}
    assert {kind: len(hooks) for kind, hooks in roles.items() if hooks} == {"hres": 9, "switch": 9}
    assert [role.hook.name for hooks in roles.values() for role in hooks if role.is_first] == [
        "hres_controller_job_prerun",
        "slurm_switch_job_start",
    ]


def test_a_replaced_payload_reaches_every_node_hook_and_the_epilog():
    history = run(prerun='return 0, "first"', async_prerun='return 0, "second"')
    received = 'received "second"', OWNER
    assert list(summary(history).items()) == [
        ("prerun", ('returned "first"', "SlurmUser")),
        ("async_prerun", ('replaced "first" with "second"', "SlurmUser")),
        ("node_job_prolog", received),
        ("node_task_prolog", received),
        ("node_user_task_prolog", received),
        ("node_task_epilog", received),
        ("node_job_epilog", received),
        ("epilog", received),
    ]
    stages = history.attempts["hres", "qpu"][0].stages.values()
    assert [len(stage.calls) for stage in stages] == [1, 1, 2, 5, 5, 5, 2, 1]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return 0, {}", "dropped a table"),
        ('return 0, ""', "dropped an empty string"),
        ("return 0, false", "dropped a boolean"),
        ('return "new"', 'dropped "new": not the second result'),
        ('prep.payload = "new" return 0', "dropped an assignment to the payload"),
        ("return 0, nil", 'kept "old"'),
        ("return 0, prep.payload", 'kept "old"'),
    ],
)
def test_an_async_prerun_that_does_not_replace_the_payload(body, expected):
    rows = summary(run(prerun='return 0, "old"', async_prerun=body))
    assert (rows["async_prerun"][0], rows["node_job_prolog"][0]) == (expected, 'received "old"')


def test_a_node_hook_cannot_return_a_payload():
    rows = summary(run(prerun="return 0, 42", prolog='return 0, "new"'))
    assert rows["node_job_prolog"][0] == "dropped an extra result"
    assert rows["node_task_prolog"][0] == 'received "42"'


def test_nobody_reads_a_missing_payload():
    assert set(summary(run()).values()) == {("returned no payload", ""), ("received no payload", "")}


def test_a_revoked_payload_never_leaves_the_controller():
    history = run(resources=("qpu", "fpga"), prerun='return ctx.name == "qpu" and 0 or -1, ctx.name')
    assert summary(history) == {
        "prerun": ('returned "qpu"', "SlurmUser"),
        "revoke": ('received "qpu"', "SlurmUser"),
    }
    assert summary(history, "fpga") == {"prerun": ('dropped "fpga"', "")}


def test_a_late_result_is_dropped_and_stepping_back_forgets_it():
    steps = ("until: {job: 1, state: CONFIGURING, within: 9}", "run: scancel 1", "sleep: 60")
    history = run(steps=steps, prerun='return 0, "old"', async_prerun='os.execute("sleep 9") return 0, "new"')
    final = summary(history)
    assert final["async_prerun"] == ('dropped "new": returned too late', "SlurmUser")
    assert final["epilog"] == ('received "old"', "SlurmUser")
    assert history.attempts["hres", "qpu"][0].payload == b"old"
    history.move_to(history.job.calls[1].position)
    assert summary(history) == {"prerun": final["prerun"], "async_prerun": ('received "old"', "SlurmUser")}
    for position in history.job.positions:
        history.move_to(max(position, history.job.calls[1].position))
    assert summary(history) == final


def test_a_requeued_job_starts_again_without_a_payload():
    steps = ("sleep: 6", "run: scontrol requeue 1", "sleep: 300")
    history = run(steps=steps, prerun='runs = (runs or 0) + 1 return 0, runs == 1 and "once" or nil')
    attempts = history.attempts["hres", "qpu"]
    assert [(attempt.payload, attempt.requeued) for attempt in attempts] == [(b"once", True), (None, False)]
    assert summary(history, attempt=0)["epilog"] == ('received "once"', OWNER)
    assert summary(history)["epilog"] == ("received no payload", "")


def test_the_payload_reaches_a_node_on_which_the_script_does_not_load():
    files = project(prerun='return 0, "old"')
    files["hres.lua"] += 'assert(io.popen("id -u"):read("*l") ~= "0")\n'
    files["slurm.conf"] += "SlurmUser=slurm\n"
    assert summary(follow(simulate_project(files))) == {
        "prerun": ('returned "old"', "SlurmUser"),
        "epilog": ('received "old"', OWNER),
    }


def test_the_jobinfo_of_switch_is_followed():
    files = {path.name: path.read_bytes() for path in (SAMPLES / "private-fabric").iterdir()}
    rows = summary(follow(simulate_project(files, "isolation.scenario.yaml")), "", plugin="switch")
    assert rows["slurm_switch_job_start"][0].startswith('returned "{')
    assert (rows["slurm_switch_job_start"][1], rows["slurm_switch_step_init"][1]) == ("SlurmUser", OWNER)


def test_the_owner_can_read_a_jobinfo_that_no_step_hook_receives():
    files = project(resources=())
    files["a.scenario.yaml"] = "steps: [run: sbatch --network=x job.sh, sleep: 60]\n"
    files["slurm.conf"] += "SwitchType=switch/lua\n"
    files["switch.lua"] = (
        "function slurm_switch_job_start() return 0, {vni = 1} end\n"
        "function slurm_switch_job_complete() return 0 end\n"
    )
    del files["resources.yaml"]
    rows = summary(follow(simulate_project(files)), "", plugin="switch")
    assert [readers for _, readers in rows.values()] == ["SlurmUser", OWNER]
