"""The generated scenario calls a standalone script's hooks, and reports its failures only as findings."""

import pytest

from tests.cluster.scenario_steps import LUA_HELPERS, rules_of
from tests.plugins.burst_buffer.project import LOGGING_HOOKS as BUFFER_HOOKS
from tests.plugins.hres.project import QUIET_HOOKS
from tests.plugins.proctrack.project import LOGGING_HOOKS as CONTAINER_HOOKS
from tests.plugins.task.project import LOGGING_HOOKS as TASK_HOOKS
from tests.support import events_of, failures
from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.trace.events import CallStarted

ALL_HRES = QUIET_HOOKS + "function hres_validate_args() end "
ASYNC = "function hres_controller_job_async_prerun() return %s end"
ALL_SWITCH = "".join(
    f"function slurm_switch_{name}() return 0 end "
    for name in (
        "block_job_complete",
        "setup_special_steps",
        "job_complete",
        "step_preinit",
        "step_init",
        "step_postfini",
    )
)
START = "function slurm_switch_job_start() return %s end"


@pytest.mark.parametrize(
    ("source", "hooks", "rules"),
    [
        pytest.param(ALL_HRES + ASYNC % '0, "r-17"', 13, [], id="hres"),
        pytest.param(BUFFER_HOOKS, 13, [], id="burst_buffer"),
        pytest.param(ALL_SWITCH + START % "0, {}", 7, [], id="switch"),
        pytest.param(CONTAINER_HOOKS, 7, [], id="proctrack-but-for-find"),
        pytest.param(TASK_HOOKS, 9, [], id="task"),
        pytest.param(ALL_HRES + ASYNC % "-1", 8, ["requeue-loop", "script-not-called"], id="hres-that-fails"),
        pytest.param(START % "-1", 1, ["requeue-loop"], id="switch-that-fails"),
    ],
)
def test_the_generated_scenario_calls_the_hooks(tmp_path, source, hooks, rules):
    script = tmp_path / "site.lua"
    script.write_text(LUA_HELPERS + source)
    trace = simulate(open_path(script))
    assert failures(trace) == []
    assert len({call.hook for call in events_of(trace, CallStarted)}) == hooks
    assert rules_of(trace) == rules
