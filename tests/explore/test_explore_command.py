"""The `explore` command, run as a separate process."""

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
from workbench.explore.shards import merge_shards, write_result

PAIR = Path(__file__).parents[1] / "conformance" / "explore" / "cancel-during-async"
SHARDS = Path(__file__).parent / "version-1"


def explore_json(*args):
    done = workbench("explore", *args, "--json")
    return done.returncode, json.loads(done.stdout)


def without_paths(report):
    return report | {"findings": [finding | {"trace": "", "scenario": ""} for finding in report["findings"]]}


def test_a_failure_is_explained_and_its_trace_can_test_a_fix(tmp_path):
    done = workbench("explore", PAIR / "buggy", "--runs", 5, "--out", tmp_path)
    assert done.returncode == 1
    for words in (
        "buggy/hres.lua:12: error: unbalanced",
        "job 1 was cancelled 1.5 s into hres_controller_job_async_prerun",
        "hres_controller_job_epilog ran without a payload",
        "was logged at hres.lua:12, but no matching `close` line followed",
        "5 runs covered 4 of ",
    ):
        assert words in done.stdout
    (trace,) = tmp_path.glob("*.slwtrace")
    for twin, status in (("buggy", 1), ("fixed", 0)):
        assert workbench("trace", "replay", trace, "--script", PAIR / twin / "hres.lua").returncode == status


def test_a_pass_says_what_was_covered():
    status, report = explore_json(PAIR / "fixed", "--runs", 30, "--lua", "5.1", "--seed", 3)
    covered = report["coverage"]
    assert (status, report["ok"], report["runs"], report["findings"]) == (0, True, 30, [])
    assert covered["fault_points_tried"] == covered["fault_points"] > 10
    assert covered["orders"] > 3
    assert covered["lines_missed"] == {"hres.lua": []}


def test_a_pass_says_what_it_could_not_check(tmp_path):
    files = project('function hres_controller_job_prerun() os.execute("unknownctl") end', always="")
    done = workbench("explore", write(tmp_path, files), "--runs", 2)
    assert done.returncode == 0
    for words in ("The scenario has no `always` rule", "warning: not-modelled", "Nothing else was checked."):
        assert words in done.stdout


def test_processes_and_shards_change_nothing(tmp_path):
    folder = shutil.copytree(PAIR / "buggy", tmp_path / "buggy")
    (scenario,) = folder.glob("*.scenario.yaml")
    scenario.write_text(
        scenario.read_text().replace("max_faults: 1", "max_faults: 2").replace("[cancel]", "[requeue]")
    )
    common = (folder, "--runs", 66, "--out", tmp_path / "out")
    unsharded = without_paths(explore_json(*common, "--jobs", 1)[1])
    assert unsharded["coverage"]["combinations"] > 0
    assert without_paths(explore_json(*common, "--jobs", 3)[1]) == unsharded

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
    status, merged = explore_json("--merge", tmp_path / "out")
    assert (status, without_paths(merged)) == (1, unsharded)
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


def test_a_run_that_blocks_its_worker_is_reported_as_a_hang_and_the_search_continues(tmp_path):
    files = project(
        """
        function hres_controller_job_async_prerun()
            if not os.execute("vendorctl reserve") then ("a"):rep(40):find(("a*"):rep(40) .. "b") end
        end""",
        "[command-fails]",
    )
    files["twin.scenario.yaml"] += "machine: {limits: {real_seconds: 1}}\n"
    status, report = explore_json(write(tmp_path, files), "--runs", 3, "--out", tmp_path / "out")
    assert (status, report["runs"]) == (1, 3)
    assert [(finding["rule"], finding["faults"]) for finding in report["findings"]] == [
        ("hang", ["command-fails"])
    ]


def test_a_standalone_script_is_saved_with_its_generated_cluster(tmp_path):
    script = project("function hres_controller_job_epilog(_, job) return job.nothing.here end")["hres.lua"]
    folder = write(tmp_path / "bare", {"hres.lua": script})
    status, report = explore_json(folder / "hres.lua", "--runs", 1, "--out", tmp_path / "out")
    (finding,) = report["findings"]
    assert (status, finding["faults"]) == (1, [])
    shutil.copytree(Path(finding["scenario"]).parent, folder, dirs_exist_ok=True)
    assert workbench("check", folder, "--out", tmp_path / "out").returncode == 1


def test_stored_shards_are_merged():
    status, report = explore_json("--merge", SHARDS)
    assert (status, report["runs"], report["findings"][0]["rule"]) == (1, 10, "unbalanced")


def test_a_stored_shard_is_written_back_with_the_same_keys(tmp_path):
    stored = shutil.copy(SHARDS / "shard-0-of-2.json", tmp_path)
    before = json.loads(Path(stored).read_text())
    after = json.loads(write_result(tmp_path, merge_shards(tmp_path)).read_text())
    assert after == before | {"caveats": []}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (None, "No result was found for shard 1 of 2"),
        (lambda text: text[:50], "not a valid shard file"),
        (lambda text: text.replace('"runs":10', '"runs":11'), "differ in their number of runs"),
        (lambda text: text.replace('"version":1', '"version":2'), "Install a newer version of the workbench"),
    ],
)
def test_missing_or_incompatible_shards_are_rejected(change, words, tmp_path):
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
        ([PAIR / "fixed", "--shard", "2/2"], "I is from 0 to N-1"),
        (["--merge", PAIR], "This folder has no shard-"),
        (["."], "slurm.conf"),
    ],
)
def test_bad_input_exits_with_2(args, words, tmp_path):
    write(tmp_path, project("") | {"slurm.conf": "NodeName=n[1-\n"})
    done = workbench("explore", *args, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
