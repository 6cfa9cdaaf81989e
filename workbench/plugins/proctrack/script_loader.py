"""Loads proctrack.lua, and logs load errors in this plugin's own format."""

from workbench.host.process import Process
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.plugins.proctrack.hooks import DECLARATION, SCRIPT_PATH

_REQUIRED = tuple(hook.name for hook in DECLARATION.hooks)


def load_script(lua: LuaEnvironment, process: Process) -> LuaScript:
    """Load the script into a process. The result's `state` is None if the script did not load."""
    log = process.log

    def write_log(level: str, text: str) -> None:
        log.write("debug3" if level == "debug4" else level, f"proctrack.lua: {text}")

    script = LuaScript(
        lua, DECLARATION, SCRIPT_PATH, process, "step", _REQUIRED, write_log=write_log, logs_failures=False
    )
    script.load()
    message = script.failure.message if script.failure else ""
    if script.failed_stage == "file":
        log.error(f"lua: {SCRIPT_PATH}: cannot open {SCRIPT_PATH}: No such file or directory")
    elif script.failed_stage == "syntax":
        log.error(f"lua: {SCRIPT_PATH}: {message}")
    elif script.failed_stage == "top level":
        log.error(f"proctrack/lua: {SCRIPT_PATH}: {message}")
    for name in script.missing_functions:
        log.error(f"proctrack/lua: {SCRIPT_PATH}: missing required function {name}")
    return script
