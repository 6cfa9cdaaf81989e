"""Rules for scripts that end the process in which they run, with `os.exit` or a Lua panic."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from workbench.findings.context import Handlers
from workbench.findings.rule import EventRule, join_sentences
from workbench.findings.rules.failures import error_text
from workbench.findings.source.environment import GLOBALS
from workbench.findings.source.facts import LibraryCall, ScriptFacts, SourceSite
from workbench.slurm.releases import Behaviour
from workbench.trace import events as ev
from workbench.util.problems import Problem, RuleId
from workbench.util.text import join_truncated

_EXIT_FIX = "Return a code instead of calling `os.exit`."
PANIC_FIX = "Make `__index` return nil for the names that Slurm reads, instead of raising an error."
_ENDINGS = {
    "panic": ("aborted", PANIC_FIX),
    "crash": ("crashed", Behaviour.ASSOC_QOS_CRASHES_WITHOUT_ASSOCIATION.value.fix),
}


class ProcessDeathRule(EventRule):
    """Reports each process that a script has ended."""

    def handlers(self) -> Handlers:
        return {ev.DaemonChanged: self._daemon_changed}

    def _daemon_changed(self, event: ev.DaemonChanged) -> None:
        if (failure := event.failure) is None:
            return
        panicked = failure.kind == "panic"
        verb, fix = _ENDINGS.get(failure.kind, ("exited", _EXIT_FIX))
        message = join_sentences(
            f"The {event.daemon} process on {event.host} {verb}, because {event.cause.text}.",
            f"The error was: {error_text(failure)}." if panicked else "",
            event.consequence,
        )
        call, place = self.context.call(event.cause.call), failure.place
        self.context.report(
            Problem(
                RuleId.PROCESS_DIED,
                message,
                place.file if place else None,
                place.line if place else None,
                fix,
                "note" if event.state == "stopped" else "error",
                event.cause.call,
                call.job if call else None,
            )
        )


def exit_calls(script: ScriptFacts) -> Iterator[Problem]:
    """Find calls of `os.exit` that end a daemon or a task."""
    if script.mentions("fork"):  # The call may be meant for the script's own child process.
        return
    # A script can end with tests that run only outside Slurm.
    may_run_standalone = "slurm" in script.tested_names or any(
        map(script.mentions, ("arg", "getenv", "getlocal"))
    )
    for call in script.calls:
        if call.name != "os.exit":
            continue
        hook = script.hook(call.hook) if call.hook else None
        if hook and not hook.client_side and hook.state != "child":
            message = f"{hook.name} runs in {hook.runs_in}, and `os.exit` ends that whole process."
        elif not hook and _is_top_level(call.site.node) and not may_run_standalone:
            message = "`os.exit` ends the whole Slurm process that is loading the script."
        else:
            continue
        yield call.site.problem(RuleId.PROCESS_DIED, message, _EXIT_FIX, "warning")


def _is_top_level(node: Node) -> bool:
    while node.parent and node.type not in ("function_declaration", "function_definition"):
        node = node.parent
    return node.parent is None


def raising_index(script: ScriptFacts, call: LibraryCall) -> SourceSite | None:
    """If the call sets a metatable whose `__index` function raises an error, return where it does so."""
    metatable = call.args[1].table if call.name == "setmetatable" and len(call.args) > 1 else None
    index = dict(metatable.known_entries()).get("__index") if metatable else None
    if not (index and (function := index.function)):
        return None
    raises = (
        other.site
        for other in script.calls
        if other.name == "error"
        and other.site.file == function.file
        and function.node.start_byte <= other.site.node.start_byte < function.node.end_byte
    )
    return next(raises, None)


def guards_on_globals(script: ScriptFacts) -> Iterator[Problem]:
    """Find a "strict globals" guard that raises an error when Slurm looks for an undefined hook."""
    # A guard that inspects its caller, as strict.lua does, lets Slurm's own look-ups pass.
    if script.declaration.caveat or script.mentions("getinfo"):
        return
    undefined = [
        hook.name
        for hook in script.declaration.hooks
        if not hook.invented and hook.name not in script.globals and not _is_in_a_string(script, hook.name)
    ]
    for call in script.calls if undefined else ():
        if call.args and call.args[0] is GLOBALS and (site := raising_index(script, call)):
            message = (
                f"This guard on `_G` raises an error when Slurm looks for {join_truncated(undefined)}, which "
                "the script does not define. Slurm does that outside any protected call, so its process "
                "aborts."
            )
            yield site.problem(RuleId.PROCESS_DIED, message, PANIC_FIX, "warning")


def _is_in_a_string(script: ScriptFacts, hook: str) -> bool:
    """Return whether a string has the end of a hook's name, as in a list of hooks to define or to allow."""
    ending = "_".join(hook.split("_")[-2:]).encode()
    pattern = rb"""["'][\w ]*%s\b|\b%s\s*=\s*true""" % (ending, hook.encode())
    return any(re.search(pattern, source) for source in script.sources.values())
