"""`run --json` and `--trace` write while the run goes on."""

import json
import signal
import stat
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.cli.support import COMMAND, PRERUN, PROLOG, environment, project, script, workbench, write
from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.trace import events as ev
from workbench.trace.file import read_trace
from workbench.trace.model import Trace
from workbench.trace.stream_writer import TraceStreamWriter
from workbench.util.bundled import FIRST_SAMPLE

ASYNC = "hres_controller_job_async_prerun"
TOKEN = "ghp_" + "a1B2" * 9
# It would take minutes.
ENDLESS = project(
    "steps:\n  - run: sbatch --array=1-1000 --resources=qpu:1 job.sh\n  - until_idle\n",
    **{PROLOG: f'slurm.log_info("marker {TOKEN}") for _ = 1, 500000 do end return false'},
)


@contextmanager
def started(tmp_path, until, *options, files=ENDLESS):
    """The process, and its output up to the wanted text."""
    command = [*COMMAND, "run", write(tmp_path / "site", files), *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, env=environment(), **pipes) as process:
        try:
            output = b""
            while until not in output:
                output += (piece := process.stdout.read(4096))
                assert piece
            assert process.poll() is None
            yield process, output
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_json_is_streamed_and_is_complete_after_an_interruption(tmp_path, number):
    with started(tmp_path, b'"hook":"hres_node_job_epilog"', "--json") as (process, output):
        process.send_signal(number)
        run = json.loads(output + process.communicate()[0])
    assert (process.returncode, run["ok"], run["ended"]) == (128 + number, False, "cut-off")
    assert [call["id"] for call in run["calls"]] == list(range(1, len(run["calls"]) + 1))
    assert [finding["rule"] for finding in run["findings"]] == ["non-numeric-return"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_keeps_the_trace_so_far_and_that_replays(tmp_path, number):
    with started(tmp_path, b"marker", "--trace", tmp_path / "cut") as (process, _):
        process.send_signal(number)
        errors = process.communicate()[1]
    assert (process.returncode, errors.split()[-1]) == (128 + number, b"Interrupted.")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut", "site"]
    logged = [event.text for event in read_trace(tmp_path / "cut").events if isinstance(event, ev.Logged)]
    assert any("marker REDACTED" in text for text in logged)
    assert workbench("trace", "replay", tmp_path / "cut").returncode == 0
    shown = json.loads(workbench("trace", "show", tmp_path / "cut", "--json").stdout)
    assert (shown["ok"], [finding["rule"] for finding in shown["findings"]]) == (
        False,
        ["non-numeric-return"],
    )


def test_repeated_sighup_leaves_no_part_file(tmp_path):
    with started(tmp_path, b"marker", "--trace", tmp_path / "cut") as (process, _):
        while not (tmp_path / "cut").exists() and process.poll() is None:
            process.send_signal(signal.SIGHUP)
            time.sleep(0.05)
        process.communicate()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut", "site"]


def test_sigterm_ends_the_run_and_keeps_the_trace_if_the_output_is_blocked(tmp_path):
    flood = {PRERUN: "for i = 1, 5000 do slurm.log_info('%s', ('x'):rep(99)) end return 0"}
    files = ENDLESS | {"hres.lua": script(**flood)}
    with started(tmp_path, b"xxx", "--trace", tmp_path / "cut", files=files) as (process, _):
        process.terminate()
        assert process.wait(120) == 143
    assert read_trace(tmp_path / "cut").events


def test_a_signal_after_the_last_event_cuts_neither_json_nor_trace(tmp_path):
    files = project(**{PRERUN: "for i = 1, 9000 do slurm.log_info('line %d', i) end return 0"})
    with started(tmp_path, b'"log":[', "--json", "--trace", tmp_path / "all", files=files) as (
        process,
        output,
    ):
        process.send_signal(signal.SIGINT)
        run = json.loads(output + process.communicate()[0])
    assert (run["ended"], read_trace(tmp_path / "all").events[-1].reason) == ("idle", "idle")


def test_run_and_its_trace_give_the_same_json(tmp_path):
    target = tmp_path / "run.slwtrace"
    run = workbench("run", FIRST_SAMPLE, "--json", "--note", "hi", "--no-redact", "--trace", target)
    shown = workbench("trace", "show", target, "--json")
    assert json.loads(run.stdout) == json.loads(shown.stdout) | {"ignored_keys": [], "note": "hi"}


def test_the_trace_cannot_be_written_to_standard_output():
    done = workbench("run", FIRST_SAMPLE, "--trace", "/dev/stdout")
    assert (done.returncode, done.stdout, "trace export" in done.stderr) == (2, "", True)


def test_a_killed_run_leaves_the_old_trace_and_a_private_part_that_can_be_exported(tmp_path):
    target, part = tmp_path / "run.slwtrace", tmp_path / "run.slwtrace.part"
    target.write_bytes(b"old")
    with started(tmp_path, b"marker", "--trace", target) as (process, _):
        process.kill()
        process.communicate()
    assert (target.read_bytes(), stat.S_IMODE(part.stat().st_mode)) == (b"old", 0o600)
    assert workbench("trace", "export", part, "-o", target).returncode == 0
    shown = workbench("trace", "show", target).stdout
    assert ("marker REDACTED" in shown, "Incomplete" in shown, TOKEN in shown) == (True, True, False)


def test_a_streamed_trace_is_complete(tmp_path):
    whole, target = simulate(open_path(FIRST_SAMPLE)), tmp_path / "run.slwtrace"
    trace, file = Trace(whole.header), TraceStreamWriter(target)
    for first in range(0, 300, 100):
        trace.events += whole.events[first : first + 100]
        file.write_new_events(trace)
        assert read_trace(tmp_path / "run.slwtrace.part").events == trace.events
    trace.events += whole.events[300:]
    trace.findings = whole.findings
    file.finish(trace)
    assert (read_trace(target), list(tmp_path.iterdir())) == (whole, [target])


def test_a_part_that_is_a_link_is_not_written_through(tmp_path):
    (tmp_path / "precious").write_text("kept")
    (tmp_path / "run.part").symlink_to("precious")
    assert workbench("run", FIRST_SAMPLE, "-q", "--trace", tmp_path / "run").returncode == 0
    assert (tmp_path / "precious").read_text() == "kept"


def test_a_call_is_not_written_before_it_is_known_to_be_dropped(tmp_path):
    """The async prerun has ended, but a slow hook has the lock that its result waits for."""
    steps = (
        "steps:\n  - run: sbatch --resources=qpu:1 job.sh\n  - sleep: 4\n"
        "  - run: scancel 1\n  - run: sbatch --resources=qpu:1 job.sh\n  - until_idle\n"
    )
    slow = "if job.job_id == 2 then os.execute('sleep 20') for _ = 1, 3000000 do end end return 0"
    files = project(steps, **{ASYNC: "os.execute('sleep 8') return 0", PRERUN: slow})
    run = json.loads(workbench("run", write(tmp_path, files), "--json").stdout)
    assert [call["outcome"] for call in run["calls"] if call["hook"] == ASYNC] == ["dropped", "ok"]


def test_a_long_run_is_unchanged_when_the_worker_frees_its_events(tmp_path):
    steps = (
        "steps:\n  - run: sbatch --array=1-200 --resources=qpu:1 job.sh\n  - until_idle\n"
        f"  - expect_call: {{hook: {PROLOG}, outcome: ok, payload: given, count: 200}}\n"
        "  - log_count: {marker: 200}\n  - expect_finding: {rule: non-numeric-return}\n"
    )
    bodies = {PRERUN: 'return 0, "given"', PROLOG: 'slurm.log_info("marker") return false'}
    setup = open_path(write(tmp_path, project(steps, **bodies)))
    with SupervisedRunner() as watchdog:
        trace = watchdog.run(setup)
    checks = [event.ok for event in trace.events if isinstance(event, ev.ExpectationChecked)]
    assert (trace, checks) == (simulate(setup), [True] * 5)
    assert len(trace.events) > 6000
