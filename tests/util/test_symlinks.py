"""No command reads or writes the user's files through a symbolic link in a project."""

import gzip
import json

import pytest

from tests.cli.support import workbench, write
from tests.plugins.common.sample_site import NODES, job_submit
from workbench.engine.loading.loader import find_scenarios, lint_path, open_path
from workbench.engine.simulation import simulate
from workbench.explore.artifacts import ArtifactWriter
from workbench.impact.job_file import JOB_FILE, JobFile
from workbench.util.problems import BadInput

SECRET = "private_text: 1\n"
SCENARIO = "steps: [run: sbatch --wrap true]\n"
FILES = {"slurm.conf": f"JobSubmitPlugins=lua\n{NODES}", "job_submit.lua": job_submit()[1]}


@pytest.fixture
def private(tmp_path):
    return write(tmp_path / "home", {"notes": SECRET}) / "notes"


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", FILES | {"own.scenario.yaml": SCENARIO})


def link(path, target):
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)
    return path


def test_check_reports_a_linked_scenario_and_runs_the_others(project, private):
    link(project / "linked.scenario.yaml", private)
    done = workbench("check", "--json", project)
    assert (done.returncode, "private_text" in done.stdout + done.stderr) == (2, False)
    linked, own = json.loads(done.stdout)["scenarios"]
    assert "outside the project" in linked["error"]["message"]
    assert own["ok"]
    assert workbench("lint", project).returncode == 0


@pytest.mark.parametrize("command", [["lint"], ["check"], ["upgrade", "--from", "24.11", "--to", "25.11"]])
def test_a_linked_script_that_a_search_finds_is_not_read(tmp_path, private, command):
    link(tmp_path / "role/job_submit.lua", private)
    done = workbench(*command, ".", cwd=tmp_path)
    assert (done.returncode, "outside the project" in done.stderr) == (2, True)
    assert "private_text" not in done.stdout + done.stderr


def test_links_that_the_user_names_and_shared_scenarios_are_followed(tmp_path, project):
    other = write(tmp_path / "other", FILES)
    shared = link(other / "shared.scenario.yaml", project / "own.scenario.yaml")
    assert find_scenarios(tmp_path) == [shared, project / "own.scenario.yaml"]
    assert find_scenarios(shared) == [shared]
    assert open_path(shared).files[shared.name] == SCENARIO.encode()
    with pytest.raises(BadInput, match="outside the project"):
        find_scenarios(other)
    with pytest.raises(BadInput, match="outside the project"):
        open_path(other, scenario="shared")
    assert find_scenarios(link(tmp_path / "alias", project)) == [tmp_path / "alias/own.scenario.yaml"]
    assert open_path(link(other / "slurm.conf", project / "slurm.conf")).generated_files == (
        "tour.scenario.yaml",
    )


@pytest.mark.parametrize("name", ["workbench.yaml", "accounting.cfg", "resources.yaml", "slurm.conf"])
def test_a_linked_setting_is_not_read_and_the_run_says_so(project, private, name):
    link(project / name, private)
    trace = simulate(open_path(project))
    assert name not in trace.header.setup.files
    assert [problem.file for problem in trace.findings if "symbolic link" in problem.message] == [name]


@pytest.mark.parametrize("path", ["project", "role", "role/job_submit.lua"])
def test_linked_settings_are_reported_by_run_and_lint(tmp_path, project, private, path):
    role = write(tmp_path / "role", {"job_submit.lua": FILES["job_submit.lua"]})
    for folder in (project, role):
        link(folder / "workbench.yaml", private)
    for findings in (simulate(open_path(tmp_path / path)).findings, *lint_path(tmp_path / path).values()):
        assert [problem.file for problem in findings if "symbolic link" in problem.message] == [
            "workbench.yaml"
        ]


@pytest.mark.parametrize("through", ["linked", "home/notes", "../home/notes", "{private}", "token"])
def test_no_file_that_a_project_names_comes_from_outside(project, private, through):
    link(project / "linked", private)
    link(project / "home", private.parent)
    link(project / "token", write(project / ".git", {"config": SECRET}) / "config")
    path = through.format(private=private)
    reads = f'pcall(dofile, "/etc/slurm/{path}") slurm.log_user("%s", io.popen("cat {path}"):read("*a"))'
    steps = f"steps: [{{run: sbatch {path}, exit: any}}, {{run: sbatch --wrap mytool, exit: any}}]\n"
    write(project, {"job_submit.lua": job_submit(reads)[1]})
    for files in (
        {"own.scenario.yaml": steps},
        {"own.scenario.yaml": f"{steps}machine: {{mounts: {{/opt/x: {path}}}}}"},
        {"own.scenario.yaml": f"{steps}stubs: {{modules: {{x: {path}}}}}"},
        {"own.scenario.yaml": f"{steps}stubs: {{commands: [{{match: mytool, lua: {path}}}]}}"},
        {"own.scenario.yaml": f"steps: [copy: {{from: {path}, to: job_submit.lua}}]"},
        {"own.scenario.yaml": steps, "slurm.conf": f"Include {path}\n{FILES['slurm.conf']}"},
    ):
        try:
            result = repr(simulate(open_path(write(project, files))))
        except BadInput as error:
            result = str(error)
            assert path in result
        assert "private_text" not in result


def test_imported_jobs_are_not_read_through_a_link(tmp_path, project):
    (tmp_path / "jobs.jsonl.gz").write_bytes(gzip.compress(b"{}\n"))
    link(project / JOB_FILE.partition("/")[0], tmp_path)
    with pytest.raises(BadInput, match="outside the project"):
        JobFile(project)


@pytest.mark.parametrize("name", ["workbench.yaml", ".luarc.json", ".workbench"])
def test_editor_files_do_not_use_a_link(project, private, name):
    targets = {"workbench.yaml": private, ".luarc.json": private.parent / "new", ".workbench": private.parent}
    link(project / name, targets[name])
    done = workbench("new", "job_submit", project, "--editor-files")
    assert (done.returncode, "outside the project" in done.stderr) == (2, True)
    assert list(private.parent.iterdir()) == [private]


def test_an_output_folder_in_the_project_is_not_left_through_a_link(project, private):
    write(project, {"own.scenario.yaml": "steps: [{run: sinfo, exit: 3}]"})
    trace = link(project / "traces/project-own-lua5.4.slwtrace", private)
    done = workbench("check", project, "--out", trace.parent)
    assert ("out of the output folder" in done.stderr, private.read_text()) == (True, SECRET)
    with pytest.raises(BadInput, match="out of the output folder"):
        ArtifactWriter(trace.parent).path(trace.name)
