"""Uses the HTML report in Chromium, with real clicks and keys."""

import json

import pytest
from msgspec import structs

from tests.browser import CHROMIUM, chromium
from tests.cli.support import PRERUN, PROLOG, project
from tests.support import simulate_project
from workbench.reports.export import html_data, html_page
from workbench.reports.palette import DARK, LIGHT
from workbench.reports.timeline.chart import Chart
from workbench.trace.index import TraceIndex

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

MARKUP = "</script><!--<img src=x> $data"
JOBS = "steps:\n" + "  - run: sbatch --resources=qpu:1 job.sh\n" * 40 + "  - sleep: 300\n"
IS_IN_VIEW = """((row) => {{
    const box = row.getBoundingClientRect(), pane = row.closest(".pane").getBoundingClientRect();
    return box.top >= pane.top && box.bottom <= pane.bottom + 1;
}})(document.querySelector("{} .selected"))"""
SELECTED_SPAN = "page.timeline.targets.find((box) => box.span === page.timeline.selected && !box.inGroup)"


@pytest.fixture(scope="module")
def trace():
    """Job 3 has a hook that times out, and job 38 has one that raises an error."""
    bodies = {
        PRERUN: f"slurm.log_info('booked for %d.', job.job_id) return 0, {json.dumps(MARKUP)}",
        PROLOG: "while job.job_id == 3 do os.execute('sleep 10') end\n"
        "if job.job_id == 38 then error(prep.payload) end return 0",
    }
    files = project(JOBS, **bodies)
    files["slurm.conf"] += "PrologTimeout=5\n"
    files["hres.lua"] = "\n" * 200 + files["hres.lua"]
    files["firmware.bin"] = "\0"
    recorded = simulate_project(files)
    error = next(problem for problem in recorded.findings if problem.rule == "lua-error")
    others = [
        structs.replace(problem, severity="warning") for problem in recorded.findings if problem != error
    ]
    header = structs.replace(recorded.header, note=MARKUP)
    return structs.replace(recorded, header=header, findings=[*others, error])


@pytest.fixture(scope="module")
def running_browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(running_browser):
    yield running_browser
    assert running_browser.errors == []


@pytest.fixture
def report(trace, tmp_path):
    return write_page(trace, tmp_path)


def write_page(trace, folder):
    (folder / "page.html").write_text(html_page.render(trace), "utf-8")
    return folder / "page.html"


def selected(browser, pane):
    """Return the text of the selected row, which must be scrolled into view."""
    assert browser.evaluate(IS_IN_VIEW.format(pane))
    (text,) = browser.texts(f"{pane} .selected")
    return text


@pytest.mark.parametrize(("width", "is_compressed"), [(1366, False), (360, True)])
def test_it_opens_on_the_most_severe_finding(browser, trace, tmp_path, monkeypatch, width, is_compressed):
    if is_compressed:
        monkeypatch.setattr(html_page, "MAX_UNCOMPRESSED_BYTES", 0)
    path = write_page(trace, tmp_path)
    assert ("booked for" in path.read_text("utf-8")) != is_compressed
    browser.open(path, width=width)
    assert selected(browser, "#findings").startswith("error: lua-error")
    assert selected(browser, "#calls").endswith("job 38, qpuerror")
    assert selected(browser, "#source").startswith("203if job.job_id == 38")
    assert f"{PROLOG} (job 38, qpu): Lua error" in selected(browser, "#log")
    assert browser.evaluate(f"{SELECTED_SPAN}.span.style.hue") == "red"
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    sideways = "[...document.querySelectorAll('.pane')].filter((pane) => pane.scrollWidth > pane.clientWidth)"
    assert browser.evaluate(f"{sideways}.length") == 0


def test_a_scripts_text_stays_text(browser, report):
    browser.open(report)
    assert browser.texts("#note") == [MARKUP]
    assert browser.texts("main img, main script") == []
    for pane in ("#findings", "#call", "#source", "#log"):
        assert MARKUP in browser.texts(pane)[0]


@pytest.mark.parametrize(
    ("typed", "cell"),
    [
        ("timeout", "timeout"),
        ("timed out", "timeout"),
        ("NODE_JOB_PROLOG", PROLOG),
        ("n2", "n2"),
        ("job 38", "job 38, qpu"),
        ("38 error", "error"),
    ],
)
def test_the_filter_covers_every_column(browser, report, typed, cell):
    browser.open(report)
    browser.click("#filter")
    browser.press(*typed)
    assert browser.texts("#calls td").count(cell) == len(browser.texts("#calls tr")) > 0


def test_the_filter_covers_the_time(browser, report):
    browser.open(report)
    (time,) = browser.texts("#calls .selected td:first-child")
    browser.click("#filter")
    browser.press(*time)
    assert set(browser.texts("#calls td:first-child")) == {time}


def test_the_log_can_be_searched_and_selects_the_call_of_a_line(browser, report):
    browser.open(report)
    browser.click("#search")
    browser.press(*"Booked for 7.")
    assert browser.texts("#log mark") == ["booked for 7."]
    assert browser.texts("#log-count")[0].startswith("1 of ")
    browser.click("#log tr")
    assert f"{PRERUN}slurmctldjob 7," in selected(browser, "#calls")
    browser.click("#search")
    browser.press(*["Backspace"] * 13)
    assert "booked for 7." in selected(browser, "#log")


def test_the_log_and_the_source_follow_the_selection(browser, report):
    browser.open(report)
    browser.click("#only-failed")
    browser.click("#calls .selected")
    browser.press("ArrowUp")
    assert f"{PROLOG} (job 3, qpu): timed out" in selected(browser, "#log")
    assert selected(browser, "#source").startswith("202function")
    browser.click(".finding")
    assert "job 38" in selected(browser, "#log")


def test_scrolling_adds_the_earlier_rows(browser, report):
    browser.open(report)
    before = browser.texts("#calls tr")
    browser.click("#calls .selected")
    browser.press("Home")
    browser.wait_for(f"document.querySelectorAll('#calls tr').length > {len(before)}")
    assert browser.texts("#calls tr")[-len(before) :] == before


@pytest.mark.parametrize(("scheme", "colors"), [("light", LIGHT), ("dark", DARK)])
def test_the_timeline_has_the_lanes_and_colours_of_the_window(browser, trace, report, scheme, colors):
    chart = Chart(TraceIndex.of(trace))
    chart.read(len(trace.events))
    browser.open(report, scheme=scheme)
    titles = browser.evaluate("page.timeline.shown.map((lane) => lane.title)")
    assert titles == [line.title for line, _ in chart.lines()]
    box = browser.evaluate(f"(({{x, y}}) => [x, y])({SELECTED_SPAN})")
    pixel = browser.evaluate(f"[...page.timeline.pen.getImageData({box[0] + 1}, {box[1] + 14}, 1, 1).data]")
    assert f"#{bytes(pixel[:3]).hex()}" in colors.hues["red"]


def test_a_click_in_the_timeline_selects_a_call_or_expands_a_group(browser, report):
    browser.open(report, width=1366, height=1400)
    canvas = browser.box("#timeline")
    failed = browser.evaluate("page.call")
    browser.click("#calls tr:has(+ .selected)")
    assert "Lua error" not in browser.texts("#call")[0]
    span = SELECTED_SPAN.replace("page.timeline.selected", f"page.timeline.callSpans[{failed}]")
    x, y = browser.evaluate(f"(({{x, y}}) => [x, y])({span})")
    browser.click_at(canvas["x"] + x + 1, canvas["y"] + y + 8)
    assert selected(browser, "#calls").endswith("job 38, qpuerror")
    y = browser.evaluate("page.timeline.yOf(page.timeline.lanes.find((lane) => lane.title === '40 jobs'))")
    browser.click_at(canvas["x"] + 30, canvas["y"] + y + 8)
    assert "job 40" in browser.evaluate("page.timeline.shown.map((lane) => lane.title)")


def test_a_page_that_is_too_large_keeps_the_finding_and_says_what_it_left_out(
    browser, trace, tmp_path, monkeypatch
):
    monkeypatch.setattr(html_data, "CALLS_PER_BLOCK", 10)
    monkeypatch.setattr(html_data, "LINES_PER_BLOCK", 10)
    browser.open(path := write_page(trace, tmp_path))
    assert browser.texts("#omitted") == ["These files are binary or too large to show: firmware.bin."]
    monkeypatch.setattr(html_page, "MAX_PAGE_BYTES", limit := path.stat().st_size // 2)
    browser.open(write_page(trace, tmp_path))
    assert path.stat().st_size <= limit
    assert "this page leaves out the details of" in browser.texts("#omitted")[0]
    assert "Lua error" in selected(browser, "#log")
    assert "Lua call stack at the error" in browser.texts("#call h3")
    browser.click("#filter")
    browser.press(*"job 20")
    browser.click("#calls tr")
    assert "The call's details are missing." in browser.texts("#call")[0]


def test_a_run_without_calls_shows_its_finding(browser, tmp_path):
    browser.open(write_page(simulate_project(project() | {"hres.lua": "x = = 1"}), tmp_path))
    assert selected(browser, "#source") == "1x = = 1"
    assert browser.texts("#call") == ["No hook was called in this run."]
