"""The text of a license request, such as `qpu:2[mode=fast],power:full`, and what a job is charged."""

import re
from collections.abc import Callable

from msgspec import Struct

_ITEM = re.compile(
    r"(?P<name>[^\s:=,;|\[\]()]+)(?:[:=](?P<count>[^\s,;|\[\]]+))?(?:\[(?P<args>[^\s\[\]]+)\])?"
)
_SEPARATOR = re.compile(r"[,;](?![^\[]*\])")  # Not between brackets.


class InvalidLicenseRequest(ValueError):
    """Says why; a real Slurm tells the user only that the specification is invalid."""


class LicenseDemand(Struct, frozen=True):
    name: str
    count: int
    args: dict[str, str]

    @property
    def args_text(self) -> str:
        return "[" + ",".join(f"{key}={value}" for key, value in self.args.items()) + "]" if self.args else ""


class LicenseRequest(Struct, frozen=True):
    demands: tuple[LicenseDemand, ...]
    any_of: bool = False  # `a|b`: the first that can be had.

    def __str__(self) -> str:
        joint = "|" if self.any_of else ";"
        return joint.join(f"{demand.name}:{demand.count}{demand.args_text}" for demand in self.demands)


NO_LICENSES = LicenseRequest(())


class LayerCharge(Struct, frozen=True):
    layer: str
    amount: int
    nodes: str  # The job's nodes in that layer, ranged.


class LicenseCharge(Struct, frozen=True):
    demand: LicenseDemand
    layers: tuple[LayerCharge, ...]
    text: str  # As in LicensesAlloc.


def parse_license_request(text: str, variable: Callable[[str, str], int | None]) -> LicenseRequest:
    """`variable` looks a resource's named count up."""
    either = "|" in text
    if either and re.search(r"[,;(\[]", text):
        raise InvalidLicenseRequest("`|` cannot stand together with `,`, `;`, `(` or `[`")
    demands: dict[str, LicenseDemand] = {}
    for item in filter(None, text.split("|") if either else _SEPARATOR.split(text)):
        demand = _parse_item(item, variable)
        if demand.count == 0:
            continue
        if earlier := demands.get(demand.name):
            if earlier.args and demand.args:
                raise InvalidLicenseRequest(f"{demand.name} is given arguments twice")
            demand = LicenseDemand(demand.name, earlier.count + demand.count, earlier.args or demand.args)
        demands[demand.name] = demand
    return LicenseRequest(tuple(demands.values()), either)


def _parse_item(item: str, variable: Callable[[str, str], int | None]) -> LicenseDemand:
    match = _ITEM.fullmatch(item)
    if not match:
        raise InvalidLicenseRequest(f"{item} is not of the form NAME[:COUNT][[KEY=VALUE,...]]")
    name, count_text = match["name"], match["count"] or "1"
    count = int(count_text) if re.fullmatch(r"[0-9]{1,18}", count_text) else variable(name, count_text)
    if count is None:
        raise InvalidLicenseRequest(f"{count_text} is neither a count nor a variable of {name}")
    args: dict[str, str] = {}
    for argument in match["args"].split(",") if match["args"] else ():
        key, _, value = argument.partition("=")
        if not key or not value or key in args:
            raise InvalidLicenseRequest("each argument needs a key of its own and a value")
        args[key] = value
    return LicenseDemand(name, count, args)
