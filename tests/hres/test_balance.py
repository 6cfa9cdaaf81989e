"""Under any commands, each successful prerun is answered once, and every charge is given back."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hres.project import of_type, play, resource
from workbench.trace import events as ev

TREE = """[{layer_name: hall, count: 6}, {layer_name: left, parent_name: hall, nodes: [n1], count: 4},
    {layer_name: right, parent_name: hall, nodes: [n2], count: 4}]"""
RESOURCES = resource("one", cycle=20) + resource("two", mode=2) + resource("tree", mode=3, layers=TREE)

# The request's `fail` argument names the hook that fails. Controller hooks take no time, because a
# crash in the middle of one loses or repeats it on a real cluster too.
HOOKS = """
local function code(prep, hook)
    local fail = prep.plugin_args.fail
    return fail == hook and -1 or fail == hook .. "_remote" and 7500 or 0
end
function hres_controller_job_prerun(_, job, prep)
    if code(prep, "prerun") == 0 then slurm.log_info("open %s %s", prep.name, job.sluid) end
    return code(prep, "prerun")
end
function hres_controller_job_revoke(_, job, prep) slurm.log_info("close %s %s", prep.name, job.sluid) end
hres_controller_job_epilog = hres_controller_job_revoke
function hres_controller_job_async_prerun(_, _, prep) os.execute("sleep 4") return code(prep, "async") end
function hres_node_job_prolog(prep) os.execute("sleep 1") return code(prep, "prolog") end
function hres_node_task_prolog(prep) return code(prep, "task") end
function hres_node_job_epilog(prep) os.execute("sleep 1") return code(prep, "epilog") end
function hres_maintenance(_, layers) layers[1].down = layers[1].total == 3 end
"""

failures = st.sampled_from(
    ["none"] * 6 + ["prerun", "prerun_remote", "async", "prolog", "prolog_remote", "task", "epilog"]
)
wants = st.dictionaries(st.sampled_from(["one", "two", "tree"]), failures, min_size=1)
submissions = st.builds(
    lambda options, wanted: (
        f"sbatch {options} -L {','.join(f'{k}:2[fail={v}]' for k, v in wanted.items())} job.sh"
    ),
    st.sampled_from(["", "-N 2", "--no-requeue", "-a 1-2"]),
    wants,
)
on_jobs = st.builds(
    "{} {}".format,
    st.sampled_from(
        ["scancel", *(f"scontrol {it}" for it in ("requeue", "hold", "release", "suspend", "resume"))]
    ),
    st.integers(1, 3),
)
by_admin = st.sampled_from(
    [
        "scontrol reconfigure",
        "scontrol update NodeName=n1 State=DOWN Reason=test",
        "scontrol update NodeName=n[1-2] State=RESUME",
        "scontrol update HRESName=one LayerName=all Count=3",
        "scontrol update HRESName=tree LayerName=left DisableLayer=true",
    ]
)
steps = st.one_of(
    st.one_of(submissions, on_jobs, by_admin).map(lambda line: f"{{run: '{line}', user: root, exit: any}}"),
    st.sampled_from([0.5, 2, 3.5, 5, 8, 130]).map("sleep: {}".format),
    st.sampled_from(["restart: slurmctld", "crash: slurmctld", "fail_node: n2"]),
)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.lists(submissions, min_size=1, max_size=3), st.lists(steps, min_size=4, max_size=14), st.integers(0, 9)
)
def test_every_prerun_is_answered_once(first, then, seed):
    opening = [f"{{run: '{line}', exit: any}}" for line in first]
    ending = [f"{{run: scancel -u {user}, user: root}}" for user in ("alice", "root")] + ["sleep: 100"]
    trace = play(
        HOOKS, [*opening, "sleep: 3", *then, *ending], resources=RESOURCES, job="srun sleep 6", seed=seed
    )

    still_open = Counter()
    for line in of_type(trace, ev.Logged):
        verb, _, key = line.text.removeprefix("lua: ").partition(" ")
        if verb in ("open", "close"):
            still_open[key] += 1 if verb == "open" else -1
            assert still_open[key] in (0, 1), line
    assert not +still_open
    used = {(it.resource, it.layer): it.used for it in of_type(trace, ev.LayerChanged)}
    assert set(used.values()) == {0}
