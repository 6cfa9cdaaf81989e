"""Every sample and template passes on each Lua version, with only the findings that it is meant to show."""

import pytest

from tests.support import failures
from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.plugins import KINDS
from workbench.util.bundled import SAMPLES

FOLDERS = [*sorted(set(SAMPLES.iterdir()) - {SAMPLES / "find-the-bugs"}), *(kind.template for kind in KINDS)]
SCENARIOS = [scenario for folder in FOLDERS for scenario in sorted(folder.glob("*.scenario.yaml"))]
EXPECTED_FINDINGS = {"busy-morning.scenario.yaml": ["timeout"]}


@pytest.mark.parametrize("lua", ["5.1", "5.3", "5.4"])
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda path: "/".join(path.parts[-3:]))
def test_a_correct_sample_passes(scenario, lua):
    trace = simulate(open_path(scenario, lua=lua))
    assert failures(trace) == []
    assert [problem.rule for problem in trace.findings] == EXPECTED_FINDINGS.get(scenario.name, [])
