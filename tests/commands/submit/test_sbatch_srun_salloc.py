"""Tests the commands that submit jobs: sbatch, srun and salloc."""

import pytest

from tests.commands.terminal import FakeJobSubmit


@pytest.mark.parametrize(
    ("words", "fields"),
    [
        ("-N 2 -n 4 -c 2", {"min_nodes": 2, "max_nodes": 2, "min_cpus": 8, "pn_min_cpus": 2}),
        ("-c2", {"tres_per_task": "cpu=2", "num_tasks": None, "min_nodes": None}),
        ("-N1-2", {"min_nodes": 1, "max_nodes": 2, "min_cpus": 1}),
        ("-N2 --ntasks-per-node 3", {"num_tasks": None, "min_cpus": 6}),
        ("-n5 --tasks-per-node=3", {"min_nodes": 2, "max_nodes": None}),
        ("-N2 -n1", {"min_nodes": 1, "max_nodes": 1}),
        ("-w n2,n1,n2", {"req_nodes": "n[1-2]", "min_nodes": 2, "max_nodes": None}),
        ("-t 1:30:01 --mem=1G", {"time_limit": 91, "min_mem_per_node": 1024, "min_mem_per_cpu": None}),
        ("-t0 --mem-per-cpu=1025k", {"time_limit": 0xFFFFFFFF, "min_mem_per_cpu": 2}),
        ("--gres=gpu:2 -G2", {"tres_per_node": "gres/gpu:2", "tres_per_job": "gres/gpu:2"}),
        ("--gpus-per-node a100:1", {"tres_per_node": "gres/gpu:a100:1"}),
        ("--gpus-per-task=1 -c2 -n1", {"tres_per_task": "cpu=2,gres/gpu=1"}),
        ("--tres-per-task=cpu=3", {"cpus_per_task": 3}),
        ("--gres=none", {"tres_per_node": None}),
        ("-L seat --resources seat:1", {"licenses": "seat,seat:1"}),
        ("-H --nice --exclusive --no-requeue", {"priority": 0, "nice": 100, "shared": 0, "requeue": 0}),
        ("--no-requeue --requeue", {"requeue": 1}),
        ("-D /tmp -o a-%j -e none", {"work_dir": "/tmp", "std_out": "/tmp/a-%j", "std_err": "/dev/null"}),
        ("--mail-type=end,FAIL --wckey w", {"other": {"mail_type": 6, "wckey": "w"}}),
        ("--part main --job-n x", {"partition": "main", "name": "x"}),
        ("-t5", {"typed": {"time_limit": "--time=5"}}),
    ],
)
def test_options_become_job_desc(terminal_for, words, fields):
    reviewer = FakeJobSubmit()
    terminal_for(plugins=[reviewer])(f"sbatch {words} job.sh")
    assert {name: getattr(reviewer.requests[0], name) for name in fields} == fields


@pytest.mark.parametrize(
    ("words", "status", "error"),
    [
        ("--foo job.sh", 255, "sbatch: unrecognized option '--foo'"),
        ("-Z job.sh", 255, "sbatch: invalid option -- 'Z'"),
        ("--par job.sh", 255, "sbatch: option '--par' is ambiguous"),
        ("-t", 255, "sbatch: option requires an argument -- 't'"),
        ("--hold=1 job.sh", 255, "sbatch: option '--hold' doesn't allow an argument"),
        ("-t soon job.sh", 255, "sbatch: error: Invalid --time specification"),
        ("-n 0 job.sh", 1, 'sbatch: error: Invalid numeric value "0" for --ntasks.'),
        ("-N 3-2 job.sh", 255, "sbatch: error: Maximum node count 2 is less than minimum node count 3"),
        ("--mem=1 --mem-per-cpu=1 job.sh", 1, "sbatch: fatal: --mem, --mem-per-cpu, and --mem-per-gpu are"),
        ("--gres=fpga job.sh", 1, "sbatch: error: Invalid generic resource (gres) specification"),
        ("--wrap=true job.sh", 1, "sbatch: error: Script arguments not permitted with --wrap option"),
        ("absent.sh", 1, "sbatch: error: Unable to open file absent.sh"),
        ("", 1, "sbatch: error: Batch script is empty!"),
    ],
)
def test_an_invalid_submission_fails_with_slurms_error(terminal, words, status, error):
    answer = terminal(f"sbatch {words}")
    assert (answer.status, answer.out) == (status, "")
    assert answer.err.startswith(error)
    assert not terminal.cluster.jobs


def test_directives_are_read_up_to_the_first_command(terminal_for):
    script = b'#!/bin/sh\n# caf\xe9\n\n#SBATCH\t--comment="a b" -t 5 # why\n'
    script += b"#SBATCH -A\n#SBATCH lab\ntrue\n#SBATCH -J late\n"
    terminal = terminal_for({"my job.sh": script})
    terminal.ok("sbatch -H -t 7 'my job.sh' --not-an-option")
    assert terminal.ok("squeue -h -o '%j|%k|%l|%a'") == "my job.sh|a b|7:00|lab\n"


@pytest.mark.parametrize(
    ("script", "line", "error"),
    [
        (b"#!/bin/sh\ntrue\r\n", 2, "DOS line breaks"),
        (b"\xef\xbb\xbf#!/bin/sh\ntrue\n", 1, "does not look like a batch script"),
        (b"#!/bin/sh\n\n\0\n", 3, "NULL character"),
    ],
)
def test_invisible_characters_are_rejected_with_their_line(terminal_for, script, line, error):
    terminal = terminal_for({"a.sh": script})
    assert error in terminal("sbatch a.sh").err
    assert [(problem.rule, problem.file, problem.line) for problem in terminal.problems] == [
        ("bad-input", "a.sh", line)
    ]


@pytest.mark.parametrize(
    ("script", "status"),  # As recorded on Slurm 22.05.
    [
        pytest.param("#!/bin/sh\r#SBATCH -J named\rsleep 1\r", 2, id="no-such-interpreter"),
        pytest.param("#!/usr/bin/env bash\rsleep 1\r", 127, id="no-such-program"),
        pytest.param("#!/bin/bash -l\rsleep 1\r", 2, id="no-such-option"),
        pytest.param("#!/bin/sh\r" + "hostname\r" * 60, 8, id="interpreter-too-long"),
    ],
)
def test_a_script_with_cr_line_endings_is_accepted_and_fails(terminal_for, script, status):
    terminal = terminal_for({"a.sh": script})
    assert terminal("sbatch --wait a.sh") == (status, "Submitted batch job 1\n", "")
    terminal.sleep(1)
    assert terminal.ok("squeue -h -t all -o '%j %T'") == "a.sh FAILED\n"
    assert [(problem.rule, problem.file, problem.line) for problem in terminal.problems] == [
        ("bad-input", "a.sh", 1)
    ]


def test_an_option_that_is_not_simulated_is_reported_with_its_line(terminal_for):
    terminal = terminal_for({"a.sh": "#!/bin/sh\n#SBATCH -t 5\n#SBATCH --switches=1\n"})
    assert terminal("sbatch --cpu-freq=high a.sh") == (0, "Submitted batch job 1\n", "")
    found = [
        (problem.rule, problem.message.split("`")[1], problem.file, problem.line)
        for problem in terminal.problems
    ]
    assert found == [
        ("not-modelled", "sbatch --switches", "a.sh", 3),
        ("not-modelled", "sbatch --cpu-freq", None, None),
    ]


def test_environment_overrides_the_script_but_not_the_command_line(terminal_for):
    scenario = "machine: {environment: {SBATCH_ACCOUNT: env, SBATCH_QOS: env}}"
    terminal = terminal_for({"a.sh": "#!/bin/sh\n#SBATCH -A file\n"}, scenario=scenario)
    terminal.ok("sbatch -H -q typed a.sh")
    assert terminal.ok("squeue -h -o '%a %q'") == "env typed\n"


@pytest.mark.parametrize(
    ("export", "home", "color"),
    [
        ("ALL,COLOR=blue", True, "blue"),
        ("NONE", False, None),
        ("HOME", True, None),
        ("COLOR=a=b", False, "a=b"),
    ],
)
def test_export_selects_the_jobs_variables(terminal, export, home, color):
    terminal.ok(f"sbatch --export={export} job.sh")
    environment = terminal.cluster.jobs[1].request.environment
    assert ("HOME" in environment, environment.get("COLOR")) == (home, color)


def test_wait_returns_the_status_of_a_script_from_standard_input(terminal):
    assert terminal("sbatch -W --parsable", stdin=b"#!/bin/sh\nexit 3\n") == (3, "1\n", "")


def test_test_only_queues_nothing(terminal):
    assert "2 processors on nodes n[1-2] in partition main" in terminal("sbatch --test-only -N2 job.sh").err
    assert not terminal.cluster.jobs


def test_plugin_messages_are_errors_only_if_the_job_is_rejected(terminal_for):
    terminal = terminal_for(plugins=[FakeJobSubmit(["ESLURM_ACCESS_DENIED"], "one\n\ntwo")])
    rejected = "sbatch: error: Batch job submission failed: Access/permission denied\n"
    assert terminal("sbatch job.sh").err == f"sbatch: error: one\nsbatch: error: two\n{rejected}"
    assert terminal("sbatch job.sh").err == "sbatch: one\nsbatch: two\n"


def test_submission_is_retried_if_the_controller_is_busy(terminal_for):
    reviewer = FakeJobSubmit(["ESLURM_NODES_BUSY"] * 2)
    terminal = terminal_for(plugins=[reviewer])
    notice = "sbatch: Job creation temporarily disabled, retrying\n"
    assert terminal("sbatch --parsable job.sh") == (0, "1\n", notice)
    assert len(reviewer.requests) == 3


@pytest.mark.parametrize(
    ("line", "status", "error", "state"),
    [
        ("srun true", 0, "", "COMPLETED"),
        ("srun -n2 false", 1, "srun: error: n1: tasks 0-1: Exited with exit code 1\n", "FAILED"),
        ("srun -t1 sleep 999", 143, "srun: error: n1: task 0: Terminated\n", "TIMEOUT"),
        ("salloc -N2 srun -n1 true", 0, "salloc: Relinquishing job allocation 1\n", "COMPLETED"),
        ("salloc -N1 srun -N2 true", 1, "srun: error: Only allocated 1 nodes asked for 2\n", "FAILED"),
        ("salloc --no-shell", 0, "salloc: Granted job allocation 1\n", "RUNNING"),
        (
            "srun -H --immediate=5 true",
            1,
            "Unable to allocate resources: Requested nodes are busy",
            "CANCELLED",
        ),
    ],
)
def test_srun_and_salloc_create_a_job_outside_an_allocation(terminal, line, status, error, state):
    answer = terminal(line)
    terminal.sleep(1)
    assert (answer.status, terminal.cluster.jobs[1].state) == (status, state)
    assert error in answer.err


def test_srun_waits_for_nodes(terminal):
    terminal.ok("sbatch -N2 --exclusive job.sh")
    terminal.sleep(5)
    assert terminal("srun true").err == (
        "srun: job 2 queued and waiting for resources\nsrun: job 2 has been allocated resources\n"
    )
    assert terminal.sim.now_us > 100e6


def test_srun_starts_a_step_in_an_existing_job(terminal):
    terminal.ok("salloc -N2 --no-shell")
    assert "Access/permission denied" in terminal("srun --jobid=1 true", "bob").err
    terminal.ok("srun --jobid=1 -w n2 true")
    assert [step.nodes for step in terminal.cluster.jobs[1].allocation.steps] == ["n2"]
