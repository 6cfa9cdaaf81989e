"""`explore` as a user types it."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.cli.support import COMMAND, environment, workbench, write
from tests.explore.buggy_and_fixed import project

PAIR = Path(__file__).parents[1] / "conformance" / "explore" / "cancel-during-async"
SHARDS = Path(__file__).parent / "version-1"


def explored(*args):
    done = workbench("explore", *args, "--json")
    return done.returncode, json.loads(done.stdout)


def without_paths(report):
    return report | {"findings": [it | {"trace": "", "scenario": ""} for it in report["findings"]]}


def test_a_failure_is_told_and_its_trace_tries_a_fix(tmp_path):
    done = workbench("explore", PAIR / "buggy", "--runs", 5, "--out", tmp_path)
    assert done.returncode == 1
    for words in (
        "buggy/hres.lua:12: error: unbalanced",
        "job 1 was cancelled 1.5 s into hres_controller_job_async_prerun",
        "hres_controller_job_epilog ran with no payload",
        "logged at hres.lua:12, was never closed",
        "5 runs: 4 of ",
    ):
        assert words in done.stdout
    (trace,) = tmp_path.glob("*.slwtrace")
    for twin, status in (("buggy", 1), ("fixed", 0)):
        assert workbench("trace", "replay", trace, "--script", PAIR / twin / "hres.lua").returncode == status


def test_a_pass_says_what_was_covered():
    status, report = explored(PAIR / "fixed", "--runs", 30, "--lua", "5.1", "--seed", 3)
    covered = report["coverage"]
    assert (status, report["ok"], report["runs"], report["findings"]) == (0, True, 30, [])
    assert covered["fault_points_tried"] == covered["fault_points"] > 10
    assert covered["orders"] > 3
    assert covered["lines_missed"] == {"hres.lua": []}


def test_a_pass_says_what_it_could_not_judge(tmp_path):
    files = project('function hres_controller_job_prerun() os.execute("unknownctl") end', always="")
    done = workbench("explore", write(tmp_path, files), "--runs", 2)
    assert done.returncode == 0
    for words in ("There is no `always` rule", "warning: not-modelled", "Nothing else was judged."):
        assert words in done.stdout


def test_processes_and_shards_change_nothing(tmp_path):
    folder = shutil.copytree(PAIR / "buggy", tmp_path / "buggy")
    (scenario,) = folder.glob("*.scenario.yaml")
    scenario.write_text(
        scenario.read_text().replace("max_faults: 1", "max_faults: 2").replace("[cancel]", "[requeue]")
    )
    common = (folder, "--runs", 66, "--out", tmp_path / "out")
    whole = without_paths(explored(*common, "--jobs", 1)[1])
    assert whole["coverage"]["combinations"] > 0
    assert without_paths(explored(*common, "--jobs", 3)[1]) == whole

    script = tmp_path / "explore.sbatch"
    script.write_text(workbench("explore", "--job-script").stdout)
    program = write(tmp_path / "bin", {"workbench": f'#!/bin/sh\nexec "{COMMAND[0]}" -m workbench "$@"\n'})
    (program / "workbench").chmod(0o755)
    for task in (0, 1):
        slurm = environment(
            WORKBENCH=str(program / "workbench"), SLURM_ARRAY_TASK_ID=str(task), SLURM_ARRAY_TASK_COUNT="2"
        )
        subprocess.run(
            ["sh", script, folder, tmp_path / "out", "66"], env=slurm, capture_output=True, timeout=120
        )
    status, merged = explored("--merge", tmp_path / "out")
    assert (status, without_paths(merged)) == (1, whole)
    assert Path(merged["findings"][0]["trace"]).is_file()


def test_ctrl_c_keeps_what_was_found(tmp_path):
    command = [*COMMAND, "explore", PAIR / "buggy", "--runs", "1000000", "--out", tmp_path, "--json"]
    with subprocess.Popen(
        command, env=environment(), stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        deadline = time.monotonic() + 60
        while not list(tmp_path.glob("*.yaml")) and time.monotonic() < deadline:
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGINT)
        report = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, report["interrupted"]) == (1, True)
    assert Path(report["findings"][0]["trace"]).is_file()


def test_a_run_that_wedges_its_process_is_a_hang_and_not_the_end(tmp_path):
    files = project(
        """
        function hres_controller_job_async_prerun()
            if not os.execute("vendorctl reserve") then ("a"):rep(40):find(("a*"):rep(40) .. "b") end
        end""",
        "[command-fails]",
    )
    files["twin.scenario.yaml"] += "machine: {limits: {real_seconds: 1}}\n"
    status, report = explored(write(tmp_path, files), "--runs", 3, "--out", tmp_path / "out")
    assert (status, report["runs"]) == (1, 3)
    assert [(it["rule"], it["faults"]) for it in report["findings"]] == [("hang", ["command-fails"])]


def test_a_bare_script_is_saved_with_its_made_up_cluster(tmp_path):
    script = project("function hres_controller_job_epilog(_, job) return job.nothing.here end")["hres.lua"]
    folder = write(tmp_path / "bare", {"hres.lua": script})
    status, report = explored(folder / "hres.lua", "--runs", 1, "--out", tmp_path / "out")
    (finding,) = report["findings"]
    assert (status, finding["faults"]) == (1, [])
    shutil.copytree(Path(finding["scenario"]).parent, folder, dirs_exist_ok=True)
    assert workbench("check", folder, "--out", tmp_path / "out").returncode == 1


def test_stored_shards_are_merged():
    status, report = explored("--merge", SHARDS)
    assert (status, report["runs"], report["findings"][0]["rule"]) == (1, 10, "unbalanced")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (None, "No result has come from shard 1 of 2"),
        (lambda text: text[:50], "no shard's result"),
        (lambda text: text.replace('"runs":10', '"runs":11'), "they differ in runs"),
        (lambda text: text.replace('"version":1', '"version":2'), "Install a newer workbench"),
    ],
)
def test_shards_that_do_not_add_up_are_refused(change, words, tmp_path):
    second = shutil.copytree(SHARDS, tmp_path / "out") / "shard-1-of-2.json"
    if change:
        second.write_text(change(second.read_text()))
    else:
        second.unlink()
    done = workbench("explore", "--merge", second.parent)
    assert done.returncode != 0
    assert words in done.stderr


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["nowhere"], "no such file"),
        ([PAIR / "fixed", "--shard", "2/2"], "I from 0 to N-1"),
        (["--merge", PAIR], "There is no shard-"),
        (["."], "slurm.conf"),
    ],
)
def test_bad_input_exits_with_2(args, words, tmp_path):
    write(tmp_path, project("") | {"slurm.conf": "NodeName=n[1-\n"})
    done = workbench("explore", *args, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
