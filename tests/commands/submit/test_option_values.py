"""Tests unusual option values, and srun inside a job. The results were recorded on Slurm 26.11.0-0rc1."""

import pytest

from tests.commands.terminal import FakeJobSubmit, Terminal


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ("-b 4pm", "Invalid time specification (pos=1): 4pm"),
        ("-b now+1h", "Invalid time specification (pos=4): now+1h"),
        ("-b 2035-13-01", "Invalid time specification (pos=5): 2035-13-01"),
        ("-N 1-", "sbatch: error: Maximum node count -1 is less than minimum node count 1"),
        ("--mem=2GiB", "sbatch: error: Invalid --mem specification"),
        ("--gpu-bind=foo", "sbatch: error: Invalid --gpu-bind argument: foo"),
        ("--gpu-freq=foo", "sbatch: error: Invalid --gpu-freq argument: gpu:foo"),
        ("--mem-bind=x", 'sbatch: error: unrecognized --mem-bind argument "x"'),
        ("--acctg-freq=x", "sbatch: error: Invalid --acctg-freq specification: x"),
        ("--profile=x", "sbatch: error: invalid --profile=x option"),
        ("--uid=0", "sbatch: error: --uid only permitted by root user"),
    ],
)
def test_an_invalid_value_is_rejected(terminal, options, error):
    result = terminal(f"sbatch {options} job.sh")
    assert (result.status, result.err.splitlines()[0]) == (255, error)


@pytest.mark.parametrize(
    "options", ["-N 1,2", "-N -2", "-b 1/2", "-b 123135", "--exclusive=", "--profile=all"]
)
def test_an_unusual_value_is_accepted(terminal, options):
    assert terminal.ok(f"sbatch --parsable {options} job.sh") == "1\n"


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("-N2 -n4 srun -n1", 0, "srun: warning: can't run 1 processes on 2 nodes, setting nnodes to 1"),
        ("-N2 -n6 srun -N1", 1, "More processors requested than permitted"),
        ("-N2 -n4 srun -O -n8", 0, "Relinquishing"),
        ("-N2 --ntasks-per-node=2 srun --ntasks-per-node=1", 0, "Ignoring --ntasks-per-node."),
        ("-n2 -c2 srun -c4", 1, "Job step's --cpus-per-task value exceeds that of job (4 > 2)."),
        ("-n1 srun --gres=gpu:1", 1, "Invalid generic resource (gres) specification"),
        ("-n1 srun -b now+1hour", 0, "--begin is ignored because nodes are already allocated."),
        ("-D /nosuch", 1, "salloc: error: chdir(/nosuch): No such file or directory"),
    ],
)
def test_a_command_inside_an_allocation(terminal, line, status, message):
    result = terminal(f"salloc {line} true")
    assert result.status == status
    assert message in result.err


def test_the_submit_directory_is_not_the_working_directory(terminal):
    terminal.ok("sbatch -D /tmp job.sh")
    terminal.run_on_thread(lambda: terminal.sim.sleep(5_000_000, "the job's start"))
    (batch, *_) = terminal.cluster.controller.jobs[1].allocation.steps
    assert batch.request.environment["SLURM_SUBMIT_DIR"] == "/etc/slurm"


@pytest.mark.parametrize(("program", "status"), [("true", 2), ("sleep 0", 2), ("/bin/true", 0)])
def test_a_task_without_an_environment_needs_the_path_of_its_program(terminal, program, status):
    result = terminal(f"srun --export=NONE {program}")
    assert result.status == status
    assert (f"error: execve(): {program.split()[0]}: No such file or directory" in result.err) == bool(status)


@pytest.mark.parametrize(
    ("setting", "argv"),
    [
        ("", ("/bin/bash",)),
        (
            "LaunchParameters=use_interactive_step",
            ("/bin/sh", "-c", "srun --interactive --preserve-env --pty $SHELL"),
        ),
    ],
)
def test_the_default_command_of_salloc_does_not_depend_on_the_shell_variable(setting, argv):
    reviewer = FakeJobSubmit()
    terminal = Terminal({"slurm.conf": setting}, [reviewer])
    terminal.variables = {"SHELL": "/bin/zsh"}
    terminal.ok("salloc")
    assert reviewer.requests[0].argv == argv
