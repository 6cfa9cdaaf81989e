"""Selecting a Slurm release on the command line, in a scenario and in the project's settings."""

import json

import pytest

from tests.cli.support import workbench
from tests.support import failures
from workbench.authoring.scaffold import project_files
from workbench.engine.loading.loader import lint_path, open_path
from workbench.engine.simulation import simulate
from workbench.plugins import KINDS, job_submit
from workbench.project.project_settings import ProjectSettings
from workbench.slurm.releases import RELEASES
from workbench.trace.unpack import write_folder
from workbench.util.problems import BadInput


def new_project(folder, kind=job_submit.KIND, **settings):
    write_folder(folder, project_files(kind.template, kind.declaration, ProjectSettings(**settings)), {})
    return folder


def test_an_option_overrides_the_scenario_which_overrides_the_project(tmp_path):
    def versions(**options):
        setup = open_path(tmp_path, **options)
        return setup.slurm, setup.slurm_chosen, setup.lua

    new_project(tmp_path)
    assert versions() == ("26.11", False, "5.4")
    (tmp_path / "workbench.yaml").write_text("slurm: 22.05\r\nlua: 5.1\r\n")
    assert versions() == ("22.05", True, "5.1")
    assert open_path(tmp_path / "job_submit.lua").slurm == "22.05"
    scenario = tmp_path / "first-job.scenario.yaml"
    scenario.write_text(scenario.read_text() + "slurm: 24.11.7\n")
    assert versions() == ("24.11", True, "5.1")
    assert versions(slurm="25.05", lua="5.3") == ("25.05", True, "5.3")


@pytest.mark.parametrize("text", ["slurm: 21.08", "slurm: [24.11]", "slurm_version: 24.11", "lua: 5.2"])
def test_invalid_settings_are_an_input_error_with_the_line(tmp_path, text):
    (new_project(tmp_path) / "workbench.yaml").write_text(f"# Versions\n{text}\n")
    with pytest.raises(BadInput, match=r"^workbench\.yaml:2: "):
        open_path(tmp_path)


@pytest.mark.parametrize("release", [RELEASES[0], RELEASES[3], RELEASES[-1]], ids=str)
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.declaration.kind)
def test_a_template_works_on_each_release_that_has_its_plugin(tmp_path, kind, release):
    if kind.declaration.kind in ("hres", "switch") and release.name != "26.11":
        new_project(tmp_path, kind)
        for action in (
            lambda: new_project(tmp_path / "new", kind, slurm=release.name),
            lambda: lint_path(tmp_path, slurm=release.name),
            lambda: simulate(open_path(tmp_path, slurm=release.name)),
        ):
            with pytest.raises(BadInput, match=f"Slurm {release} has no .* added in Slurm 26.11"):
                action()
        return
    trace = simulate(open_path(new_project(tmp_path, kind, slurm=release.name)))
    assert (trace.header.setup.release, failures(trace), trace.findings) == (release, [], [])
    assert not any(lint_path(tmp_path).values())


def test_check_compares_releases(tmp_path):
    script = new_project(tmp_path) / "job_submit.lua"
    script.write_text(script.read_text() + "function slurm_job_submit() error('broken') end\n")
    (tmp_path / "first-job.scenario.yaml").write_text("steps: [{run: sbatch job.sh, exit: 1}]")
    done = workbench("check", tmp_path, "--slurm", "25.11.3,26.05", "--json", "--out", tmp_path / "out")
    report = json.loads(done.stdout)
    results = [(scenario["slurm"], scenario["ok"]) for scenario in report["scenarios"]]
    assert (done.returncode, results) == (1, [("25.11", False), ("26.05", True)])
    assert {(item["slurm_a"], item["slurm_b"]) for item in report["slurm_differences"]} == {
        ("25.11", "26.05")
    }
    text = workbench("check", tmp_path, "--slurm", "25.11,26.05", "--out", tmp_path / "out").stdout
    assert "Slurm 25.11 accepted at job_submit.lua" in " ".join(text.split())


def test_an_unknown_release_gets_the_list(tmp_path):
    done = workbench("run", tmp_path, "--slurm", "21.08")
    assert done.returncode == 2
    assert "22.05, 23.02, 23.11" in done.stderr
