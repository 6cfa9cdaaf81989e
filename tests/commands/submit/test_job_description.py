"""Tests how sbatch, srun and salloc check their options and derive the job description from them."""

import shlex

import pytest

from tests.commands.submit.test_sbatch_srun_salloc import FakeJobSubmit
from tests.commands.terminal import FILES


@pytest.fixture
def submit(terminal_for):
    """Run a command line that may start with variables. Return its output, and the fields of its request."""

    def run(line, conf=""):
        words = shlex.split(line)
        start = next(index for index, word in enumerate(words) if "=" not in word)
        reviewer = FakeJobSubmit(["ESLURM_ACCESS_DENIED"])
        terminal = terminal_for({"slurm.conf": conf + FILES["slurm.conf"]}, [reviewer])
        terminal.variables = dict(word.split("=", 1) for word in words[:start])
        output = terminal([*words[start:], "job.sh"])
        if not reviewer.requests:
            return output, None
        request = reviewer.requests[0]
        fields = {name: getattr(request, name) for name in request.__struct_fields__}
        return output, fields | request.other | request.environment

    return run


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("SBATCH_MEM_PER_NODE=2G sbatch --mem-per-cpu=5", {"min_mem_per_node": None, "min_mem_per_cpu": 5}),
        ("SBATCH_EXCLUSIVE= sbatch -s", {"shared": 1}),
        ("SBATCH_OVERCOMMIT=yes sbatch -n4", {"min_cpus": 1}),
        ("SBATCH_OVERCOMMIT=0 sbatch -n4", {"min_cpus": 4}),
        ("SLURM_NPROCS=2 SLURM_NTASKS=3 srun", {"num_tasks": 3}),
        ("SLURM_CPUS_PER_TASK=2 srun -G1 --cpus-per-gpu=3", {"tres_per_task": None, "min_cpus": 3}),
        ("SBATCH_TRES_PER_TASK=cpu=2 sbatch -c3", {"tres_per_task": "cpu=3", "cpus_per_task": 3}),
        ("SALLOC_GPUS_PER_NODE=2 salloc -D /tmp", {"tres_per_node": "gres/gpu:2", "work_dir": "/etc/slurm"}),
        ("sbatch -N2 -B 2:2", {"num_tasks": 8, "sockets_per_node": 2, "threads_per_core": None}),
        ("srun -N2 -B 2:2", {"num_tasks": None, "min_cpus": 2}),
        ("sbatch --hint=memory_bound --threads-per-core=2", {"cores_per_socket": None}),
        ("SBATCH_THREADS_PER_CORE=2 sbatch --hint=nomultithread", {"threads_per_core": 1}),
        ("srun -w n[1-2] -n1", {"req_nodes": "n1", "min_nodes": 1, "max_nodes": 1}),
        ("sbatch -G4 --gpus-per-node=2", {"min_nodes": 2, "max_nodes": 2}),
        ("sbatch -G2 -N1-4", {"max_nodes": 2}),
        ("sbatch -G2 --ntasks-per-gpu=3", {"num_tasks": 6, "SLURM_NTASKS": None}),
        ("sbatch -G4 --gpus-per-task=2 --cpus-per-gpu=3", {"num_tasks": 2, "cpus_per_task": 6}),
        ("sbatch -n1 --gpus-per-task=a100:2", {"tres_bind": "gres/gpu:per_task:2"}),
        ("sbatch --gres=fpga:0", {"tres_per_node": "gres/fpga:0"}),
        ("sbatch --cpu-freq=high", {"cpu_freq_max": 0x80000003, "cpu_freq_gov": 0x80800000}),
        ("sbatch --cpu-freq=1000-2000:perf", {"cpu_freq_min": 1000, "cpu_freq_gov": 0x82000000}),
        ("sbatch --switches=1@10:00", {"req_switch": 1, "wait4switch": 600}),
        ("sbatch --switches=1@10:00 --switches=2", {"req_switch": 2, "wait4switch": 600}),
        ("SLURM_MEM_PER_NODE=1 srun --mem-per-cpu=5", {"min_mem_per_node": None, "min_mem_per_cpu": 5}),
        ("sbatch -D . -o out", {"std_out": "/etc/slurm/./out", "argv": ("/etc/slurm/./job.sh",)}),
        ("sbatch -D /tmp", {"argv": ("job.sh",), "SLURM_SUBMIT_DIR": "/etc/slurm"}),
        ("sbatch --export=NONE", {"USER": None, "SLURM_EXPORT_ENV": "NONE", "SLURM_GET_USER_ENV": "1"}),
        ("sbatch --export=NIL", {"SLURM_EXPORT_ENV": "NIL", "SLURM_GET_USER_ENV": None}),
        ("sbatch -m '*:*,Pack'", {"SLURM_DISTRIBUTION": "block:cyclic,pack"}),
    ],
)
def test_job_submit_sees_the_derived_values(submit, line, expected):
    output, fields = submit(line)
    assert fields, output.err
    assert {name: fields.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("line", "status", "error"),
    [
        ("sbatch --gres=gpu:1 --gpus-per-node=1", 1, "--gpus-per-node and --gres=gpu are mutually exclusive"),
        ("SBATCH_MEM_PER_CPU=1 SBATCH_MEM_PER_NODE=1 sbatch", 1, "and SLURM_MEM_PER_NODE are mutually"),
        ("sbatch --ntasks-per-gpu=1 --ntasks-per-node=1", 1, "--ntasks-per-node is mutually exclusive"),
        ("SLURM_MEM_PER_CPU=1 SLURM_MEM_PER_NODE=1 srun", 1, "and SLURM_MEM_PER_NODE are mutually"),
        ("sbatch --ntasks-per-gpu=2", 1, "--ntasks-per-tres needs either a GRES GPU specification"),
        ("sbatch -c2 --tres-per-task=cpu=2", 1, "You can not have --tres-per-task=cpu= and --cpus-per-task"),
        ("sbatch -c2 -G1 --cpus-per-gpu=2", 1, "and --cpus-per-gpu are mutually exclusive"),
        ("sbatch --tres-per-task=mem=1", 1, "Invalid TRES for --tres-per-task: mem"),
        ("salloc --mem-per-gpu=1G", 1, "Requested mem_per_tres=gres/gpu:1024 but did not request any GPU."),
        ("sbatch -G3 --gpus-per-node=2", 1, "--gpus is not multiple of --gres=gpu/--gpus-per-node"),
        ("sbatch --gpus-per-socket=1", 1, "--gpus-per-socket option requires --sockets-per-node"),
        ("sbatch -G1 --gres=gpu:a100:1", 1, "Invalid GRES specification (with and without type"),
        ("sbatch --gres=gpu:a100:x", 1, "Invalid Trackable RESource (TRES) specification"),
        ("sbatch --hint=fast", 1, 'unrecognized --hint argument "fast"'),
        ("sbatch -N3 --segment=2", 1, "--segment=2 does not fit the job size (3)"),
        ("sbatch -N2 -n2 -m plane=2", 1, "Too few processes for the requested {plane,node} distribution"),
        ("sbatch -b now+2hours --deadline=now+1hour", 1, "Incompatible begin and deadline"),
        ("srun --pty -o out", 1, "--error/--input/--output are incompatible with --pty"),
        ("sbatch --signal=WINCH", 255, "Invalid --signal specification"),
        ("sbatch -m random", 255, "Invalid --distribution specification"),
        ("sbatch --gres-flags=bind", 255, "Invalid --gres-flags specification: bind"),
        ("sbatch --cpu-freq=powersave", 255, "governor of powersave is not allowed in slurm.conf"),
    ],
)
def test_the_command_rejects_the_request_before_job_submit(submit, line, status, error):
    output, fields = submit(line)
    assert (output.status, fields) == (status, None)
    assert error in output.err


def test_slurm_conf_decides_which_governors_are_allowed(submit):
    _, fields = submit("sbatch --cpu-freq=powersave", "CpuFreqGovernors=PowerSave\n")
    assert fields["cpu_freq_gov"] == 0x81000000
