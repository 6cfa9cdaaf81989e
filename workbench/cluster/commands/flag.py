"""One option of a command, as data. The window reads these, so this imports nothing of the simulation."""

from msgspec import Struct


class Flag(Struct, frozen=True):
    name: str
    short: str = ""
    value: str = ""  # A word for its value, in brackets if that is optional. Empty for a switch.
    help: str = ""  # Empty for one that is not simulated.


def left_out(specs: str) -> list[Flag]:
    """Flags that are not simulated, each written `name`, `name/x`, `name=VALUE` or `name/x=[VALUE]`."""
    parts = (spec.partition("=") for spec in specs.split())
    return [Flag(names.partition("/")[0], names.partition("/")[2], value) for names, _, value in parts]
