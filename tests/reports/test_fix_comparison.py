"""`trace replay --script` says what improved and what got worse."""

import json

import pytest

from tests.cli.support import PRERUN, PROLOG, project, workbench
from tests.support import simulate_project
from workbench.reports.fix_comparison import compare_fix
from workbench.trace.file import write_trace

SUBMISSIONS = """\
slurm: "26.11"
steps:
  - {run: sbatch -J broken --wrap true, exit: any}
  - {run: sbatch -J fine --wrap true, exit: any}
  - {run: sbatch -H -J held --wrap true, exit: any}
  - {run: scontrol update JobId=2 Comment=x, exit: any}
  - sleep: 30
"""
BROKEN = "if job.name == 'broken' then return job.missing.field end"
TWO_JOBS = "steps:\n" + "  - run: sbatch --resources=qpu:1 job.sh\n" * 2 + "  - sleep: 60\n"


def job_submit(submit="", modify=""):
    return (
        f"function slurm_job_submit(job) {submit} return slurm.SUCCESS end\n"
        f"function slurm_job_modify() {modify} return slurm.SUCCESS end\n"
    )


def submit_run(*bodies, scenario=SUBMISSIONS):
    files = {"slurm.conf": "JobSubmitPlugins=lua\n", "job_submit.lua": job_submit(*bodies)}
    return simulate_project(files | {"one.scenario.yaml": scenario})


def summary(changes):
    return [(change.kind, change.before, change.after) for change in changes]


def test_a_fix_that_harms_nothing_works():
    fix = compare_fix(submit_run(BROKEN), submit_run())
    assert set(summary(fix.improved)) == {("finding", "error", "resolved"), ("job", "rejected", "COMPLETED")}
    assert (fix.works, fix.worse) == (True, [])


@pytest.mark.parametrize(
    ("bodies", "worse"),
    [
        (["if job.name == 'fine' then return slurm.ERROR end"], ("job", "COMPLETED", "rejected")),
        (["if job.name == 'fine' then job.priority = 0 end"], ("job", "COMPLETED", "PENDING (JobHeldUser)")),
        (["if job.name == 'held' then return slurm.ERROR end"], ("job", "PENDING (JobHeldUser)", "rejected")),
    ],
)
def test_a_fix_does_not_work_if_a_job_ends_worse(bodies, worse):
    fix = compare_fix(submit_run(BROKEN), submit_run(*bodies))
    assert (fix.is_problem_gone, fix.works, summary(fix.worse)) == (True, False, [worse])


def test_a_fix_does_not_work_if_it_rejects_an_update():
    reject = "if job.name == 'broken' then return slurm.ERROR end"
    fix = compare_fix(submit_run(BROKEN), submit_run(reject, "do return slurm.ERROR end"))
    assert (fix.works, summary(fix.worse)) == (False, [("request", "accepted", "rejected")])


def test_a_fix_does_not_work_if_it_drains_a_node():
    broken = simulate_project(
        project(TWO_JOBS, **{PRERUN: "if job.job_id == 1 then error('x') end return 0"})
    )
    draining = simulate_project(project(TWO_JOBS, **{PROLOG: "return job.job_id == 2 and slurm.ERROR or 0"}))
    fix = compare_fix(broken, draining)
    assert ("node", "up", "drain") in summary(fix.worse)
    assert ("node", "drain", "up") in summary(compare_fix(draining, broken).improved)
    assert not fix.works


def test_what_the_recorded_run_never_reached_is_not_compared():
    scenario = """\
steps:
  - run: sbatch --wrap 'sleep 20; false'
  - sleep: 5
  - run: sbatch -J broken --wrap true
  - until: {job: 2, state: COMPLETED, within: 5}
  - run: sbatch --wrap false
  - until_idle
"""
    interrupted = submit_run(BROKEN, scenario=scenario)
    interrupted.events = [event for event in interrupted.events if event.time_us < 7_000_000]
    fix = compare_fix(interrupted, submit_run(scenario=scenario))
    assert (fix.works, fix.worse) == (True, [])
    assert ("expectation", "not met", "met") in summary(fix.improved)


def test_a_rejection_that_the_scenario_expects_is_an_improvement():
    scenario = "steps:\n  - {run: sbatch --wrap true, exit: 1}\n  - sleep: 10\n"
    fix = compare_fix(submit_run(scenario=scenario), submit_run("do return -1 end", scenario=scenario))
    assert (fix.works, fix.rejects_as_expected, fix.worse) == (True, True, [])
    assert ("job", "COMPLETED", "rejected") in summary(fix.improved)


def test_the_command_reports_a_script_that_rejects_everything(tmp_path):
    write_trace(tmp_path / "trace", submit_run(BROKEN))
    (tmp_path / "job_submit.lua").write_text(job_submit("do return slurm.ERROR end"))
    command = ("trace", "replay", "trace", "--script", "job_submit.lua")
    done = workbench(*command, cwd=tmp_path)
    assert (done.returncode, "The fix works" in done.stdout) == (1, False)
    assert "  resolved: lua-error at job_submit.lua:1\n" in done.stdout.partition("What improved:")[2]
    assert "What got worse:\n  job 1 (sbatch -J fine --wrap true): COMPLETED → rejected\n" in done.stdout
    data = json.loads(workbench(*command, "--json", cwd=tmp_path).stdout)
    assert (data["ok"], len(data["worse"])) == (False, 2)
    assert len(data["improved"]) == len(data["gone"]) > 0


BALANCED = "always:\n  - balanced: {open: 'took (\\S+)', close: 'returned (\\S+)'}\n" + SUBMISSIONS
TAKE = "slurm.log_info('took %s', job.name)"
RETURN = "slurm.log_info('returned %s', job.name)"


def test_a_fix_is_not_confirmed_by_a_rule_that_matches_no_log_line(tmp_path):
    write_trace(tmp_path / "trace", submit_run(TAKE, scenario=BALANCED))
    (tmp_path / "job_submit.lua").write_text(job_submit())
    done = workbench("trace", "replay", "trace", "--script", "job_submit.lua", cwd=tmp_path)
    assert (done.returncode, "What improved" in done.stdout) == (1, False)
    assert "What got worse:\n  the rule at one.scenario.yaml:2: not met → tested nothing\n" in done.stdout
    assert "The fix is not confirmed" in done.stdout


@pytest.mark.parametrize(
    ("old", "new", "worse"),
    [
        (f"{TAKE} {RETURN} {BROKEN}", "", [("expectation", "met", "tested nothing")]),
        (TAKE, f"{TAKE} {RETURN}", []),
        (BROKEN, "", []),
    ],
    ids=["the rule stops matching", "the leak is fixed", "the rule never matched"],
)
def test_a_rule_is_worse_only_if_it_stops_matching(old, new, worse):
    fix = compare_fix(submit_run(old, scenario=BALANCED), submit_run(new, scenario=BALANCED))
    assert (fix.works, summary(fix.worse)) == (not worse, worse)
