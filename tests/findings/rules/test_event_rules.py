"""Each script runs in real Lua. Each mistake is paired with a similar script that is correct."""

import pytest

from tests.findings.scripts import hres, marked, places
from tests.host.harness import needs_jail
from tests.support import simulate_project
from workbench.findings import Analyser
from workbench.plugins.hres.rules import RULES

CONF = """SelectTypeParameters=CR_CPU
SchedulerParameters=requeue_delay=1
PrologEpilogTimeout=5
NodeName=n1 CPUs=2
PartitionName=main Nodes=n1 Default=YES
"""
RESOURCES = """- resource: qpu
  mode: MODE_1
  plugin:
    type: hres/lua
    maintenance_cycle: 20
    config: [{name: path, value: /etc/slurm/hres.lua}, {name: field, value: username}]
  layers: [{layer_name: all, nodes: [n1], count: 2}]
"""
SUBMIT = "{run: 'sbatch -L qpu:1[mode=fast] --wrap \"sleep 1\"'}"
TWO_JOBS = f"[{SUBMIT}, {{sleep: 15}}, {SUBMIT}, {{sleep: 30}}]"
CANCELLED = (
    f"[{SUBMIT}, {{until: {{job: 1, state: CONFIGURING, within: 9}}}}, {{run: scancel 1}}, {{sleep: 20}}]"
)
SPIN = "while true do end"


def run_script(source, steps=TWO_JOBS, **more):
    scenario = f"machine: {{limits: {{lines: 20000}}}}\nsteps: {steps}"
    files = {"hres.lua": source, "slurm.conf": CONF, "resources.yaml": RESOURCES, "a.scenario.yaml": scenario}
    return simulate_project(files | {f"{name}.lua": text for name, text in more.items()})


CASES = {
    "raises": hres(epilog="local t\nprint(t.x) --! lua-error\nreturn 0"),
    "caught": hres(epilog="pcall(error, 'x')"),
    "nil-logged": hres(epilog='slurm.log_info("%s", prep.payload) --! lua-error\nreturn 0'),
    "log-user": hres(epilog='slurm.log_user("x") --! lua-error\nreturn 0'),
    "false": hres(prerun='local ok = false\nreturn ok, "no device" --! non-numeric-return'),
    "failed-command": hres(prolog='return os.execute("false") --! non-numeric-return'),
    "no-result": hres(prerun="return nil", prolog="return true", epilog='return "0"'),
    "failure": hres(prerun='return slurm.ERROR, "no device"'),
    "fraction": hres(prolog="return 0.5 --! value-refused"),
    "one": hres(prerun="return 1 --! bare-code"),
    "table-payload": hres(prerun="return 0, {} --! payload-dropped"),
    "cleared-payload": hres(prerun='return 0, "a"', async_prerun='return 0, "" --! payload-dropped'),
    "payloads": hres(prerun="return 0, 42", async_prerun='return 0, "b"'),
    "global-on-node": hres(prerun='token = "t"', prolog="print(token) --! state-not-shared"),
    "local-on-node": hres("local token", prerun='token = "t"', prolog="print(token) --! state-not-shared"),
    "table-in-async": hres(
        "local held = {}",
        async_prerun="held[job.job_id] = 1",
        epilog="print(held[job.job_id]) --! state-not-shared",
    ),
    "node-to-node": hres("local seen", prolog="seen = 1", node_epilog="print(seen) --! state-not-shared"),
    "same-state": hres("local held = {}", prerun="held[job.job_id] = 1", epilog="print(held[job.job_id])"),
    "counter": hres(
        "function tick() n = (n or 0) + 1 end", prerun="tick()", prolog="tick()", epilog="tick()"
    ),
    "lazy": hres(
        "function conf(c)\nif not cached then cached = c.name end\nreturn cached\nend",
        prerun="conf(ctx)",
        prolog="conf(prep)",
    ),
    "leak": hres(prerun="if job.job_id == 1 then owner = job.user_id end\nprint(owner) --! global-leak"),
    "set-each-time": hres(prerun="owner = job.user_id\nprint(owner)"),
    "sum": hres(prerun="total = (total or 0) + job.job_id"),
    "by-job": hres(prerun="all = all or {}\nall[job.job_id] = 1", epilog="all[job.job_id] = nil"),
    "spins": hres(prolog=f"{SPIN} --! timeout"),
    "swallowed": hres(prolog=f"pcall(function() {SPIN} end) --! timeout\nreturn 0"),
    "blocks": hres(prolog='os.execute("sleep 6") --! timeout\nreturn 0'),
    "in-time": hres(prolog='os.execute("sleep 4")'),
    "counts-memory": hres(prerun='print(collectgarbage("count")) --! not-modelled\nreturn 0'),
    "hangs": hres(prerun=f"{SPIN} --! hang"),
    "stalls": hres(prerun='os.execute("sleep 1") --! controller-stall\nreturn 0'),
    "brief": hres(prerun='os.execute("sleep 0.5")', async_prerun='os.execute("sleep 5")'),
    "slow-maintenance": hres(maintenance='os.execute("sleep 4") --! timeout\nreturn 0'),
    "requeued": hres(async_prerun="return slurm.ERROR --! requeue-loop"),
    "requeued-once": hres(async_prerun="return os.time() % 86400 < 5 and slurm.ERROR or 0"),
    "only-logged": hres(maintenance="return slurm.ESLURM_HRES_MAINTENANCE_DISABLE --! result-ignored"),
    "disabled": hres(
        maintenance="layers[1].disable_layer = true\nreturn slurm.ESLURM_HRES_MAINTENANCE_DISABLE"
    ),
    "disable-in-prerun": hres(prerun="return slurm.ESLURM_HRES_MAINTENANCE_DISABLE --! result-ignored"),
    "disable-in-create": hres(create="return slurm.ESLURM_HRES_MAINTENANCE_DISABLE"),
    "field": hres(prolog="print(job.username) --! unknown-name"),
    "field-by-config": hres(prolog="print(job[prep.config.field]) --! unknown-name"),
    "absent-but-known": hres(prolog="print(job.account, prep.payload, prep.config.x, prep.layers[2])"),
    "env": hres(task="for _ in pairs(env) do end --! env-misuse\nenv.X = 1 --! env-misuse\nprint(env.NONE)"),
    "injection": hres(prolog='os.execute("true " .. prep.plugin_args.mode) --! shell-injection'),
    "chance-match": hres(prolog='os.execute("true fast")'),
}


@pytest.mark.parametrize("source", CASES.values(), ids=CASES)
def test_a_run_reports_exactly_the_marked_findings(source):
    assert places(run_script(source).findings) == marked(source)


@pytest.mark.parametrize("result", ['0, "r-17" --! payload-dropped', "0", "slurm.ERROR"])
def test_a_late_result_is_reported_only_if_it_had_a_payload(result):
    source = hres(async_prerun=f'os.execute("sleep 10")\nreturn {result}')
    assert places(run_script(source, CANCELLED).findings) == marked(source)


@needs_jail
@pytest.mark.parametrize(
    "code",
    [
        'os.execute("(sleep 5; true) &")',
        'os.execute("(sleep 0.6 & sleep 0.6 & wait)") --! not-modelled',
        'os.execute("sleep 2; (sleep 5; true) &") --! controller-stall',
        """os.execute("sleep 2 | sed 's/ok/(&)/'") --! controller-stall""",
        """os.execute("(sh -c 'sleep 0.6 & sleep 0.6 & wait')") --! not-modelled""",
    ],
)
def test_waiting_for_a_background_command_is_not_blamed_on_the_script(code):
    source = hres(prerun=f"{code}\nreturn 0")
    assert set(places(run_script(source).findings)) == set(marked(source))


@needs_jail
def test_a_shell_that_never_ends_reports_its_differences_and_that_it_cannot_be_replayed():
    line = "(while true; do grep -c MemFree /proc/meminfo >/tmp/count; sleep 60; done) >/dev/null &"
    trace = run_script(hres(prerun=f'os.execute("{line}")\nreturn 0'))
    messages = " ".join(problem.message for problem in trace.findings)
    assert "your own computer" in messages
    assert "cannot be replayed exactly" in messages


def test_a_broken_edit_leaves_the_old_script():
    steps = f"[{{copy: {{from: broken.lua, to: hres.lua}}}}, {SUBMIT}]"
    findings = run_script(hres(), steps, broken="\nif then").findings
    assert places(findings) == [("lua-error", 2), ("old-script", 2)]


def test_repeats_are_merged_and_name_the_first_call():
    [problem] = run_script(CASES["false"]).findings
    assert (problem.count, problem.job) == (2, 1)
    assert 'The payload is "no device"' in problem.message


def test_pcall_is_not_the_fix_for_os_exit():
    [problem] = run_script(hres(prolog="os.exit(1)")).findings
    assert problem.fix == "Return a code instead of calling `os.exit`."


def test_a_nil_log_argument_is_named():
    [problem] = run_script(CASES["nil-logged"]).findings
    assert "`prep.payload` was nil" in problem.fix


def test_feeding_events_one_by_one_finds_the_same():
    trace = run_script(
        hres(prerun="token = 1\nreturn false", prolog="print(token, job.id)", maintenance="return 7501")
    )
    analyser = Analyser(trace.header, {"hres": RULES})
    for event in trace.events:
        analyser.feed([event])
        analyser.problems()
    assert len(trace.findings) == 4
    assert analyser.problems() == trace.findings


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (hres(prerun=SPIN), "prerun never returns"),
        (hres(prolog=SPIN), "ran for"),
        (
            hres(f"keep = setmetatable({{}}, {{__gc = function() {SPIN} end}})"),
            "`__gc` function never finishes",
        ),
    ],
)
def test_a_loop_that_was_not_run_to_its_end_names_the_limit(source, words):
    found = next(finding for finding in run_script(source).findings if words in finding.message)
    assert "it ran 20,000 lines. If it does end, increase `machine.limits.lines`" in found.fix


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (f'os.execute("sleep 9") {SPIN}', "`sleep 9` took 9 s. Slurm cannot interrupt a command"),
        ('for _ = 1, 3 do os.execute("sleep 2") end', "It ran 3 commands, which took 6 s in all."),
        (SPIN, "It was still in a loop at the deadline."),
        ('require("posix.unistd").sleep(9)', "Most of the time passed in sleeps"),
    ],
)
def test_a_timeout_says_why_the_call_was_late(body, words):
    findings = run_script(hres(prolog=f"{body} return 0")).findings
    assert words in next(finding.message for finding in findings if finding.rule == "timeout")
