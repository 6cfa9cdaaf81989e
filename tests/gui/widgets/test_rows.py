"""Tests of tree rows, including the panels for a run that is far larger than any sample."""

import pytest
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import QApplication

from workbench.gui.inspector.value_rows import value_text
from workbench.gui.widgets.labels import plain_tooltip
from workbench.slurm.declarations import Hook, PluginDeclaration
from workbench.trace import events as ev
from workbench.trace.file import write_trace
from workbench.trace.model import Setup, Trace, TraceHeader

JOBS = 10_000


@pytest.mark.parametrize(
    ("name", "text", "shown"),
    [
        ("rc", "-1.0", "-1.0 (ERROR)"),
        ("last_err", "7500", "7500 (ESLURM_HRES_REMOTE_FAIL)"),
        ("user_id", "1000", "1000"),
        ("source", "0", "0"),
        ("time_limit", "4294967294.0", "4294967294.0 (NO_VAL, not given)"),
    ],
)
def test_only_error_codes_and_unset_values_are_named(name, text, shown):
    assert value_text(name, "number", text) == shown


def test_markup_in_a_tooltip_stays_text(qapp):
    text = '<img src="x"> &amp; <b>y</b>'
    assert QTextDocumentFragment.fromHtml(plain_tooltip(text)).toPlainText() == text


def test_ten_thousand_jobs_make_few_rows_and_one_is_still_revealed(open_window, tmp_path, qtmodeltester):
    events = []
    for job in range(1, JOBS + 1):
        events += [
            ev.JobChanged(job, "RUNNING", ev.Cause("started"), time_us=job),
            ev.CallStarted(job, "kind", "a_hook", "n1", "thread", "root", 1, (), job=job, time_us=job),
            ev.Logged("n1", "slurmd", "info", f"job {job}!", job, time_us=job),
            ev.CallEnded(job, "ok", 0, time_us=job),
        ]
    write_trace(
        tmp_path / "large.slwtrace",
        Trace(TraceHeader(Setup("large", {"s": b""}, "s"), (), "0", "Lua"), events),
    )
    user = open_window(tmp_path / "large.slwtrace")
    assert len(user.rows("jobs")) == 100
    log = user.panel("log")
    user.click(log.filter)
    QApplication.clipboard().setText("job 9876!")
    user.press("Ctrl+V")
    qtmodeltester.check(log.lines, force_py=True)
    user.click(log.view.viewport(), log.view.visualRect(log.lines.index(0)).center())
    assert user.panel("jobs").tree.currentItem().path[1:] == (9876, ("host", "n1"), ("call", 9876))
    assert len(user.rows("jobs")) < 210


def test_an_unknown_plugin_kind_is_shown_in_full(open_window, tmp_path):
    hook = Hook("odd_start", (), "", "slurmd", "fresh", "node")
    kind = PluginDeclaration(
        "odd",
        "odd/lua",
        "odd.lua",
        (hook, Hook("odd_end", (), "", "slurmd", "fresh", "end")),
        caveat="<b>Ours</b>",
    )
    cause = ev.Cause("because")
    events = [
        ev.LayerChanged("scratch", "fast", "pool", 10**12, 3 * 10**11, cause, job=1, share=3 * 10**11),
        ev.LayerChanged("scratch", "slow", "pool", None, 0, cause, disabled=True),
        ev.JobChanged(1, "RUNNING", cause, nodes="n1"),
        ev.ContainerChanged(1, "0", "n1", 7, (41, 42)),
        ev.CallStarted(1, "odd", "odd_start", "n1", "thread", "root", 1, (), job=1, job_step="0", task=0),
        ev.CallSkipped("odd", "odd_end", "n1", "it was not wanted", 1),
    ]
    write_trace(
        tmp_path / "odd.slwtrace",
        Trace(TraceHeader(Setup("odd", {"s": b""}, "s"), (kind,), "0", "Lua"), events),
    )
    user = open_window(tmp_path / "odd.slwtrace")
    assert user.rows("layers") == ["scratch pool", "fast 300G/1T", "job 1 uses 300G", "slow disabled 0/∞"]
    assert "the run is incomplete" in user.status
    user.press("F8")
    assert user.rows("jobs")[2:] == ["n1", "step 0", "task 0", "start running", "container 7 pids 41, 42"]
    assert user.panel("call").heading.caveat.text() == "<b>Ours</b>"
    user.press("Ctrl+F8")
    user.click_row("jobs", "end skipped")
    assert "it was not wanted" in user.panel("call").placeholder.reason.text()
