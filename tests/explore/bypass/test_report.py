"""What `explore` reports and saves for a policy bypass."""

import json

import pytest

from tests.cli.support import workbench, write
from tests.explore.bypass.twins import TWINS
from tests.explore.support import explore
from tests.support import failures, make_setup, simulate_project
from workbench.engine.replay import replay
from workbench.explore.artifacts import ArtifactWriter
from workbench.explore.explorer import Explorer, Workload
from workbench.explore.shards import merge_shards, write_result
from workbench.trace.file import read_trace


@pytest.mark.parametrize(
    "name",
    [
        "gpus-with-srun",
        "memory-caps",
        "update-time",
        "update-capped-time",
        "update-to-a-list",
        "update-forced-qos",
        "full-path",
        "fair-gpus-accepted",
    ],
)
def test_the_saved_scenario_fails_until_the_script_is_fixed(name, tmp_path):
    buggy, fixed = TWINS[name].files(), TWINS[name].files(fixed=True)
    (failure,) = explore(buggy, tmp_path, runs=1).failures
    assert failure.bypass.request in failure.problem.message
    assert failure.bypass.equivalent[0] in failure.problem.message

    trace = read_trace(tmp_path / failure.trace_file)
    assert replay(trace).events == trace.events

    saved = {failure.scenario_file: (tmp_path / failure.scenario_file).read_bytes()}
    assert failures(simulate_project(buggy | saved, failure.scenario_file, settle=False))
    assert not failures(simulate_project(fixed | saved, failure.scenario_file, settle=False))


def test_merged_shards_have_each_bypass_once(tmp_path):
    setup = make_setup(TWINS["cli-gpus"].files())
    for shard in (0, 1):
        writer = ArtifactWriter(tmp_path, tag=f"shard-{shard}")
        write_result(tmp_path, Explorer(setup, Workload(2, 1, shard, 2), writer).run())
    merged = merge_shards(tmp_path)
    (failure,) = merged.findings
    assert (failure.bypass.equivalent, len(failure.bypass.others)) == (["salloc --gpus=1 true"], 3)
    assert merged.bypass_coverage.requests == 1


def test_the_command_prints_both_command_lines_and_the_deciding_line(tmp_path):
    files = TWINS["memory-caps"].files()
    write(tmp_path / "project", files)
    result = workbench("explore", tmp_path / "project", "--runs", "1", "--out", tmp_path / "out", "--json")
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.returncode, finding["rule"], finding["file"]) == (1, "policy-bypass", "job_submit.lua")
    assert "= 8192" in files["job_submit.lua"].splitlines()[finding["line"] - 1]
    assert finding["bypass"]["request"] == "sbatch -n2 --mem=12G job.sh"
    assert finding["bypass"]["equivalent"] == ["sbatch --ntasks=2 --mem-per-cpu=6G job.sh"]
