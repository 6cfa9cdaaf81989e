"""The machine as Lua sees it: io, os, print, require and the stand-ins for native modules."""

from collections.abc import Callable, Mapping

from workbench.lua.port import Port


def callbacks(port: Port) -> Mapping[str, Callable[..., object]]:
    """What this folder's Lua files call by name, for one state."""
    from workbench.lua.machine.bridge import Bridge

    return Bridge(port)
