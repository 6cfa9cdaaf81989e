import shutil
import subprocess
import sys

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.engine.debugged_run import IN_ASYNC, SCENARIO, SCRIPT, by_hand
from tests.engine.projects import SUBMIT, hres_setup, project, write_project
from tests.support import log_of
from workbench.engine.replay import replay
from workbench.engine.simulation import simulate
from workbench.trace import journal
from workbench.trace.file import read_trace, write_trace
from workbench.trace.journal import RunCommand
from workbench.worker import protocol

BREAKPOINTS = st.lists(
    st.builds(
        protocol.Breakpoint,
        on=st.sampled_from(["line", "line", "line", "hook", "error", "failure"]),
        file=st.just("hres.lua"),
        line=st.integers(1, 20),
        condition=st.sampled_from(["", "", "job.job_id == 2", "math.random(2) == 1", "tostring({})"]),
        log=st.sampled_from(["", "", "{token(job)} {parts}"]),
    ),
    max_size=4,
)
MOVES = st.sampled_from(["run", "hook", "hook", "over", "over", "into", "into", "out", "back", "look"])
ACTIONS = st.sampled_from(
    [
        RunCommand("scancel 1"),
        RunCommand("squeue"),
        RunCommand("sbatch -L qpu:1 job.sh"),
        journal.RestartController(),
        journal.RestartController(crash=True),
        journal.FailNode("n1"),
        journal.RunLua("os.execute('sleep 1'); seen = {}"),
        "hold",
        "force",
        "slow",
    ]
)
QUICK_SETTINGS = settings(
    derandomize=True, deadline=None, max_examples=8, suppress_health_check=list(HealthCheck)
)


def make_move(engine, move):
    pause = engine.halt
    if move == "back":
        engine.go_to(pause.previous_line_step or 1)
    elif move == "look":
        for state in pause.states:
            engine.values(state.globals)
        engine.evaluate("token({job_id = 1}), next(job)")
    elif isinstance(pause, protocol.Finished):
        return move if isinstance(move, str) else engine.act(move)
    elif move in ("hold", "force", "slow"):
        held = [journal.HoldThread(thread.name, held=False) for thread in pause.threads if thread.held]
        what_ifs = {
            "hold": held[0] if held else journal.HoldThread(pause.thread),
            "force": journal.ForceResult(pause.call or 0, "-1"),
            "slow": journal.SlowCall(pause.call or 0, 12_000_000),
        }
        engine.act(what_ifs[move])
    else:
        engine.go(move) if isinstance(move, str) else engine.act(move)
    return None


@QUICK_SETTINGS
@given(
    BREAKPOINTS,
    st.lists(MOVES, min_size=8, max_size=20),
    st.integers(0, 3),
    st.sampled_from(["5.1", "5.3", "5.4"]),
)
def test_debugging_does_not_change_the_events(engine, breakpoints, moves, seed, lua):
    setup = hres_setup(SCRIPT, SCENARIO, seed=seed, lua=lua)
    engine.start(setup, *breakpoints, step_mode="hook")
    for move in moves:
        make_move(engine, move)
    assert engine.finish().events == simulate(setup).events


@QUICK_SETTINGS
@given(st.lists(MOVES | ACTIONS, min_size=6, max_size=14), st.integers(0, 3))
def test_any_sequence_of_actions_replays(engine, moves, seed):
    engine.start(hres_setup(SCRIPT, SCENARIO, seed=seed), IN_ASYNC)
    for move in moves:
        make_move(engine, move)
    assert replay(engine.trace).events == engine.trace.events


def test_an_exported_session_replays_in_another_process_with_the_project_gone(engine, tmp_path):
    folder = write_project(tmp_path / "project", project(SCRIPT, SCENARIO))
    trace = by_hand(engine, engine.ask(protocol.OpenProject, str(folder)).header.setup)
    write_trace(tmp_path / "report", trace)
    shutil.rmtree(folder)
    program = (
        "from pathlib import Path; from workbench.engine.replay import replay;"
        "from workbench.trace.file import *; write_trace(Path('again'), replay(read_trace(Path('report'))))"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env={"PYTHONHASHSEED": "7"}, check=True)
    assert read_trace(tmp_path / "again") == trace


def test_a_stopped_run_replays_as_far_as_it_went(engine):
    engine.start(hres_setup(SCRIPT, SCENARIO), IN_ASYNC)
    engine.send(protocol.StopRun())
    engine.halted()
    assert replay(engine.trace).events == engine.trace.events


def test_a_replay_with_another_script_performs_the_actions_at_the_same_times(engine, tmp_path):
    trace = by_hand(engine, hres_setup(SCRIPT, SCENARIO))
    fixed = tmp_path / "fixed.lua"
    fixed.write_bytes(
        b"for _ = 1, 5 do end\n" + trace.header.setup.files["hres.lua"].replace(b"attached", b"fixed")
    )
    replayed = replay(trace, fixed)
    assert "lua: fixed forced" in log_of(replayed)
    assert [entry.action for entry in replayed.journal()] == [entry.action for entry in trace.journal()]
    assert all(
        abs(new.time_us - old.time_us) < 1000
        for new, old in zip(replayed.journal(), trace.journal(), strict=True)
    )


LOOPS = """\
function hres_controller_job_async_prerun()
  local later = os.time() + 2
  while os.time() < later do end
  for _ = 1, 30000 do end
  return 0
end
function hres_node_job_prolog()
  pcall(function() while true do end end)
  return 0
end
"""


def test_stepping_through_loops_does_not_change_the_events(engine):
    setup = hres_setup(LOOPS, "machine: {limits: {lines: 50000}}\n" + SUBMIT)
    direct = simulate(setup)
    assert [(finding.rule, finding.line) for finding in direct.findings] == [("timeout", 8)]
    engine.start(setup, step_mode="hook")
    for step in range(300, direct.events[-1].step, 17_001):
        assert engine.go_to(step).step == step
        engine.go("over")
    assert engine.finish().events == direct.events
