"""Tests the #PBS and #BSUB lines of batch scripts. The results were recorded on Slurm 26.11.0-0rc1."""

import pytest

from tests.commands.terminal import FakeJobSubmit, Terminal


def submit(lines, options=""):
    reviewer = FakeJobSubmit()
    result = Terminal({"job.sh": f"#!/bin/sh\n{lines}\n"}, [reviewer])(f"sbatch {options} job.sh")
    return result, reviewer.requests


@pytest.mark.parametrize(
    ("lines", "fields"),
    [
        ("true\n#PBS -N late", {"name": "late"}),
        ("#PBS -l select=1\n#SBATCH -N2", {"min_nodes": 1}),
        ("#SBATCH --ignore-pbs\n#PBS -N x", {"name": "job.sh"}),
        ("#PBS -l nodes=n1+n2:ppn=2", {"req_nodes": "n[1-2]", "num_tasks": 2}),
        (
            "#PBS -l nodes=1:ppn=2:gpus=1,walltime=10:00,mem=1gb",
            {"num_tasks": 2, "tres_per_node": "gres/gpu:1", "time_limit": 10, "min_mem_per_node": 1024},
        ),
        (
            "#PBS -l select=2:ncpus=8:mpiprocs=2:mem=4gb",
            {"min_nodes": 2, "cpus_per_task": 4, "ntasks_per_node": 2, "min_mem_per_node": 4096},
        ),
        ("#PBS -l pmem=1gb,vmem=2gb", {"min_mem_per_node": None}),
        ("#PBS -W depend=afterok:1 -p 5 -h", {"dependency": "afterok:1", "nice": 5, "priority": 0}),
        ("#PBS -m abe -j oe", {"mail_type": 7}),
        ("#BSUB -n 2,4 -M 2000 -x\n#PBS -N x", {"num_tasks": 4, "min_mem_per_cpu": 2, "name": "job.sh"}),
    ],
)
def test_directives_become_fields(lines, fields):
    _, (request,) = submit(lines)
    assert {name: request.get(name) for name in fields} == fields


def test_the_command_line_overrides_them():
    _, (request,) = submit("#PBS -N script", "-J typed")
    assert request.name == "typed"


@pytest.mark.parametrize(
    ("lines", "status", "error"),
    [
        ("#PBS -X", 1, "Unrecognized command line parameter ?"),
        ("#PBS foo", 1, "Invalid argument: foo"),
        ("#PBS -l walltime=x", 255, "Invalid --time specification"),
    ],
)
def test_an_invalid_directive_is_rejected(lines, status, error):
    result, requests = submit(lines)
    assert (result.status, result.err.splitlines()[-1], requests) == (status, f"sbatch: error: {error}", [])
