"""Short labels for a hook and for the place where it runs."""

from functools import cache

from workbench.slurm.declarations import Hook
from workbench.trace.events import CallSkipped, CallStarted
from workbench.trace.index import TraceIndex

_LOCATION_WORDS = ("controller", "node", "job")  # The timeline lane or parent row already shows these.


def controller_process_name(hook: Hook | None) -> str:
    """Return which process runs a hook on the controller's host: slurmctld or a client command."""
    return "client" if hook and hook.client_side else "slurmctld"


def call_location(index: TraceIndex, call: CallStarted | CallSkipped) -> str:
    """Return the name of the node on which a call ran, or the process if it ran on the controller's host."""
    is_controller = (call.host, "slurmctld") in index.daemons
    return controller_process_name(index.hooks.get((call.plugin, call.hook))) if is_controller else call.host


def short_hook_name(index: TraceIndex, plugin: str, hook: str) -> str:
    siblings = tuple(name for kind, name in index.hooks if kind == plugin)
    return _shorten(hook, siblings).removeprefix(f"slurm {plugin} ")


@cache
def _shorten(hook: str, siblings: tuple[str, ...]) -> str:
    """Remove the prefix that all sibling hooks share and the location, which leaves e.g. "async prerun"."""
    words = hook.split("_")
    shared = max(
        count
        for count in range(len(words))
        if all(name.split("_")[:count] == words[:count] for name in siblings)
    )
    del words[: shared if siblings else 0]
    while len(words) > 1 and words[0] in _LOCATION_WORDS:
        del words[0]
    return " ".join(words)
