"""Parses the values of --begin, --deadline and similar options as Slurm does. All times are in UTC."""

import re
from datetime import UTC, datetime, timedelta

_UNIT_SECONDS = {"": 1, "second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_NAMED_HOURS = {"midnight": 0, "elevenses": 11, "noon": 12, "fika": 15, "teatime": 16}
_WORD = re.compile("|".join(("today", "tomorrow", "now", *_NAMED_HOURS)), re.IGNORECASE)
_OFFSET = re.compile(r"([+-])([0-9\s]{0,12})(?:(second|minute|hour|day|week)s?)?", re.IGNORECASE)
_LATEST = 2**35  # This limit is the workbench's own, because it cannot format a later date.


class InvalidTimestamp(ValueError):
    """The text is not a time. The message is the line that Slurm's commands print about it."""

    def __init__(self, text: str, position: int) -> None:
        super().__init__(f"Invalid time specification (pos={position}): {text}")


def read_timestamp(text: str, now: int) -> int:
    """Return the Unix time of `now+5minutes`, `16:00`, `tomorrow` or `2027-01-02T08:00`, or 0 for no text."""
    if text.lower().startswith("uts"):
        if not re.fullmatch("[0-9]{7,10}", text[3:]):
            raise InvalidTimestamp(text, 0)
        return int(text[3:])
    return _TimestampReader(text, now).read()


class _TimestampReader:
    """Reads a text in which a date and a time of day can come in any order."""

    def __init__(self, text: str, now: int) -> None:
        self._text, self._position = text, 0
        self._now = datetime.fromtimestamp(now, UTC)
        self._year: int | None = None
        self._date: tuple[int, int] | None = None  # The month and the day.
        self._clock: tuple[int, int, int] | None = None

    def read(self) -> int:
        while self._position < len(self._text):
            if self._take("[ \t\nT-]"):
                continue
            if word := self._take(_WORD):
                self._read_word(word.lower())
            elif not self._peek("[0-9]"):
                raise self._error()
            elif self._peek("..?:"):
                self._read_clock()
            else:
                self._read_date()
        return self._timestamp() if self._date or self._clock else 0

    def _peek(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        return re.compile(pattern).match(self._text, self._position)

    def _take(self, pattern: str | re.Pattern[str]) -> str:
        found = self._peek(pattern)
        self._position = found.end() if found else self._position
        return found[0] if found else ""

    def _error(self, offset: int = 0) -> InvalidTimestamp:
        return InvalidTimestamp(self._text, self._position + offset)

    def _number(self, min_digits: int, lowest: int, highest: int) -> int:
        digits = self._take("[0-9]{1,2}")
        if len(digits) < min_digits:
            raise self._error()
        if not lowest <= int(digits) <= highest:
            raise self._error(-2)
        return int(digits)

    def _set_day(self, day: datetime) -> None:
        self._year, self._date = day.year, (day.month, day.day)

    def _read_word(self, word: str) -> None:
        if word in _NAMED_HOURS:
            self._clock = _NAMED_HOURS[word], 0, 0
        elif word == "now":
            seconds = min(max(self._now.timestamp() + self._read_offset(), 0), _LATEST)
            self._set_day(moment := datetime.fromtimestamp(seconds, UTC))
            self._clock = moment.hour, moment.minute, moment.second
        else:
            self._set_day(self._now + timedelta(days=word == "tomorrow"))

    def _read_offset(self) -> int:
        self._take("[ \t]*")
        if self._position == len(self._text):
            return 0
        if not (found := self._peek(_OFFSET)):
            raise self._error()
        if not found[3] and found.end() < len(self._text):
            raise InvalidTimestamp(self._text, found.end() - 1)
        if not (digits := "".join(found[2].split())):
            raise self._error()
        self._position = found.end()
        return int(found[1] + digits) * _UNIT_SECONDS[(found[3] or "").lower()]

    def _read_clock(self) -> None:
        hour = self._number(1, 0, 23)
        if not self._take(":"):
            raise self._error()
        minute = self._number(2, 0, 59)
        second = self._number(2, 0, 59) if self._take(":") else 0
        self._take(r"\s*")
        if self._peek("(?i)[ap]m"):
            if hour > 12:
                raise self._error()
            hour = hour % 12 + 12 * (self._take("..").lower() == "pm")
        self._clock = hour, minute, second

    def _read_date(self) -> None:
        if year := self._take("[0-9]{4}-(?=..-)"):
            month = self._number(1, 1, 12)
            self._take(".")
            self._year, self._date = max(int(year[:4]), 1), (month, self._number(1, 1, 31))
            return
        month = self._number(1, 1, 12)
        self._take("[./]")
        self._date = month, self._number(1, 1, 31)
        self._take("[./]")
        if self._peek("[0-9]") and (short_year := self._number(2, 0, 99)):
            self._year = 2000 + short_year

    def _timestamp(self) -> int:
        """Complete the date. A time or a date that has passed means its next occurrence."""
        now, clock = self._now, self._clock or (0, 0, 0)
        if self._date is None:
            self._set_day(now + timedelta(days=clock[:2] <= (now.hour, now.minute)))
        month, day = self._date or (1, 1)
        passed = (month, day, *clock[:2]) <= (now.month, now.day, now.hour, now.minute)
        first_day = datetime(self._year or now.year + passed, month, 1, *clock, tzinfo=UTC)
        return int(first_day.timestamp()) + (day - 1) * _UNIT_SECONDS["day"]
