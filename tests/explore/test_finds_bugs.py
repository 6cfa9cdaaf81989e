"""The explorer fails each buggy script and passes its fixed version, and so does the saved scenario."""

from pathlib import Path

import pytest

from tests.explore.buggy_and_fixed import PAIRS, Pair, twin
from tests.explore.support import explore
from tests.support import failures, simulate_project
from workbench.engine.replay import replay
from workbench.project.folder import read_folder
from workbench.trace.file import read_trace

CONFORMANCE = Path(__file__).parents[1] / "conformance" / "explore"
FAULTS_OF_CONFORMANCE = {"cancel-during-async": ["cancel"], "token-kept-in-a-global": ["restart"]}
_RUNS_OF_A_FIXED_TWIN = 24


def twins():
    for name, pair in PAIRS.items():
        buggy = pair._replace(files=twin(pair.files, fixed=False))
        yield pytest.param(buggy, twin(pair.files, fixed=True), id=name)
    for name, faults in FAULTS_OF_CONFORMANCE.items():
        buggy, fixed = (read_folder(CONFORMANCE / name / which)[0] for which in ("buggy", "fixed"))
        yield pytest.param(Pair(buggy, "unbalanced", faults), fixed, id=name)


@pytest.mark.parametrize(("buggy", "fixed"), list(twins()))
def test_the_buggy_script_fails_and_the_fixed_one_passes(buggy, fixed, tmp_path):
    baseline = simulate_project(buggy.files)
    assert not failures(baseline)
    assert buggy.rule not in {finding.rule for finding in baseline.findings}

    (failure,) = explore(buggy.files, tmp_path, until_found=True).failures
    assert (failure.signature.rule, failure.faults) == (buggy.rule, buggy.faults)

    trace = read_trace(tmp_path / failure.trace_file)
    replayed = replay(trace)
    assert replayed.events == trace.events
    assert buggy.rule in {finding.rule for finding in replayed.findings}

    saved = {failure.scenario_file: (tmp_path / failure.scenario_file).read_bytes()}
    assert failures(simulate_project(buggy.files | saved, failure.scenario_file, settle=False))
    assert not failures(simulate_project(fixed | saved, failure.scenario_file, settle=False))

    assert explore(fixed, tmp_path, _RUNS_OF_A_FIXED_TWIN).failures == []
