"""Every conformance scenario passes when it is run as `check` runs it."""

from pathlib import Path

import pytest

from tests.support import events_of, failures
from workbench.engine.loading.loader import find_scenarios, open_path
from workbench.engine.simulation import simulate
from workbench.trace.events import ExpectationChecked

CASES = Path(__file__).parent / "conformance"


@pytest.mark.parametrize("path", find_scenarios(CASES), ids=lambda path: str(path.parent.relative_to(CASES)))
def test_case_passes(path):
    trace = simulate(open_path(path), settle=False)
    assert not failures(trace), "\n".join(failures(trace))
    assert events_of(trace, ExpectationChecked)
