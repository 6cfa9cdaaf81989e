import json
import shutil

import pytest
from msgspec import structs

from tests.cli.support import PRERUN, PROLOG, project, script, workbench, write
from tests.support import simulate_project
from workbench.host.jail.status import jail_status
from workbench.trace.events import Logged
from workbench.trace.file import read_trace, write_trace
from workbench.trace.journal import ForceResult, JournalEntry, RunCommand

TOKEN = "9f86d081884c7d659a2feaa0c55ad015"


@pytest.fixture
def report(tmp_path):
    """A trace in which job 1 is held by a failed prolog."""
    write_trace(tmp_path / "report", simulate_project(project(**{PROLOG: "return job.size.total"})))
    return tmp_path / "report"


def test_show_says_in_one_line_why_a_job_is_held(report):
    verdict = workbench("trace", "show", report, "--job", 1).stdout.splitlines()[-1]
    assert verdict.startswith("job 1 is PENDING (")
    assert PROLOG in verdict
    assert "hres.lua:1" in verdict


def test_show_gives_the_json_of_run(tmp_path):
    run = json.loads(
        workbench("run", write(tmp_path / "p", project()), "--json", "--trace", tmp_path / "t").stdout
    )
    del run["ignored_keys"]
    assert json.loads(workbench("trace", "show", tmp_path / "t", "--json").stdout) == run


def test_console_commands_and_what_ifs_replay_in_another_process(tmp_path):
    plain = simulate_project(project())
    prolog = next(event for event in plain.events if getattr(event, "hook", "") == PROLOG)
    journal = [
        JournalEntry(prolog.step + 1, prolog.time_us, ForceResult(prolog.call, "slurm.ERROR")),
        JournalEntry(prolog.step + 3, prolog.time_us + 1000, RunCommand("scancel 1")),
    ]
    trace = simulate_project(project(), journal=journal)
    assert len(trace.journal()) == 2
    write_trace(tmp_path / "t", trace)
    done = workbench("trace", "replay", "t", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (
        0,
        f"The replay produced the same {len(trace.events)} events.\n",
    )


def test_a_replay_shows_the_first_difference(report):
    trace = read_trace(report)
    position = next(at for at, event in enumerate(trace.events) if isinstance(event, Logged))
    trace.events[position] = structs.replace(trace.events[position], text="edited")
    write_trace(report, trace)
    done = workbench("trace", "replay", report)
    assert done.returncode == 1
    assert f"event {position + 1}\n    recorded  00:00." in done.stdout
    assert "edited\n    replayed" in done.stdout


def test_a_redacted_trace_replays_without_the_project_and_says_what_it_could_not_compare(tmp_path):
    body = f'local t = "{TOKEN}" slurm.log_info("%s", t:sub(1, 4)) return 0, t'
    workbench("run", write(tmp_path / "p", project(**{PRERUN: body})), "--trace", tmp_path / "t")
    shutil.rmtree(tmp_path / "p")
    done = workbench("trace", "replay", tmp_path / "t")
    assert done.returncode == 0
    assert "Could not compare the text of 1 event" in done.stdout


@pytest.mark.parametrize(("body", "status"), [("return 0", 0), ("return job.size.all", 1)])
def test_replay_tells_whether_a_script_fixes_the_problem(report, tmp_path, body, status):
    (tmp_path / "fixed.lua").write_text(script(**{PROLOG: body}))
    done = workbench("trace", "replay", report, "--script", tmp_path / "fixed.lua")
    assert done.returncode == status
    assert ("resolved: lua-error at hres.lua:1" in done.stdout) == (status == 0)


@pytest.mark.skipif(not jail_status().works, reason="no real shell can run here")
def test_a_fix_may_run_commands_that_are_not_in_the_journal(report, tmp_path):
    line = "for i in 1 2; do echo $i; done | awk 1"
    (tmp_path / "fixed.lua").write_text(script(**{PROLOG: f'os.execute("{line}") return 0'}))
    done = workbench("trace", "replay", report, "--script", tmp_path / "fixed.lua", "--json")
    assert json.loads(done.stdout)["afresh"] == [line]


def test_diff_exits_1_on_a_difference(report, tmp_path):
    write_trace(tmp_path / "good", simulate_project(project()))
    assert workbench("trace", "diff", report, report).returncode == 0
    done = workbench("trace", "diff", tmp_path / "good", report)
    assert done.returncode == 1
    assert "job: job 1\n    A         COMPLETED\n    B         PENDING" in done.stdout


def test_export_hides_secrets_unless_told_not_to(tmp_path):
    write_trace(tmp_path / "t", simulate_project(project(**{PRERUN: f'return 0, "{TOKEN} Zurich"'})))
    workbench("trace", "export", "t", "-o", "t.html", "--secret", "Zurich", cwd=tmp_path)
    page = (tmp_path / "t.html").read_text()
    assert (TOKEN in page, "Zurich" in page, "REDACTED2" in page) == (False, False, True)
    assert TOKEN in workbench("trace", "export", tmp_path / "t", "--format", "perfetto", "--no-redact").stdout


def test_an_unpacked_project_gives_the_same_run(report, tmp_path):
    assert workbench("trace", "unpack", report, tmp_path / "project").returncode == 0
    shutil.copy(report, tmp_path / "project/report.slwtrace")  # It is no part of the project.
    workbench("run", tmp_path / "project", "--trace", tmp_path / "again")
    assert read_trace(tmp_path / "again") == read_trace(report)
