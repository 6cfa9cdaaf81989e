import gzip
import json
import os
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cli.support import PRERUN, project
from tests.stored_values import assert_keeps_stored_values
from tests.support import simulate_project
from tests.trace.sample import sample_path
from workbench.reports.export import FORMATS
from workbench.trace import events as ev
from workbench.trace import file
from workbench.trace.file import VERSION, is_trace, read_trace, write_trace
from workbench.trace.model import Trace
from workbench.util.problems import BadInput

FUZZ = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@pytest.fixture(scope="module")
def trace():
    return simulate_project(project(**{PRERUN: r'return false, "\0\255"'}))


@pytest.fixture(scope="module")
def packed(trace, tmp_path_factory):
    path = tmp_path_factory.mktemp("trace") / "whole"
    write_trace(path, trace)
    return path.read_bytes()


def read(folder, data):
    (folder / "sent").write_bytes(data)
    return read_trace(folder / "sent")


@pytest.mark.parametrize(
    "unpacked", [bytes, gzip.decompress, lambda data: gzip.decompress(data).replace(b"\n", b"\r\n")]
)
def test_a_trace_comes_back_as_it_was(tmp_path, trace, packed, unpacked):
    assert read(tmp_path, unpacked(packed)) == trace
    assert is_trace(tmp_path / "sent")


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_each_released_version_opens_whole(version):
    trace = read_trace(sample_path(version))
    _, front, *events = map(json.loads, gzip.decompress(sample_path(version).read_bytes()).splitlines())
    assert any(isinstance(event, ev.RunEnded) for event in trace.events)
    assert trace.journal()
    assert_keeps_stored_values(trace, front | {"events": events})


def test_a_truncated_file_opens_up_to_its_last_event(tmp_path, trace, packed):
    events = read(tmp_path, packed[:-300]).events
    assert 0 < len(events) < len(trace.events)
    assert events == trace.events[: len(events)]


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        pytest.param(lambda data: b"", "not a trace", id="empty"),
        pytest.param(lambda data: gzip.compress(b"function f() end\n"), "not a trace", id="other-gzip"),
        pytest.param(lambda data: data[:400], "its header is incomplete", id="no-header"),
        pytest.param(lambda data: data[:-8] + bytes(8), "damaged", id="checksum"),
        pytest.param(lambda data: data + b"trailing", "damaged", id="trailing"),
        pytest.param(lambda data: gzip.decompress(data).replace(b":1}", b":2}", 1), "version 2", id="newer"),
        pytest.param(
            lambda data: data + gzip.compress(b'{"event":"Other"}\n'), "damaged", id="unknown-event"
        ),
        pytest.param(
            lambda data: data + gzip.compress(b'{"x":' + b"[" * 10**5 + b"\n"), "damaged", id="deep"
        ),
        pytest.param(lambda data: data + gzip.compress(bytes(2**22)) * 2000, "times its size", id="bomb"),
    ],
)
def test_read_errors_name_the_cause(tmp_path, packed, spoil, said):
    with pytest.raises(BadInput, match=said):
        read(tmp_path, spoil(packed))


def test_an_oversized_file_is_rejected_without_being_read(tmp_path):
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", file.MAX_FILE_BYTES + 1)
    with pytest.raises(BadInput, match="exceeds the limit"):
        read_trace(tmp_path / "huge")


def test_a_repetitive_run_is_not_mistaken_for_a_decompression_bomb(tmp_path, trace):
    repetitive = Trace(trace.header, [ev.Printed("n1", "stdout", "x" * 2**20)] * 40)
    write_trace(tmp_path / "t", repetitive)
    assert read_trace(tmp_path / "t") == repetitive


def test_a_failed_write_leaves_the_old_file(tmp_path, trace, monkeypatch):
    def full(_descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "t").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(BadInput, match="No space left"):
        write_trace(tmp_path / "t", trace)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@FUZZ
@given(st.data())
def test_a_changed_byte_gives_an_error_or_correct_events(tmp_path_factory, trace, packed, data):
    spoilt = bytearray(packed)
    spoilt[data.draw(st.integers(0, len(packed) - 1))] ^= data.draw(st.integers(1, 255))
    with suppress(BadInput):
        events = read(tmp_path_factory.getbasetemp(), spoilt).events
        assert events == trace.events[: len(events)]


@FUZZ
@given(st.data())
def test_whatever_opens_can_be_shown(tmp_path_factory, packed, data):
    """Events are left out, repeated and given other numbers, in files that are otherwise sound."""
    label, front, *lines = gzip.decompress(packed).splitlines()
    events = [
        json.loads(line) for line in data.draw(st.lists(st.sampled_from(lines), min_size=15, max_size=40))
    ]
    for event in data.draw(st.lists(st.sampled_from(events), max_size=6)):
        key = data.draw(st.sampled_from([key for key, value in event.items() if type(value) is int]))
        event[key] = data.draw(st.sampled_from([0, 1, 2, -1, 2**40, 2**70]))
    text = b"\n".join([label, front, *(json.dumps(event).encode() for event in events), b""])
    with suppress(BadInput):
        opened = read(tmp_path_factory.getbasetemp(), text)
        assert all(form.render(opened) for form in FORMATS.values())
