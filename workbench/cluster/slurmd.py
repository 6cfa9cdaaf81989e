"""The nodes' daemons: job prologs, the launch of steps, signals and job epilogs."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from workbench.cluster import lifecycle, node_admin
from workbench.cluster.controller import MESSAGE_US, ROOT, Controller, log_level
from workbench.cluster.job import Run, Share
from workbench.cluster.node import Node
from workbench.cluster.node_plugin import Failure, SkippedPoint
from workbench.cluster.step import Step
from workbench.cluster.stepd import SIGCONT, SIGKILL, SIGSTOP, SIGTERM, SIGTSTP, Stepd
from workbench.cluster.steps import batch_step, close_step, extern_step
from workbench.host.process import Log, Process
from workbench.sim import SECOND, Signal, Thread
from workbench.trace.events import DaemonChanged

# PrologFlags.
_WITH_EXTERN_STEP = {"contain", "x11", "runinjob"}
_AT_ALLOCATION = {"alloc", "deferbatch", "nohold", "forcerequeueonfail", *_WITH_EXTERN_STEP}


def _worst(failures: list[Failure | None]) -> Failure | None:
    return min(filter(None, failures), key=lambda failure: failure.spares_node, default=None)


class Slurmds:
    """All of them. They outlive restarts of the controller, and reach it only by `post`."""

    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.sim = controller.sim
        self._threads = 0
        self._off: set[Node] = set()
        self._progress: dict[Node, Signal] = {}

    @property
    def busy(self) -> bool:
        return self._threads > 0

    def spawn(self, node: Node, name: str, body: Callable[[], object], delay_us: int = MESSAGE_US) -> Thread:
        """A thread that dies with its node."""

        def live() -> None:
            self._threads += 1
            try:
                if node not in self._off:
                    body()
            finally:
                self._threads -= 1
                self.progress(node).notify()
                if not self._threads:
                    self.controller.changed.notify()

        return self.sim.spawn(f"{node.name} {name}", node.name, live, node, self.sim.latency(delay_us))

    def progress(self, node: Node) -> Signal:
        if node not in self._progress:
            self._progress[node] = Signal(self.sim, "the job's prolog or steps")
        return self._progress[node]

    def process(self, host: str, daemon: str, prefix: str = "") -> Process:
        log = Log(self.sim, host, daemon, log_level(self.controller.conf, "SlurmdDebug"), prefix)
        return Process(host, ROOT, log, self.sim.new_pid() if prefix else 900)

    def skip(self, point: SkippedPoint, run: Run, host: str, reason: str) -> None:
        for plugin in self.controller.plugins:
            plugin.skipped(point, run, host, reason)

    def start(self, node: Node) -> None:
        """A node whose slurmd cannot load its plugins never answers."""
        process = self.process(node.name, "slurmd")
        if cause := next(filter(None, (it.start_slurmd(process) for it in self.controller.plugins)), None):
            process.log.error("slurmd initialization failed")
            self.sim.record(DaemonChanged(node.name, "slurmd", "refused", cause))
            self.power_off(node)
            node_admin.set_down(self.controller, node, "Not responding", cause)

    @property
    def _prolog_at_allocation(self) -> bool:
        return not _AT_ALLOCATION.isdisjoint(self.controller.conf.options("PrologFlags"))

    def launch(self, run: Run) -> None:
        flags, everywhere = self.controller.conf.options("PrologFlags"), self._prolog_at_allocation
        run.awaits_prologs = everywhere and "nohold" not in flags
        if not _WITH_EXTERN_STEP.isdisjoint(flags):
            self.start_step(extern_step(self.controller, run))
        elif everywhere:
            for share in run.shares.values():
                self.spawn(share.node, f"slurmd job {run.job.id}", partial(self._prolog, run, share))
        if not (run.awaits_prologs and "deferbatch" in flags):
            self.start_script(run)

    def start_script(self, run: Run) -> None:
        """If the job has one, and it has not been sent yet."""
        if run.job.batch and all(step.id != "batch" for step in run.steps):
            self.start_step(batch_step(self.controller, run))

    def start_step(self, step: Step) -> None:
        step.sent = True
        for name in step.tasks:
            share = step.run.shares[name]
            if share.node in self._off:
                close_step(self.controller, step, name)
            else:
                self.spawn(
                    share.node, f"slurmd job {step.run.job.id}", partial(self._launch_step, step, share)
                )

    def _launch_step(self, step: Step, share: Share) -> None:
        name = share.node.name
        plugins, process = self.controller.plugins, self.process(name, "slurmd")
        if self._prolog_at_allocation:
            self._prolog(step.run, share)
        if refusal := next(filter(None, (it.refuses_launch(step, process) for it in plugins)), None):
            step.launch_errors += refusal
            why = "slurmd refused the step"
        elif not self._prolog(step.run, share):
            step.launch_errors += step.refusal(name, "Job prolog failed")
            why = "the job prolog failed"
        elif share.heard_of_end:
            why = "the job ended before its tasks could start"
        else:
            Stepd(self, step, share).start()
            return
        if step.tasks[name]:
            self.skip("task_prolog", step.run, name, why)
        close_step(self.controller, step, name)

    def _job_process(self, run: Run, share: Share) -> Process:
        if "runinjob" in self.controller.conf.options("PrologFlags"):
            return self.process(share.node.name, "slurmstepd", f"[{run.job.id}.extern] ")
        return self.process(share.node.name, "slurmd")

    def _prolog(self, run: Run, share: Share) -> bool:
        """Run the job prolog unless it has run; False if it failed."""
        if not share.prolog and not share.heard_of_end:
            share.prolog = "running"
            process = self._job_process(run, share)
            failure = _worst([plugin.job_prolog(run, process) for plugin in self.controller.plugins])
            share.prolog = "failed" if failure else "done"
            self.progress(share.node).notify()
            self.controller.post(lambda: lifecycle.prolog_done(self.controller, run, share, failure))
        self.progress(share.node).wait_until(lambda: share.prolog != "running")
        return share.prolog != "failed"

    def _at_daemons(self, run: Run, action: Callable[[Stepd], object]) -> None:
        for stepd in (stepd for step in run.steps for stepd in step.daemons.values() if stepd.plugins):
            self.spawn(stepd.share.node, f"slurmd job {run.job.id}", partial(action, stepd))

    def signal(self, step: Step, signal: int, deadly: bool) -> None:
        """The batch script is signalled directly, past the plugins."""

        def deliver(name: str) -> None:
            if step.id != "batch" and (stepd := step.daemons.get(name)):
                stepd.signal(signal)
            if deadly:
                step.doom(name, signal)

        for name in step.tasks:
            self.spawn(step.run.shares[name].node, f"slurmd job {step.run.job.id}", partial(deliver, name))

    def suspend(self, run: Run, suspended: bool) -> None:
        for step in run.steps:
            step.suspended = suspended
            step.changed.notify()
        signals = (SIGTSTP, SIGSTOP) if suspended else (SIGCONT,)
        self._at_daemons(run, lambda stepd: stepd.signal(*signals, pause_us=2 * SECOND))

    def lower_memory(self, run: Run, memory_mb: int) -> None:
        self._at_daemons(run, lambda stepd: stepd.lower_memory(memory_mb))

    def terminate(self, run: Run) -> None:
        for share in run.shares.values():
            if not run.launched:
                share.epilog_done = True
                self.skip("job_epilog", run, share.node.name, "the job ended before its nodes heard of it")
            elif share.node.down:
                self.give_up(run, share)
            else:
                self.spawn(share.node, f"slurmd job {run.job.id} end", partial(self._terminate, run, share))

    def give_up(self, run: Run, share: Share) -> None:
        if not share.epilog_done:
            share.epilog_done = True
            self.skip("job_epilog", run, share.node.name, f"{share.node.name} is down")

    def _terminate(self, run: Run, share: Share) -> None:
        name, progress = share.node.name, self.progress(share.node)
        share.heard_of_end = True
        if not share.prolog:
            self.skip("job_prolog", run, name, f"no step of the job started on {name}")
        progress.wait_until(lambda: share.prolog != "running")

        def steps_here() -> list[Step]:
            return [step for step in run.steps if step.sent and name in step.busy_nodes]

        for step in steps_here():
            if stepd := step.daemons.get(name):
                stepd.signal(SIGCONT, SIGTERM)
            step.doom(name, SIGTERM)
        if not progress.wait_until(
            lambda: not steps_here(), self.controller.conf.number("KillWait", 30) * SECOND
        ):
            for step in steps_here():
                if stepd := step.daemons.get(name):
                    stepd.signal(SIGKILL)
                    stepd.kill_tasks(SIGKILL)
            progress.wait_until(lambda: not steps_here())
        process = self._job_process(run, share)
        failure = _worst([plugin.job_epilog(run, process) for plugin in reversed(self.controller.plugins)])
        self.controller.post(lambda: lifecycle.epilog_done(self.controller, run, share, failure))

    def power_off(self, node: Node) -> None:
        self._off.add(node)
        self.sim.kill_process(node)
        for run in node.runs:
            for step in run.steps:
                if node.name in step.busy_nodes:
                    close_step(self.controller, step, node.name)

    def power_on(self, node: Node) -> None:
        self._off.discard(node)
