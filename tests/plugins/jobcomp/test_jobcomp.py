"""Behaviour of jobcomp/lua that the recorded conformance cases do not cover."""

from tests.plugins.common.sample_site import Site, jobcomp

IDLE = {"until_idle": True}


def test_a_failed_first_load_is_fatal_and_logged_with_its_own_label():
    log = Site(("jobcomp", "")).log
    assert (
        "error: job_comp/lua: /etc/slurm/jobcomp.lua: missing required function slurm_jobcomp_log_record"
        in log
    )
    assert "fatal: Failed to initialize jobcomp plugin" in log


def test_a_broken_edit_keeps_the_old_script():
    steps = ({"copy": {"from": "broken.lua", "to": "jobcomp.lua"}}, "sbatch job.sh", IDLE)
    site = Site(jobcomp('slurm.log(0, "old")'), *steps, files={"broken.lua": "return 5"})
    assert "error: jobcomp/lua: /etc/slurm/jobcomp.lua: returned 5 on load, using previous script" in site.log
    assert site.lua_log == ["old"]


def test_a_requeued_job_has_two_records_and_one_original_sluid():
    body = 'slurm.log_info("%d %d %s", rec.job_state, rec.restart_cnt, rec.sluid == rec.original_sluid)'
    site = Site(jobcomp(body), "sbatch job.sh", {"sleep": 5}, "scontrol requeue 1", IDLE)
    assert site.lua_log == ["1024 0 true", "32771 1 false"]


def test_accounting_gives_the_account_and_the_qos_but_no_user_name():
    users = {"alice": {"uid": 1000, "accounts": ["physics"], "qos": ["normal"]}}
    body = 'slurm.log_info("%s %s %s %s.", tostring(rec.user_name), rec.account, rec.qos, slurm.jobs or 0)'
    assert Site(jobcomp(body), "sbatch job.sh", IDLE, users=users).lua_log == ["nil physics normal 0."]
