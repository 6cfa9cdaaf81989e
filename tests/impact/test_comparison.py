import csv
import io
import json

import pytest

from tests.impact.support import SLURM_CONF, compare, import_rows, row, submit_script
from workbench.impact.importing.submit_line import WRAP_HEADER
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
        ("for _ in pairs(slurm.reservations) do end", "slurm.reservations"),
        ("local n = math.random(2)", "random"),
        ('io.popen("squeue -h"):read("*a")', "squeue"),
        ('io.popen("id -Gn kim"):read("*a")', "groups"),
        ('io.open("/opt/site/vip-users")', "/opt/site/vip-users"),
        ('dofile("/etc/slurm/helper.lua")', "/etc/slurm/helper.lua"),
        ('require("site_rules")', "site_rules"),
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


@pytest.mark.parametrize(
    ("body", "is_certain"),
    [
        ("count = count + 1", False),
        ("seen[uid] = (seen[uid] or 0) + 1", False),
        ("count = 1 local twice = count * 2", True),
        ("local known = seen[uid]", True),
    ],
)
def test_a_local_that_is_kept_between_jobs_makes_the_result_uncertain(tmp_path, body, is_certain):
    script = "local count, seen = 0, {}\n" + submit_script(body)
    (job,) = compare(tmp_path, [WRAP], "", files={"etc/job_submit.lua": script}).jobs
    assert job.certain == is_certain


def test_the_script_gets_the_sites_local_time_or_the_result_is_uncertain(tmp_path):
    new = 'desc.comment = os.date("%H")'
    in_json = {"job_id": 1, "user": "kim", "submit_line": "sbatch --wrap true", "time": {"submission": 3600}}
    parts = {"files": {"jobs.json": json.dumps({"jobs": [in_json]})}, "environments": {1: "PATH=/bin\n"}}
    (with_table,) = compare(tmp_path / "table", [WRAP], new, **parts).jobs
    (without_table,) = compare(tmp_path / "json", [], new, **parts).jobs
    assert '"10"' in with_table.changes[0].text
    assert (with_table.certain, without_table.certain) == (True, False)


def test_a_job_that_root_submitted_for_a_user_reaches_the_script(tmp_path):
    (job,) = compare(tmp_path, [row(1, "sbatch --uid=kim --wrap true")], 'desc.comment = "x"').jobs
    assert (job.before.accepted, job.changed, job.certain) == (True, True, False)


def test_a_user_whose_name_is_a_scenario_key_can_be_anonymized(tmp_path):
    (job,) = compare(tmp_path, [row(1, "sbatch --wrap true", user="user")], "", anonymize=True).jobs
    assert (job.user, job.before.accepted) == ("user1", True)


def test_two_rules_that_reject_at_one_line_are_two_groups(tmp_path):
    new = """
    local function reject(text) slurm.log_user(text) return slurm.ERROR end
    if desc.num_tasks == 8 then return reject("no wide jobs") end
    if desc.num_tasks then return reject(desc.user_name .. " may not use " .. desc.num_tasks) end"""
    owners = {2: "kim", 3: "lee", 8: "kim"}
    rows = [row(tasks, f"sbatch -n{tasks} --wrap true", user=user) for tasks, user in owners.items()]
    assert [group.examples for group in compare(tmp_path, rows, new).groups] == [[2, 3], [8]]


def test_all_components_of_a_rejected_heterogeneous_job_have_its_deciding_line(tmp_path):
    rows = [row(job_id, "sbatch -n1 : -n2 --wrap true") for job_id in ("1+0", "1+1")]
    (group,) = compare(tmp_path, rows, 'if desc.num_tasks == 2 then desc.partition = "none" end').groups
    assert group.summary == "2 jobs of 1 user are now rejected: invalid partition `none`, set at line 2"


@pytest.mark.parametrize(("megabytes", "changed"), [(500, 0), (600, 1)])
def test_setting_the_same_memory_through_another_field_is_no_change(tmp_path, megabytes, changed):
    report = compare(tmp_path, [WRAP], f"desc.min_mem_per_node = {megabytes}", old="desc.pn_min_memory = 500")
    assert report.changed == changed


@pytest.mark.parametrize("anonymize", [False, True])
@pytest.mark.parametrize(
    ("script", "minutes"),
    [
        ("#!/bin/sh\r#SBATCH -t 60\rtrue\r", 30),
        ("#!/bin/sh\r#SBATCH -t 60\rtrue\r\n", 30),
        ("#!/bin/sh\n# A comment.\r#SBATCH -t 60\ntrue\n", 30),
        ("#!/bin/sh\n#SBATCH -t 60\r#SBATCH -t 5\ntrue\n", 60),
        ("#!/bin/sh\r\n#SBATCH -t 60\r\ntrue\r\n", 60),  # The export was copied through Windows.
    ],
)
def test_a_cr_does_not_end_a_line_of_a_stored_script(tmp_path, script, minutes, anonymize):
    rows = [row(job_id, "sbatch a.sh", "a.sh", limit="01:00:00") for job_id in (1, 2)]
    parts = {"old": DEFAULT_TIME.format(60), "scripts": {1: script, 2: script}, "anonymize": anonymize}
    report = compare(tmp_path, rows, DEFAULT_TIME.format(30), **parts)
    assert [(job.after.time_limit, job.certain) for job in report.jobs] == [(minutes, True)] * 2


def test_a_wrapped_command_with_a_cr_is_found_in_its_command_line(tmp_path):
    scripts = {1: f"{WRAP_HEADER}printf a\rb -t 5\n"}
    (job,) = compare(tmp_path, [row(1, "sbatch --wrap printf a\rb -t 5")], "", scripts=scripts).jobs
    assert (job.after.time_limit, job.certain) == (240, True)


def test_a_password_in_a_script_with_cr_line_ends_is_hidden(tmp_path):
    scripts = {1: "#!/bin/sh\rexport DB_PASSWORD=hunter2hunter2\rtrue\r"}
    _, (request,) = import_rows(tmp_path, [row(1, "sbatch a.sh", "a.sh")], scripts=scripts)
    assert request.script == "#!/bin/sh\rexport DB_PASSWORD=REDACTED\rtrue\r"
