"""Imports exports from real clusters, and compares `impact` with what Slurm did under the new script.

Each archive in recorded/ has an export, the new script, and truth.tsv with Slurm's answers.
"""

import shutil

import pytest

from tests.impact.support import RECORDED, copy_under_other_names, unpack, wrong_jobs
from workbench.impact.importing.importer import SiteImporter
from workbench.impact.runner import ImpactRun


@pytest.fixture(scope="module")
def aurora(tmp_path_factory):
    return unpack(RECORDED / "aurora-26.11.tar.xz", tmp_path_factory.mktemp("aurora"))


def run(export, site, tmp_path, anonymize=False):
    imported = SiteImporter(export).write(tmp_path / "project", anonymize)
    assert imported.problems == []
    report = ImpactRun(tmp_path / "project", site / "new/job_submit.lua").run(processes=2)
    wrong = wrong_jobs(report, site / "truth.tsv")
    assert [job.job_id for job in wrong if job.certain] == []
    return imported, report, [job.job_id for job in wrong]


@pytest.mark.parametrize("anonymize", [False, True])
def test_the_whole_export_gives_the_true_answers(aurora, tmp_path, anonymize):
    export = shutil.copytree(aurora, tmp_path / "export", ignore=shutil.ignore_patterns("truth.tsv"))
    imported, report, wrong = run(export, aurora, tmp_path, anonymize)
    assert (imported.slurm, imported.missing, len(report.jobs)) == ("26.11", [], 151)
    assert wrong == [30]  # Its SBATCH_TIMELIMIT equals the old default, and --export=NONE hid it.
    assert [job.job_id for job in report.jobs if not job.certain] == [30, 34, 45, 46, 47, 49, 51, 53, 54]
    assert [group.summary for group in report.groups] == [
        "19 jobs of 6 users are now rejected: invalid QOS `debgu`, set at line 23",
        '10 jobs of 4 users are now rejected by the script: "GPU jobs must give a time limit", at line 18',
        "43 jobs of 6 users get the time limit 30 minutes instead of 60 minutes, set at line 20",
        "18 jobs of 5 users get the partition `long` instead of `short`, set at line 31",
    ]


@pytest.mark.parametrize(
    ("patterns", "jobs", "most_wrong"),
    [
        ("etc/*.lua scontrol-* sacctmgr-show-* sacct-all-by-id.txt sacct-scripts.txt sacct-env.txt", 151, 1),
        ("etc/* sacctmgr-dump.cfg sacct.json", 127, 3),
        ("etc/* sacct-steps.txt", 127, 6),
        ("etc/*.lua sacct-all.txt", 127, 6),
    ],
)
def test_a_part_of_the_export_has_no_wrong_answer_that_is_certain(
    aurora, tmp_path, patterns, jobs, most_wrong
):
    export = copy_under_other_names(aurora, patterns.split(), tmp_path / "export")
    _, report, wrong = run(export, aurora, tmp_path)
    assert len(report.jobs) == jobs
    assert len(wrong) <= most_wrong


@pytest.mark.parametrize(
    ("name", "release", "jobs", "hidden_variable", "rejected_with_an_id"),
    [("generated-24.11", "24.11", 139, 38, [118]), ("collected-23.02", "23.02", 142, 32, [])],
)
def test_generated_jobs_on_other_releases(
    tmp_path, name, release, jobs, hidden_variable, rejected_with_an_id
):
    """The first export has the output of many commands, and the second is from `import --print-script`."""
    site = unpack(RECORDED / f"{name}.tar.xz", tmp_path / "site")
    imported, report, wrong = run(site / "export", site, tmp_path)
    assert (imported.slurm, len(report.jobs), wrong) == (release, jobs, [hidden_variable])
    rejected = [job for job in report.jobs if not job.before.accepted]
    assert [(job.job_id, job.certain) for job in rejected] == [
        (job_id, True) for job_id in rejected_with_an_id
    ]
