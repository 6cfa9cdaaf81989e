"""The samples, the templates and the projects that are generated for standalone scripts."""

import pytest

from tests.support import events_of, failures
from workbench.engine.loading.loader import find_scenarios, open_path
from workbench.engine.simulation import simulate
from workbench.findings import lint
from workbench.plugins import cli_filter, job_submit, jobcomp
from workbench.trace.events import CallStarted, CommandEnded
from workbench.util.bundled import SAMPLES

KINDS = {"submit-policy": job_submit.KIND, "cli-defaults": cli_filter.KIND, "job-records": jobcomp.KIND}


@pytest.mark.parametrize("lua", ["5.1", "5.4"])
@pytest.mark.parametrize("sample", KINDS)
def test_sample_and_template_pass_with_no_findings(sample, lua):
    kind = KINDS[sample]
    for folder in (SAMPLES / sample, kind.template):
        script = folder / kind.declaration.script
        assert lint(script.name, script.read_bytes(), kind.declaration, lua, rules=kind.rules) == []
        for path in find_scenarios(folder):
            trace = simulate(open_path(path, lua=lua))
            assert (failures(trace), trace.findings) == ([], [])


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_standalone_script_reaches_every_hook_with_valid_commands(kind, tmp_path):
    hooks = {hook.name for hook in kind.declaration.hooks}
    script = tmp_path / "site.lua"
    script.write_text("".join(f"function {name}() local partition = 'big' return 0 end\n" for name in hooks))
    trace = simulate(open_path(script))
    assert {event.hook for event in events_of(trace, CallStarted)} == hooks
    assert [event.stderr for event in events_of(trace, CommandEnded) if event.status] == []
    assert trace.findings == []
