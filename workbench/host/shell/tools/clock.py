"""The sleep and date tools, which use simulated time."""

import re
from datetime import UTC, datetime

from workbench.host.background import script_sleep
from workbench.host.shell.context import ShellContext
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.shell.tools.options import may_be_duration, parse_duration_us, parse_options
from workbench.host.strftime import is_utc, strftime
from workbench.sim import SECOND

_SECONDS = {"sec": 1, "second": 1, "min": 60, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_DAYS = {"now": 0, "today": 0, "yesterday": -1, "tomorrow": 1}
_RELATIVE = re.compile(rf"(?:now )?([-+]?) ?(\d{{1,6}}) ?({'|'.join(_SECONDS)})s?( ago)?", re.ASCII)
_ISO_DATE = re.compile(
    r"[1-9]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?(?:Z|[-+]\d\d:?\d\d)?)?|[1-9]\d{7}", re.ASCII
)
_SLEEP_HELP = "Try 'sleep --help' for more information."
_ISO_FORMATS = {"date": "%F", "minutes": "%FT%R+00:00", "seconds": "%FT%T+00:00"}


def sleep(context: ShellContext, args: list[str]) -> int:
    if negative := next(filter(None, (re.match("-([0-9])", text) for text in args[:1])), None):
        return context.print_error(f"sleep: invalid option -- '{negative[1]}'\n{_SLEEP_HELP}")
    args = parse_options(args, "")[1]
    if not args:
        return context.print_error(f"sleep: missing operand\n{_SLEEP_HELP}")
    if invalid := [text for text in args if parse_duration_us(text) is None]:
        if any(map(may_be_duration, invalid)):
            raise NeedsRealShell
        errors = "".join(f"sleep: invalid time interval '{text}'\n" for text in invalid)
        return context.print_error(errors + _SLEEP_HELP)
    total_us = sum(parse_duration_us(text) or 0 for text in args)
    script_sleep(context.sim, total_us, " ".join(["sleep", *args]))
    return 0


def parse_date(text: str, now: int) -> int:
    """Convert the common forms of the argument of `date -d` to a Unix time."""
    text = text.strip()
    if re.fullmatch("@[0-9]{1,11}", text):
        return int(text[1:])
    if text in _DAYS:
        return now + _DAYS[text] * _SECONDS["day"]
    if found := _RELATIVE.fullmatch(text):
        return now + int(found[1] + found[2]) * _SECONDS[found[3]] * (-1 if found[4] else 1)
    if not _ISO_DATE.fullmatch(text):
        raise NeedsRealShell
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise NeedsRealShell from None
    return int(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp())


def date(context: ShellContext, args: list[str]) -> int:
    date_format = "%a %b %e %H:%M:%S %Z %Y"
    named_formats = sum(arg.startswith(("-I", "--iso", "-R")) for arg in args)
    for arg in list(args):
        if found := re.fullmatch(r"(?:-I|--iso-8601=?)(\w*)", arg):
            date_format = next((iso for unit, iso in _ISO_FORMATS.items() if unit.startswith(found[1])), "%?")
            args.remove(arg)
    options, operands = parse_options(args, "ud:r:R", {"utc": "u", "date=": "d", "reference=": "r"})
    if named_formats + len(operands) > 1:
        raise NeedsRealShell
    if ("u" not in options and not is_utc(context.env)) or options.keys() >= {"d", "r"}:
        raise NeedsRealShell
    if "R" in options:
        date_format = "%a, %d %b %Y %T %z"
    if operands:
        if not operands[0].startswith("+"):
            raise NeedsRealShell
        date_format = operands[0][1:]
    if re.search("%-?[EO]", date_format):
        raise NeedsRealShell
    sim = context.sim
    timestamp, nanoseconds = sim.unix_time, sim.now_us % SECOND * 1000
    if "d" in options:
        timestamp, nanoseconds = parse_date(options["d"], timestamp), 0
    elif "r" in options:
        if not (node := context.files.find(options["r"])):
            return context.print_error(f"date: {options['r']}: No such file or directory")
        timestamp, nanoseconds = node.modified, 0
    date_format = re.sub(
        r"%%|%([1-9]?)N",
        lambda n: n[0] if n[1] is None else f"{nanoseconds:09}"[: int(n[1] or 9)],
        date_format,
    )
    try:
        return context.print(strftime(date_format, timestamp))
    except ValueError:
        raise NeedsRealShell from None
