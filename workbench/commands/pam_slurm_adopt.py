"""Simulates an ssh login to a node, which pam_slurm_adopt adds to the extern step of the user's job."""

from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.command_line import COMMON_FLAGS, FlagSet

FLAGS = FlagSet(COMMON_FLAGS, "NODE")


def main(command: CommandInvocation) -> None:
    controller = command.controller
    _, words = FLAGS.parse(command)
    node = controller.nodes.by_name.get(words[0]) if len(words) == 1 else None
    if node is None:
        command.fail("name one node of the cluster")
    stepds = [
        stepd
        for allocation in node.allocations
        if allocation.job.user.uid == command.user.uid
        for stepd in command.cluster.slurmds.stepds(allocation)
        if stepd.step.id == "extern" and stepd.node == node.name and stepd.phase == "running"
    ]
    if not stepds:
        command.abort("Access denied by pam_slurm_adopt: you have no active jobs on this node")
    pid, adopted = controller.sim.new_pid(), []

    def adopt() -> None:
        adopted.append(all(plugin.adopt(pid) for plugin in stepds[-1].plugins))

    controller.sim.join(
        command.cluster.slurmds.runtime.spawn(node, "sshd", lambda: stepds[-1].run_in_stepd(adopt))
    )
    if not any(adopted):
        command.abort("Failed to adopt process into cgroup, denying access")
    command.print(str(pid))
