import pytest

from tests.trace.sample import sample_path
from workbench.reports import describe, values
from workbench.reports.transcript import Transcript
from workbench.trace.file import read_trace
from workbench.trace.index import TraceIndex


@pytest.mark.parametrize(
    ("word", "given", "text"),
    [
        (values.clock, 12_345_678, "00:12.345"),
        (values.clock, 3_723_000_000, "1:02:03.000"),
        (values.duration, 999_999, "1 s"),
        (values.duration, 1_500, "1.5 ms"),
        (values.duration, 200_000_000, "3 min 20 s"),
        (values.duration, 7_200_000_000, "2 h"),
        (values.code, -1, "-1 (ERROR)"),
        (values.code, 7501, "7501 (ESLURM_HRES_MAINTENANCE_DISABLE)"),
        (values.code, 123456, "123456"),
        (values.payload_text, "é".encode() + b"\0\xff", "é\\x00\\xff"),
        (values.explain_special_value, "4294967294.0", "4294967294.0 (NO_VAL, not given)"),
        (values.explain_special_value, "1.844674407371e+19", "1.844674407371e+19 (NO_VAL64, not given)"),
        (values.explain_special_value, "4294967293", "4294967293"),
        (values.hex_dump, b"r-17\0", f"000000  {'72 2d 31 37 00':<48} r-17."),
    ],
)
def test_values_are_formatted_for_reading(word, given, text):
    assert word(given) == text


def test_every_event_of_a_run_has_a_description():
    index = TraceIndex.of(read_trace(sample_path(1)))
    assert [
        event for event in index.events if describe.event(event, index) in ("", type(event).__name__)
    ] == []


def test_a_transcript_does_not_depend_on_the_batch_size():
    trace = read_trace(sample_path(1))
    index = TraceIndex(trace.header)
    story, told = Transcript(index), []
    for event in trace.events:
        index.extend([event])
        told += story.next_lines(complete=False)
    assert told
    assert [*told, *story.next_lines(complete=True)] == list(Transcript(index).next_lines(complete=True))
