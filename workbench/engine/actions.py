"""Performs the actions of a journal, such as console commands and node failures."""

from collections.abc import Callable

from workbench.cluster.cluster import Cluster
from workbench.engine import what_ifs
from workbench.engine.action_queue import QueuedAction
from workbench.engine.loading.plan import is_project_path
from workbench.engine.operator import Operator
from workbench.engine.scenario.history import RunHistory
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.sim import MILLISECOND, SimThread
from workbench.trace import journal
from workbench.trace.events import Journaled, ProblemFound
from workbench.util.problems import BadInput, Problem, RuleId

# A thread that is paused at a line lets other threads run for up to this long, so that a command can finish.
ACTION_WAIT_US = 100 * MILLISECOND


class ActionExecutor:
    """Checks each action, records it in the trace and applies it to the cluster."""

    def __init__(
        self,
        cluster: Cluster,
        lua: LuaEnvironment,
        operator: Operator,
        history: RunHistory,
        scenario_file: str,
    ) -> None:
        self.action_thread: SimThread | None = None  # The thread of the last action, if it needed one.
        self.on_done: Callable[[str, bool], object] | None = None  # Called with the next action's reply.
        self._cluster = cluster
        self._sim = cluster.sim
        self._scripts = what_ifs.ScriptLocator(lua, history)
        self._operator = operator
        self._scenario_file = scenario_file

    def perform(self, item: QueuedAction) -> None:
        sim = self._sim
        sim.now_us = max(sim.now_us, item.time_us)
        try:
            effect = self.prepare(item.action)
        except BadInput as error:
            message = (
                f"An action was skipped because it was not possible at its time. {error.problem.message}"
            )
            file = self._scenario_file if item.line else None
            problem = Problem(RuleId.ACTION_SKIPPED, message, file, item.line, severity="warning")
            sim.record(ProblemFound(problem))
            return
        if item.line is None:
            sim.record(Journaled(item.action))
        on_done, self.on_done, self.action_thread = self.on_done, None, None
        result = None
        try:
            result = effect()
        finally:  # A Lua statement can wait, and its simulated process can be killed in the meantime.
            if on_done:
                on_done(*(result if isinstance(result, tuple) else ("", False)))
        if isinstance(result, SimThread):
            self.action_thread = result
            if sim.in_thread:
                self._yield_to(result)

    def prepare(self, action: journal.Action) -> Callable[[], SimThread | what_ifs.Reply | None]:
        """Return the function that performs the action. Raises BadInput if it is not possible now."""
        operator, machines = self._operator, self._cluster.machines
        match action:
            case journal.RunCommand():
                command = operator.prepare_command(action.line, action.user, "console")
                return lambda: operator.spawn("console", command)
            case journal.RestartController():
                return lambda: operator.spawn("console", lambda: self._cluster.restart(crash=action.crash))
            case journal.FailNode():
                failure = operator.prepare_node_failure(action.node)
                return lambda: operator.spawn("console", failure)
            case journal.SaveFile() if is_project_path(action.file):
                return lambda: machines.replace_project_file(action.file, action.content)
            case journal.SaveFile():
                raise BadInput(f"`{action.file}` is not a path inside the project.")
            case journal.InjectCommandFault():
                return lambda: self._cluster.shell.stubs.inject_fault(action)
            case journal.HoldThread():
                thread = self._thread_to_hold(action)
                return lambda: self._sim.set_held(thread, action.held)
            case journal.ForceResult() | journal.SlowCall() | journal.RunLua():
                return what_ifs.prepare(self._scripts, action)
        raise BadInput(
            "The result of a shell command is recorded by the run. It cannot be given as an action."
        )

    def _thread_to_hold(self, action: journal.HoldThread) -> SimThread:
        for thread in self._sim.threads:
            if thread.name == action.thread and thread.held != action.held:
                return thread
        raise BadInput(f"There is no {'active' if action.held else 'held'} thread named `{action.thread}`.")

    def _yield_to(self, action_thread: SimThread) -> None:
        """Let an action's thread run. The paused thread keeps its locks, as if it had been descheduled."""
        sim, paused = self._sim, self._sim.current

        def waits_for_paused(thread: SimThread) -> bool:
            command = action_thread.command
            is_involved = thread is action_thread or (command is not None and thread.command == command)
            return is_involved and thread.blocked_by is not None and thread.blocked_by() is paused

        paused.paused = True
        for _ in range(ACTION_WAIT_US // MILLISECOND):
            sim.sleep(MILLISECOND, "the debugger")
            if action_thread.done or any(map(waits_for_paused, sim.threads)):
                break
        paused.paused = False
