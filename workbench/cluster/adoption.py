"""`pam_slurm_adopt NODE`: the workbench's stand-in for a user's ssh login to a node of their job."""

from workbench.cluster.controller import Controller
from workbench.host.process import Completed, Process


def adopt_login(controller: Controller, process: Process, words: list[str], _stdin: bytes) -> Completed:
    node = controller.nodes.by_name.get(words[1]) if len(words) == 2 else None
    if node is None:
        return Completed(2, stderr=b"usage: pam_slurm_adopt NODE\n")
    daemons = [
        stepd
        for run in node.runs
        for step in run.steps
        if step.id == "extern" and run.job.user.uid == process.user.uid
        if (stepd := step.daemons.get(node.name)) and stepd.phase == "running"
    ]
    if not daemons:
        return Completed(
            1, stderr=b"Access denied by pam_slurm_adopt: you have no active jobs on this node\n"
        )
    pid, adopted = 1000 + controller.sim.next_id("pid"), []

    def adopt() -> None:
        adopted.append(all(plugin.adopt(pid) for plugin in daemons[-1].plugins))

    controller.sim.join(controller.cluster.slurmds.spawn(node, "sshd", adopt))
    if not any(adopted):
        return Completed(1, stderr=b"Failed to adopt process into cgroup, denying access\n")
    return Completed(stdout=f"{pid}\n".encode())
