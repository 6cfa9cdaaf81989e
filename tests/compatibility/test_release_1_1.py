"""Release 1.1.0 wrote the files in `1.1.0/`. They must never be recorded again."""

import gzip
import json
from pathlib import Path

from ruamel.yaml import YAML

from tests.compatibility.interface import public_names
from tests.impact.support import RECORDED, unpack, wrong_jobs
from tests.stored_values import assert_keeps_stored_values
from workbench.explore.shards import merge_shards
from workbench.impact.job_file import JOB_FILE, JobFile
from workbench.impact.runner import ImpactRun
from workbench.project.scenario.scenario import read_scenario
from workbench.trace.file import read_trace

STORED = Path(__file__).with_name("1.1.0")


def json_lines(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def test_every_command_option_rule_and_event_class_still_exists():
    assert set((STORED / "names.txt").read_text().splitlines()) - set(public_names()) == set()


def test_a_trace_opens_whole():
    path = STORED / "revision-1.slwtrace"
    _, front, *events = json_lines(path)
    trace = read_trace(path)
    assert trace.header.revision == front.pop("revision")
    assert_keeps_stored_values(trace, front | {"events": events})


def test_the_added_scenario_keys_are_read():
    path = STORED / "added-keys.scenario.yaml"
    assert_keeps_stored_values(read_scenario(path.name, path.read_bytes()), YAML(typ="safe").load(path))


def test_a_shard_with_a_policy_bypass_opens_whole():
    assert_keeps_stored_values(merge_shards(STORED), json.loads((STORED / "shard-0-of-1.json").read_bytes()))


def test_an_imported_project_opens_whole_and_gives_the_same_answers(tmp_path):
    project = unpack(STORED / "imported-project.tar.xz", tmp_path) / "project"
    jobs = JobFile(project)
    assert_keeps_stored_values([jobs.header, *jobs], json_lines(project / JOB_FILE))

    site = unpack(RECORDED / "generated-24.11.tar.xz", tmp_path / "site")
    report = ImpactRun(project, site / "new/job_submit.lua").run(processes=1)
    assert len(report.jobs) == 139
    assert [job.certain for job in wrong_jobs(report, site / "truth.tsv")] == [False]
