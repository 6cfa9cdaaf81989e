"""Hooks' names, and where they run, in few words."""

from functools import cache

from workbench.slurm.declarations import Hook
from workbench.trace.events import CallSkipped, CallStarted
from workbench.trace.index import TraceIndex

_PLACE_WORDS = ("controller", "node", "job")  # The lane says as much.


def controller_process_name(hook: Hook | None) -> str:
    """What runs a hook on the controller's host: the daemon and its children, or a user's command."""
    return "client" if hook and hook.client_side else "slurmctld"


def call_location(index: TraceIndex, call: CallStarted | CallSkipped) -> str:
    """A node goes by its name, but that of the controller's host says little."""
    is_controller = (call.host, "slurmctld") in index.daemons
    return controller_process_name(index.hooks.get((call.plugin, call.hook))) if is_controller else call.host


def short_hook_name(index: TraceIndex, plugin: str, hook: str) -> str:
    siblings = tuple(name for kind, name in index.hooks if kind == plugin)
    return _shorten(hook, siblings).removeprefix(f"slurm {plugin} ")


@cache
def _shorten(hook: str, siblings: tuple[str, ...]) -> str:
    """Without what all of a kind's hooks begin with, and without where it runs: "async prerun"."""
    words = hook.split("_")
    shared = max(
        count
        for count in range(len(words))
        if all(name.split("_")[:count] == words[:count] for name in siblings)
    )
    del words[: shared if siblings else 0]
    while len(words) > 1 and words[0] in _PLACE_WORDS:
        del words[0]
    return " ".join(words)
