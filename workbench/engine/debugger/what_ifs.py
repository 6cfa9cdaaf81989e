"""The actions that reach into a Lua state."""

from collections.abc import Callable

from workbench.engine.debugger.evaluation import Evaluator
from workbench.trace.journal import ForceResult, RunLua, SlowCall
from workbench.trace.problems import BadInput

Reply = tuple[str, bool]  # A text, and whether it is an error.


def prepare(evaluator: Evaluator, action: ForceResult | SlowCall | RunLua) -> Callable[[], Reply]:
    inspector = evaluator.inspector
    if isinstance(action, RunLua):
        thread = evaluator.thread_named(action.thread)
        if (state := evaluator.state_of(thread)) is None:
            raise BadInput("No script is paused here.", fix="Step into a hook first.")

        def run() -> Reply:
            result = inspector.execute(state, action.source, action.frame)
            return result.error or "\t".join(value.text for value in result.values), bool(result.error)

        return run
    pauses = map(inspector.pause, evaluator.sim.threads)
    if not any(pause and pause.call == action.call and not pause.ended for pause in pauses):
        raise BadInput(f"Call {action.call} is not running.", fix="Step back into it first.")
    if isinstance(action, ForceResult):
        return lambda: _complaint(inspector.force_result(action.call, action.results))
    if action.extra_us < 0:
        raise BadInput("A call cannot be made faster.")
    return lambda: _complaint(inspector.slow_call(action.call, action.extra_us))


def _complaint(text: str) -> Reply:
    return text, bool(text)
