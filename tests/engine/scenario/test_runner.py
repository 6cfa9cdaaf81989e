import pytest

from tests.engine.projects import FEW_LINES, ONE_JOB, RESOURCES, SUBMIT, project
from tests.support import events_of, failures, log_of, simulate_project
from workbench.engine import run_limits
from workbench.trace import events as ev
from workbench.util.problems import BadInput

SCRIPT = """\
function hres_controller_job_prerun(_, job)
  slurm.log_info("reserved r-%d", job.job_id)
  slurm.log_debug("hidden")
  return 0, "r-" .. job.job_id
end
function hres_node_job_prolog(prep)
  local file = io.open("/tmp/" .. prep.payload, "w"); file:write("in use"); file:close()
  return 0
end
"""
CLEANUP = """\
function hres_controller_job_epilog(_, job) slurm.log_info("released r-%d", job.job_id) return 0 end
function hres_node_job_epilog(prep) os.remove("/tmp/" .. prep.payload) return 0 end
"""


@pytest.mark.parametrize(
    ("passing", "failing", "expected", "actual"),
    [
        ("run: scontrol show job 1", "run: scontrol show job 7", "to exit with status 0", "Invalid job id"),
        (
            "{run: scontrol show job 7, exit: any}",
            "{run: sinfo, exit: 1}",
            "to exit with status 1",
            "exit status 0",
        ),
        (
            '{run: "sinfo -h -o %P", stdout: "main* \\n\\n"}',
            '{run: "sinfo -h -o %P", stdout: m}',
            "m",
            "main*",
        ),
        (
            "{run: sinfo, stdout_has: [main]}",
            "{run: sinfo, stdout_has: [gpu]}",
            'output to contain "gpu"',
            "PARTITION",
        ),
        (
            "{run: sinfo, stdout_lacks: [gpu]}",
            "{run: sinfo, stdout_lacks: [main]}",
            'not to contain "main"',
            "main",
        ),
        ("{run: sinfo, stderr_lacks: [x]}", "{run: sinfo, stderr_has: [x]}", "error output", "(no output)"),
        ("log_has: [Running as, reserved]", "log_has: [reserved, Running as]", "Running as", "but not after"),
        ("log_has: ['lua: reserved r-1']", "log_has: [reserved r-1, reserved r-1]", "r-1", "but not after"),
        ("log_lacks: [hidden]", "log_has: [reserved r-2]", "r-2", 'similar line is "lua: reserved r-1"'),
        ("log_lacks: [RESERVED]", "log_lacks: [reserved]", 'not to contain "reserved"', "lua: reserved r-1"),
        ("log_count: {reserved: 1}", "log_count: {reserved: 2}", "in 2 lines", "1 matching line"),
        (
            "until: {job: 1, state: COMPLETED, reason: None, within: 0}",
            "until: {job: 1, state: FAILED, within: 5}",
            "job 1 to be FAILED within 5 s",
            "job 1 is COMPLETED",
        ),
        ("until_idle: true", "until: {job: 2, state: PENDING, within: 1}", "job 2", "no such job"),
        (
            "expect_call: {hook: hres_node_job_prolog, host: n1, outcome: ok, payload: r-1, count: 1}",
            "expect_call: {hook: hres_node_job_prolog, payload: ''}",
            "payload none",
            "payload r-1",
        ),
        (
            "expect_call: {hook: hres_controller_job_revoke, count: 0}",
            "expect_call: {hook: hres_controller_job_revoke}",
            "at least one call",
            "no call",
        ),
        ("expect_no_findings: true", "expect_finding: {rule: timeout}", "timeout finding", "0 findings"),
        ("fail_node: n2", "fail_node: n3", "node n3 to fail", "no node `n3`"),
    ],
)
def test_a_failed_step_gives_its_line_and_what_happened(passing, failing, expected, actual):
    trace = simulate_project(project(SCRIPT, f"{ONE_JOB}  - {passing}\n  - {failing}\n  - run: sinfo\n"))
    checks = events_of(trace, ev.ExpectationChecked)
    (failed,) = [check for check in checks if not check.ok]
    assert (failed.file, failed.line, checks[-1].line) == ("test.scenario.yaml", 5, 6)
    assert expected in failed.expected
    assert actual in failed.actual


def test_findings_can_be_expected_and_forbidden():
    steps = "  - expect_finding: {rule: lua-error, file: hres.lua, line: 1, count: 1}\n"
    steps += "  - expect_no_findings: true\n"
    (failure,) = failures(
        simulate_project(project("function hres_node_job_epilog() error('x') end", ONE_JOB + steps))
    )
    assert failure.startswith("test.scenario.yaml:5: expected no findings")


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("{run: sinfo, user: carol}", "no user `carol`"),
        ("copy: {from: hres2.lua, to: hres.lua}", "Did you mean `hres.lua`"),
        ("copy: {from: hres.lua, to: ../x}", "not a path inside the project"),
        ("expect_call: {hook: hres_node_job_prologue, count: 0}", "Did you mean `hres_node_job_prolog`"),
    ],
)
def test_a_step_that_cannot_work_is_rejected_before_the_run(step, message):
    with pytest.raises(BadInput, match=f"test.scenario.yaml:2: .*{message}"):
        simulate_project(project(scenario=f"steps:\n  - {step}\n"))


def test_a_scenarios_slurm_command_bypasses_the_stubs():
    stubs = "stubs: {commands: [{match: ^sbatch, exit: 1}]}\n"
    assert not failures(simulate_project(project(scenario=stubs + ONE_JOB)))


def test_a_background_command_is_checked_when_it_exits():
    scenario = """\
steps:
  - {run: srun sleep 9, background: true, exit: 1}
  - sleep: 1
  - {run: squeue -h -o %i, stdout: "1"}
"""
    checks = events_of(simulate_project(project(scenario=scenario)), ev.ExpectationChecked)
    assert [(check.line, check.ok) for check in checks] == [(4, True), (4, True), (2, False)]


@pytest.mark.parametrize(
    ("settle", "state", "reason"), [(True, "COMPLETED", "idle"), (False, "PENDING", "finished")]
)
def test_a_run_continues_until_idle_only_if_asked(settle, state, reason):
    trace = simulate_project(project(scenario=SUBMIT.replace("sbatch", "sbatch -b now+60")), settle=settle)
    assert (events_of(trace, ev.JobChanged)[-1].state, trace.events[-1].reason) == (state, reason)


def test_without_expectations_an_unmet_until_just_expires():
    trace = simulate_project(project(scenario=ONE_JOB.replace("COMPLETED", "FAILED")), expectations=False)
    assert not events_of(trace, ev.ExpectationChecked)
    assert trace.events[-1].time_us // 1_000_000 == 300


def test_timed_actions_run_alongside_the_steps():
    actions = """\
actions:
  - {at: 2.5, step: 7, do: {action: command, line: scancel 1}}
  - {at: 1, do: {action: hold, thread: nobody}}
"""
    trace = simulate_project(project(scenario=actions + ONE_JOB.replace("COMPLETED", "CANCELLED")))
    assert not failures(trace)
    assert events_of(trace, ev.CommandStarted)[-1].time_us == 2_500_000
    assert [(finding.rule, finding.line) for finding in trace.findings] == [("action-skipped", 3)]
    assert trace.journal() == []


@pytest.mark.parametrize(
    ("rule", "finding"),
    [
        (r"balanced: {open: 'reserved (\S+)', close: 'released (\S+)'}", ("unbalanced", "hres.lua", 2)),
        ("no_files_left: ['/tmp/r-*']", ("file-left", "hres.lua", 7)),
        ("""end_state: 'files.n1["/tmp/r-1"] ~= "in use"'""", ("end-state", "test.scenario.yaml", 2)),
    ],
)
def test_always_rules_catch_a_leak_and_pass_the_fixed_script(rule, finding):
    scenario = f"always:\n  - {rule}\n{SUBMIT}"
    leaky, fixed = (
        simulate_project(project(script, scenario), settle=False) for script in (SCRIPT, SCRIPT + CLEANUP)
    )
    assert [(finding.rule, finding.file, finding.line) for finding in leaky.findings] == [finding]
    assert [failure.partition(" ")[0] for failure in failures(leaky)] == ["test.scenario.yaml:2:"]
    assert (fixed.findings, failures(fixed)) == ([], [])


@pytest.mark.parametrize(
    ("lines", "broken"),
    [
        ("open a,open a,close a", True),
        ("close b,open a,close a,open a,close a", False),
        ("open a,close b", True),
    ],
)
def test_balanced_follows_each_key(lines, broken):
    script = (
        f'function hres_create_context() for s in ("{lines}"):gmatch("[^,]+") do slurm.log_info(s) end end'
    )
    scenario = r"always: [{balanced: {open: 'lua: open (\w)', close: 'lua: close (\w)'}}]"
    assert bool(failures(simulate_project(project(script, scenario)))) == broken


@pytest.mark.parametrize(
    ("lines", "rules"),
    [
        ("leased a,released a", ["rule-ambiguous"]),
        ("leased a,leased b,released a", ["rule-ambiguous", "unbalanced"]),
    ],
)
def test_balanced_warns_about_a_line_that_matches_both_patterns(lines, rules):
    script = (
        f'function hres_create_context() for s in ("{lines}"):gmatch("[^,]+") do slurm.log_info(s) end end'
    )
    scenario = r"always: [{balanced: {open: 'leased (\S+)', close: 'released (\S+)'}}]"
    findings = simulate_project(project(script, scenario)).findings
    assert [finding.rule for finding in findings] == rules
    assert (findings[0].severity, "released a" in findings[0].message) == ("warning", True)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ('jobs[1].state == "COMPLETED" and layers["qpu/all"].used == 0 and nodes.n1.state == "up"', None),
        ("for _, call in ipairs(calls) do if call.payload == 'r-1' then return #log > 0 end end", None),
        ("return jobs[1].restarts > 0, 'never requeued'", "never requeued"),
        ("jobs[2].state", "attempt to index"),
        ("jobs[", "end_state:"),
        ("while true do end", "too long"),
    ],
)
def test_an_end_state_rule_sees_the_cluster(source, reason):
    found = failures(
        simulate_project(project(SCRIPT, f"always:\n  - end_state: |\n      {source}\n{SUBMIT}"))
    )
    assert [reason in failure for failure in found] == ([True] if reason else [])


@pytest.mark.parametrize(
    "hook", ["hres_create_context", "hres_controller_job_prerun", "hres_destroy_context"]
)
def test_a_daemon_that_hangs_does_not_hang_the_run(hook):
    scenario = f"""{FEW_LINES}steps:
  - {{run: sbatch -L qpu:1 job.sh, exit: any}}
  - sleep: 5
  - restart: slurmctld
  - {{run: srun -L qpu:1 true, exit: 1}}
  - log_lacks: [never]
"""
    trace = simulate_project(project(f"function {hook}()\nwhile true do end\nend", scenario))
    assert [(finding.rule, finding.line) for finding in trace.findings if finding.rule == "hang"] == [
        ("hang", 2)
    ]
    assert not failures(trace)
    assert "never" in events_of(trace, ev.ExpectationChecked)[-1].expected
    assert trace.events[-1].reason == "finished"


@pytest.mark.parametrize(
    ("hook", "neighbour", "minutes"),
    [("prerun", "RUNNING", (0, 2)), ("async_prerun", "COMPLETED", (10, 12))],
)
def test_after_a_hang_a_run_continues_only_while_a_job_can_end(hook, neighbour, minutes):
    script = f"function hres_controller_job_{hook}()\nwhile true do end\nend"
    steps = "steps:\n  - run: sbatch --wrap 'sleep 600'\n  - sleep: 5\n  - run: sbatch -L qpu:1 job.sh\n"
    cycling = RESOURCES.replace("    config:", "    maintenance_cycle: 20\n    config:")
    trace = simulate_project(project(script, FEW_LINES + steps, **{"resources.yaml": cycling}))
    assert [change.state for change in events_of(trace, ev.JobChanged) if change.job == 1][-1] == neighbour
    assert minutes[0] <= trace.events[-1].time_us / 60e6 < minutes[1]


def test_jobs_that_submit_jobs_for_ever_are_stopped(monkeypatch):
    monkeypatch.setattr(run_limits, "MAX_SCRIPT_SUBMISSIONS", 20)
    script = 'function slurm_jobcomp_log_record() os.execute("sbatch --wrap=true &") return 0 end'
    files = {
        "slurm.conf": "JobCompType=jobcomp/lua\nNodeName=n1\nPartitionName=main Nodes=n1 Default=YES\n",
        "jobcomp.lua": script,
        "test.scenario.yaml": "steps:\n  - run: sbatch --wrap=true\n",
    }
    trace = simulate_project(files)
    assert trace.events[-1].detail == "its scripts submitted more than 20 jobs"


def test_a_command_that_can_never_exit_fails_its_step():
    (failure,) = failures(
        simulate_project(project(scenario="steps:\n  - run: srun --hold true\n  - run: sinfo\n"))
    )
    assert failure.startswith("test.scenario.yaml:2: expected `srun --hold true` to exit; got after 600 s")


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [("MAX_WORK", 1000, "no job made progress"), ("MAX_DAYS", 1, "1 days"), ("MAX_EVENTS", 3, "3 events")],
)
def test_a_scenario_that_never_ends_is_stopped_at_its_line(monkeypatch, limit, value, words):
    monkeypatch.setattr(run_limits, limit, value)
    trace = simulate_project(project(scenario="steps:\n  - sleep: 30000000\n"))
    (finding,) = trace.findings
    assert (finding.rule, trace.events[-1].reason) == ("limit", "limit")
    assert words in finding.message
    assert limit == "MAX_EVENTS" or finding.line == 2


def test_a_job_that_is_retried_for_ever_ends_the_run_and_fails_an_always_rule():
    script = (
        "function hres_controller_job_prerun() slurm.log_info('try') return slurm.ESLURM_HRES_REMOTE_FAIL end"
    )
    trace = simulate_project(project(script, "always: [{no_files_left: ['*']}]\n" + SUBMIT))
    assert log_of(trace).count("lua: try") > 10
    assert [failure.rpartition("got ")[2] for failure in failures(trace)] == ["the cluster never became idle"]
