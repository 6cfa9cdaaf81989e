import gzip

import pytest

from tests.impact.support import HEADINGS, SLURM_CONF, import_rows, row, small_export
from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.impact.importing.importer import SiteImporter
from workbench.impact.importing.submit_line import WRAP_HEADER
from workbench.impact.job_file import JOB_FILE, JobFile
from workbench.util.problems import BadInput


def project_text(project):
    files = (path for path in project.rglob("*") if path.is_file() and path != project / JOB_FILE)
    return (
        gzip.decompress((project / JOB_FILE).read_bytes()) + b"".join(p.read_bytes() for p in files)
    ).decode()


def test_a_row_that_cannot_be_read_is_reported_with_its_line(tmp_path):
    rows = [
        row(1, "sbatch a.sh"),
        "2|kim|sho",
        row(3, "sbatch --wrap ls | wc\nid"),
        "4|kim|short|soon|||sbatch",
    ]
    report, requests = import_rows(tmp_path, [*rows, row(5, "sbatch a.sh"), "sacct: error: slurmdbd is gone"])
    assert [(problem.file, problem.line) for problem in report.problems] == [
        ("jobs.txt", n) for n in (3, 6, 8)
    ]
    assert [request.jobs[0].job_id for request in requests] == [1, 3, 5]
    assert requests[1].command_lines[0] == ("sbatch", "--wrap", "ls | wc\nid")


def test_a_line_break_before_the_job_id_does_not_join_two_rows(tmp_path):
    table = "QOS|Comment|JobID|SubmitLine|User\nlow||1|sbatch a.sh|kim\nlow|two\nlines|2|sbatch b.sh|lee\n"
    report, requests = import_rows(tmp_path, [], files={"jobs.txt": table})
    assert report.problems == []
    assert [(request.user, request.command_lines[0][-1]) for request in requests] == [
        ("kim", "a.sh"),
        ("lee", "b.sh"),
    ]


def test_damaged_json_is_reported_with_its_line(tmp_path):
    files = {
        "one": '{"jobs": [\n{"job_id": 7, "user": "kim"},\n{"user": "lee"}]}',
        "two": '{"jobs": [\n\n{"job',
    }
    report, requests = import_rows(tmp_path, [], files=files)
    assert [(problem.file, problem.line) for problem in report.problems] == [("one", 3), ("two", 3)]
    assert [request.jobs[0].job_id for request in requests] == [7]


def test_an_array_is_one_job_and_a_heterogeneous_job_has_its_components(tmp_path):
    ids = ("7_1", "7_[2-9%2]", "7_1.batch", "11+0", "11+1")
    _, requests = import_rows(tmp_path, [row(job_id, "sbatch a.sh") for job_id in ids])
    assert [[job.job_id for job in request.jobs] for request in requests] == [[7], [11, 12]]


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: b"\xef\xbb\xbf" + data,
    ],
)
def test_line_endings_and_a_byte_order_mark_make_no_difference(tmp_path, change):
    parts = {"scripts": {1: "#!/bin/sh\n#SBATCH -t 5\ntrue", 2: WRAP_HEADER + "ls -t 5\n"}}
    _, expected = import_rows(tmp_path, [row(1, "sbatch a.sh"), row(2, "sbatch --wrap ls -t 5")], **parts)
    for path in (tmp_path / "export").glob("*.txt"):
        path.write_bytes(change(path.read_bytes()))
    SiteImporter(tmp_path / "export").write(tmp_path / "other")
    assert list(JobFile(tmp_path / "other")) == expected
    assert expected[0].script.endswith("\ntrue")


def test_secrets_and_keys_do_not_reach_the_project(tmp_path):
    (tmp_path / "outside").write_text("not for the project")
    (tmp_path / "export/etc").mkdir(parents=True)
    (tmp_path / "export/etc/link.conf").symlink_to(tmp_path / "outside")
    key = "-----BEGIN PRIVATE KEY-----\nabcdefghijklmnopqrstuv\n-----END PRIVATE KEY-----"
    report, _ = import_rows(
        tmp_path,
        [row(1, "sbatch --export=ALL,DB_PASSWORD=hunter2222 a.sh")],
        scripts={1: "#!/bin/sh\nexport API_TOKEN=t0k3nvalue\nlogin opensesame7\n"},
        environments={1: f"MY_SECRET=opensesame7\nPEM={key}\nHOME=/home/kim\n"},
        files={"etc/db.conf": "DbdHost=db\nStoragePass=dbpassword\n", "etc/slurm.key": "rawkeybytes"},
    )
    text = project_text(tmp_path / "project")
    secrets = "hunter2222", "t0k3nvalue", "opensesame7", "abcdefghijkl", "dbpassword", "rawkey", "not for the"
    assert [secret for secret in secrets if secret in text] == []
    assert "/home/kim" in text
    assert "Passwords, tokens or keys were hidden in 1 job." in report.notes


def test_anonymize_keeps_licenses_whose_names_look_like_secrets(tmp_path):
    licenses = "Licenses=abaqus_token:50,matlab:10"
    import_rows(tmp_path, [row(1, "sbatch a.sh")], files={"etc/more.conf": f"{licenses}\n"}, anonymize=True)
    assert licenses in project_text(tmp_path / "project")


def test_anonymize_replaces_users_paths_and_names_consistently(tmp_path):
    script = "#!/bin/sh\n# by kim\n#SBATCH -J cancer --mail-user=k.lee@uni.edu\n"
    script += "#SBATCH -t 5 -o /data/trial/o\nrun\n"
    _, requests = import_rows(
        tmp_path,
        [
            row(1, "sbatch /data/trial/go.sh patient9", "cancer"),
            row(2, "sbatch -Jcancer --wrap cat x9", "cancer"),
        ],
        anonymize=True,
        old='if desc.user_name == "kim" then end',
        scripts={1: script},
        environments={1: "HOME=/home/kim\nSBATCH_QOS=high\nSTUDY=trial\n"},
    )
    text = project_text(tmp_path / "project")
    assert [
        word for word in ("kim", "cancer", "trial", "go.sh", "patient9", "uni.edu", "x9") if word in text
    ] == []
    assert 'desc.user_name == "user1"' in text
    assert [request.command_lines[0] for request in requests] == [
        ("sbatch", "/path1/path2/path3"),
        ("sbatch", "--job-name=job1", "--wrap=true"),
    ]
    assert "--job-name=job1" in requests[0].script
    assert "#SBATCH -t 5 --output=/path1/path2/path4" in requests[0].script
    assert requests[0].environment == {"SBATCH_QOS": "high"}


def test_the_project_runs_like_any_other(tmp_path):
    conf = SLURM_CONF + "BurstBufferType=burst_buffer/lua\nCliFilterPlugins=lua\nJobCompType=jobcomp/lua\n"
    report, _ = import_rows(tmp_path, [row(1, "sbatch a.sh")], files={"etc/slurm.conf": conf})
    assert "The export has no cli_filter.lua, although the site uses one." in report.missing
    assert [
        problem
        for problem in simulate(open_path(tmp_path / "project")).findings
        if problem.severity != "note"
    ] == []


def test_a_table_without_dash_p_is_explained(tmp_path):
    report, _ = import_rows(tmp_path, [], files={"plain": "JobID    User\n------- -----\n1        kim\n"})
    assert "run the command again with -P" in report.not_used["plain"]


def test_a_folder_with_nothing_usable_and_a_used_project_folder_are_refused(tmp_path):
    (tmp_path / "notes.txt").write_text(HEADINGS.replace("|", " "))
    with pytest.raises(BadInput, match="neither a Slurm configuration"):
        SiteImporter(tmp_path)
    with pytest.raises(BadInput, match="not empty"):
        SiteImporter(small_export(tmp_path / "export", [])).write(tmp_path)
    assert (tmp_path / "notes.txt").exists()


def test_a_user_whose_name_is_also_part_of_slurms_api_does_not_break_the_script(tmp_path):
    old = 'local staff = {user = true} slurm.log_user("for user_lab")'
    import_rows(tmp_path, [row(1, "sbatch a.sh", user="user")], anonymize=True, old=old)
    script = (tmp_path / "project/job_submit.lua").read_text()
    assert 'local staff = {user1 = true} slurm.log_user("for user1_lab")' in script


def test_a_table_may_follow_a_copied_prompt_but_needs_job_ids(tmp_path):
    files = {
        "jobs.txt": "$ sacct -P -o JobID,User\nJobID|User\n5|kim\n",
        "other": "Account|User|State\nlab|kim|FAILED\n",
    }
    report, requests = import_rows(tmp_path, [], files=files)
    assert ([request.user for request in requests], report.not_used["other"]) == (
        ["kim"],
        "it has no column JobID",
    )


def test_a_damaged_row_is_not_taken_for_the_rest_of_a_wrapped_command(tmp_path):
    wrap = "sbatch --wrap true"
    rows = [row(1, wrap), row("x2", wrap), row(3, wrap), "sacct: error: slurmdbd is gone"]
    report, requests = import_rows(tmp_path, rows)
    assert [problem.line for problem in report.problems] == [3, 5]
    assert [request.command_lines for request in requests] == [(("sbatch", "--wrap", "true"),)] * 2


def test_a_second_job_with_the_same_id_is_reported(tmp_path):
    report, requests = import_rows(tmp_path, [row(1, "sbatch a.sh"), row(1, "sbatch b.sh", user="lee")])
    assert ([problem.line for problem in report.problems], requests[0].user) == ([3], "kim")


def test_one_file_can_have_tables_with_different_columns(tmp_path):
    tables = "JobID|User|Partition\n1|kim|short\nJobID|Partition|User\n2|long|lee\n"
    report, requests = import_rows(tmp_path, [], files={"jobs.txt": tables})
    assert report.problems == []
    assert [(each.user, each.jobs[0].partition) for each in requests] == [("kim", "short"), ("lee", "long")]


@pytest.mark.parametrize("password", ["batch", "wrap", "short"])
def test_hiding_a_password_that_is_an_ordinary_word_does_not_change_the_request(tmp_path, password):
    line = "sbatch -p short --wrap true"
    _, (request,) = import_rows(tmp_path, [row(1, line)], environments={1: f"DB_PASSWORD={password}\n"})
    assert request.command_lines == (tuple(line.split()),)


def test_secrets_are_found_in_continued_lines_and_in_the_job_name(tmp_path):
    scripts = {1: "#!/bin/sh\nmysql -u kim \\\n  -popensesame7\n"}
    rows = [row(1, "sbatch a.sh"), row(2, "sbatch a.sh", "password=hunter2222")]
    import_rows(tmp_path, rows, scripts=scripts)
    text = project_text(tmp_path / "project")
    assert [secret for secret in ("opensesame7", "hunter2222") if secret in text] == []


def test_anonymize_covers_names_with_punctuation_file_names_and_configured_passwords(tmp_path):
    line = "srun --bcast=/data/trial/x -w /data/study/hosts --wckey=cancer a"
    import_rows(
        tmp_path,
        [row(1, line, "a", user="j.doe"), row(2, "sbatch a.sh", user="AD\\lee")],
        anonymize=True,
        old='local texts = {"j.doe@uni.edu", "j.doe_lab", dofile("/etc/slurm/j.doe.lua")}',
        files={"etc/j.doe.lua": "return 1", "etc/acct_gather.conf": "ProfileInfluxDBPass=hunter2222\n"},
    )
    text = project_text(tmp_path / "project")
    assert [word for word in ("doe", "lee", "trial", "study", "cancer", "hunter2222") if word in text] == []
    assert '"/etc/slurm/user1.lua"' in text
    assert (tmp_path / "project/user1.lua").is_file()


def test_hidden_files_are_not_copied(tmp_path):
    report, _ = import_rows(
        tmp_path, [row(1, "sbatch a.sh")], files={"etc/.imported": "x", "etc/.envrc": "x"}
    )
    assert {"etc/.imported", "etc/.envrc"} <= report.not_used.keys()
