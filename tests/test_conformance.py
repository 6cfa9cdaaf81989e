"""Every conformance scenario passes, as `check` plays it."""

from pathlib import Path

import pytest

from tests.support import events_of, failures
from workbench.engine.opening import find_scenarios, open_path
from workbench.engine.run import play
from workbench.plugins import KINDS
from workbench.trace.events import ExpectationChecked

CASES = Path(__file__).parent / "conformance"
SIMULATED = {kind.declaration.script for kind in KINDS}
SCRIPTS = ("burst_buffer", "cli_filter", "hres", "job_submit", "jobcomp", "proctrack", "switch", "task")


@pytest.mark.parametrize("path", find_scenarios(CASES), ids=lambda path: str(path.parent.relative_to(CASES)))
def test_case_passes(path):
    setup = open_path(path)
    if lacking := {f"{name}.lua" for name in SCRIPTS} & setup.files.keys() - SIMULATED:
        pytest.skip(f"no plugin kind runs {min(lacking)}")
    trace = play(setup, settle=False)
    assert not failures(trace), "\n".join(failures(trace))
    assert events_of(trace, ExpectationChecked)
