"""The search reports each policy that a user can get around, and no policy that is sound."""

from pathlib import Path

import pytest

from tests.explore.bypass.twins import REJECT, SOUND, TWINS, Policy
from tests.support import make_setup
from workbench.engine.loading.plan import RunPlan
from workbench.explore.bypass.search import BypassSearch
from workbench.explore.result import BypassCoverage
from workbench.project.folder import read_folder

ROOT = Path(__file__).parents[3]
CONFORMANCE = ROOT / "tests" / "conformance" / "bypass"
OUR_PROJECTS = (
    "samples/submit-policy",
    "samples/cli-defaults",
    "workbench/plugins/job_submit/template",
    "workbench/plugins/cli_filter/template",
)


def search(files, **options):
    coverage = BypassCoverage()
    plan = RunPlan(make_setup(files, **options))
    return list(BypassSearch(plan, coverage, lambda: False).bypasses()), coverage


def assert_is_sound(files, **options):
    found, coverage = search(files, **options)
    assert [(bypass.place, bypass.commands) for bypass in found] == []
    assert coverage.equivalents


@pytest.mark.parametrize("name", TWINS)
def test_the_buggy_twin_is_found_and_the_fixed_twin_is_left_alone(name):
    found, _ = search(TWINS[name].files())
    assert {bypass.kind for bypass in found} == set(TWINS[name].kinds.split())
    assert_is_sound(TWINS[name].files(fixed=True))


@pytest.mark.parametrize("name", sorted(path.name for path in CONFORMANCE.iterdir()))
def test_the_conformance_pairs(name):
    found, _ = search(read_folder(CONFORMANCE / name / "buggy")[0])
    assert {bypass.place.line for bypass in found} == {4}
    assert_is_sound(read_folder(CONFORMANCE / name / "fixed")[0])


@pytest.mark.parametrize("name", SOUND)
def test_a_job_that_does_not_get_what_was_denied_is_no_bypass(name):
    assert_is_sound(SOUND[name].files())


@pytest.mark.parametrize(
    "scenario",
    [path for folder in OUR_PROJECTS for path in sorted((ROOT / folder).glob("*.scenario.yaml"))],
    ids=lambda path: "/".join(path.parts[-3:]),
)
def test_our_samples_and_templates_have_no_bypass(scenario):
    assert_is_sound(read_folder(scenario.parent)[0], scenario=scenario.name)


@pytest.mark.parametrize(("release", "prefix"), [("22.05", "gres:"), ("24.11", "gres/")])
def test_an_update_is_spelled_for_the_release(release, prefix):
    found, _ = search(TWINS["update-gpus"].files(), slurm=release)
    assert f"scontrol update JobId=1 TresPerJob={prefix}gpu:2" in {bypass.commands[1] for bypass in found}


def test_the_scenario_selects_the_kinds():
    files = TWINS["partition-rejects"].files()
    files["policy.scenario.yaml"] += "explore: {equivalents: [partition-list]}\n"
    assert {bypass.kind for bypass in search(files)[0]} == {"partition-list"}


def test_a_policy_that_requires_a_partition_is_sound_without_that_kind():
    files = Policy("", "sbatch job.sh; sbatch -p main job.sh", f"if not job.partition {REJECT}", "").files()
    files["policy.scenario.yaml"] += (
        "explore: {equivalents: [partition-list, gpus, memory, counts, update]}\n"
    )
    assert_is_sound(files)


@pytest.mark.parametrize(
    ("policy", "note"),
    [
        (TWINS["update-qos"]._replace(accounting=""), "has no accounting records"),
        (TWINS["memory-rejects"]._replace(requests="sbatch --mem=500G job.sh"), "could not start"),
    ],
)
def test_a_rule_that_cannot_be_tested_is_mentioned(policy, note):
    found, coverage = search(policy.files())
    assert not found
    assert note in list(coverage.sentences())[1]


def test_what_was_not_tried_is_counted():
    policy = TWINS["cli-tasks"]._replace(requests="sbatch -n4 : -n4 job.sh; sbatch --oops; sbatch -n4 job.sh")
    _, coverage = search(policy.files(fixed=True))
    assert (coverage.requests, coverage.skipped, coverage.updates_unchecked) == (1, 2, True)


def test_an_equivalent_that_hangs_the_script_is_counted():
    policy = TWINS["gpus-rejects"]
    files = policy._replace(rule=f"while job.tres_per_job do end {policy.rule}").files(fixed=True)
    files["policy.scenario.yaml"] += "machine: {limits: {lines: 1000}}\n"
    found, coverage = search(files)
    assert (found, coverage.without_verdict) == ([], 1)
