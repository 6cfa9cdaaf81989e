"""The `timeout` finding says when the outcome depends on Slurm's count of instructions."""

import pytest

from tests.cluster.scenario_steps import sleep
from tests.plugins.hres.project import SUBMIT, run_project

EARLY_COROUTINE = "local early = coroutine.wrap(function(body) body() end) "
WAIT = "function() local stop = os.time() + 4 while os.time() < stop do end end"


def findings_of(body):
    script = f"{EARLY_COROUTINE} function hres_node_job_prolog() {body}\nend"
    trace = run_project(script, [SUBMIT, sleep(15)], conf="PrologTimeout=2\n")
    return [(problem.rule, "may go either way" in problem.message) for problem in trace.findings]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("sleep(3)", ("timeout", True)),
        ("sleep(3) for i = 1, 2000 do end", ("timeout", True)),
        (f"({WAIT})()", ("timeout", False)),
        (f"early({WAIT})", ("timeout", True)),
    ],
)
def test_the_finding_says_whether_the_outcome_is_certain(body, expected):
    assert findings_of(body) == [expected]
