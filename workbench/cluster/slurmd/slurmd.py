"""slurmd: runs job prologs and epilogs, launches steps and delivers signals."""

from collections.abc import Callable, Iterator
from functools import partial

from workbench.cluster.model.job import Allocation, NodeAllocation
from workbench.cluster.model.node import Node
from workbench.cluster.model.request import SlurmError
from workbench.cluster.model.step import Step
from workbench.cluster.plugin_api.node_plugin import NodeHookFailure
from workbench.cluster.slurmctld import lifecycle, node_admin
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.step_manager import batch_step, close_step, extern_step
from workbench.cluster.slurmd.node_runtime import DEFAULT_SLURMD_TIMEOUT_S, NodeRuntime
from workbench.cluster.slurmd.stepd import FORK_US, Stepd
from workbench.host.process import Process
from workbench.host.process_death import ProcessDied
from workbench.sim import SECOND
from workbench.slurm.linux import SIGCONT, SIGKILL, SIGSTOP, SIGTERM, SIGTSTP
from workbench.trace.events import Cause, DaemonChanged

# The PrologFlags that create an extern step, and those that run the prolog at allocation.
_WITH_EXTERN_STEP = {"contain", "x11", "runinjob"}
_AT_ALLOCATION = {"alloc", "deferbatch", "nohold", "forcerequeueonfail", *_WITH_EXTERN_STEP}


def _run_job_hooks(process: Process, calls: Iterator[NodeHookFailure | None]) -> NodeHookFailure | None:
    """Make the calls of a job prolog or epilog, and return the most severe failure."""
    try:
        return min(filter(None, calls), key=lambda failure: failure.skip_drain, default=None)
    except ProcessDied as death:
        if process.log.daemon == "slurmd":
            raise
        death.record("slurmstepd", "Slurm treats the hook as failed, and drains the node.")
        return NodeHookFailure(death.cause)


class NodeDaemons:
    """The slurmd of every node. They survive restarts of slurmctld, and report to it through `post`."""

    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.sim = controller.sim
        self.runtime = NodeRuntime(controller)
        self._stepds: dict[Step, dict[str, Stepd]] = {}  # The live ones, by step and node name.
        self._failed_to_start: set[Node] = set()
        # Jobs that a DOWN node is still ending, although slurmctld may already have released them.
        self._ending_on_down_nodes: dict[NodeAllocation, Allocation] = {}

    def stepds(self, alloc: Allocation) -> list[Stepd]:
        return [stepd for step in alloc.steps for stepd in self._stepds.get(step, {}).values()]

    def _stepd(self, step: Step, node_name: str) -> Stepd | None:
        return self._stepds.get(step, {}).get(node_name)

    def _handle_request(
        self, alloc: Allocation, node: Node, request: Callable[[], object], name_suffix: str = ""
    ) -> None:
        """Have the node's slurmd handle a request about the job, on a new thread."""
        name = f"slurmd job {alloc.job.id}{name_suffix}"
        self.runtime.spawn_in_slurmd(node, name, request, partial(self._slurmd_died, node))

    def _slurmd_died(self, node: Node, death: ProcessDied) -> None:
        """Let the node's running steps continue without slurmd, until slurmctld sets the node DOWN."""
        controller = self.controller
        timeout_s = controller.conf.number("SlurmdTimeout", DEFAULT_SLURMD_TIMEOUT_S)
        outcome = (
            f"After SlurmdTimeout ({timeout_s} s), Slurm sets the node DOWN, and requeues or fails its jobs."
            if timeout_s
            else "Slurm never sets the node DOWN, because SlurmdTimeout is 0."
        )
        death.record("slurmd", f"No job can start or finish on {node.name}. {outcome}")
        for step in [step for alloc in node.allocations for step in alloc.steps if step.numbered]:
            if step.launch_sent and node.name in step.busy_nodes and not self._stepd(step, node.name):
                self._fail_launch(step, node.name, "SLURM_PROTOCOL_SOCKET_ZERO_BYTES_SENT")
        if timeout_s:
            self.sim.sleep(timeout_s * SECOND, "SlurmdTimeout")
            self.power_off(node)
            controller.post(partial(node_admin.set_not_responding, controller, node, death.cause))

    def _fail_launch(self, step: Step, node_name: str, error_name: str) -> None:
        step.launch_errors += step.launch_error_lines(node_name, str(SlurmError(error_name)))
        self._close_step(step, node_name)

    def start_slurmd(self, node: Node) -> None:
        """Start slurmd on a node. If a plugin fails to load, the node is set DOWN as not responding."""
        if cause := self._try_to_start(node):
            node_admin.set_not_responding(self.controller, node, cause)

    def _try_to_start(self, node: Node) -> Cause | None:
        """Load slurmd's plugins, and return the cause if that fails."""
        self._failed_to_start.discard(node)
        process = self.runtime.new_process(node.name, "slurmd")
        try:
            cause = next(
                filter(None, (plugin.start_slurmd(process) for plugin in self.controller.plugins)), None
            )
        except ProcessDied as death:
            death.record("slurmd", f"slurmd does not start, so {node.name} is DOWN.", "refused")
            cause = death.cause
        else:
            if cause is None:
                return None
            process.log.error("slurmd initialization failed")
            self.sim.record(DaemonChanged(node.name, "slurmd", "refused", cause))
        self.power_off(node)
        self._failed_to_start.add(node)
        return cause

    @property
    def _prolog_at_allocation(self) -> bool:
        return not _AT_ALLOCATION.isdisjoint(self.controller.conf.options("PrologFlags"))

    def launch(self, alloc: Allocation) -> None:
        flags, at_allocation = self.controller.conf.options("PrologFlags"), self._prolog_at_allocation
        alloc.job.has_user_name |= at_allocation
        alloc.awaits_prologs = at_allocation and "nohold" not in flags
        if not _WITH_EXTERN_STEP.isdisjoint(flags):
            self.start_step(extern_step(self.controller, alloc))
        elif at_allocation:
            for share in alloc.by_node.values():
                self._handle_request(alloc, share.node, partial(self._run_prolog, alloc, share))
        if not (alloc.awaits_prologs and "deferbatch" in flags):
            self.start_batch_script(alloc)

    def start_batch_script(self, alloc: Allocation) -> None:
        """Start the batch script, if the job has one and it has not been started yet."""
        # A heterogeneous job runs one script, in its first component, when all components are launched.
        allocations = [job.allocation for job in alloc.job.components] or [alloc]
        deferred = "deferbatch" in self.controller.conf.options("PrologFlags")
        ready = all(each and each.launched and not (deferred and each.awaits_prologs) for each in allocations)
        first = allocations[0]
        if ready and first and first.job.batch and all(step.id != "batch" for step in first.steps):
            self.start_step(batch_step(self.controller, first))

    def start_step(self, step: Step) -> None:
        step.launch_sent = True
        for name in step.tasks:
            share = step.allocation.share_of(name)
            if share.node in self.runtime.powered_off:
                self._close_step(step, name)
            elif share.node in self.runtime.without_slurmd and step.numbered:
                self._fail_launch(step, name, "SLURM_COMMUNICATIONS_CONNECTION_ERROR")
            else:
                self._handle_request(step.allocation, share.node, partial(self._launch_step, step, share))

    def _launch_step(self, step: Step, share: NodeAllocation) -> None:
        name = share.node.name
        plugins, process = self.controller.plugins, self.runtime.new_process(name, "slurmd")
        if self._prolog_at_allocation:
            self._run_prolog(step.allocation, share)
        if errors := next(filter(None, (plugin.check_launch(step, process) for plugin in plugins)), None):
            step.launch_errors += errors
            reason = "slurmd rejected the step"
        elif not self._run_prolog(step.allocation, share):
            step.launch_errors += step.launch_error_lines(name, "Job prolog failed")
            reason = "the job prolog failed"
        elif share.terminating:
            reason = "the job ended before its tasks could start"
        else:
            self._start_stepd(step, share)
            return
        if step.tasks[name]:
            self.runtime.report_skipped("task_prolog", step.allocation, name, reason)
        self._close_step(step, name)

    def _start_stepd(self, step: Step, share: NodeAllocation) -> None:
        stepd = Stepd(self.runtime, step, share, partial(self._close_step, step, share.node.name))
        self._stepds.setdefault(step, {})[stepd.node] = stepd
        stepd.spawn(stepd.run_step, delay_us=FORK_US)

    def _close_step(self, step: Step, node_name: str) -> None:
        self._stepds.get(step, {}).pop(node_name, None)
        close_step(self.controller, step, node_name)
        if step.done:
            self._stepds.pop(step, None)

    def _job_process(self, alloc: Allocation, share: NodeAllocation) -> Process:
        if "runinjob" in self.controller.conf.options("PrologFlags"):
            return self.runtime.new_process(share.node.name, "slurmstepd", f"[{alloc.job.id}.extern] ")
        return self.runtime.new_process(share.node.name, "slurmd")

    def _run_prolog(self, alloc: Allocation, share: NodeAllocation) -> bool:
        """Run the job prolog on the node unless it has already run. Return False if it failed."""
        if not share.prolog and not share.terminating:
            share.prolog = "running"
            process = self._job_process(alloc, share)
            failure = _run_job_hooks(
                process, (plugin.job_prolog(alloc, process) for plugin in self.controller.plugins)
            )
            share.prolog = "failed" if failure else "done"
            self.runtime.progress(share.node).notify()
            self.controller.post(lambda: lifecycle.prolog_done(self.controller, alloc, share, failure))
        self.runtime.progress(share.node).wait_until(lambda: share.prolog != "running")
        return share.prolog != "failed"

    def _send_to_stepds(self, alloc: Allocation, action: Callable[[Stepd], object]) -> None:
        for stepd in self.stepds(alloc):
            if stepd.plugins:
                self._handle_request(alloc, stepd.share.node, partial(action, stepd))

    def signal(self, step: Step, signal: int, deadly: bool) -> None:
        """Send a signal to a step. The batch script receives it directly, without the plugins."""

        def deliver(name: str) -> None:
            if step.id != "batch" and (stepd := self._stepd(step, name)):
                stepd.signal(signal)
            if deadly:
                step.deliver_fatal_signal(name, signal)

        for name in step.tasks:
            self._handle_request(step.allocation, step.allocation.share_of(name).node, partial(deliver, name))

    def suspend(self, alloc: Allocation, suspended: bool) -> None:
        for step in alloc.steps:
            step.suspended = suspended
            step.changed.notify()
        signals = (SIGTSTP, SIGSTOP) if suspended else (SIGCONT,)
        self._send_to_stepds(alloc, lambda stepd: stepd.signal(*signals, pause_us=2 * SECOND))

    def lower_memory(self, alloc: Allocation, memory_mb: int) -> None:
        self._send_to_stepds(alloc, lambda stepd: stepd.lower_memory(memory_mb))

    def terminate(self, alloc: Allocation) -> None:
        for share in alloc.by_node.values():
            if not alloc.launched:
                share.epilog_done = True
                self.runtime.report_skipped(
                    "job_epilog", alloc, share.node.name, "the job ended before it was launched on its nodes"
                )
                continue
            if share.node.down:
                self.stop_waiting_for_epilog(alloc, share)
            if self.responds(share.node) or not share.node.down:
                self._handle_request(alloc, share.node, partial(self._terminate, alloc, share), " end")

    def abort(self, alloc: Allocation, share: NodeAllocation) -> None:
        if alloc.launched and self.responds(share.node):
            self._handle_request(
                alloc, share.node, partial(self._end_job_on_node, alloc, share, SIGKILL), " end"
            )

    def stop_waiting_for_epilog(self, alloc: Allocation, share: NodeAllocation) -> None:
        if share.epilog_done:
            return
        share.epilog_done = True
        if self.responds(share.node):
            self._ending_on_down_nodes[share] = alloc
        else:
            self.runtime.report_skipped(
                "job_epilog", alloc, share.node.name, f"node {share.node.name} is down"
            )

    def _terminate(self, alloc: Allocation, share: NodeAllocation) -> None:
        suspended = any(step.suspended for step in alloc.steps)
        failure = self._end_job_on_node(alloc, share, *((SIGKILL,) if suspended else (SIGCONT, SIGTERM)))
        self._ending_on_down_nodes.pop(share, None)
        self.controller.post(lambda: lifecycle.epilog_done(self.controller, alloc, share, failure))

    def _end_job_on_node(
        self, alloc: Allocation, share: NodeAllocation, *signals: int
    ) -> NodeHookFailure | None:
        """Send the signals to the job's steps, wait for them to end, and run the epilog."""
        name, progress = share.node.name, self.runtime.progress(share.node)
        share.terminating = True
        if not share.prolog:
            self.runtime.report_skipped("job_prolog", alloc, name, f"no step of the job started on {name}")
        progress.wait_until(lambda: share.prolog != "running")

        def steps_here() -> list[Step]:
            return [step for step in alloc.steps if step.launch_sent and name in step.busy_nodes]

        for step in steps_here():
            if stepd := self._stepd(step, name):
                stepd.signal(*signals)
            step.deliver_fatal_signal(name, signals[-1])
        if not progress.wait_until(
            lambda: not steps_here(), self.controller.conf.number("KillWait", 30) * SECOND
        ):
            for step in steps_here():
                if stepd := self._stepd(step, name):
                    stepd.signal(SIGKILL)
                    stepd.kill_tasks(SIGKILL)
            progress.wait_until(lambda: not steps_here())
        process = self._job_process(alloc, share)
        return _run_job_hooks(
            process, (plugin.job_epilog(alloc, process) for plugin in reversed(self.controller.plugins))
        )

    def responds(self, node: Node) -> bool:
        return node not in self.runtime.powered_off and node not in self.runtime.without_slurmd

    def power_off(self, node: Node) -> None:
        self.runtime.powered_off.add(node)
        self.sim.kill_process(node)
        shares = [share for share in self._ending_on_down_nodes if share.node is node]
        for alloc in [*node.allocations, *map(self._ending_on_down_nodes.pop, shares)]:
            for step in alloc.steps:
                if node.name in step.busy_nodes:
                    self._close_step(step, node.name)

    def power_on(self, node: Node, cause: Cause) -> bool:
        if node in self._failed_to_start:
            return self._start_again(node, cause)
        if node in self.runtime.without_slurmd:
            self.power_off(node)  # This also ends the wait for SlurmdTimeout, if it has not expired yet.
            self.runtime.without_slurmd.remove(node)
            self.sim.record(DaemonChanged(node.name, "slurmd", "running", cause))
        self.runtime.powered_off.discard(node)
        return True

    def _start_again(self, node: Node, cause: Cause) -> bool:
        """Start a slurmd whose last start failed. If it fails again, the node is DOWN after SlurmdTimeout."""
        controller = self.controller
        self.runtime.powered_off.discard(node)
        failure = self._try_to_start(node)
        if failure is None:
            self.sim.record(DaemonChanged(node.name, "slurmd", "running", cause))
            return True

        def set_down_again() -> None:
            if not node.responds and not node.down:
                node_admin.set_not_responding(controller, node, failure)

        if timeout_s := controller.conf.number("SlurmdTimeout", DEFAULT_SLURMD_TIMEOUT_S):
            self.sim.spawn(
                "SlurmdTimeout", node.name, partial(controller.post, set_down_again), node, timeout_s * SECOND
            )
        return False
