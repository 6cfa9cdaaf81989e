"""Formats times, codes, payloads and Lua values as plain text."""

import re

from workbench.slurm.codes import code_name, code_text
from workbench.slurm.constants import INFINITE, INFINITE16, NO_VAL, NO_VAL16, NO_VAL64
from workbench.trace.events import Place, Value
from workbench.util.text import counted, escape_controls, one_line

_SPECIAL_VALUES: dict[float, str] = {
    NO_VAL16: "NO_VAL16, not given",
    INFINITE16: "INFINITE16, no limit",
    NO_VAL: "NO_VAL, not given",
    INFINITE: "INFINITE, no limit",
    # A Lua float cannot tell NO_VAL64 from INFINITE64.
    float(NO_VAL64): "NO_VAL64, not given",
}
_NUMBER = re.compile(r"\d{1,20}(\.\d+)?(e\+?\d{1,2})?")


def clock(time_us: int, digits: int = 3) -> str:
    """Format the simulated time since the start, for example "00:12.300" or "1:00:12.300"."""
    seconds, fraction = divmod(time_us, 1_000_000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    whole = f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes:02}:{seconds:02}"
    return f"{whole}.{f'{fraction:06}'[:digits]}" if digits else whole


def duration(span_us: int) -> str:
    """Format a duration, for example "40 µs", "1.5 ms", "12 s", "3 min 20 s" or "2 h 5 min"."""
    if span_us < 1_000:
        return f"{span_us} µs"
    if span_us < 999_500:
        return f"{span_us / 1e3:.3g} ms"
    if span_us < 120_000_000:
        return f"{span_us / 1e6:.3g} s"
    minutes, seconds = divmod(span_us // 1_000_000, 60)
    if minutes < 60:
        return f"{minutes} min {seconds} s".removesuffix(" 0 s")
    return f"{minutes // 60} h {minutes % 60} min".removesuffix(" 0 min")


def code(number: int, explain: bool = False) -> str:
    """Format a return code, for example "-1 (ERROR)". With `explain`, add Slurm's message for it."""
    name = _name_of_code(number)
    if name is None:
        return str(number)
    return f"{number} ({name}: {code_text(number)})" if explain and number else f"{number} ({name})"


def with_code_name(text: str, number: int) -> str:
    """Add the name of the code to a number as Lua printed it, for example "-1.0 (ERROR)"."""
    name = _name_of_code(number)
    return f"{text} ({name})" if name else text


def _name_of_code(number: int) -> str | None:
    return {0: "SUCCESS", -1: "ERROR"}.get(number) or code_name(number)


def place(where: Place | None) -> str:
    return f"{where.file}:{where.line}" if where else ""


def payload_text(payload: bytes) -> str:
    """Decode a payload, with \\xNN for control characters and invalid bytes."""
    return escape_controls(payload.decode("utf-8", "surrogateescape"))


def payload_summary(payload: bytes | None, width: int = 40) -> str:
    """Return the start and the size of a payload, for example `"r-17" (4 bytes)`."""
    if payload is None:
        return "none"
    return f'"{one_line(payload_text(payload[: 4 * width]), width)}" ({counted(len(payload), "byte")})'


def hex_dump(payload: bytes, width: int = 16) -> str:
    """Return a hex dump with the offset, the bytes and the characters of `width` bytes on each line."""
    rows = []
    for offset in range(0, len(payload), width):
        row = payload[offset : offset + width]
        letters = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
        rows.append(f"{offset:06x}  {row.hex(' '):<{3 * width}} {letters}")
    return "\n".join(rows)


def explain_special_value(text: str) -> str:
    """Add the meaning of an unset or infinite value, for example "4294967294.0 (NO_VAL, not given)"."""
    meaning = _SPECIAL_VALUES.get(_exact_number(text))
    return f"{text} ({meaning})" if meaning else text


def is_unset_value(text: str) -> bool:
    """Return whether the text is one of the numbers that Slurm uses for a value that was not given."""
    return _exact_number(text) in (NO_VAL16, NO_VAL, float(NO_VAL64))


def _exact_number(text: str) -> float:
    """Return the number that Lua printed, or NaN. Lua prints only 14 of the digits of NO_VAL64."""
    number = float(text if _NUMBER.fullmatch(text) else "nan")
    return float(NO_VAL64) if abs(number / NO_VAL64 - 1) < 1e-13 else number


def value(snapshot: Value) -> str:
    return explain_special_value(snapshot.text) if snapshot.type == "number" else snapshot.text


def source_lines(source: bytes) -> list[str]:
    """Split source code into lines in the same way as Lua counts them."""
    return re.split(r"\r\n|\n\r|[\r\n]", source.decode("utf-8-sig", "replace"))


def source_line(source: bytes, line: int | None) -> str:
    lines = source_lines(source)
    return lines[line - 1].strip() if line and 0 < line <= len(lines) else ""
