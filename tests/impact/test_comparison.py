import csv
import io

import pytest

from tests.impact.support import SLURM_CONF, compare, row
from workbench.util.problems import BadInput

WRAP = row(1, "sbatch --wrap true")
DEFAULT_TIME = "if desc.time_limit == slurm.NO_VAL then desc.time_limit = {} end"


@pytest.mark.parametrize(
    ("old", "new", "summary"),
    [
        ("", 'desc.comment = "x"', 'gets `comment` = "x" instead of nil, set at line 2'),
        (
            '\ndesc.comment = "x"',
            "",
            'gets `comment` = nil instead of "x", because the old script\'s line 3 no longer applies',
        ),
        ("", 'desc.partition = "none"', "is now rejected: invalid partition `none`, set at line 2"),
        (
            "",
            "\ndesc.time_limit = 999",
            "is now rejected: Requested time limit is invalid (missing or exceeds some limit), set at line 3",
        ),
        ("", "os.exit(1)", "now stops slurmctld: "),
        ("", "local n = #desc.comment", 'is now rejected by the script: "/etc/slurm/job_submit.lua:2:'),
    ],
)
def test_a_change_names_its_deciding_line(tmp_path, old, new, summary):
    report = compare(tmp_path, [WRAP], new, old=old)
    assert report.groups[0].summary.startswith(f"1 job of 1 user {summary}")
    assert report.groups[0].changes[0].place.line in (2, 3)
    assert report.uncertain == 0


def test_writing_the_default_is_no_change(tmp_path):
    assert compare(tmp_path, [WRAP], 'desc.partition = "short"').changed == 0


def test_a_job_that_is_accepted_but_can_never_start_is_reported(tmp_path):
    files = {"etc/slurm.conf": SLURM_CONF.replace("EnforcePartLimits=ALL", "")}
    assert (
        compare(tmp_path, [WRAP], "desc.time_limit = 999", files=files).groups[0].kind == "time_limit+waits"
    )


@pytest.mark.parametrize("option", ["-d afterok:77", "--reservation=gone", "--deadline=2026-03-08"])
def test_what_has_expired_does_not_stop_a_job(tmp_path, option):
    new = 'desc.comment = desc.dependency or desc.reservation or os.date("%A")'
    (job,) = compare(tmp_path, [row(1, f"sbatch {option} --wrap true")], new).jobs
    assert job.before.accepted and job.after.accepted and job.certain
    assert any(text in job.changes[0].text for text in ("afterok:77", "gone", "Saturday"))


def test_a_missing_script_is_rebuilt_from_the_record(tmp_path):
    rows = [row(1, "sbatch a.sh", "a.sh", limit="01:00:00"), row(2, "sbatch a.sh", "a.sh", limit="00:05:00")]
    report = compare(tmp_path, rows, DEFAULT_TIME.format(30), old=DEFAULT_TIME.format(60))
    assert [(job.after.time_limit, job.certain) for job in report.jobs] == [(30, False), (5, False)]


def test_the_record_decides_between_two_readings_unless_both_fit(tmp_path):
    rows = [
        row(1, "sbatch --wrap echo -t 5", limit="00:05:00"),
        row(2, "sbatch --wrap echo -t 5", limit="01:00:00"),
        row(3, "sbatch --wrap echo -t 60", limit="01:00:00"),
    ]
    report = compare(tmp_path, rows, DEFAULT_TIME.format(30), old=DEFAULT_TIME.format(60))
    assert [(job.after.time_limit, job.certain) for job in report.jobs] == [
        (5, True),
        (30, True),
        (60, False),
    ]


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        ("for _ in pairs(slurm.jobs) do end", "slurm.jobs"),
        ('io.popen("squeue -h"):read("*a")', "squeue"),
        ('io.popen("id -Gn kim"):read("*a")', "groups"),
        ('io.open("/opt/site/vip-users")', "/opt/site/vip-users"),
        ('os.execute("/opt/site/quota")', "stub"),
    ],
)
def test_a_script_that_needs_missing_data_makes_the_result_uncertain(tmp_path, new, reason):
    (job,) = compare(tmp_path, [WRAP], new).jobs
    assert reason in " ".join(job.doubts)


def test_a_script_that_does_not_load_is_an_error_with_its_line(tmp_path):
    with pytest.raises(BadInput) as error:
        compare(tmp_path, [WRAP], "x = = 1")
    assert (error.value.problem.file, error.value.problem.line) == (str(tmp_path / "new.lua"), 2)


def test_the_csv_has_no_formula(tmp_path):
    rows = [row(1, "sbatch --wrap x;=2+2", user="=cmd")]
    data = compare(tmp_path, rows, 'slurm.log_user("@SUM(1)") do return slurm.ERROR end').to_csv()
    (cells,) = csv.DictReader(io.StringIO(data.decode("utf-8-sig")))
    assert (cells["user"], cells["after_error"], cells["before_time_limit"]) == ("'=cmd", "'@SUM(1)", "240")
    assert ";=" not in cells["command"]
