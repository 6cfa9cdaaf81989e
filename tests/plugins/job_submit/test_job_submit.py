"""job_submit/lua, through real Lua and real command lines."""

import pytest

from tests.plugins.common.sample_site import Site, job_submit
from tests.support import events_of
from workbench.reports.diff import diff
from workbench.trace.events import FieldReview, Place, RequestReviewed

USERS = {"alice": {"uid": 1000, "accounts": ["physics", "chemistry"], "qos": ["normal", "long"]}}
FAILED = "sbatch: error: Batch job submission failed: "


def show(*expressions):
    return "slurm.log(0, " + ' .. " " .. '.join(f"tostring({expression})" for expression in expressions) + ")"


@pytest.mark.parametrize(
    ("body", "stderr"),
    [
        ("return false", ""),
        ("return", ""),
        ("return 0.9", ""),
        ('return "2"', f"{FAILED}No such file or directory\n"),
        ("return -1.7", f"{FAILED}Unspecified error\n"),
        (
            'slurm.user_msg("a%") slurm.user_msg("") slurm.log_user("b\\nc")',
            "sbatch: a%\nsbatch: b\nsbatch: c\n",
        ),
        ('slurm.log_user("no") return slurm.ERROR', f"sbatch: error: no\n{FAILED}Unspecified error\n"),
        (
            'job.partition = "nowhere"',
            f"sbatch: error: invalid partition specified: nowhere\n{FAILED}Invalid par",
        ),
        ('slurm.log_user("lost") error("why", 0)', f"sbatch: error: why\n{FAILED}"),
        ('job.script = ""', f"{FAILED}Job script not specified\n"),
        (
            "job.comment = nil",
            "sbatch: error: /etc/slurm/job_submit.lua:1: "
            "bad argument #3 to 'newindex' (string expected, got nil)",
        ),
    ],
)
def test_the_user_sees_the_result_and_messages_of_the_hook(body, stderr):
    ended = Site(job_submit(body)).last
    assert ended.stderr.startswith(stderr) if stderr else not ended.stderr
    assert ended.status == ("error" in stderr)


@pytest.mark.parametrize(
    ("options", "body", "fields", "expected"),
    [
        ("", "job.comment = 5.0", "comment", "5.0"),
        ("--comment=x", 'job.comment = ""', "comment", "nil"),
        ("", 'job.time_limit = "12.9"', "time_limit", "12.0"),
        ("", "job.time_limit = -1 job.cpus_per_task = 65537", "time_limit cpus_per_task", "4294967295.0 1.0"),
        ("-t 5", "job.time_limit = slurm.NO_VAL", "time_limit", "4294967294.0"),
        ("--mem=5", "job.pn_min_memory = slurm.NO_VAL64", "min_mem_per_node", "0.0"),
        ("--mem=5", "job.min_mem_per_cpu = 7", "min_mem_per_node min_mem_per_cpu", "nil 7.0"),
        ("--mem-per-cpu=5", "job.min_mem_per_node = 7", "min_mem_per_node min_mem_per_cpu", "7.0 nil"),
        ("--mem-per-cpu=3000", "", "pn_min_memory-slurm.MEM_PER_CPU", "2048.0"),
        ("-S 1", "job.thread_spec = 2", "core_spec thread_spec", "nil 2.0"),
        ("", "job.site_factor = -5", "site_factor", "-5.0"),
        ("", 'job.gres = "gpu:1,gres/mps"', "tres_per_node", "gres/gpu:1,gres/mps"),
        ("", 'job.tres_per_node = "gpu:1"', "gres", "gpu:1"),
        ("--ntasks-per-gpu=2 -n2 -s", "", "ntasks_per_tres ntasks_per_gpu oversubscribe", "2.0 2.0 1.0"),
        ("-o %j.out -e /e", "", "std_out std_err argv[0]", "/etc/slurm/%j.out /e /etc/slurm/job.sh"),
        ("-p main -A a", "", "bitflags", "402653184.0"),
        ("", "job.environment.A = 1", "environment.A environment.USER environment.B", "1 alice nil"),
        ("", "", "default_account default_qos assoc_qos", "physics normal long,normal"),
        ("", 'job.account = "other"', "default_account default_qos assoc_qos", "physics nil nil"),
    ],
)
def test_the_script_reads_and_writes_fields(options, body, fields, expected):
    script = job_submit(f"{body} {show(*(f'job.{name}' for name in fields.split()))}")
    assert Site(script, f"sbatch {options} job.sh", users=USERS).lua_log == [expected]


def test_writes_reach_the_job():
    body = 'job.admin_comment = "seen" job.min_mem_per_cpu = 200 '
    body += "job.nice = slurm.NICE_OFFSET + 7 job.priority = 0"
    shown = Site(job_submit(body), "sbatch job.sh", "scontrol show job 1").last.stdout
    assert [
        text
        for text in ("AdminComment=seen", "MinMemoryCPU=200M", "Nice=7", "JobHeldUser")
        if text not in shown
    ] == []


def test_the_legacy_globals_exist():
    assert Site(job_submit(show("type(_set_job_req_field)"))).lua_log == ["function"]


@pytest.mark.parametrize("number", ["-1", "-1e300", "1e300", "0/0"])
def test_any_begin_time_can_be_shown(number):
    site = Site(job_submit(f"job.begin_time = {number}"), "sbatch job.sh", "scontrol show job 1")
    assert "EligibleTime=" in site.last.stdout


def test_srun_has_no_environment():
    site = Site(job_submit(f'job.environment.A = "1" {show("job.environment.A", "job.script")}'), "srun true")
    assert site.lua_log == ["nil nil"]
    assert sum("job_desc->environment only accessible for batch jobs." in line for line in site.log) == 2


def test_a_message_logged_during_loading_is_sent_with_the_next_call():
    site = Site(job_submit(top='slurm.log_user("hello")'), "sbatch job.sh", "sbatch job.sh")
    assert [command.stderr for command in site.commands] == ["sbatch: hello\n", ""]


def test_sbatch_tries_again_after_eagain():
    site = Site(job_submit("tries = (tries or 0) + 1 if tries < 3 then return 11 end"))
    assert (site.last.stdout, len(events_of(site.trace, RequestReviewed))) == ("Submitted batch job 1\n", 3)


def test_an_error_in_an_update_is_logged():
    site = Site(job_submit(modify='error("why", 0)'), "sbatch -H job.sh", "scontrol release 1")
    first, second = (line for line in site.log if line.startswith("error: "))
    assert first.startswith("error: job_modify: lua_pcall(0x")
    assert first.endswith(", 4, 1, 0)=LUA_ERRRUN(Runtime error)=why")
    assert second == "error: job_modify/lua: /etc/slurm/job_submit.lua: why"


def test_slurm_jobs_can_miss_a_job_of_the_same_second():
    count = "local n = 0 for _ in pairs(slurm.jobs) do n = n + 1 end " + show("n")
    held = "sbatch -H job.sh"
    site = Site(job_submit(count), held, held, held, {"sleep": 1}, held, held)
    assert site.lua_log == ["0", "1", "1", "1", "4"]  # Waiting does not help until another job changes.


def test_an_update_lists_the_owners_partitions():
    conf = "PartitionName=a Nodes=n1 RootOnly=YES\nPartitionName=b Nodes=n1 AllowGroups=bob\n"
    script = job_submit(modify=show("parts.a and parts.a.flags", "parts.b"))
    steps = ("sbatch -H job.sh", "scontrol hold 1", {"run": "scontrol hold 1", "user": "root"})
    assert Site(script, *steps, conf=conf).lua_log == ["nil nil", "8.0 nil"]


def test_only_its_users_can_use_a_reservation():
    create = "scontrol create reservation ReservationName=r StartTime=now Duration=60 Users=bob Nodes=ALL"
    site = Site(
        job_submit(show("next(slurm.reservations)")),
        create,
        {"run": create, "user": "root"},
        "sbatch --reservation=r job.sh",
        "scontrol show reservation",
        {"run": "scontrol delete ReservationName=r", "user": "root"},
        "sbatch --reservation=r job.sh",
    )
    assert [command.status for command in site.commands] == [1, 0, 1, 0, 0, 1]
    assert "Access denied to requested reservation" in site.commands[2].stderr
    assert "Nodes=n[1-2] NodeCnt=2" in site.commands[3].stdout
    assert site.lua_log == ["r", "nil"]


def test_the_review_has_each_field_that_was_typed_or_set():
    site = Site(job_submit("job.time_limit = 9\njob.user_id = 0\nreturn 1"), "sbatch -t 1:00:00 -G 1 job.sh")
    (review,) = events_of(site.trace, RequestReviewed)
    assert (review.accepted, review.place.line) == (False, 3)
    assert review.fields == (
        FieldReview("time_limit", "--time=1:00:00", "60.0", "9.0", "", Place("job_submit.lua", 1)),
        FieldReview("tres_per_job", "--gpus=1", '"gres/gpu:1"', '"gres/gpu:1"'),
        FieldReview("user_id", "", "1000.0", "1000.0", "0", Place("job_submit.lua", 2)),
    )


def test_diff_lists_the_submissions_whose_verdict_or_fields_changed():
    steps = ("sbatch -H -J a job.sh", "sbatch -H -J b job.sh", "sbatch -H -J c job.sh")
    new = 'if job.name == "a" then return 1 elseif job.name == "b" then job.time_limit = 5 end'
    found = diff(Site(job_submit(), *steps).trace, Site(job_submit(new), *steps).trace)
    assert [
        (change.what, change.before, change.after) for change in found if change.kind == "submission"
    ] == [
        (f"{steps[0]} (slurm_job_submit)", "accepted at job_submit.lua:2", "refused at job_submit.lua:1"),
        (f"{steps[1]} (slurm_job_submit): time_limit", "4294967294 (NO_VAL, not given)", "5"),
    ]
