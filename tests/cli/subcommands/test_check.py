import json
import os
import pty
import subprocess
from contextlib import suppress

from junitparser import JUnitXml

from tests.cli.support import COMMAND, PRERUN, PROLOG, environment, project, workbench, write
from workbench.plugins import KINDS
from workbench.trace.file import read_trace


def test_many_folders_give_a_report_and_a_trace_for_each_failure(tmp_path):
    write(tmp_path / "a/site", project())
    for folder in "bc":
        write(tmp_path / folder / "site", project(**{PROLOG: r'error("<\27>")'}))
    done = workbench("check", "a", "b", "c", "--junit", "out/junit.xml", "--out", "out", cwd=tmp_path)
    assert done.returncode == 1
    assert "PASS  a/site/one.scenario.yaml\nFAIL  b/site/one.scenario.yaml" in done.stdout
    assert done.stdout.endswith("1 passed, 2 failed.\n")
    cases = [case for suite in JUnitXml.fromfile(str(tmp_path / "out/junit.xml")) for case in suite]
    assert [(case.classname, case.is_passed) for case in cases] == [
        ("a/site", True),
        ("b/site", False),
        ("c/site", False),
    ]
    assert "<\\x1b>" in cases[1].system_out
    assert [read_trace(path).findings[0].rule for path in tmp_path.glob("out/*.slwtrace")] == [
        "lua-error"
    ] * 2


def test_bad_input_exits_2_and_the_rest_is_still_checked(tmp_path):
    write(tmp_path / "good", project())
    write(tmp_path / "bad", project("steps: 5\n"))
    done = workbench("check", "absent", "bad", "good", "--json", cwd=tmp_path)
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (2, False)
    assert [scenario["ok"] for scenario in report["scenarios"]] == [False, False, True]
    assert "error: absent: " in done.stderr
    assert "error: bad/one.scenario.yaml:1: " in done.stderr


def test_several_lua_versions_are_compared(tmp_path):
    write(tmp_path, project(**{PRERUN: 'return slurm.SUCCESS, "n" .. 4 / 2'}))
    report = json.loads(workbench("check", tmp_path, "--lua", "5.3,5.1,5.4", "--json").stdout)
    assert [scenario["lua"] for scenario in report["scenarios"]] == ["5.3", "5.1", "5.4"]
    found = {
        (item["lua_b"], item["kind"], item["before"], item["after"]) for item in report["lua_differences"]
    }
    assert found == {("5.1", "payload", '"n2.0" (4 bytes)', '"n2" (2 bytes)')}


def test_coverage_names_lines_and_hooks_that_never_ran(tmp_path):
    write(
        tmp_path / "site",
        project(**{PRERUN: "\nif job.job_id > 1 then\nreturn slurm.ERROR\nend\nreturn 0\n"}),
    )
    done = workbench("check", "site", "--coverage", "lcov.info", cwd=tmp_path)
    lcov = (tmp_path / "lcov.info").read_text().splitlines()
    assert (lcov[0], lcov[-1]) == ("SF:site/hres.lua", "end_of_record")
    assert {"DA:2,1", "DA:3,0", "DA:5,1", f"FN:1,{PRERUN}", f"FNDA:1,{PRERUN}"} <= set(lcov)
    assert "FNDA:0,hres_controller_job_revoke" in lcov
    assert "hres_controller_job_revoke" in done.stdout.partition("hooks never called: ")[2]


def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "check", write(tmp_path, project()), "--lua", "5.1,5.4", "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, env=environment(TERM="xterm"))
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as screen, suppress(OSError):
        while piece := screen.read(4096):
            shown += piece
    assert b"1/2" in shown
    assert json.loads(done.stdout)["ok"]


def test_lint_exits_by_what_it_finds(tmp_path):
    write(tmp_path / "clean", project())
    write(tmp_path / "typo", project(**{PRERUN: "return slurm.SUCESS"}))
    assert workbench("lint", tmp_path / "clean").returncode == 0
    done = workbench("lint", "clean", "typo/hres.lua", "--json", cwd=tmp_path)
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (1, False)
    assert ("unknown-name", "typo/hres.lua", 1) in [
        (finding["rule"], finding["path"], finding["line"]) for finding in report["findings"]
    ]


def test_each_new_project_passes_at_once(tmp_path):
    folders = [tmp_path / kind.declaration.kind for kind in KINDS]
    for folder in folders:
        assert workbench("new", folder.name, folder).returncode == 0
        assert json.loads((folder / ".workbench/scenario.schema.json").read_text())["$schema"]
    report = json.loads(workbench("check", *folders, "--json").stdout)
    assert (report["ok"], report["findings"]) == (True, [])
    assert workbench("lint", tmp_path).returncode == 0
    assert "not empty" in workbench("new", folders[0].name, folders[0]).stderr
