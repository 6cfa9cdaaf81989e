"""Parses and formats the sizes in burst buffer directives and in `scontrol show burst`."""

import re

_SIZE = re.compile(r"([0-9]{1,20})(\S*)")
_UNITS = {
    name: base**power
    for power, letter in zip(range(5, 0, -1), "PTGMK", strict=True)
    for name, base in ((f"{letter}iB", 1024), (f"{letter}B", 1000))
}
_BY_SUFFIX = {name.lower(): size for name, size in _UNITS.items()}
_BY_SUFFIX |= {name[0].lower(): size for name, size in _UNITS.items() if name.endswith("iB")}


def parse_size(text: str) -> int:
    """Return the size in bytes, or 0 if the text is not a number. An unknown suffix is ignored."""
    match = _SIZE.match(text)
    return int(match[1]) * _BY_SUFFIX.get(match[2].lower(), 1) if match else 0


def format_size(size: int) -> str:
    return next(
        (f"{size // unit}{name}" for name, unit in _UNITS.items() if size and size % unit == 0), str(size)
    )
