"""Evaluates an `end_state` rule: Lua code that tests the final state of a run."""

from workbench.engine.loading.plan import RunPlan
from workbench.engine.loading.probe import standalone_script
from workbench.engine.scenario.history import RunHistory
from workbench.lua.compilation.compiler import compile_script
from workbench.lua.scripts.user_function import UserFunction, UserFunctionError
from workbench.project.settings import CONTROLLER_HOST, PROJECT_ROOT
from workbench.slurm.declarations import PluginDeclaration
from workbench.trace.events import FileChanged
from workbench.trace.model import Setup
from workbench.util.text import escape_invalid_utf8

_PARAMETERS = "jobs, nodes, layers, calls, log, files"
_RETURN_REASON = 'return ok and "" or tostring(reason or "it returned false or nil")'


def failure_reason(
    rule: str, plan: RunPlan, history: RunHistory, written: list[tuple[FileChanged, bytes]]
) -> str:
    """Return why the rule is not satisfied, or "" if it is."""
    lua = plan.setup.lua
    is_expression = compile_script(lua, f"return {rule}".encode(), b"=")[0]
    body = f"return {rule}" if is_expression else rule
    call = f"local ok, reason = (function({_PARAMETERS}) {body}\nend)(...)"
    source = f"return function(...) {call}; {_RETURN_REASON} end"
    script = standalone_script(Setup("", {}, "", lua=lua), "end_state", PluginDeclaration("", "", "", ()))
    try:
        (reason,) = UserFunction(script, source.encode())(*_arguments(plan, history, written))
    except UserFunctionError as failure:
        return str(failure).removeprefix(f"{PROJECT_ROOT}/")
    return escape_invalid_utf8(reason) if isinstance(reason, bytes) else str(reason)


def _arguments(plan: RunPlan, history: RunHistory, written: list[tuple[FileChanged, bytes]]) -> list[object]:
    files: dict[str, dict[str, bytes]] = {}
    for change, content in written:
        files.setdefault(change.host, {})[change.effect.path] = content
    return [
        {
            job_id: {"state": job.state, "reason": job.reason, "restarts": job.restarts}
            for job_id, job in history.jobs.items()
        },
        {name: {"state": node.state, "reason": node.reason} for name, node in history.nodes.items()},
        {
            name: {"used": layer.used, "total": layer.total, "disabled": layer.disabled}
            for name, layer in history.layers.items()
        },
        # A generated script fails on purpose, which is not the fault of the user's script.
        list(history.ended_calls(ignored_scripts=plan.generated_files)),
        [entry.text for entry in history.log],
        {host: files.get(host, {}) for host in (CONTROLLER_HOST, *history.nodes)},
    ]
