"""A run warns when the calls of a wide job take no time and share a file, and only then."""

import pytest

from tests.engine.projects import project
from tests.support import events_of, failures, log_of, simulate_project
from workbench.lua.scripts import untimed_states
from workbench.trace.events import ProblemFound

CONF = "SelectTypeParameters=CR_CPU\nNodeName=n[1-6] CPUs=4\nPartitionName=main Nodes=ALL Default=YES\n"
RESOURCES = """\
- resource: q
  mode: MODE_2
  plugin: {type: hres/lua, config: [{name: path, value: /etc/slurm/hres.lua}]}
  layers: [{layer_name: all, nodes: ["n[1-6]"], count: 1}]
"""
SCENARIO = """\
seed: %d
machine: {shared: [/shared]}
steps:
  - run: srun -N6 --ntasks-per-node=%d -L q:1 true
  - until: {job: 1, state: COMPLETED, within: 60}
"""
HELPERS = """
local function write(path, text, mode) local f = io.open(path, mode or "w") f:write(text) f:close() end
local function read(path) local f = io.open(path) return f and f:read("*a") end
"""
COUNTER = """
local count = tonumber(read("%s") or 0)
function hres_node_task_prolog() write("%s", count + 1) slurm.log_info("count %%d", count + 1) return 0 end
"""


def task_prolog(body):
    return f"function hres_node_task_prolog(_, _, _, id) {body} return 0 end\n"


def run(lua, tasks_per_node=4, seed=0):
    files = {"slurm.conf": CONF, "resources.yaml": RESOURCES}
    trace = simulate_project(project(HELPERS + lua, SCENARIO % (seed, tasks_per_node)) | files)
    assert failures(trace) == []
    return trace


def warnings(trace):
    problems = [event.problem for event in events_of(trace, ProblemFound)]
    return [problem for problem in problems if "Lua states were needed" in problem.message]


@pytest.fixture
def few_states(monkeypatch):
    monkeypatch.setattr(untimed_states, "MAX_OVERLAPPING_STATES", 2)


def test_a_lost_update_shows_without_a_warning_while_the_states_fit():
    trace = run(COUNTER % ("/tmp/n", "/tmp/n"))
    assert ("[1.0] lua: count 4" in log_of(trace), warnings(trace)) == (False, [])


def test_a_hidden_lost_update_gets_one_warning(few_states):
    trace = run(COUNTER % ("/tmp/n", "/tmp/n"))
    (warning,) = warnings(trace)
    assert "[1.0] lua: count 4" in log_of(trace)
    assert (warning.rule, warning.severity, warning.file) == ("not-modelled", "warning", "hres.lua")
    assert "`/tmp/n`" in warning.message


@pytest.mark.parametrize(("path", "count"), [("/shared/n", 1), ("/tmp/n", 0)])
def test_nodes_share_only_the_files_in_shared_folders(few_states, path, count):
    lua = f'function hres_node_job_prolog() write("{path}", "x") return 0 end'
    assert len(warnings(run(lua, tasks_per_node=1))) == count


@pytest.mark.parametrize(
    "lua",
    [
        task_prolog('write("/tmp/last", id)'),
        task_prolog('read("/tmp/log") write("/tmp/log", id, "a")'),
        task_prolog('os.execute("echo " .. id .. " > /tmp/last")'),
        task_prolog('write("/tmp/t" .. id, "x") require("posix").dir("/tmp")'),
        task_prolog('if id % 4 == 3 then os.execute("mkdir /tmp/a; >/tmp/a/b") else read("/tmp/a/b") end'),
    ],
    ids=["overwrite", "read and append", "command", "listing", "missing folder"],
)
def test_tasks_that_share_a_file_get_a_warning(few_states, lua):
    assert len(warnings(run(lua))) == 1


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize(
    "lua",
    [
        'read("/etc/slurm/slurm.conf") pcall(require, "missing")',
        task_prolog('write("/shared/log", id, "a") os.execute("echo x >> /shared/log")'),
        task_prolog('local path = "/tmp/t" .. id write(path, "x") io.popen("cat " .. path):close()')
        + 'function hres_node_user_task_prolog(_, _, _, id) read("/tmp/t" .. id) return 0 end\n'
        + 'function hres_node_task_epilog(_, _, _, id) os.remove("/tmp/t" .. id) return 0 end',
        'function hres_node_job_prolog() write("/tmp/job", "x") return 0 end\n'
        + task_prolog('read("/tmp/job")')
        + 'function hres_node_job_epilog() os.remove("/tmp/job") return 0 end',
    ],
    ids=["only reads", "only appends", "a file for each task", "a file from the job prolog"],
)
def test_calls_that_cannot_race_get_no_warning(few_states, lua, seed):
    assert warnings(run(lua, seed=seed)) == []
