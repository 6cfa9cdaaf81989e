"""The Payload panel, and what the Call panel says about the evidence for a hook."""

import shutil
from pathlib import Path

import pytest

from tests.reports.test_payload_history import OWNER, project

TESTS = Path(__file__).parents[2]


@pytest.fixture
def open_project(open_window, tmp_path):
    def open_project(**options):
        folder = tmp_path / "project"
        folder.mkdir()
        for name, text in project(**options).items():
            (folder / name).write_text(text)
        user = open_window(folder)
        user.press("F5")
        return user

    return open_project


def test_the_button_of_a_job_shows_its_payload_and_a_row_selects_its_call(user):
    user.press("F5")
    user.click_row_end("jobs", "1 COMPLETED")
    assert user.dock("payload").is_in_front
    assert user.rows("payload") == [
        'qpu "r-17" (4 bytes)',
        "prerun slurmctld returned no payload",
        'async prerun slurmctld returned "r-17" SlurmUser',
        f'prolog n[1-2], 2 calls received "r-17" {OWNER}',
        f'task prolog n[1-2], 3 calls received "r-17" {OWNER}',
        f'user task prolog n[1-2], 3 calls received "r-17" {OWNER}',
        f'task epilog n[1-2], 3 calls received "r-17" {OWNER}',
        f'epilog n[1-2], 2 calls received "r-17" {OWNER}',
        f'epilog slurmctld received "r-17" {OWNER}',
    ]
    user.open_row("payload", "prolog n[1-2], 2 calls")
    user.click_row("payload", "n2 received")
    started = user.workspace.selected_call().started
    assert (started.hook, started.host, started.job) == ("hres_node_job_prolog", "n2", 1)

    user.click_row("jobs", "4 PENDING")
    assert user.panel("payload").title.text() == "Payload of job 4"
    assert user.panel("payload").tree.current_row.text.startswith('prolog n4 received "r-20" timed out')


def test_the_call_panel_opens_the_payload_and_going_back_hides_later_hooks(user):
    user.run_to_hook("hres_node_task_epilog")
    user.click_button("Follow payload", user.panel("call"))
    job = user.workspace.selected_call().started.job
    assert user.panel("payload").title.text() == f"Payload of job {job}"
    assert "running" in user.panel("payload").tree.current_row.text
    user.click_row("payload", "async prerun")
    user.press("Return")
    assert user.rows("payload")[-1] == "async prerun slurmctld received no payload running"


def test_dropped_values_are_marked_for_each_resource_and_attempt(open_project):
    user = open_project(
        steps=("sleep: 6", "run: scontrol requeue 1", "sleep: 300"),
        resources=("qpu", "fpga"),
        prerun='return 0, ctx.name == "qpu" and "<b>a</b>" or {}',
        task_prolog='if global_tid == 3 then return 0, "b" end return 0',
    )
    user.click_row("jobs", "1 COMPLETED")
    user.press("Ctrl+Shift+L")
    rows = user.rows("payload")
    assert rows[:2] == ["qpu 2 attempts", 'attempt 1 "<b>a</b>" (8 bytes) then requeued 1 value dropped']
    assert {"fpga 2 attempts", "prerun slurmctld dropped a table"} <= set(rows)
    user.click_row("payload", "1 dropped")
    assert user.workspace.selected_call().started.task == 3
    assert "This hook cannot return a payload" in user.panel("payload").explanation.text()


def test_a_large_job_is_grouped(open_project):
    user = open_project(nodes=60, prerun='return 0, "a"')
    user.click_row_end("jobs", "1 COMPLETED")
    assert len(user.rows("payload")) == 8
    user.open_row("payload", "task prolog 60 nodes, 121 calls")
    assert len(user.rows("payload")) == 10


def test_a_job_without_payload_hooks_says_so(open_window, copy_sample):
    user = open_window(copy_sample("job-records"))
    user.press("F5")
    user.click_row("jobs", "1 ")
    user.press("Ctrl+Shift+L")
    assert user.panel("payload").placeholder.reason.text().startswith("Job 1 has no payload")
    assert not user.panel("jobs").tree.current_row.all_commands[0].icon


@pytest.mark.parametrize("layout", ["main_window/version-1", "inspector/timeline-on-top"])
def test_a_released_trace_and_layout_work_and_claim_no_evidence(open_window, tmp_path, layout):
    (tmp_path / "settings").mkdir()
    shutil.copy(TESTS / f"gui/{layout}.settings.json", tmp_path / "settings/settings.json")
    user = open_window(TESTS / "trace/version-1.slwtrace")
    assert (user.dock("timeline").is_in_front, user.dock("payload").isVisible()) == (True, False)
    user.click_row_end("jobs", "1 ")
    assert user.dock("timeline") in user.window.tabifiedDockWidgets(user.dock("payload"))
    user.click_row("payload", 'returned "')
    heading = user.panel("call").heading
    assert "prerun" in heading.hook.text()
    assert not heading.evidence.isVisible()


@pytest.mark.parametrize(
    ("sample", "label"),
    [
        ("device-reservation", "Plugin recorded; daemons read from source"),
        ("private-fabric", "Read from source, not recorded"),
        ("job-records", "Recorded on a running Slurm"),
    ],
)
def test_the_heading_of_a_call_says_what_the_hook_is_based_on(open_window, copy_sample, sample, label):
    evidence = open_window(copy_sample(sample)).panel("call").heading.evidence
    assert (evidence.isVisible(), evidence.text()) == (True, label)
