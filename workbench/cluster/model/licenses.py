"""License requests, such as `qpu:2[mode=fast],power:full`, and the amounts that a job is charged."""

import re
from collections.abc import Callable

from msgspec import Struct

# The arguments end at the first `]`, and a separator between the brackets does not end the item.
_ITEM = re.compile(r"(?:[^,;|\[]|\[[^\]]*\]?)+")
_ITEM_PARTS = re.compile(r"(?P<name>[^\s:=\[]*)(?:[:=](?P<count>[^\[]*))?(?:\[(?P<args>[^\s\]]*)\])?")
_NUMBER = re.compile(r"[-+]?[0-9]{1,18}")


class InvalidLicenseRequest(ValueError):
    """A license request is invalid. The message gives the reason, which a real Slurm does not show."""


class LicenseDemand(Struct, frozen=True):
    """One item of a license request: an amount of a license or of a hierarchical resource."""

    name: str
    count: int
    args: dict[str, str]

    @property
    def args_text(self) -> str:
        return "[" + ",".join(f"{key}={value}" for key, value in self.args.items()) + "]" if self.args else ""


class LicenseRequest(Struct, frozen=True):
    """A job's parsed license request."""

    demands: tuple[LicenseDemand, ...]
    any_of: bool = False  # True for `a|b`, where the job gets the first one that is available.

    def __str__(self) -> str:
        separator = "|" if self.any_of else ";"
        return separator.join(f"{demand.name}:{demand.count}{demand.args_text}" for demand in self.demands)


NO_LICENSES = LicenseRequest(())


class LayerCharge(Struct, frozen=True):
    """The amount that a job is charged in one layer."""

    layer: str
    amount: int
    nodes: str  # The job's nodes in this layer, as a host list.


class LicenseCharge(Struct, frozen=True):
    """What a job is charged for one item of its license request."""

    demand: LicenseDemand
    layers: tuple[LayerCharge, ...]
    text: str  # The text that scontrol shows in LicensesAlloc.


def parse_license_request(text: str, look_up_variable: Callable[[str, str], int | None]) -> LicenseRequest:
    """Parse a license request. `look_up_variable` returns the value of a resource's named count."""
    any_of = "|" in text
    if any_of and re.search(r"[,;(\[]", text):
        raise InvalidLicenseRequest("a license request cannot combine `|` with `,`, `;`, `(` or `[`")
    demands: dict[str, LicenseDemand] = {}
    for item in _ITEM.findall(text):
        demand = _parse_item(item, look_up_variable)
        if earlier := demands.get(demand.name):
            if earlier.args and demand.args:
                raise InvalidLicenseRequest(f"the request has two argument lists for {demand.name}")
            demand = LicenseDemand(demand.name, earlier.count + demand.count, earlier.args or demand.args)
        if demand.count:
            demands[demand.name] = demand
    return LicenseRequest(tuple(demands.values()), any_of)


def _parse_item(item: str, look_up_variable: Callable[[str, str], int | None]) -> LicenseDemand:
    match = _ITEM_PARTS.fullmatch(item)
    if not match:
        raise InvalidLicenseRequest(f"`{item}` does not have the form NAME[:COUNT][[KEY=VALUE,...]]")
    name, count_text = match["name"], "1" if match["count"] is None else match["count"]
    count = _parse_number(count_text) if _NUMBER.fullmatch(count_text) else look_up_variable(name, count_text)
    if count is None:
        raise InvalidLicenseRequest(f"`{count_text}` is neither a number nor a variable of {name}")
    return LicenseDemand(name, count, {} if match["args"] is None else _parse_arguments(name, match["args"]))


def _parse_number(text: str) -> int:
    """Convert a count as Slurm does, which keeps only the low 32 bits and treats them as signed."""
    count = int(text) % 2**32
    if count >= 2**31:
        raise InvalidLicenseRequest(f"the count {text} is negative or too large")
    return count


def _parse_arguments(name: str, text: str) -> dict[str, str]:
    args: dict[str, str] = {}
    for argument in filter(None, text.split(",")):
        key, _, value = argument.partition("=")
        if not key or not value or key in args:
            raise InvalidLicenseRequest(f"each argument of {name} must be KEY=VALUE, with a unique key")
        args[key] = value
    if not args:
        raise InvalidLicenseRequest(f"the brackets after {name} contain no argument")
    return args
