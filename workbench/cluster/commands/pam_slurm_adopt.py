"""The workbench's stand-in for an ssh login to a node, which joins the extern step of the user's job."""

from workbench.cluster.commands.flags import COMMON, FlagSet
from workbench.cluster.commands.invocation import Invocation

FLAGS = FlagSet(COMMON, "NODE")


def main(call: Invocation) -> None:
    controller = call.controller
    _, words = FLAGS.read(call)
    node = controller.nodes.by_name.get(words[0]) if len(words) == 1 else None
    if node is None:
        call.fail("name one node of the cluster")
    daemons = [
        stepd
        for run in node.runs
        if run.job.user.uid == call.user.uid
        for stepd in call.cluster.slurmds.stepds(run)
        if stepd.step.id == "extern" and stepd.node == node.name and stepd.phase == "running"
    ]
    if not daemons:
        call.abort("Access denied by pam_slurm_adopt: you have no active jobs on this node")
    pid, adopted = controller.sim.new_pid(), []

    def adopt() -> None:
        adopted.append(all(plugin.adopt(pid) for plugin in daemons[-1].plugins))

    controller.sim.join(call.cluster.slurmds.runtime.spawn(node, "sshd", adopt))
    if not any(adopted):
        call.abort("Failed to adopt process into cgroup, denying access")
    call.print(str(pid))
