"""Tests with the Slurm in /usr. They are skipped if it is missing or cannot be isolated."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from tests.cli.support import workbench, write
from tests.verify.projects import SCENARIO, project
from workbench.engine.loading.loader import open_path
from workbench.engine.loading.plan import RunPlan
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.host.jail.kernel_keys import KEY_SYSTEM_CALLS
from workbench.util.problems import BadInput
from workbench.verify.players import RealSlurm
from workbench.verify.real import launcher, namespaces
from workbench.verify.verifier import Verifier


@pytest.fixture(scope="module")
def slurm():
    try:
        return RealSlurm.at(Path("/usr"))
    except BadInput as error:
        pytest.skip(str(error))


def verify(folder, files, *options):
    done = workbench("verify", write(folder, files), "--prefix", "/usr", "--json", *options)
    report = json.loads(done.stdout)
    assert report["ok"] == (done.returncode == 0)
    return done.returncode, report["scenarios"][0]


def test_stubs_work_and_the_recorded_results_pass(slurm, tmp_path):
    scenario = """\
stubs:
  commands:
    - {match: ^quota, replies: [{stdout: first}, {stdout: second}]}
    - {match: ^whois, lua: whois.lua}
  modules: {site.rules: rules.lua}
  files: {/etc/site/motd: hello}
steps:
  - run: sbatch job.sh
  - run: sbatch job.sh
  - until: {job: 2, state: COMPLETED, within: 60}
  - expect_call: {hook: slurm_job_submit, count: 2}
"""
    script = """local function output(command) return io.popen(command):read("*a") end
slurm.log_user("%s %s %s %s", output("quota -u"), output("whois bob"), require("site.rules"),
    io.open("/etc/site/motd"):read("*a"))"""
    stubs = {"rules.lua": "return 'strict'", "whois.lua": "return function(c) return c.words[2] end"}
    status, result = verify(tmp_path, project(scenario, script) | stubs, "--record")
    assert (status, result["differences"], result["recorded"]) == (0, [], True)
    assert [part["line"] for part in result["not_compared"]] == [11]
    assert "sbatch: second bob strict hello" in (tmp_path / SCENARIO).read_text()
    assert workbench("check", tmp_path).returncode == 0


def test_steps_run_as_in_the_simulation(slurm, tmp_path):
    scenario = """\
stubs:
  commands: [{match: ^squeue, stdout: stubbed}]
steps:
  - run: SBATCH_JOB_NAME=first sbatch -H job.sh
  - run: squeue -h -o %j
  - until: {job: 1, state: PENDING, within: 5}
"""
    script = """slurm.log_user("%s", io.popen("/usr/bin/squeue"):read("*a"))"""
    status, result = verify(tmp_path, project(scenario, script), "--record")
    assert (status, result["differences"]) == (0, [])
    assert "stdout: first" in (tmp_path / SCENARIO).read_text()
    assert "sbatch: stubbed" in (tmp_path / SCENARIO).read_text()


def test_a_lua_stub_has_no_privileges_and_cannot_disturb_the_reply(slurm, tmp_path):
    scenario = "stubs:\n  commands: [{match: ^whois, lua: whois.lua}]\nsteps:\n  - run: whois\n"
    stub = """return function()
        print("not a reply")
        return io.open("/proc/self/status"):read("*a"):match("CapPrm:%s*(%x+)")
    end"""
    folder = write(tmp_path, project(scenario) | {"whois.lua": stub})
    (outcome,) = slurm.play(RunPlan(open_path(folder)), 60).steps
    assert int(outcome.stdout, 16) == 0


def test_recording_does_not_follow_a_link_out_of_the_project(slurm, tmp_path):
    files, outside = project("steps:\n  - run: sbatch -H job.sh\n"), tmp_path / "outside.yaml"
    outside.write_text(scenario := files.pop(SCENARIO))
    (write(tmp_path / "project", files) / SCENARIO).symlink_to(outside)
    status, result = verify(tmp_path / "project", {}, "--record")
    assert (status, outside.read_text()) == (2, scenario)
    assert "outside the project" in result["error"]["message"]


def test_an_edit_during_the_recording_is_kept(slurm, tmp_path, monkeypatch):
    folder, play = write(tmp_path, project("steps:\n  - run: sbatch -H job.sh\n")), RealSlurm.play

    def edit_and_play(*arguments):
        (folder / SCENARIO).write_text("title: Edited\n")
        return play(*arguments)

    monkeypatch.setattr(RealSlurm, "play", edit_and_play)
    with SupervisedRunner() as runner:
        result = Verifier(slurm, runner, None, None, 60, record=True).verify(folder)
    assert "nothing was recorded" in result.error.message
    assert (folder / SCENARIO).read_text() == "title: Edited\n"


def test_a_difference_is_reported_and_a_long_wait_is_not_compared(slurm, tmp_path):
    scenario = "steps:\n  - run: sbatch -H job.sh\n  - sleep: 3600\n  - run: squeue\n"
    only_real = 'if io.open("/run/workbench/munge.key") then return slurm.ERROR end'
    status, result = verify(tmp_path, project(scenario, only_real))
    first = result["differences"][0]
    assert (status, first["kind"], first["line"], first["real"], first["simulated"]) == (
        1,
        "exit",
        2,
        "1",
        "0",
    )
    assert [part["line"] for part in result["not_compared"]] == [3, 4]


def test_a_script_cannot_reach_the_users_files_or_network(slurm, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = {
            "own file": "cat /etc/slurm/job.sh",
            "read": f"cat {secret}",
            "write system": "touch /usr/lib/new",
            "connect": f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}",
        }
        attempt = (
            """slurm.log_user("{}: %s", io.popen("bash -c '{}' >/dev/null && echo yes || echo no"):read())"""
        )
        script = "\n".join(attempt.format(*pair) for pair in attempts.items())
        script += '\nio.open("/etc/slurm/job.sh", "w"):close()'
        folder = write(tmp_path / "project", project("steps:\n  - run: sbatch -H job.sh\n", script))
        (outcome,) = slurm.play(RunPlan(open_path(folder)), 60).steps
    results = [line.removeprefix("sbatch: ") for line in outcome.stderr.splitlines()]
    assert results == ["own file: yes", "read: no", "write system: no", "connect: no"]
    assert (folder / "job.sh").read_text()


def test_the_cluster_does_not_share_the_users_keyring(slurm, tmp_path):
    namespaces.leave_session_keyring()  # The test process now has a session keyring, as a login does.
    print_keyring = f"perl -e 'print syscall({KEY_SYSTEM_CALLS[os.uname().machine].keyctl}, 0, -3, 0)'"
    own = int(subprocess.check_output(print_keyring, shell=True))
    if own < 0:
        pytest.skip("This machine does not allow kernel keys.")
    folder = write(tmp_path, project(f"steps:\n  - run: {print_keyring}\n"))
    (outcome,) = slurm.play(RunPlan(open_path(folder)), 60).steps
    assert int(outcome.stdout) not in (own, -1)


def test_the_accounts_of_a_scenario_are_in_slurmdbd(slurm, tmp_path):
    if not (Path("/usr/sbin/slurmdbd").exists() and Path("/usr/sbin/mariadbd").exists()):
        pytest.skip("slurmdbd or MariaDB is not installed.")
    scenario = (
        "users:\n  alice: {uid: 1000, accounts: [physics], qos: [high]}\nsteps:\n  - run: sbatch -H job.sh\n"
    )
    script = 'slurm.log_user("%s %s", job.default_account, job.default_qos)'
    status, result = verify(tmp_path, project(scenario, script), "--record")
    assert (status, result["differences"]) == (0, [])
    assert "sbatch: physics high" in (tmp_path / SCENARIO).read_text()


def test_doctor_checks_the_installation(slurm):
    checks = json.loads(workbench("doctor", "--json", "--prefix", "/usr").stdout)["checks"]
    (check,) = (check for check in checks if check["name"] == "verify")
    assert check["works"]
    assert slurm.version in check["detail"]


def test_without_isolation_it_refuses_and_names_the_remedy(slurm, monkeypatch):
    monkeypatch.setattr(launcher.os, "geteuid", lambda: 4_000_000)  # A user who has no subordinate ids.
    with pytest.raises(launcher.IsolationUnavailable, match="/etc/subuid has no range") as refusal:
        RealSlurm.at(Path("/usr"))
    assert "newuidmap" in refusal.value.problem.fix


def test_a_prefix_without_slurm_is_bad_input(tmp_path):
    done = workbench("verify", tmp_path, "--prefix", tmp_path, "--json")
    assert (done.returncode, json.loads(done.stdout)["ok"]) == (2, False)
    assert "sbin/slurmctld" in done.stderr
