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

IMPATIENT = "machine: {limits: {real_seconds: 1, memory_mb: 2048}}\n" + ONE_JOB


def doomed(line, lua="5.4"):
    return hres_setup(
        f"function hres_node_job_prolog()\nslurm.log_info('before')\n{line}\nend", IMPATIENT, lua=lua
    )


def test_a_guarded_run_streams_the_trace_of_a_plain_one():
    streamed = []
    with SupervisedRunner() as watchdog:
        trace = watchdog.run(
            hres_setup(), coverage=True, on_events=lambda it, first: streamed.extend(it.events[first:])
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
def test_a_run_that_takes_lua_down_keeps_its_trace_and_names_the_line(line, lua, rule):
    with SupervisedRunner() as watchdog:
        trace = watchdog.run(doomed(line, lua))
        assert not failures(watchdog.run(hres_setup()))
    assert [(it.rule, it.file, it.line) for it in trace.findings] == [(rule, "hres.lua", 3)]
    assert (log_of(trace)[-1], trace.events[-1].reason) == ("lua: before", "limit")


def test_a_run_that_needs_too_much_memory_is_ended(monkeypatch):
    monkeypatch.setattr(process, "MEMORY_LIMIT_BYTES", 2**28)
    monkeypatch.setattr(ScenarioRunner, "_until", lambda *_: bytearray(2**29))
    with SupervisedRunner() as watchdog:
        assert [it.rule for it in watchdog.run(hres_setup()).findings] == ["limit"]


def test_slow_work_outside_lua_is_not_taken_for_a_hang(monkeypatch):
    def work(*_):
        began = time.process_time()
        while time.process_time() - began < 1.5:
            sum(range(100_000))

    monkeypatch.setattr(ScenarioRunner, "_until", work)
    with SupervisedRunner() as watchdog:
        assert watchdog.run(hres_setup(scenario=IMPATIENT)).events[-1].reason == "idle"


def test_a_mistake_of_the_workbench_is_told_apart_from_the_script(monkeypatch):
    monkeypatch.setattr(ScenarioRunner, "_until", lambda *_: 1 / 0)
    with SupervisedRunner() as watchdog:
        trace = watchdog.run(hres_setup())
    assert "The workbench failed, not the script: ZeroDivisionError" in trace.findings[0].message
    assert failures(trace) == ["the workbench failed"]


DOOMED_TERMINAL = """
from tests.engine.projects import ONE_JOB, hres_setup
from workbench.engine.supervised.runner import SupervisedRunner
script = "function hres_create_context() slurm.log_info('spinning') while true do end end"
setup = hres_setup(script, "machine: {limits: {lines: 2000000000}}\\n" + ONE_JOB)
report = lambda trace, _: "spinning" in repr(trace.events[-1]) and print(flush=True)
SupervisedRunner().run(setup, on_events=report)
"""


def test_a_run_that_has_nothing_to_report_ends_with_a_killed_terminal():
    command, root = [sys.executable, "-c", DOOMED_TERMINAL], Path(__file__).parents[3]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, start_new_session=True) as terminal:
        assert terminal.stdout.readline() == b"\n"
        terminal.kill()
        ended = select.select([terminal.stdout], [], [], 20)[0]  # The run's process holds this pipe too.
        if not ended:
            os.killpg(terminal.pid, signal.SIGKILL)
    assert ended
