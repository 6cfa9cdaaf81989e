import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.engine.projects import ONE_JOB, hres_setup
from tests.support import failures, log_of
from workbench.engine.scenario.runner import ScenarioRunner
from workbench.engine.simulation import simulate
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.worker import process

SHORT_TIME_LIMIT = "machine: {limits: {real_seconds: 1, memory_mb: 2048}}\n" + ONE_JOB


def setup_with_line(line, lua="5.4"):
    return hres_setup(
        f"function hres_node_job_prolog()\nslurm.log_info('before')\n{line}\nend", SHORT_TIME_LIMIT, lua=lua
    )


def test_a_supervised_run_streams_the_same_trace_as_a_direct_one():
    streamed = []
    with SupervisedRunner() as runner:
        trace = runner.run(
            hres_setup(),
            coverage=True,
            on_events=lambda partial, first: streamed.extend(partial.events[first:]),
        )
    assert trace == simulate(hres_setup(), coverage=True)
    assert streamed == trace.events


@pytest.mark.parametrize(
    ("line", "lua", "rule"),
    [
        pytest.param("string.find(('a'):rep(99), ('a*'):rep(30) .. 'b')", "5.4", "hang", id="backtracking"),
        pytest.param("string.find(('a'):rep(3e5), ('a?'):rep(3e5))", "5.1", "engine-failure", id="segfault"),
    ],
)
def test_a_run_that_hangs_or_crashes_lua_keeps_its_trace_and_names_the_line(line, lua, rule):
    with SupervisedRunner() as runner:
        trace = runner.run(setup_with_line(line, lua))
        assert not failures(runner.run(hres_setup()))
    assert [(finding.rule, finding.file, finding.line) for finding in trace.findings] == [
        (rule, "hres.lua", 3)
    ]
    assert (log_of(trace)[-1], trace.events[-1].reason) == ("lua: before", "limit")


def test_a_run_that_needs_too_much_memory_is_ended(monkeypatch):
    monkeypatch.setattr(process, "MEMORY_LIMIT_BYTES", 2**28)
    monkeypatch.setattr(ScenarioRunner, "wait_for_job", lambda *_: bytearray(2**29))
    with SupervisedRunner() as runner:
        assert [finding.rule for finding in runner.run(hres_setup()).findings] == ["limit"]


def test_slow_work_outside_lua_is_not_taken_for_a_hang(monkeypatch):
    def work(*_):
        began = time.process_time()
        while time.process_time() - began < 1.5:
            sum(range(100_000))

    monkeypatch.setattr(ScenarioRunner, "wait_for_job", work)
    with SupervisedRunner() as runner:
        assert runner.run(hres_setup(scenario=SHORT_TIME_LIMIT)).events[-1].reason == "idle"


def test_an_internal_error_is_not_blamed_on_the_script(monkeypatch):
    monkeypatch.setattr(ScenarioRunner, "wait_for_job", lambda *_: 1 / 0)
    with SupervisedRunner() as runner:
        trace = runner.run(hres_setup())
    assert "Internal error in the workbench: ZeroDivisionError" in trace.findings[0].message
    assert failures(trace) == ["an internal error occurred"]


SPINNING_PROGRAM = """
from tests.engine.projects import ONE_JOB, hres_setup
from workbench.engine.supervised.runner import SupervisedRunner
script = "function hres_create_context() slurm.log_info('spinning') while true do end end"
setup = hres_setup(script, "machine: {limits: {lines: 2000000000}}\\n" + ONE_JOB)
report = lambda trace, _: "spinning" in repr(trace.events[-1]) and print(flush=True)
SupervisedRunner().run(setup, on_events=report)
"""


def test_a_silent_worker_ends_when_its_parent_is_killed():
    command, root = [sys.executable, "-c", SPINNING_PROGRAM], Path(__file__).parents[3]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, start_new_session=True) as parent:
        assert parent.stdout.readline() == b"\n"
        parent.kill()
        ended = select.select([parent.stdout], [], [], 20)[0]  # The worker also has this pipe open.
        if not ended:
            os.killpg(parent.pid, signal.SIGKILL)
    assert ended
