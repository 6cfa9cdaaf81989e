"""The settings from which a script's Lua states are created."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from workbench.host.process import Process
from workbench.slurm.declarations import PluginDeclaration


class ScriptConfig(Struct, frozen=True):
    """What a Lua state needs to know about its script. `LuaScript` describes the fields."""

    declaration: PluginDeclaration
    path: str
    process: Process
    write_log: Callable[[str, str], object]
    kind: str
    resource: str
    extras: Mapping[str, object]
    print_logs: bool
    inert_globals: Sequence[str]
