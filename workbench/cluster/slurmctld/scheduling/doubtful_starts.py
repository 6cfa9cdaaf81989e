"""Reports the accepted jobs that run in the simulation, although a real Slurm can fail to run them."""

from workbench.cluster.model.job import NodeAllocation
from workbench.cluster.model.request import ResourceRequirements
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.scheduling.node_capacity import cpus_per_core


def report_doubtful_start(
    controller: Controller, needs: ResourceRequirements, shares: list[NodeAllocation]
) -> None:
    has_too_few_cpus = needs.cpus_per_node < (needs.tasks_per_node or 1) * needs.cpus_per_task
    if needs.tasks == 1 and has_too_few_cpus and not (needs.exclusive or needs.overcommit):
        controller.report_not_modelled(
            "A job that has one task and a higher --ntasks-per-node starts here, but Slurm may accept it and "
            "never start it. That happens on 25.11 and later, and srun fails on 23.02.",
            "Remove --ntasks-per-node, or request as many tasks.",
        )
    threads, nodes = needs.layout.threads_per_core, (share.node.conf for share in shares)
    if threads and any(
        threads < node.threads_per_core and (cpus_per_core(node) == 1 or not needs.whole_cores)
        for node in nodes
    ):
        controller.report_not_modelled(
            "--threads-per-core is not simulated for steps if the cluster uses CR_CPU or a node's `CPUs` "
            "counts its cores. The job's steps run here, but Slurm may reject them or never start them."
        )
