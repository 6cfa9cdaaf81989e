"""Parses --cpu-freq into the three fields of job_desc that it sets."""

from typing import NoReturn

from msgspec import Struct

from workbench.commands.parsing.value_types import BadOptionValue
from workbench.project.settings import SlurmConf

# Each entry has the accepted prefixes, the name that Slurm prints, and Slurm's code.
_Keywords = tuple[tuple[tuple[str, ...], str, int], ...]
_FREQUENCIES: _Keywords = (
    (("lo",), "Low", 0x80000001),
    (("med",), "Medium", 0x80000002),
    (("him1", "highm1"), "Highm1", 0x80000004),
    (("hi",), "High", 0x80000003),
)
_USER_SPACE = 0x80800000
_GOVERNORS: _Keywords = (
    (("co",), "Conservative", 0x88000000),
    (("onde",), "OnDemand", 0x84000000),
    (("perf",), "Performance", 0x82000000),
    (("pow",), "PowerSave", 0x81000000),
    (("user",), "UserSpace", _USER_SPACE),
    (("sche",), "SchedUtil", 0x80400000),
)
_NAMES = {code: name for _, name, code in (*_FREQUENCIES, *_GOVERNORS)}


class CpuFrequency(Struct, frozen=True):
    """The value of --cpu-freq, with the field names of job_desc. A frequency is in kHz or is a code."""

    cpu_freq_min: int | None = None
    cpu_freq_max: int | None = None
    cpu_freq_gov: int | None = None

    def __str__(self) -> str:
        low, high, governor = (
            _NAMES.get(code or 0, str(code))
            for code in (self.cpu_freq_min, self.cpu_freq_max, self.cpu_freq_gov)
        )
        if self.cpu_freq_min:
            return f"{low}-{high}:{governor}"
        return high if self.cpu_freq_max else governor


def frequency_name(field: str, code: int) -> str:
    """Format one field of CpuFrequency as `scontrol show job` does. 0 gives an empty text."""
    if code & 0x80000000:
        return _NAMES.get(code, "Unknown")
    if code and field == "cpu_freq_gov":  # Slurm prints a number in this field as a frequency with a unit.
        unit = (len(str(code)) - 1) // 3
        return f"{code / 1000**unit:.{2 * bool(code % 1000**unit)}f}{'KMGT'[unit]}"
    return str(code or "")


def _reject(*reasons: str) -> NoReturn:
    raise BadOptionValue("\n".join([*reasons, "Invalid --cpu-freq argument"]))


def _code(keywords: _Keywords, text: str) -> int | None:
    return next((code for prefixes, _, code in keywords if text.lower().startswith(prefixes)), None)


def _frequency(text: str) -> int:
    if code := _code(_FREQUENCIES, text):
        return code
    if text and not (text.isdecimal() and len(text) < 10):
        _reject(f'unrecognized --cpu-freq argument "{text}"')
    return int(text or 0) or _reject()


def read_cpu_frequency(text: str, conf: SlurmConf) -> CpuFrequency:
    """Parse `GOVERNOR`, `FREQUENCY` or `MIN-MAX[:GOVERNOR]`, and check that the site allows the governor."""
    frequencies, _, governor_name = text.partition(":")
    first, is_range, second = frequencies.partition("-")
    low = high = None
    if governor := _code(_GOVERNORS, first):
        if governor_name:
            _reject(f"governor cannot be specified twice {first}{{-}}:{governor_name} in --cpu-freq")
    else:
        high, governor = _frequency(first), _USER_SPACE
    if is_range:
        governor = _code(_GOVERNORS, conf.get("CpuFreqDef"))
        if not governor and not governor_name:
            _reject(
                "You must explicitly choose a governor when defining a range. Please specify only one value "
                "for the desired frequency (p1) or choose a specific governor (p3)."
            )
        low, high = high, _frequency(second)
        if low is None or high < low:
            _reject(f"min cpu-frec ({first}) must be < max cpu-freq ({second})")
    if governor_name:
        governor = _named_governor(governor_name, bool(is_range))
    allowed = conf.get("CpuFreqGovernors", "OnDemand,Performance,UserSpace").split(",")
    if governor not in (_code(_GOVERNORS, name) for name in allowed):
        _reject(f"governor of {text} is not allowed in slurm.conf")
    return CpuFrequency(low, high, governor)


def _named_governor(name: str, is_range: bool) -> int:
    governor = _code(_GOVERNORS, name) or _reject(f"illegal governor: {name} on --cpu-freq")
    if not is_range and governor != _USER_SPACE:
        _reject(f"gov on cpu-frec ({name}) illegal without max")
    if is_range and governor == _USER_SPACE:
        _reject(
            f"{name} governor does not support a range. Please specify only one value for the desired "
            "frequency (p1) or choose a different governor."
        )
    return governor
