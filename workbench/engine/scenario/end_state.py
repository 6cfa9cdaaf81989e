"""A scenario's Lua predicate over the end of a run."""

from workbench.engine.loading.probe import standalone_script
from workbench.engine.scenario.history import RunHistory
from workbench.lua.compilation.compiler import compile_script
from workbench.lua.scripts.user_function import UserFunction, UserFunctionError
from workbench.project.settings import CONTROLLER_HOST, PROJECT_ROOT
from workbench.slurm.declarations import PluginDeclaration
from workbench.trace.events import FileChanged
from workbench.trace.model import LuaVersion, Setup
from workbench.util.text import escape_invalid_utf8

_NAMES = "jobs, nodes, layers, calls, log, files"
_VERDICT = 'return held and "" or tostring(why or "it is false")'


def failure_reason(
    rule: str, lua: LuaVersion, history: RunHistory, written: list[tuple[FileChanged, bytes]]
) -> str:
    """Why the rule does not hold; empty if it does."""
    is_expression = compile_script(lua, f"return {rule}".encode(), b"=")[0]
    body = f"return {rule}" if is_expression else rule
    source = f"return function(...) local held, why = (function({_NAMES}) {body}\nend)(...); {_VERDICT} end"
    script = standalone_script(Setup("", {}, "", lua=lua), "end_state", PluginDeclaration("", "", "", ()))
    try:
        (verdict,) = UserFunction(script, source.encode())(*_arguments(history, written))
    except UserFunctionError as failure:
        return str(failure).removeprefix(f"{PROJECT_ROOT}/")
    return escape_invalid_utf8(verdict) if isinstance(verdict, bytes) else str(verdict)


def _arguments(history: RunHistory, written: list[tuple[FileChanged, bytes]]) -> list[object]:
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
        list(history.ended_calls()),
        [entry.text for entry in history.log],
        {host: files.get(host, {}) for host in (CONTROLLER_HOST, *history.nodes)},
    ]
