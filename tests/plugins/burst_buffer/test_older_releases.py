"""Burst buffer behaviour of older releases that the recorded cases do not cover."""

import json

import pytest

from tests.support import events_of, failures, log_of, simulate_project
from workbench.plugins import burst_buffer
from workbench.trace.events import CallStarted

TEMPLATE = {path.name: path.read_text() for path in burst_buffer.KIND.template.iterdir()}
SUBMIT = {"run": "sbatch job.sh"}


def run(release, script, *steps, conf=""):
    files = TEMPLATE | {
        "burst_buffer.lua": TEMPLATE["burst_buffer.lua"] + script,
        "burst_buffer.conf": TEMPLATE["burst_buffer.conf"] + conf,
        "first-job.scenario.yaml": json.dumps({"steps": steps}),
    }
    trace = simulate_project(files, slurm=release, settle=False)
    assert failures(trace) == []
    return trace


def test_job_info_to_string_returns_the_text_of_scontrol():
    script = """function slurm_bb_pre_run(_, _, _, _, job)
        local code, text = slurm.job_info_to_string(job)
        slurm.log_info("T %d %s %s", code, job.batch_host, text:match("JobState=%S+"))
    end"""
    run("23.02", script, SUBMIT, {"sleep": 10}, {"log_has": ["T 0 n1 JobState=CONFIGURING"]})


@pytest.mark.parametrize(("release", "response"), [("24.05", "response"), ("24.11", "printed response")])
def test_printed_text_is_part_of_the_response_only_in_newer_releases(release, response):
    script = 'function slurm_bb_get_status() io.write("printed ") return 0, "response" end'
    run(release, script, {"run": "scontrol show bbstat", "stdout": response})


@pytest.mark.parametrize(("release", "is_uncertain"), [("24.05", True), ("24.11", False)])
def test_the_result_of_a_timeout_is_uncertain_in_older_releases(release, is_uncertain):
    script = 'function slurm_bb_data_in() os.execute("sleep 9") end'
    trace = run(release, script, SUBMIT, {"sleep": 10}, conf="StageInTimeout=3\n")
    notes = [problem.message for problem in trace.findings if problem.rule == "not-modelled"]
    assert any("slurm_bb_data_in timed out" in message for message in notes) == is_uncertain


@pytest.mark.parametrize(("release", "started"), [("23.11", 128), ("24.05", 130)])
def test_older_releases_stage_in_at_most_128_buffers_at_a_time(release, started):
    script = 'function slurm_bb_data_in() os.execute("sleep 100") end'
    submit = {"run": "sbatch --bb '#BB_LUA x' --wrap true"}
    trace = run(release, script, *[submit] * 130, {"sleep": 70})
    assert sum(call.hook == "slurm_bb_data_in" for call in events_of(trace, CallStarted)) == started


@pytest.mark.parametrize(("release", "starts"), [("23.11", True), ("24.05", False)])
def test_a_broken_script_stops_only_a_newer_controller(release, starts):
    trace = run(release, "error('broken')", {"sleep": 1})
    assert ("Running as primary controller" in log_of(trace)) == starts
