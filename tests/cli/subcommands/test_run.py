import json
import subprocess

import pytest

from tests.cli.support import COMMAND, ONE_JOB, PRERUN, PROLOG, environment, project, script, workbench, write

BAD_RESOURCES = {"resources.yaml": "- resource: qpu\n  mode: MODE_9\n  layers: []\n"}
TALKATIVE = project(
    "steps:\n  - run: sbatch --resources=qpu:1 job.sh\n  - sleep: 1\n  - sleep: 100000\n",
    **{PROLOG: 'for i = 1, 20000 do slurm.log_info("line %d", i) os.execute("sleep 1") end return 0'},
)


def test_json_has_the_promised_shape_and_imports_no_large_library(tmp_path):
    files = project(
        **{PRERUN: r'slurm.log_info("ready") return slurm.SUCCESS, "r-17\255"', PROLOG: "return false"}
    )
    done = workbench("run", write(tmp_path, files), "--json", PYTHONPROFILEIMPORTTIME="1")
    run = json.loads(done.stdout)
    prerun, prolog = (
        next(call for call in run["calls"] if call["hook"] == hook) for hook in (PRERUN, PROLOG)
    )
    assert (done.returncode, run["ok"]) == (0, True)
    assert {"host": "head", "job": 1, "rc": 0, "outcome": "ok", "deadline": None}.items() <= prerun.items()
    assert prerun["payload"] == prolog["payload"] == "r-17\\xff"
    assert prerun["start"] <= prerun["end"] <= prolog["start"]
    assert [value["type"] for value in prerun["stack_in"]] == ["function", "table", "table", "table"]
    assert prerun["stack_out"][0] == {"type": "number", "text": "0.0"}
    assert any(
        {"host": "head", "level": "info", "text": "lua: ready"}.items() <= line.items() for line in run["log"]
    )
    assert [(finding["rule"], finding["file"], finding["line"]) for finding in run["findings"]] == [
        ("non-numeric-return", "hres.lua", 2)
    ]
    assert "workbench.cli" in done.stderr
    assert not {"PySide6", "numpy", "pygments"} & set(done.stderr.split())


def test_a_failed_expectation_is_shown_with_the_actual_result(tmp_path):
    write(tmp_path / "site", project(**{PROLOG: "return slurm.ERROR"}))
    done = workbench("run", "site", cwd=tmp_path)
    assert done.returncode == 1
    assert "site/one.scenario.yaml:3: expectation failed\n    expected  job 1 to be COMPLETED" in done.stdout
    assert "\n    actual    job 1 is PENDING" in done.stdout
    assert f"{PROLOG} (job 1, qpu): failed with -1 (ERROR)  at hres.lua:1" in done.stdout


@pytest.mark.parametrize(
    ("files", "path", "place"),
    [
        pytest.param(project() | BAD_RESOURCES, ".", "resources.yaml:2:", id="refused-file"),
        pytest.param(project("steps: []\n") | BAD_RESOURCES, ".", "resources.yaml:2:", id="nothing-expected"),
        pytest.param({"x.lua": script() + "if then\n"}, "x.lua", "x.lua:14:", id="bare-syntax-error"),
        pytest.param({"x.lua": script().partition("\n")[2]}, "x.lua", "x.lua:1:", id="bare-missing-hook"),
        pytest.param(project("steps:\n  - slep: 1\n"), ".", "one.scenario.yaml:2:", id="bad-scenario"),
    ],
)
def test_unusable_input_exits_2_with_file_line_and_fix(tmp_path, files, path, place):
    done = workbench("run", path, cwd=write(tmp_path, files))
    assert done.returncode == 2
    assert done.stderr.startswith(f"error: {place}")
    assert "\n  fix: " in done.stderr


def test_a_scenario_may_expect_invalid_input(tmp_path):
    files = project("steps:\n  - run: squeue\n    exit: 1\n") | BAD_RESOURCES
    done = workbench("run", write(tmp_path, files))
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("option", ["--verbose", "--json"])
def test_control_characters_never_reach_the_terminal(tmp_path, option):
    body = r'local s = "\27[2J\7\r\127\194\155\226\128\174" slurm.log_info("%s", s) print(s) error(s)'
    done = workbench("run", write(tmp_path, project(**{PRERUN: body})), option)
    assert "[2J" in done.stdout
    assert done.stdout.replace("\n", "").isprintable()


def test_a_closed_pipe_ends_the_run_silently(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": environment()}
    with subprocess.Popen([*COMMAND, "run", write(tmp_path, TALKATIVE)], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_trace_is_not_written_over_a_script(tmp_path):
    done = workbench("run", ".", "--trace", "hres.lua", cwd=write(tmp_path, project(ONE_JOB)))
    assert done.returncode == 2
    assert (tmp_path / "hres.lua").read_text() == script()
