"""Lua states, the `slurm` table, calls, stack snapshots and inspection. Nothing here knows a job."""

from workbench.lua.call import Call, CallSite
from workbench.lua.conversion import ConversionRefused
from workbench.lua.host import LuaHost
from workbench.lua.port import BadArgument, ScriptError, ScriptExit
from workbench.lua.script import Script
from workbench.lua.state import LuaState
from workbench.lua.values import LuaValue, Proxy

__all__ = [
    "BadArgument",
    "Call",
    "CallSite",
    "ConversionRefused",
    "LuaHost",
    "LuaState",
    "LuaValue",
    "Proxy",
    "Script",
    "ScriptError",
    "ScriptExit",
]
