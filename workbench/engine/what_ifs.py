"""The actions that change a paused script: running Lua in it, forcing its result, and slowing it down."""

from collections.abc import Callable

from workbench.engine.scenario.history import RunHistory
from workbench.lua.inspector import LuaInspector
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.sim import SimThread
from workbench.trace.journal import ForceResult, RunLua, SlowCall
from workbench.util.problems import BadInput

Reply = tuple[str, bool]  # A text, and whether it is an error.


class ScriptLocator:
    """Finds the thread and the Lua state of a paused script."""

    def __init__(self, lua: LuaEnvironment, history: RunHistory) -> None:
        self.sim = lua.sim
        self.inspector = LuaInspector(lua)
        self._lua = lua
        self._history = history

    def thread_named(self, name: str) -> SimThread:
        """Return the named thread if it is in a script, and otherwise the current thread."""
        return next((thread for thread in self._lua.activities if thread.name == name), self.sim.current)

    def state_of(self, thread: SimThread) -> int | None:
        """Return the Lua state that a thread is in, or that its call ran in if the call has just ended."""
        pause = self.inspector.pause(thread)
        if not (pause and pause.ended):
            return self.inspector.state_of(thread)
        state = self._history.update().calls[pause.ended.call].state.state
        return state if state in self._lua.states else None


def prepare(scripts: ScriptLocator, action: ForceResult | SlowCall | RunLua) -> Callable[[], Reply]:
    """Return the function that performs a what-if action. Raises BadInput if it is not possible now."""
    inspector = scripts.inspector
    if isinstance(action, RunLua):
        thread = scripts.thread_named(action.thread)
        if (state := scripts.state_of(thread)) is None:
            raise BadInput("No script is paused here.", fix="Step into a hook first.")

        def run() -> Reply:
            result = inspector.execute(state, action.source, action.frame)
            return result.error or "\t".join(value.text for value in result.values), bool(result.error)

        return run
    pauses = map(inspector.pause, scripts.sim.threads)
    if not any(pause and pause.call == action.call and not pause.ended for pause in pauses):
        raise BadInput(f"Call {action.call} is not running.", fix="Step back into it first.")
    if isinstance(action, ForceResult):
        return lambda: _error_reply(inspector.force_result(action.call, action.results))
    if action.extra_us < 0:
        raise BadInput("The delay of a call cannot be negative.")
    return lambda: _error_reply(inspector.slow_call(action.call, action.extra_us))


def _error_reply(text: str) -> Reply:
    return text, bool(text)
