"""The GitHub annotations and the GitLab code quality report of `lint` and `check`."""

import json

from tests.cli.support import ONE_JOB, PRERUN, project, workbench, write

MISSPELLED = project(**{PRERUN: "return slurm.SUCESS"})
OUTSIDE_CI = {"GITHUB_WORKSPACE": "", "CI_PROJECT_DIR": ""}


def reports(cwd, *arguments, **env):
    options = ("--github-annotations", "--gitlab-code-quality", "reports/quality.json")
    done = workbench(*arguments, *options, cwd=cwd, **OUTSIDE_CI | env)
    annotations = [line for line in (done.stdout + done.stderr).splitlines() if line.startswith("::")]
    return done, annotations, json.loads((cwd / "reports/quality.json").read_text())


def test_lint_reports_a_finding_at_its_place_in_the_repository(tmp_path):
    folder = write(tmp_path / "slurm", MISSPELLED)
    done, (annotation,), (issue,) = reports(
        folder, "lint", "hres.lua", "--json", CI_PROJECT_DIR=str(tmp_path)
    )
    assert (done.returncode, json.loads(done.stdout)["ok"]) == (1, False)
    assert " file=slurm/hres.lua,line=1,title=unknown-name::" in annotation
    assert issue["check_name"] == "unknown-name"
    assert issue["location"] == {"path": "slurm/hres.lua", "lines": {"begin": 1}}


def test_a_clean_project_gives_an_empty_report(tmp_path):
    done, annotations, issues = reports(tmp_path, "check", write(tmp_path / "slurm", project()))
    assert (done.returncode, annotations, issues) == (0, [], [])


def test_check_reports_failures_findings_and_invalid_input_once_each(tmp_path):
    files = project(ONE_JOB, **{PRERUN: 'error("broken")'}) | {"bad.scenario.yaml": "steps:\n  - slep: 1\n"}
    folder = write(tmp_path / "slurm", files)
    done, annotations, issues = reports(tmp_path, "check", folder, "--lua", "5.3,5.4", "--out", "traces")
    places = [(i["check_name"], i["location"]["path"], i["location"]["lines"]["begin"]) for i in issues]
    assert (done.returncode, len(annotations)) == (2, len(issues))
    assert places.count(("bad-input", "slurm/bad.scenario.yaml", 2)) == 1
    assert places.count(("expectation", "slurm/one.scenario.yaml", 3)) == 1
    assert places.count(("lua-error", "slurm/hres.lua", 1)) == 1


def test_check_redacts_secrets_in_the_reports(tmp_path):
    folder = write(tmp_path / "slurm", project(**{PRERUN: 'error("no access with swordfish42")'}))
    options = ("--secret", "swordfish42", "--no-replay-check", "--out", "traces")
    _, annotations, issues = reports(tmp_path, "check", folder, *options)
    for report in (str(annotations), str(issues)):
        assert "no access with" in report
        assert "swordfish42" not in report


def test_a_scripts_text_cannot_become_a_command_in_the_log_of_github_actions(tmp_path):
    folder = write(tmp_path / "slurm", project(**{PRERUN: r'error("x\n::warning::a ##[error]b")'}))
    text = workbench("run", folder, GITHUB_ACTIONS="true").stdout
    assert r"\x3a:warning::a \x23#[error]b" in text
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in text.splitlines())
    data = workbench("run", folder, "--json").stdout
    assert ("##[" in data, "##[error]b" in str(json.loads(data))) == (False, True)


def test_the_report_cannot_overwrite_a_script(tmp_path):
    done = workbench("lint", ".", "--gitlab-code-quality", "hres.lua", cwd=write(tmp_path, MISSPELLED))
    assert (done.returncode, (tmp_path / "hres.lua").read_text()) == (2, MISSPELLED["hres.lua"])
