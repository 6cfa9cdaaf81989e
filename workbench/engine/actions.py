"""What each action of a journal does to a run."""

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

# A thread that is paused at a line stands aside for this long at most, so that a command can be answered.
ACTION_WAIT_US = 100 * MILLISECOND


class ActionExecutor:
    def __init__(
        self, cluster: Cluster, lua: LuaEnvironment, admin: Operator, history: RunHistory, scenario_file: str
    ) -> None:
        self.action_thread: SimThread | None = (
            None  # The thread that carries out the last action, if it needs one.
        )
        self.on_done: Callable[[str, bool], object] | None = None  # Hears the next action's reply.
        self._cluster = cluster
        self._sim = cluster.sim
        self._scripts = what_ifs.ScriptLocator(lua, history)
        self._operator = admin
        self._scenario_file = scenario_file

    def perform(self, item: QueuedAction) -> None:
        sim = self._sim
        sim.now_us = max(sim.now_us, item.time_us)
        try:
            effect = self.prepare(item.action)
        except BadInput as refusal:
            message = f"An action could not be done at its moment. {refusal.problem.message}"
            file = self._scenario_file if item.line else None
            sim.record(
                ProblemFound(Problem(RuleId.ACTION_SKIPPED, message, file, item.line, severity="warning"))
            )
            return
        if item.line is None:
            sim.record(Journaled(item.action))
        on_done, self.on_done, self.action_thread = self.on_done, None, None
        result = None
        try:
            result = effect()
        finally:  # A Lua statement may wait, and its process die meanwhile.
            if on_done:
                on_done(*(result if isinstance(result, tuple) else ("", False)))
        if isinstance(result, SimThread):
            self.action_thread = result
            if sim.in_thread:
                self._yield_to(result)

    def prepare(self, action: journal.Action) -> Callable[[], SimThread | what_ifs.Reply | None]:
        """Changes nothing yet. Raises BadInput if the action cannot be done here and now."""
        admin, machines = self._operator, self._cluster.machines
        match action:
            case journal.RunCommand():
                command = admin.prepare_command(action.line, action.user, "console")
                return lambda: admin.spawn("console", command)
            case journal.RestartController():
                return lambda: admin.spawn("console", lambda: self._cluster.restart(crash=action.crash))
            case journal.FailNode():
                failure = admin.prepare_node_failure(action.node)
                return lambda: admin.spawn("console", failure)
            case journal.SaveFile() if is_project_path(action.file):
                return lambda: machines.replace_project_file(action.file, action.content)
            case journal.SaveFile():
                raise BadInput(f"`{action.file}` is not a file of the project.")
            case journal.InjectCommandFault():
                return lambda: self._cluster.shell.stubs.inject_fault(action)
            case journal.HoldThread():
                thread = self._thread_to_hold(action)
                return lambda: self._sim.set_held(thread, action.held)
            case journal.ForceResult() | journal.SlowCall() | journal.RunLua():
                return what_ifs.prepare(self._scripts, action)
        raise BadInput("Only a run itself can give a shell's answer.")

    def _thread_to_hold(self, action: journal.HoldThread) -> SimThread:
        for thread in self._sim.threads:
            if thread.name == action.thread and thread.held != action.held:
                return thread
        raise BadInput(f"No thread `{action.thread}` is {'going on' if action.held else 'held'}.")

    def _yield_to(self, errand: SimThread) -> None:
        """The paused thread keeps its locks, as if the kernel had given its processor to another."""
        sim, me = self._sim, self._sim.current

        def waits_for_me(thread: SimThread) -> bool:
            serves = thread is errand or (errand.command is not None and thread.command == errand.command)
            return serves and thread.blocked_by is not None and thread.blocked_by() is me

        me.paused = True
        for _ in range(ACTION_WAIT_US // MILLISECOND):
            sim.sleep(MILLISECOND, "the debugger")
            if errand.done or any(map(waits_for_me, sim.threads)):
                break
        me.paused = False
