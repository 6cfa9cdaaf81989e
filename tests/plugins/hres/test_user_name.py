"""Where `job.user_name` is nil, and the findings for a script that relies on it there."""

import pytest

from tests.cluster.scenario_steps import as_root, has, run, sleep, until
from tests.plugins.hres.project import QUIET_HOOKS, SUBMIT, run_project
from workbench.findings.linter import lint as lint_script
from workbench.plugins.hres.hooks import DECLARATION
from workbench.plugins.hres.rules import RULES

LOG_NAMES = """
function hres_controller_job_prerun(_, job) T("prerun", job.user_name) end
function hres_node_job_prolog(_, job) T("prolog", job.user_name) end
function hres_controller_job_epilog(_, job) T("epilog", job.user_name) end"""


def lint(hook, body):
    source = f"{QUIET_HOOKS}\nlocal function owner(j) return j.user_name end\n"
    source += f"function hres_{hook}(_, job)\n{body}\nend"
    problems = lint_script("hres.lua", source.encode(), DECLARATION, rules=RULES)
    return [(problem.line, problem.severity) for problem in problems if problem.rule == "unknown-name"]


@pytest.mark.parametrize(
    ("conf", "name", "lines"),
    [("", "nil", [2, 4]), ("PrologFlags=Alloc", "alice", [2]), ("PrologFlags=Contain", "alice", [2])],
)
def test_the_controller_has_the_name_only_after_launching_prologs(conf, name, lines):
    steps = [SUBMIT, until("COMPLETED"), has("T prerun nil;", "T prolog alice;", f"T epilog {name};")]
    trace = run_project(LOG_NAMES, steps, conf=conf)
    assert sorted((found.line, found.rule, found.severity) for found in trace.findings) == [
        (line, "unknown-name", "error") for line in lines
    ]


def test_a_requeued_job_keeps_the_name():
    steps = [SUBMIT, until("RUNNING"), as_root("scontrol requeue 1"), until("COMPLETED", within=300)]
    run_project(LOG_NAMES, [*steps, has("T prerun nil;", "T prerun alice;")], conf="PrologFlags=Alloc")


def test_a_job_that_is_cancelled_before_its_launch_has_no_name():
    script = LOG_NAMES + " function hres_controller_job_async_prerun() sleep(30) end"
    steps = [SUBMIT, until("CONFIGURING"), run("scancel 1"), sleep(1), has("T epilog nil;")]
    run_project(script, steps, conf="PrologFlags=Alloc")


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ('print("for " .. job.user_name)', 4),
        ("print(tostring(job.user_name))", 4),
        ('if job.user_name == "root" then return 0 end', 4),
        ("local name = job.user_name\nprint(name:upper())", 4),
        ("print(job.account or job.user_name)", 4),
        ('print(job.user_name or "?")\nprint(job["user_name"])', 5),
        ("print(owner(job))", 2),
    ],
)
@pytest.mark.parametrize("hook", ["prerun", "async_prerun", "revoke"])
def test_lint_reports_a_use_before_the_launch(hook, body, line):
    assert lint(f"controller_job_{hook}", body) == [(line, "error")]


@pytest.mark.parametrize(
    "body",
    [
        "print(job.user_name or job.user_id)",
        'print(job.account or job.user_name or "?")',
        'print(job.user_name and job.user_name:upper() or "?")',
        'print(owner(job) or "?")',
        "if job.user_name then print(job.user_name) end",
        "local name = job.user_name\nif name == nil then name = job.user_id end print(name)",
        'if type(job.user_name) == "string" then print(job.user_name) end',
        'job.user_name = job.user_name or "?"\nprint(job.user_name)',
    ],
)
def test_lint_accepts_a_script_that_handles_nil(body):
    assert lint("controller_job_prerun", body) == []


def test_lint_gives_a_note_for_the_controller_epilog_and_nothing_for_a_node_hook():
    assert lint("controller_job_epilog", "print(job.user_name)") == [(4, "note")]
    assert lint("node_job_prolog", "print(job.user_name)") == []
