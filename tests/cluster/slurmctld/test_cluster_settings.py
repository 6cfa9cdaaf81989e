"""Tests how the settings of partitions, nodes and node selection change a submission."""

import pytest

from tests.commands.terminal import Terminal

CONF = """\
GresTypes=gpu
DefMemPerCPU=1000
NodeName=c[1-2] Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000
NodeName=g1 CPUs=8 RealMemory=64000 Gres=gpu:4
PartitionName=batch Nodes=c[1-2] Default=YES
PartitionName=down Nodes=c1 State=DOWN MaxMemPerCPU=2000
PartitionName=small Nodes=c1 MaxMemPerNode=8000 DefMemPerCPU=500
PartitionName=capped Nodes=c[1-2] MaxMemPerCPU=2000
PartitionName=admin Nodes=c1 RootOnly=YES
PartitionName=closed Nodes=c1 State=INACTIVE
PartitionName=gpu Nodes=g1 DefCpuPerGPU=2 DefMemPerGPU=8000
"""
NO_NODES = "Requested node configuration is not available"


@pytest.mark.parametrize(
    ("enforced", "options", "error"),
    [
        ("NO", "-p down,batch --mincpus=64", NO_NODES),
        ("NO", "-p batch,down --mincpus=64", ""),
        ("ANY", "-p down,batch -N 8", "Requested partition configuration not available now"),
        ("NO", "-p admin", "Access/permission denied"),
        ("NO", "-p admin,closed -H", ""),
        ("ANY", "-p small,batch --mem=16G", ""),
        ("ALL", "-p batch,small --mem=16G", "Memory required by task is not available"),
        ("NO", "-p capped -N1 -n4 -c8 --mem-per-cpu=8G", NO_NODES),
    ],
)
def test_verdict(enforced, options, error):
    result = Terminal({"slurm.conf": f"EnforcePartLimits={enforced}\n{CONF}"})(f"sbatch {options} job.sh")
    assert (result.status, result.err.partition("failed: ")[2].strip()) == (int(bool(error)), error)


@pytest.mark.parametrize(
    ("setting", "options", "shown"),
    [
        ("", "-p capped --mem=16000 -c2", "MinCPUsNode=8 "),
        ("", "-p capped --mem=16000 -c2", "TresPerTask=cpu=2\n"),
        ("", "-p capped --mem-per-cpu=4000 -c2", "TresPerTask=cpu=4\n"),
        ("", "-p down --mem=16000", "MinCPUsNode=1 "),
        ("", "-p gpu -G1", "CpusPerTres=gpu:2\n"),
        ("", "-p gpu -G1", "MinMemoryTRES=8000M "),
        ("EnforcePartLimits=ALL", "-p batch,small -H", "MinMemoryCPU=500M "),
        ("EnforcePartLimits=ALL", "-p batch,small -H", "ReqTRES=cpu=1,mem=1000M,"),
        ("SelectTypeParameters=CR_Core,CR_ONE_TASK_PER_CORE", "-n 17 -H", "NumNodes=2-17 "),
    ],
)
def test_record_of_a_waiting_job(setting, options, shown):
    terminal = Terminal({"slurm.conf": f"{setting}\n{CONF}"})
    terminal.ok(f"sbatch --begin=now+1hour {options} job.sh")
    assert shown in terminal.ok("scontrol show job 1")


def test_a_job_gets_the_default_memory_of_the_partition_in_which_it_starts():
    terminal = Terminal({"slurm.conf": CONF})
    terminal.ok("salloc --no-shell -p down,small")
    assert "AllocTRES=cpu=2,mem=1000M," in terminal.ok("scontrol show job 1")


def test_squeue_shows_the_memory_for_each_gpu():
    terminal = Terminal({"slurm.conf": CONF})
    terminal.ok("sbatch -H -p gpu -G1 --mem-per-gpu=6G job.sh")
    assert terminal.ok("squeue -h -o %m") == "6G\n"


@pytest.mark.parametrize(("selection", "status"), [("CR_Core_Memory", 0), ("CR_Socket_Memory", 1)])
def test_memory_per_cpu_is_needed_for_all_cpus_that_are_allocated_together(selection, status):
    terminal = Terminal({"slurm.conf": f"SelectTypeParameters={selection}\n{CONF}"})
    assert terminal("sbatch --mem-per-cpu=8G job.sh").status == status


def test_threads_on_a_node_whose_cpus_are_its_cores():
    terminal = Terminal({"slurm.conf": "NodeName=n1 CPUs=16 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2"})
    assert NO_NODES in terminal("sbatch --threads-per-core=2 job.sh").err
    terminal.ok("sbatch --threads-per-core=1 job.sh")
    assert "Slurm may reject them" in terminal.problems[-1].message


@pytest.mark.parametrize(("options", "warns"), [("", True), ("-N1", False)])
def test_a_restricted_first_partition_can_keep_a_job_pending(options, warns):
    terminal = Terminal({"slurm.conf": CONF})
    terminal.ok(f"sbatch -p admin,batch {options} job.sh")
    assert any("PartitionNodeLimit" in problem.message for problem in terminal.problems) == warns
