import json

import pytest

from tests.cli.support import project, workbench, write
from tests.upgrade.scripts import CASES, script

GPU_LIMIT = CASES["gres-prefix"]
CONF = "NodeName=n1 CPUs=4\nPartitionName=main Nodes=n1 Default=YES\nJobSubmitPlugins=lua\n"
HARMLESS = script("job_submit", "slurm_job_submit", "")


def upgrade(path, old, new, *options):
    done = workbench("upgrade", path, "--from", old, "--to", new, "--json", *options)
    report = json.loads(done.stdout)
    assert report["ok"] == (done.returncode == 0)
    return done.returncode, [(item["file"], item["line"], item["changed_in"]) for item in report["findings"]]


def test_the_text_has_the_line_the_release_the_consequence_and_the_fix(tmp_path):
    write(tmp_path, {"policy.lua": GPU_LIMIT.broken})
    done = workbench("upgrade", "policy.lua", "--from", "23.02.7", "--to", "25.11", cwd=tmp_path)
    assert done.returncode == 1
    text = " ".join(done.stdout.split())
    for part in (
        "policy.lua:3: error: release-dependent",
        "Changed in Slurm 23.11.",
        "On Slurm 23.11, slurm_job_submit accepts the request.",
        "fix: Match with the pattern `gres[:/]gpu`",
    ):
        assert part in text


def test_nothing_changes_within_one_release(tmp_path):
    write(tmp_path, {"job_submit.lua": GPU_LIMIT.broken})
    assert upgrade(tmp_path, "23.02", "23.02") == (0, [])


@pytest.mark.parametrize("target", ["", "rare.scenario.yaml"])
def test_a_scenario_reaches_what_generated_requests_do_not(tmp_path, target):
    body = "if job_desc.work_dir == '/rare' and job_desc.tres_per_task then return slurm.ERROR end"
    files = {
        "job_submit.lua": script("job_submit", "slurm_job_submit", body),
        "slurm.conf": CONF,
        "rare.scenario.yaml": "slurm: '23.02'\nsteps:\n  - run: sbatch -D /rare -c 2 --wrap true\n",
    }
    assert upgrade(write(tmp_path, files) / target, "23.02", "24.11") == (
        1,
        [("job_submit.lua", 3, "Slurm 23.11")],
    )


def test_every_script_of_a_folder_is_run(tmp_path):
    write(tmp_path, {"job_submit.lua": CASES["tres-bind"].broken, "cli_filter.lua": CASES["cli-time"].broken})
    expected = [("cli_filter.lua", 3, "Slurm 23.11"), ("job_submit.lua", 3, "Slurm 23.11")]
    assert upgrade(tmp_path, "23.02", "23.11") == (1, expected)


def test_a_module_is_checked_with_the_lua_version_of_the_project(tmp_path):
    files = {
        "job_submit.lua": script("job_submit", "slurm_job_submit", "", top="dofile('/etc/slurm/site.lua')"),
        "site.lua": "\nfunction first(list) return (unpack(list)) end\n",
        "workbench.yaml": "lua: '5.1'\n",
        "slurm.conf": CONF,
    }
    assert upgrade(write(tmp_path, files), "24.11", "24.11", "--to-lua", "5.4") == (
        1,
        [("site.lua", 2, "Lua 5.4")],
    )


@pytest.mark.parametrize(("test", "status"), [("== 'exclusive'", 1), ("~= nil", 0)])
def test_generated_requests_use_the_configuration_of_the_project(tmp_path, test, status):
    body = f"if options.exclusive {test} then return slurm.ERROR end"
    files = {
        "cli_filter.lua": script("cli_filter", "slurm_cli_pre_submit", body),
        "slurm.conf": CONF.replace("JobSubmit", "CliFilter") + "LaunchParameters=srun_exclusive_allocation\n",
    }
    expected = [("cli_filter.lua", 3, "Slurm 26.05")] * status
    assert upgrade(write(tmp_path, files), "25.11", "26.11") == (status, expected)


def test_a_release_without_the_plugin(tmp_path):
    write(tmp_path, project())
    assert upgrade(tmp_path, "26.11", "25.11") == (1, [("hres.lua", 1, "Slurm 26.11")])
    assert upgrade(tmp_path, "25.11", "26.11")[0] == 2


def test_a_script_that_loads_on_neither_version_is_not_reported_as_working(tmp_path):
    write(tmp_path, {"job_submit.lua": f"local = 1\n{HARMLESS}"})
    assert upgrade(tmp_path / "job_submit.lua", "24.11", "25.11") == (1, [("job_submit.lua", 1, "")])


def test_an_error_that_a_missing_stub_causes_is_only_a_warning(tmp_path):
    body = "job_desc.comment = 'quota ' .. io.popen('site-quota'):read('*l')"
    write(tmp_path, {"job_submit.lua": script("job_submit", "slurm_job_submit", body)})
    assert upgrade(tmp_path, "25.11", "26.05") == (0, [("job_submit.lua", 3, "")])


def test_bad_input(tmp_path):
    assert upgrade(tmp_path / "missing.lua", "24.11", "25.11")[0] == 2
    done = workbench("upgrade", tmp_path, "--from", "21.08", "--to", "25.11")
    assert done.returncode == 2
    assert "22.05" in done.stderr
