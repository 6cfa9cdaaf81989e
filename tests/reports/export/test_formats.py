import json
import re
from html import unescape
from itertools import pairwise

import pytest
from markdown_it import MarkdownIt
from msgspec import structs

from tests.cli.support import PRERUN, PROLOG, project
from tests.support import simulate_project
from tests.trace.sample import sample_path
from workbench.reports.export import FORMATS
from workbench.trace.file import read_trace

MARKUP = "</script><!--<img src=x> ``` [a](b) $data\n```\n# heading"


@pytest.fixture(scope="module")
def marked_up():
    bodies = {PRERUN: f"return 0, {json.dumps(MARKUP)}", PROLOG: "error(prep.payload)"}
    trace = simulate_project(project(**bodies))
    setup = structs.replace(trace.header.setup, name=MARKUP)
    return structs.replace(trace, header=structs.replace(trace.header, note=MARKUP, setup=setup))


def test_perfetto_has_named_tracks_without_overlap_and_flows_between_slices():
    events = json.loads(FORMATS["perfetto"].render(read_trace(sample_path(1))))["traceEvents"]
    tracks = {
        (event["pid"], event["tid"]): event["args"]["name"]
        for event in events
        if event["name"] == "thread_name"
    }
    slices = {(event["pid"], event["tid"], event["ts"]): event for event in events if event["ph"] == "X"}
    assert {"job 1", "maintenance"} <= set(tracks.values())
    assert {key[:2] for key in slices} <= tracks.keys()
    for a, b in pairwise(sorted(slices)):
        assert a[:2] != b[:2] or a[2] + slices[a]["dur"] <= b[2]
    ends = {
        ph: {
            event["id"]: slices[event["pid"], event["tid"], event["ts"]]
            for event in events
            if event["ph"] == ph
        }
        for ph in "sf"
    }
    assert ends["s"].keys() == ends["f"].keys()
    flows = {(maker["name"], ends["f"][number]["name"]) for number, maker in ends["s"].items()}
    assert ("hres_controller_job_async_prerun", PROLOG) in flows


def test_markdown_keeps_a_scripts_text_as_text(marked_up):
    page = MarkdownIt().render(FORMATS["markdown"].render(marked_up))
    assert set(re.findall(r"<(\w+)", page)) == {"h2", "h3", "p", "ul", "li", "strong", "code", "pre"}
    assert MARKUP in unescape(page)
    assert "<code>lua-error</code> at <code>hres.lua:2</code>" in page


def test_markdown_lists_the_cause_before_the_failed_expectations(marked_up):
    text = FORMATS["markdown"].render(marked_up)
    assert text.index("`lua-error`") < text.index("### Failed expectations")
