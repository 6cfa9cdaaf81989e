"""A scenario's Lua predicate over the end of a run."""

from workbench.engine.history import History
from workbench.engine.probe import with_script
from workbench.host.text import printable
from workbench.lua import Script
from workbench.lua.compiler import compile_script
from workbench.trace.declarations import Declaration, Field, Hook
from workbench.trace.events import FileChanged
from workbench.trace.model import LuaVersion, Setup

_NAMES = ("jobs", "nodes", "layers", "calls", "log", "files")
_FILE = "end_state"
_HOOK = Hook(_FILE, tuple(Field(name, "table") for name in _NAMES), "", "", "", "daemon")


def objection(rule: str, lua: LuaVersion, history: History, written: list[tuple[FileChanged, bytes]]) -> str:
    """Why the rule does not hold; empty if it does."""
    verdict = "it never returns"

    def ask(script: Script) -> None:
        nonlocal verdict
        if not (state := script.load()):
            assert script.failure
            verdict = script.failure.message
            return
        call = state.call(_HOOK, _arguments(history, written), results=2)
        if call.code:
            verdict = call.message
        else:
            held, reason = call.results
            verdict = "" if held.truthy else printable(reason.data or b"it is false")

    with_script(
        Setup("", {_FILE: _source(rule, lua)}, "", lua=lua), _FILE, Declaration("", "", "", (_HOOK,)), ask
    )
    return verdict.replace("/etc/slurm/", "")


def _source(rule: str, lua: LuaVersion) -> bytes:
    is_expression = compile_script(lua, f"return {rule}".encode(), b"=")[0]
    return f"function {_FILE}({', '.join(_NAMES)}) {'return' if is_expression else ''} {rule}\nend".encode()


def _arguments(history: History, written: list[tuple[FileChanged, bytes]]) -> list[object]:
    files: dict[str, dict[str, bytes]] = {}
    for change, content in written:
        files.setdefault(change.host, {})[change.effect.path] = content
    return [
        {
            job: {"state": it.state, "reason": it.reason, "restarts": it.restarts}
            for job, it in history.jobs.items()
        },
        {node: {"state": it.state, "reason": it.reason} for node, it in history.nodes.items()},
        {
            name: {"used": it.used, "total": it.total, "disabled": it.disabled}
            for name, it in history.layers.items()
        },
        [call._asdict() for call in history.ended_calls()],
        [entry.text for entry in history.log],
        {host: files.get(host, {}) for host in ("head", *history.nodes)},
    ]
