import json
import subprocess

from tests.cli.support import workbench
from tests.impact.support import row, small_export, submit_script


def imported(tmp_path, new):
    small_export(tmp_path / "export", [row(1, "sbatch --wrap true"), "2|kim"])
    (tmp_path / "new.lua").write_text(submit_script(new))
    return workbench("import", "export", "site", cwd=tmp_path)


def test_import_and_impact(tmp_path):
    done = imported(tmp_path, 'desc.partition = "long"')
    assert (done.returncode, "Imported 1 job of 1 user." in done.stdout) == (0, True)
    assert "export/jobs.txt:3: " in done.stderr
    assert workbench("impact", "site", "--script", "site/job_submit.lua", cwd=tmp_path).returncode == 0

    done = workbench("impact", "site", "--script", "new.lua", "--json", "--csv", "out.csv", cwd=tmp_path)
    result = json.loads(done.stdout)
    assert (done.returncode, result["ok"], result["groups"][0]["line"]) == (1, False, 2)
    (job,) = result["jobs"]
    assert (job["job_id"], job["user"], job["changed"], job["certain"]) == (1, "kim", True, True)
    assert (job["before"]["time_limit"], job["after"]["time_limit"], job["after"]["partition"]) == (
        240,
        None,
        "long",
    )
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 2


def test_a_script_that_hangs_inside_a_library_function_is_stopped(tmp_path):
    imported(tmp_path, 'string.find(("a"):rep(60), ("a*"):rep(30) .. "b")')
    with (tmp_path / "site/site.scenario.yaml").open("a") as scenario:
        scenario.write("machine: {limits: {real_seconds: 1}}\n")
    done = workbench("impact", "site", "--script", "new.lua", cwd=tmp_path)
    assert (done.returncode, "too much CPU time at job 1" in done.stderr) == (2, True)


def test_a_project_without_imported_jobs_is_explained(tmp_path):
    (tmp_path / "new.lua").write_text(submit_script())
    done = workbench("impact", tmp_path, "--script", tmp_path / "new.lua")
    assert (done.returncode, "slurm-workbench import" in done.stderr) == (2, True)


def test_the_collecting_script_is_valid_shell():
    script = workbench("import", "--print-script").stdout
    assert "sacct" in script
    assert subprocess.run(["sh", "-n"], input=script, text=True).returncode == 0
