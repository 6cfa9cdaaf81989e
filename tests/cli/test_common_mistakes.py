"""A new user's typical mistakes, and the layouts of real site repositories."""

import gzip
import json
import re
import subprocess

import pytest

from tests.cli.support import COMMAND, ONE_JOB, PRERUN, PROLOG, project, workbench, write
from tests.support import failures, simulate_project
from workbench.engine.loading.loader import find_scenarios, lint_path, open_path
from workbench.engine.simulation import simulate
from workbench.util.problems import BadInput

POLICY = """\
function slurm_job_submit(job, partitions, uid) return slurm.SUCESS end
function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
"""
DEEP = "roles/head/job_submit.lua"
MOUNT = f"machine: {{mounts: {{/etc/slurm/job_submit.lua: {DEEP}}}}}"
BALANCED = r"always: [{balanced: {open: 'took (\S+)', close: 'gave (\S+)'}}]"


def site(folder, script, conf="JobSubmitPlugins=lua\n"):
    write((folder / script).parent, {(folder / script).name: POLICY})
    return write(folder, {"slurm.conf": conf})


def rules(problems):
    return [problem.rule for problem in problems]


@pytest.mark.parametrize("script", [f"{DEEP}.in", "job_submit.lua.example"])
def test_a_template_runs_as_the_script_that_it_becomes(tmp_path, script):
    found = simulate(open_path(site(tmp_path, script))).findings
    assert ("unknown-name", script, 1) in [(finding.rule, finding.file, finding.line) for finding in found]


def test_a_script_that_lies_elsewhere_is_offered_a_mount_that_works(tmp_path):
    (missing,) = simulate(open_path(site(tmp_path, DEEP))).findings
    assert missing.fix.endswith(MOUNT)
    write(tmp_path, {"a.scenario.yaml": f"{MOUNT}\nsteps: [run: sbatch --wrap true]"})
    assert {finding.file for finding in simulate(open_path(tmp_path)).findings} == {DEEP}


@pytest.mark.parametrize("conf", ["JobSubmitPlugins=lua\n", "ClusterName=unused\n"])
@pytest.mark.parametrize("script", [DEEP, f"{DEEP}.in"])
def test_lint_reads_a_script_in_any_folder(tmp_path, script, conf):
    assert "unknown-name" in rules(lint_path(site(tmp_path, script, conf))[script])


def test_lint_follows_a_mount(tmp_path):
    scenario = "machine: {mounts: {/etc/slurm/job_submit.lua: src/policy.lua}}"
    write(site(tmp_path, "src/policy.lua"), {"a.scenario.yaml": scenario})
    assert list(lint_path(tmp_path)) == ["src/policy.lua"]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (project() | {"resources.yaml": "- resource: qpu\n mode MODE_1\n"}, "resources.yaml:2: "),
        ({"slurm.conf": "ClusterName=bare\n"}, "no plugin script"),
    ],
)
def test_lint_does_not_pass_what_it_could_not_read(tmp_path, files, said):
    with pytest.raises(BadInput, match=said):
        lint_path(write(tmp_path, files))


def test_projects_and_scripts_are_found_from_the_top_of_a_repository(tmp_path):
    site(tmp_path / "clusters/a", DEEP)
    write(tmp_path / "loose", {"job_submit.lua.in": POLICY})
    assert find_scenarios(tmp_path) == [tmp_path / "clusters/a", tmp_path / "loose/job_submit.lua.in"]
    assert workbench("lint", tmp_path).stdout.endswith(" in 2 scripts.\n")


def test_a_scenario_may_end_in_yml(tmp_path):
    write(tmp_path, {"a.scenario.yml": ONE_JOB})
    assert find_scenarios(tmp_path) == [tmp_path / "a.scenario.yml"]
    assert open_path(tmp_path).scenario == "a.scenario.yml"


def test_notes_on_a_real_slurm_conf_take_a_line_each_and_fail_nothing(tmp_path):
    files = project(f"{ONE_JOB}  - expect_no_findings\n")
    files["slurm.conf"] += "Prolog=/etc/slurm/prolog\nPriorityWeightAge=1000\n"
    done = workbench("run", write(tmp_path, files), "-q")
    assert (done.returncode, len(done.stdout.strip().splitlines())) == (0, 4)
    assert done.stdout.endswith(", 2 notes.\n")


@pytest.mark.parametrize("line", ["/opt/lm/bin/lmctl checkout", "timeout 9 /opt/lm/bin/lmctl checkout"])
def test_a_stub_also_answers_its_program_by_a_full_path(line):
    scenario = f'stubs: {{commands: [{{match: "^lmctl checkout"}}]}}\n{ONE_JOB}'
    trace = simulate_project(project(scenario, **{PROLOG: f'return os.execute("{line}") and 0 or -1'}))
    assert (failures(trace), trace.findings) == ([], [])


def test_a_rule_alone_is_a_whole_scenario():
    trace = simulate_project(project(BALANCED, **{PRERUN: 'slurm.log_info("took r-17") return 0'}))
    assert rules(trace.findings) == ["unbalanced"]


def test_an_unused_rule_does_not_distract_from_a_failure():
    trace = simulate_project(project(f"{BALANCED}\n{ONE_JOB}", **{PRERUN: "if job then"}))
    assert rules(trace.findings) == ["lua-error"]


def test_check_says_when_it_tested_nothing(tmp_path):
    done = workbench("check", write(tmp_path, project(BALANCED) | {"empty.scenario.yaml": ""}))
    assert "empty.scenario.yaml · no expectations\n" in done.stdout
    assert r'No log line matches "took (\S+)"' in done.stdout


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("run: sbatch -L qpv:1 job.sh", "reason: .*qpv"),
        ("run: squeue | grep 1", "step does not support pipes"),
        (f"expect_call: {{hook: {PROLOG}}}", "does not wait"),
    ],
)
def test_a_failed_step_names_a_likely_mistake(step, said):
    assert re.search(said, failures(simulate_project(project(f"steps:\n  - {step}")))[0])


def test_a_missing_end_is_not_blamed_on_the_last_line():
    assert "Add the missing `end`" in simulate_project(project(**{PRERUN: "if job then"})).findings[0].fix


@pytest.mark.parametrize(
    ("name", "content", "opened", "fix"),
    [
        ("hres.lua", b"", "hers.lua", "Did you mean .*/hres.lua"),
        ("program.lua", b"\x7fELF\0", None, "Save the script's source"),
        ("a.scenario.yaml", b"steps: [sbatch job.sh]", None, "KEY is one of: run, "),
        ("a.scenario.yaml", rb'title: "(\S+)"', None, "single quotes"),
        (
            "bug.slwtrace",
            gzip.compress(b'{"format": "slurm-lua-workbench-trace"}', mtime=0),
            None,
            "trace show",
        ),
    ],
)
def test_bad_input_comes_with_its_fix(tmp_path, name, content, opened, fix):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=fix):
        open_path(tmp_path / (opened or name))


def test_a_junit_report_hides_secrets_and_a_replay_still_compares_all(tmp_path):
    token = "Zq8Xk2Lm9Pw4Rt7Yb3Nc6Vd1"
    body = f'local api_token = "{token}" return false, "\\255" .. api_token'
    write(tmp_path, project(f"{ONE_JOB}  - log_has: [{token}]", **{PRERUN: body}))
    assert token in workbench("check", ".", "--junit", "j.xml", "--out", ".", cwd=tmp_path).stdout
    report = (tmp_path / "j.xml").read_text()
    assert (report.count(token), report.count("REDACTED1")) == (0, 3)
    replay = json.loads(workbench("trace", "replay", *tmp_path.glob("*.slwtrace"), "--json").stdout)
    assert (replay["ok"], replay["uncompared"]) == (True, [])


def test_a_full_disk_for_the_output_is_named_with_its_fix(tmp_path):
    with open("/dev/full", "w") as full:
        command = [*COMMAND, "run", write(tmp_path, project())]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.split("\n")[0]) == (2, "error: No space left on device.")
    assert "fix: Free some disk space" in done.stderr


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_missing_stub_is_printed_before_the_failures_that_follow_from_it(tmp_path, command):
    body = 'os.execute("vendorctl take") return 0'
    output = workbench(
        command, write(tmp_path, project(**{"hres_validate_args": body, PRERUN: 'error("no lease")'}))
    ).stdout
    headings = re.findall(r"warning: not-modelled|error: lua-error|expectation failed", output)
    assert headings == ["warning: not-modelled", "error: lua-error", "expectation failed"]
