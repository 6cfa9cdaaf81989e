"""The threads and processes on the compute nodes."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from workbench.cluster.model.job import Allocation
from workbench.cluster.model.node import Node
from workbench.cluster.plugin_api.node_plugin import SkippedPoint
from workbench.cluster.slurmctld.controller import MESSAGE_LATENCY_US, ROOT, Controller, log_level
from workbench.host.process import Log, Process
from workbench.host.process_death import ProcessDied
from workbench.sim import Condition, SimThread, Waits

DEFAULT_SLURMD_TIMEOUT_S = 300


class NodeRuntime:
    """Runs the threads of slurmd and slurmstepd on all nodes, and knows which nodes are powered off."""

    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.sim = controller.sim
        self.powered_off: set[Node] = set()
        self.without_slurmd: set[Node] = set()  # Nodes that are running, but whose slurmd a script has ended.
        self._slurmd_threads: dict[Node, list[SimThread]] = defaultdict(list)
        self._thread_count = 0
        self._progress: dict[Node, Condition] = {}

    @property
    def busy(self) -> bool:
        return self._thread_count > 0

    def spawn(
        self, node: Node, name: str, body: Callable[[], object], delay_us: int = MESSAGE_LATENCY_US
    ) -> SimThread:
        """Start a thread that is killed if its node fails."""

        def run_thread() -> None:
            self._thread_count += 1
            try:
                if node not in self.powered_off:
                    body()
            finally:
                self._thread_ended(node)

        return self.sim.spawn(f"{node.name} {name}", node.name, run_thread, node, self.sim.latency(delay_us))

    def spawn_generator(self, node: Node, name: str, body: Waits[None], delay_us: int) -> SimThread:
        """The same as `spawn`, for a thread that needs little memory while it waits."""
        run_thread = partial(self._run_generator, node, body)
        return self.sim.spawn(f"{node.name} {name}", node.name, run_thread, node, self.sim.latency(delay_us))

    def _run_generator(self, node: Node, body: Waits[None]) -> Waits[None]:
        self._thread_count += 1
        try:
            if node not in self.powered_off:
                yield from body
        finally:
            self._thread_ended(node)

    def _thread_ended(self, node: Node) -> None:
        self._thread_count -= 1
        self.progress(node).notify()
        if not self._thread_count:
            self.controller.changed.notify()

    def spawn_in_slurmd(
        self, node: Node, name: str, body: Callable[[], object], on_death: Callable[[ProcessDied], object]
    ) -> None:
        """Start a thread of the node's slurmd. If a script ends slurmd, all of these threads end."""

        def run_thread() -> None:
            if node in self.without_slurmd:
                return
            threads, current = self._slurmd_threads[node], self.sim.current
            threads.append(current)
            try:
                body()
            except ProcessDied as death:
                self.without_slurmd.add(node)
                for thread in [thread for thread in threads if thread is not current]:
                    self.sim.kill(thread)
                on_death(death)
            finally:
                threads.remove(current)

        self.spawn(node, name, run_thread)

    def progress(self, node: Node) -> Condition:
        if node not in self._progress:
            self._progress[node] = Condition(self.sim, "the job's prolog or steps")
        return self._progress[node]

    def new_process(self, host: str, daemon: str, prefix: str = "") -> Process:
        log = Log(self.sim, host, daemon, log_level(self.controller.conf, "SlurmdDebug"), prefix)
        return Process(host, ROOT, log, self.sim.new_pid() if prefix else 900)

    def report_skipped(self, point: SkippedPoint, alloc: Allocation, host: str, reason: str) -> None:
        for plugin in self.controller.plugins:
            plugin.skipped(point, alloc, host, reason)
