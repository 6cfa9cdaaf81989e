"""One run: the hosts, Lua states, cluster and plugins, driven by a scenario and a journal."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Literal, Protocol, Self

from workbench.cluster.cluster import Cluster
from workbench.commands.catalog import programs
from workbench.engine.action_queue import ActionQueue, QueuedAction
from workbench.engine.actions import ActionExecutor
from workbench.engine.loading.plan import RunPlan, new_analyser
from workbench.engine.operator import Operator
from workbench.engine.options import RunOptions, RunRequest
from workbench.engine.run_limits import RunLimits
from workbench.engine.scenario.history import RunHistory
from workbench.engine.scenario.invariants import InvariantChecker
from workbench.engine.scenario.runner import ScenarioRunner, microseconds
from workbench.host.machines import Machines
from workbench.host.shell.runner import Shell
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.stubs import LuaStubs
from workbench.lua.slurm_api.functions import ClusterInfo
from workbench.plugins import KINDS
from workbench.sim import NEVER, Sim
from workbench.trace.events import Event, LinesCovered, Place, ProblemFound, RunEnded
from workbench.trace.journal import JournalEntry, ShellResult
from workbench.trace.model import Setup, Trace
from workbench.util.problems import Problem, RuleId

_RELEASED_EVENT = Event()


class RunState(Enum):
    """The state of the run loop.

    `Simulation._perform` moves the run to RUNNING and then to AFTER_ACTION. `Simulation._check_for_end` moves
    it to BLOCKED or FINISHED, and only an action can move it on from there. STOPPED is final.
    """

    RUNNING = auto()
    AFTER_ACTION = auto()  # An action has just taken a step, and the current thread has not moved since.
    BLOCKED = auto()  # The run would be finished, but the user is holding a thread.
    FINISHED = auto()  # The scenario has ended, and `RunEnded` has been recorded.
    STOPPED = auto()  # The run exceeded a limit, or `abort` was called.


_ACTIVE_STATES = (RunState.RUNNING, RunState.AFTER_ACTION)


class Observer(Protocol):
    """Watches a run. `visit` is called at every thread switch, and at each Lua line from `alarm_step` on."""

    @property
    def alarm_step(self) -> int: ...

    def visit(self) -> JournalEntry | None:
        """Return an action for the run to perform at once, or None."""


class Simulation:
    """One run of a `RunPlan`. Many runs can share a plan, which is then parsed and validated only once."""

    def __init__(
        self, plan: RunPlan, journal: Iterable[JournalEntry] = (), options: RunOptions | None = None
    ) -> None:
        self.plan = plan
        self.options = options = options or RunOptions()
        self.header = plan.header(settled=options.settle or bool(plan.scenario.always))
        self.sim = sim = Sim(plan.setup.seed)
        for problem in plan.script_problems:
            sim.record(ProblemFound(problem))
        self.machines = Machines(sim, plan.setup, plan.scenario)
        self.shell = Shell(self.machines, plan.scenario.stubs)
        accounting = plan.accounting.new_state()
        cluster_info = ClusterInfo(plan.cluster_name, accounting.qos_priorities, plan.setup.release)
        self.lua = LuaEnvironment(sim, self.shell, plan.setup.lua, cluster_info)
        self.shell.stubs.lua_handler = LuaStubs(self.lua).answer
        self.cluster = Cluster(sim, self.shell, accounting, plan.setup.release)
        self.shell.programs.update(programs(self.cluster))
        for kind in KINDS:
            kind.attach(self.cluster, self.lua)
        if options.coverage:
            self.lua.coverage.enabled = True

        entries = list(journal)
        shell_results = [entry.action for entry in entries if isinstance(entry.action, ShellResult)]
        self.shell.real_shells.load_recorded(shell_results, options.mark_unrecorded)
        actions = (entry for entry in entries if not isinstance(entry.action, ShellResult))
        self._journal = ActionQueue(
            sim, (QueuedAction(entry.step, entry.time_us, entry.action) for entry in actions)
        )
        timed = sorted(plan.scenario.actions, key=lambda action: action.at)
        self._scenario_actions = ActionQueue(
            sim, (QueuedAction(item.step or 0, microseconds(item.at), item.do, item.line) for item in timed)
        )

        self._analyser = new_analyser(self.header)
        self.history = RunHistory(sim.events, self._analyser)
        self.operator = Operator(self.cluster)
        self.actions = ActionExecutor(
            self.cluster, self.lua, self.operator, self.history, plan.setup.scenario
        )
        self.runner = ScenarioRunner(
            plan, self.cluster, self.operator, self.history, check_expectations=options.expectations
        )
        self.state = RunState.RUNNING
        steps = len(plan.scenario.steps) + len(timed)
        self._limits = RunLimits(sim, self.history, plan.scenario.machine.limits.lines, steps)
        self._invariants = InvariantChecker(plan, self.machines, self.history)
        self._stop_step = NEVER if options.last_step is None else options.last_step + 1
        self._steps_seen = (0, False)
        self._observer: Observer | None = None
        self.released_events = 0  # How many events `release_events` has freed.

    @classmethod
    def from_request(cls, request: RunRequest) -> Self:
        return cls(RunPlan(request.setup), request.journal, request.options)

    def run(self, observer: Observer | None = None) -> None:
        self._observer = observer
        self.sim.between_threads = self.sim.on_alarm = self._on_step
        self.sim.run()

    def abort(self) -> None:
        """Stop the run permanently. If a simulated thread calls this, it does not return."""
        self.state = RunState.STOPPED
        if self.sim.in_thread:
            self.sim.stop_immediately()
        self.sim.stop()

    def close(self) -> None:
        """Unwind the threads. The events that they record while unwinding are not part of the trace."""
        self.sim.events = []
        self.sim.alarm_step, self.sim.on_alarm = NEVER, lambda: None
        self.sim.close()

    def current_place(self) -> Place | None:
        return self.lua.place(self.sim.current)

    @property
    def next_us(self) -> int:
        """The time at which the next thread or queued action is due."""
        return min(self.sim.next_due_us(), self._journal.next_us, self._scenario_actions.next_us)

    @property
    def active(self) -> bool:
        """Whether the run can continue without an action."""
        return self.state in _ACTIVE_STATES

    @property
    def has_pending_journal(self) -> bool:
        return bool(self._journal.items)

    def findings(self) -> list[Problem]:
        return self.history.findings()

    def release_events(self, count: int) -> None:
        """Free the first `count` events after they have been sent. The other events keep their positions."""
        self.history.update()
        self._analyser.index.release_arguments(keep=[ended.call for ended in self.lua.just_ended.values()])
        self.sim.events[self.released_events : count] = [_RELEASED_EVENT] * (count - self.released_events)
        self.released_events = count

    def coverage(self) -> dict[str, dict[int, int]]:
        return {
            file: hits
            for file, hits in self.lua.coverage.hits_by_file().items()
            if file not in self.plan.setup.generated_files
        }

    def record_coverage(self) -> None:
        if self.options.coverage:
            for file, hits in self.coverage().items():
                self.sim.record(LinesCovered(file, hits))

    def _on_step(self) -> None:
        """The body of the run loop. `Sim` calls it between any two threads, and in a thread at an alarm."""
        sim, in_thread = self.sim, self.sim.in_thread
        if self.state is RunState.AFTER_ACTION:
            self.state = RunState.RUNNING
        while item := self._next_action(in_thread):
            self._perform(item)
        alarm_step = self._observer.alarm_step if self._observer else NEVER
        sim.alarm_step = min(
            alarm_step, self._stop_step, self._journal.alarm_step, self._scenario_actions.alarm_step
        )
        if in_thread:
            if sim.current.held and not sim.current.killed:
                sim.sleep(0, "its release")
        elif self.state not in _ACTIVE_STATES:
            if self.state is RunState.BLOCKED:  # No action came to release the thread.
                self._finish("finished", "a thread is held")
            sim.stop()

    def _next_action(self, in_thread: bool) -> QueuedAction | None:
        """Update the state, visit the observer, and return the action that is due, if there is one."""
        if self.sim.step >= self._stop_step:
            self.abort()
            return None
        if not in_thread:
            self._between_threads()
        entry = self._observer.visit() if self._observer else None
        if (
            not (entry or self._journal.items or self._scenario_actions.items)
            or self.state is RunState.STOPPED
        ):
            return None
        if entry:  # A new action replaces the rest of the journal.
            self._journal.items.clear()
            self.shell.real_shells.load_recorded(())  # The recorded results may no longer be true.
            return QueuedAction(entry.step, entry.time_us, entry.action)
        first, second = self._journal, self._scenario_actions
        if not first.is_due_by_step() and (second.is_due_by_step() or second.next_us < first.next_us):
            first, second = second, first
        return first.pop_due() or second.pop_due()

    def _perform(self, item: QueuedAction) -> None:
        """Perform an action. It takes a step of its own, after which the run is at the same place again."""
        self.state = RunState.RUNNING
        self._limits.note_progress()
        self.actions.perform(item)
        self.sim.step += 1
        self.state = RunState.AFTER_ACTION

    def _between_threads(self) -> None:
        """Wake the scenario if its wait is over, and check whether the run has ended or exceeded a limit."""
        sim, runner = self.sim, self.runner
        self._limits.count_thread_switch()
        if self._steps_seen != (seen := (runner.steps_started, runner.thread.done)):
            self._steps_seen = seen
            self._limits.note_progress()
        runner.poll()
        next_us = sim.next_due_us()
        if next_us > sim.now_us and not self._scenario_actions.items:
            self._check_for_end(next_us)
        next_us = self.next_us
        if self.state in _ACTIVE_STATES and (
            limit := self._limits.exceeded_limit(next_us if next_us < NEVER else 0)
        ):
            message = f"The run was stopped because {limit}."
            fix = "Shorten the scenario's waits, or look for a loop that never lets a job end."
            sim.record(
                ProblemFound(Problem(RuleId.LIMIT, message, self.plan.setup.scenario, runner.line, fix))
            )
            self.shell.real_shells.report_unfinished()
            sim.record(RunEnded("limit", limit))
            self.state = RunState.STOPPED

    def _check_for_end(self, next_us: int) -> None:
        """End an `until_idle` step or the whole run if nothing is left to wait for.

        It is called when no thread is due at the current time. `next_us` is when the next one is due.
        """
        runner = self.runner
        if next_us < NEVER and not (runner.thread.done or runner.awaits_idle):
            return
        idle = not self.operator.busy and self.cluster.is_idle()
        waits_for_idle = self.header.settled or runner.awaits_idle
        if not idle and waits_for_idle and next_us < NEVER and not self._limits.will_never_be_idle(next_us):
            return
        if runner.awaits_idle and not runner.thread.held:
            runner.resume()
        elif self._journal.items and not self._journal.is_due_by_step():
            return  # The recorded run went on to a later action, so this one must too.
        elif any(thread.held for thread in self.sim.threads):
            self.state = RunState.BLOCKED
        else:
            self._finish("idle" if idle else "finished")

    def _finish(self, reason: Literal["idle", "finished"], detail: str = "") -> None:
        self._invariants.check(idle=reason == "idle")
        self.shell.real_shells.report_unfinished()
        self.sim.record(RunEnded(reason, detail))
        self.state = RunState.FINISHED


def simulate(
    setup: Setup,
    journal: Iterable[JournalEntry] = (),
    coverage: bool = False,
    settle: bool = True,
    expectations: bool = True,
) -> Trace:
    """Run a setup in this process. Unlike `SupervisedRunner`, it cannot survive a hang inside Lua itself."""
    options = RunOptions(settle=settle, coverage=coverage, expectations=expectations)
    simulation = Simulation(RunPlan(setup), journal, options)
    try:
        simulation.run()
        simulation.record_coverage()
        return Trace(simulation.header, simulation.sim.events, simulation.findings())
    finally:
        simulation.close()
