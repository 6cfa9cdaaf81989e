import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.slurm.times import (
    format_seconds,
    format_short_duration,
    format_timestamp,
    parse_minutes,
    parse_seconds,
    parse_timestamp,
)

NOW = 1_798_761_600 + 10 * 3600  # 2027-01-01T10:00:00
RECORDED = {
    "0": 0, "90": 90, "1:30": 2, "0:01": 1, "1:30:01": 91, "1-12": 2160, "1-2:30": 1590, "1-2:30:30": 1591,
    "100:100": 102, "1-": 1440, "99999999": 28417211, "-1": -1, "infinite": -1, "UNLIMITED": -1, "": -2,
    "1.5": -2, "10m": -2, " 5": -2, "1:2:3:4": -2, "1-2-3": -2, ":30": -2,
}  # fmt: skip


@pytest.mark.parametrize(("text", "minutes"), RECORDED.items())
def test_durations_parse_to_the_same_minutes_as_in_slurm(text, minutes):
    assert parse_minutes(text) == minutes


@pytest.mark.parametrize(
    ("text", "timestamp"),
    [
        ("now+90", "2027-01-01T10:01:30"),
        ("now+2Hours", "2027-01-01T12:00:00"),
        ("4:30 PM", "2027-01-01T16:30:00"),
        ("09:00", "2027-01-02T09:00:00"),
        ("teatime", "2027-01-01T16:00:00"),
        ("tomorrow", "2027-01-02T00:00:00"),
        ("2027-02-03T04:05", "2027-02-03T04:05:00"),
        ("02/03/28-04:05", "2028-02-03T04:05:00"),
        ("2027-02-30", "2027-03-02T00:00:00"),
        ("soon", "Unknown"),
    ],
)
def test_timestamps_are_parsed(text, timestamp):
    assert format_timestamp(parse_timestamp(text, NOW)) == timestamp


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(0, 2**31 - 1))
def test_a_formatted_time_parses_to_the_same_value(seconds):
    assert parse_seconds(format_seconds(seconds)) == seconds
    assert parse_seconds(format_short_duration(seconds)) == seconds
    assert parse_timestamp(format_timestamp(seconds + 1), 0) == seconds + 1
