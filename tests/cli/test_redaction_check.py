"""The commands that write traces check their redaction, and hide secrets in every file that they write."""

import json

import pytest

from tests.cli.support import PRERUN, project, workbench, write
from tests.support import simulate_project
from workbench.engine.redaction_check import check_redaction
from workbench.trace.file import read_trace, write_trace
from workbench.trace.redaction.redactor import Redaction

# The script depends on the form of one of its three secrets.
CHECKS_FORM = project(
    **{
        PRERUN: """local password = "swordfish"
            local api_key = "lic-48151623"
            local secret = "marlin-99"
            if not api_key:find("^lic") then error("bad key " .. password) end
            return 0"""
    }
)
SECRETS = ("swordfish", "lic-48151623", "marlin-99")
CAUSE = "It is caused by hiding REDACTED2 (the value of api_key, in hres.lua:2)."


def test_run_names_the_value_that_changes_the_replay_without_printing_it(tmp_path):
    done = workbench("run", write(tmp_path / "p", CHECKS_FORM), "-q", "--trace", tmp_path / "t")
    assert done.returncode == 0
    assert "3 values were hidden" in done.stderr
    assert (CAUSE in done.stderr, done.stderr.count("caused by"), PRERUN in done.stderr) == (True, 1, True)
    assert [secret for secret in SECRETS if secret in done.stderr] == []


def test_export_can_keep_a_value_or_skip_the_check(tmp_path):
    write_trace(tmp_path / "t", simulate_project(CHECKS_FORM))
    export = ("trace", "export", tmp_path / "t", "-o", tmp_path / "out.slwtrace")
    assert "warning" not in workbench(*export, "--no-replay-check").stderr
    done = workbench(*export, "--keep", "lic-48151623")
    assert ("2 values were hidden" in done.stderr, "the same outcomes" in done.stderr) == (True, True)
    exported = repr(read_trace(tmp_path / "out.slwtrace"))
    assert [secret for secret in SECRETS if secret in exported] == ["lic-48151623"]


@pytest.mark.parametrize("command", [("check",), ("explore", "--runs", "1", "--shard", "0/1")])
def test_saved_failures_are_checked_and_contain_no_secret(tmp_path, command):
    scenario = "machine: {environment: {API_TOKEN: lic-48151623}}\n" + CHECKS_FORM["one.scenario.yaml"]
    body = 'if os.getenv("API_TOKEN"):find("^lic") then error("bug") end return 0'
    folder = write(tmp_path / "p", project(scenario, **{PRERUN: body}))
    done = workbench(*command, folder, "--out", tmp_path / "out")
    assert (done.returncode, "It is caused by hiding REDACTED1" in done.stderr) == (1, True)
    for path in (tmp_path / "out").iterdir():
        text = repr(read_trace(path)) if path.suffix == ".slwtrace" else path.read_text()
        assert ("lic-48151623" in text, "REDACTED1" in text) == (False, path.suffix != ".json")


def test_a_junit_report_hides_a_secret_in_an_input_error(tmp_path):
    write(tmp_path, project("steps:\n  - sleep: password=swordfish\n"))
    done = workbench("check", ".", "--junit", "j.xml", "--json", cwd=tmp_path)
    assert "swordfish" in json.dumps(json.loads(done.stdout))
    assert "password=REDACTED1" in (tmp_path / "j.xml").read_text()


def test_the_check_finds_every_value_that_changes_the_run():
    lines = [f'local password = "value-{number}"' for number in range(8)]
    for number in (0, 5):
        lines[number] += ' assert(password:find("^v"))'
    trace = simulate_project(project(**{PRERUN: "\n".join([*lines, "return 0"])}))
    assert check_redaction(Redaction.of(trace)).causes == [b"value-0", b"value-5"]


def test_the_check_blames_no_value_if_the_original_does_not_replay():
    trace = simulate_project(CHECKS_FORM)
    del trace.events[5]
    verdict = check_redaction(Redaction.of(trace))
    assert (verdict.causes, "could not be checked" in verdict.problems[0]) == ([], True)
