"""Findings and editor help that depend on the release, and the note that no release was chosen."""

import pytest

from tests.support import simulate_project
from workbench.findings import lint
from workbench.findings.editor_support import completions, hover
from workbench.plugins import burst_buffer, cli_filter, job_submit
from workbench.slurm.releases import Release

CONF = """\
JobSubmitPlugins=lua
SelectType=select/cons_tres
GresTypes=gpu
NodeName=n1 CPUs=4 Gres=gpu:2
PartitionName=main Nodes=n1 Default=YES
"""


def submit_script(body):
    return (
        f"function slurm_job_submit(desc, parts, uid) {body} return slurm.SUCCESS end\n"
        "function slurm_job_modify(desc, job, parts, uid) return slurm.SUCCESS end\n"
    )


def run(body, options="", slurm=None, conf=CONF):
    scenario = f"steps: [{{run: 'sbatch -H {options} --wrap true', exit: any}}]"
    files = {"job_submit.lua": submit_script(body), "slurm.conf": conf, "a.scenario.yaml": scenario}
    return simulate_project(files, slurm=slurm).findings


def lint_on(release, kind, source):
    declaration = kind.DECLARATION.for_release(Release(release))
    return lint(declaration.script, source.encode(), declaration, rules=kind.KIND.rules)


@pytest.mark.parametrize(
    ("body", "options", "difference"),
    [
        ("error('broken')", "", "Before Slurm 26.05"),
        ("desc.comment = desc.gres or ''", "--gres=gpu:1", "`gres:`"),
        ("desc.comment = desc.gres or ''", "", None),
        ("desc.comment = desc.assoc_qos or ''", "", "added in Slurm 24.11"),
        ("if desc.comment then return slurm.ESLURM_INVALID_QOS end", "--comment=a", "added in Slurm 23.02"),
        ("if desc.comment then return slurm.ESLURM_INVALID_QOS end", "", None),
        ("desc.time_limit = desc.group_id", "", None),
    ],
)
def test_the_note_appears_only_if_a_run_without_a_release_meets_a_difference(body, options, difference):
    notes = [problem for problem in run(body, options) if problem.rule == "release-dependent"]
    found = [(note.line, note.severity, difference in note.message, "--slurm" in note.fix) for note in notes]
    assert found == ([(1, "note", True, True)] if difference else [])
    assert "release-dependent" not in [problem.rule for problem in run(body, options, slurm="26.11")]


def test_a_lua_error_says_what_the_release_does():
    (old,), (new,) = run("error('broken')", slurm="25.11"), run("error('broken')", slurm="26.05")
    assert "ACCEPTS the request" in old.message
    assert "rejects the request" in new.message


def test_a_crash_of_slurmctld_is_reported_at_the_line_that_causes_it():
    (crash,) = run("pcall(function() return desc.assoc_qos end)", slurm="24.11")
    assert (crash.rule, crash.line, crash.severity) == ("process-died", 1, "error")
    assert "crashed, because the script read `job_desc.assoc_qos`" in crash.message


def test_an_older_default_select_type_is_reported():
    conf = CONF.replace("SelectType=select/cons_tres\n", "")
    assert [problem.rule for problem in run("", slurm="23.02", conf=conf)] == ["not-modelled"]
    assert run("", slurm="23.11", conf=conf) == run("", slurm="23.02") == []


@pytest.mark.parametrize(
    ("body", "broken_on", "works_on", "text"),
    [
        ("if uid == 1 then return slurm.ESLURM_INVALID_QOS end", "22.05", "23.02", "added in Slurm 23.02"),
        ("if uid == 1 then return slurm.ESLURM_INVALID_KNL end", "25.11", "25.05", "removed in Slurm 25.11"),
        ("desc.comment = slurm.to_json({})", "25.11", "26.05", "added in Slurm 26.05"),
        ("desc.power_flags = 1", "24.05", "23.11", "removed in Slurm 24.05"),
        ("print(desc.mcs_label)", "23.02", "23.11", "added in Slurm 23.11"),
        ("print(desc.assoc_qos)", "24.11", "25.05", "crashes slurmctld"),
        ("print((desc.gres or ''):match('gres/gpu'))", "23.02", "23.11", '"gres:gpu:1"'),
        ("print((desc.gres or ''):match('gres:gpu'))", "23.11", "23.02", '"gres/gpu:1"'),
    ],
)
def test_lint_follows_the_release(body, broken_on, works_on, text):
    (problem,) = lint_on(broken_on, job_submit, submit_script(body))
    assert text in problem.message
    assert lint_on(works_on, job_submit, submit_script(body)) == []


@pytest.mark.parametrize("release", ["22.05", "23.11", "26.11"])
def test_a_script_with_fallbacks_has_no_finding(release):
    body = """
        print((desc.gres or ""):match("gres[:/]gpu"), desc.mcs_label or "none")
        if uid == 1 then return slurm.ESLURM_INVALID_QOS or slurm.ERROR end"""
    assert lint_on(release, job_submit, submit_script(body)) == []


def test_a_test_for_a_missing_time_limit_is_useless_on_an_older_release():
    source = """
        function slurm_cli_setup_defaults() return slurm.SUCCESS end
        function slurm_cli_post_submit() return slurm.SUCCESS end
        function slurm_cli_pre_submit(options) if options.time == nil then return slurm.ERROR end return 0 end
    """
    assert [problem.rule for problem in lint_on("23.02", cli_filter, source)] == ["unset-marker"]
    assert lint_on("23.11", cli_filter, source) == []


def test_a_newer_burst_buffer_script_is_checked_against_the_older_parameters():
    source = (burst_buffer.KIND.template / "burst_buffer.lua").read_text()
    assert lint_on("22.05", burst_buffer, source) == []
    (problem,) = lint_on("22.05", burst_buffer, source.replace('"scratch is up\\n"', "uid"))
    assert "`uid` receives one of the other arguments. It was added in Slurm 23.02." in problem.message


def test_completion_and_hover_follow_the_release():
    text = "function slurm_job_submit(desc) return desc.gres"
    old, new = (job_submit.DECLARATION.for_release(Release(name)) for name in ("23.02", "24.11"))
    old_names, new_names = ({field.name for field in completions(text, len(text), d)} for d in (old, new))
    assert (old_names - new_names, new_names - old_names) == ({"power_flags"}, {"assoc_qos", "mcs_label"})
    assert "`gres:gpu:2`" in hover(text, len(text), old).doc
    assert "`gres:gpu:2`" not in hover(text, len(text), new).doc


@pytest.mark.parametrize(
    ("body", "rules"),
    [
        ("local word = select(slurm.SLURM_SUCCESS and 3 or 1, ...)", []),
        ("local words = {...} local word = words[slurm.SLURM_SUCCESS ~= nil and #words or 1]", []),
        ("local words = {...} table.remove(words, 1) table.remove(words, 1) local word = words[1]", []),
        ("local word = ...", ["wrong-parameters"]),
    ],
)
def test_a_status_hook_that_skips_the_caller_has_the_right_parameters(body, rules):
    source = (burst_buffer.KIND.template / "burst_buffer.lua").read_text()
    source += f"function slurm_bb_get_status(...) {body} return slurm.SUCCESS, word end"
    assert [problem.rule for problem in lint_on("24.11", burst_buffer, source)] == rules


@pytest.mark.parametrize(
    ("code", "is_reported"),
    [
        ("local OK = slurm.SLURM_SUCCESS or 0 function STATUS(...) return 0, (...) end", True),
        (
            "function slurm_bb_pools() return slurm.SLURM_SUCCESS or 0 end "
            "function STATUS(...) return 0, (...) end",
            True,
        ),
        ("local n = slurm.SLURM_SUCCESS and 3 or 1 function STATUS(...) return 0, select(n, ...) end", False),
        (
            "local is_new = slurm.SLURM_SUCCESS ~= nil local site = {first = is_new and 3 or 1} "
            "function STATUS(...) return 0, select(site.first, ...) end",
            False,
        ),
        (
            "local function first() return slurm.SLURM_SUCCESS and 3 or 1 end "
            "function STATUS(...) return 0, select(first(), ...) end",
            False,
        ),
        (
            "local function first() return slurm.SLURM_SUCCESS and 3 or 1 end n = first() "
            "function STATUS(...) return 0, select(n, ...) end",
            False,
        ),
        ("if not slurm.SLURM_SUCCESS then function STATUS(...) return 0, (...) end end", False),
    ],
)
def test_only_a_release_test_that_affects_the_status_hook_excuses_its_parameters(code, is_reported):
    source = (burst_buffer.KIND.template / "burst_buffer.lua").read_text()
    source += code.replace("STATUS", "slurm_bb_get_status")
    rules = [problem.rule for problem in lint_on("24.11", burst_buffer, source)]
    assert rules == ["wrong-parameters"] * is_reported


@pytest.mark.parametrize(("pattern", "fix"), [("gres:gpu", "Match both"), ("^gpu", "Remove the prefix")])
def test_the_fix_for_a_gres_pattern_depends_on_its_mistake(pattern, fix):
    (problem,) = lint_on("24.11", job_submit, submit_script(f"print((desc.gres or ''):match('{pattern}'))"))
    assert problem.fix.startswith(fix)
