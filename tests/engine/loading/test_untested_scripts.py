"""A run that did not test a script says so, and a project's generated steps reach its hooks."""

import shutil

import pytest

from tests.cli.support import workbench, write
from tests.plugins.common.sample_site import NODES, cli_filter, job_submit
from tests.support import events_of
from workbench.engine.loading.loader import lint_path, open_path
from workbench.engine.simulation import simulate
from workbench.plugins import KINDS
from workbench.trace.events import CallStarted
from workbench.util.problems import BadInput

CONF = f"JobSubmitPlugins=lua\n{NODES}"
SCRIPT, CLI_FILTER = job_submit()[1], cli_filter()[1]


def run(path):
    return simulate(open_path(path, slurm="26.11"))


def hooks_called(trace):
    return {call.hook for call in events_of(trace, CallStarted)}


def summary(problems):
    return [(problem.rule, problem.severity, problem.file) for problem in problems]


@pytest.mark.parametrize("name", ["job_submit.lua", "policy.lua", "files/job_submit.lua.j2"])
def test_a_script_that_is_not_enabled_is_reported(tmp_path, name):
    (tmp_path / "files").mkdir()
    write(tmp_path, {"slurm.conf": NODES, name: SCRIPT})
    (finding,) = run(tmp_path).findings
    assert summary([finding]) == [("script-not-called", "warning", name)]
    assert "JobSubmitPlugins=lua" in finding.fix
    assert lint_path(tmp_path) == {name: [finding]}


def test_a_second_script_is_reported_unless_the_first_one_loads_it(tmp_path):
    write(
        tmp_path,
        {
            "slurm.conf": CONF,
            "job_submit.lua": f"-- We require the same in cli_filter.\n{SCRIPT}",
            "cli_filter.lua": "function slurm_cli_pre_submit() end",
        },
    )
    assert summary(run(tmp_path).findings) == [("script-not-called", "warning", "cli_filter.lua")]
    write(tmp_path, {"job_submit.lua": f'dofile("/etc/slurm/cli_filter.lua")\n{SCRIPT}'})
    assert "script-not-called" not in [problem.rule for problem in run(tmp_path).findings]


def test_a_scenario_that_calls_no_hook_is_reported(tmp_path):
    write(tmp_path, {"slurm.conf": CONF, "job_submit.lua": SCRIPT, "s.scenario.yaml": "steps: [run: sinfo]"})
    assert summary(run(tmp_path).findings) == [("script-not-called", "warning", "s.scenario.yaml")]


@pytest.mark.parametrize(
    "kind",
    [kind for kind in KINDS if kind.declaration.kind != "switch"],
    ids=lambda kind: kind.declaration.kind,
)
def test_a_folder_reaches_the_hooks_that_a_standalone_script_reaches(tmp_path, kind):
    folder = shutil.copytree(
        kind.template, tmp_path / "site", ignore=shutil.ignore_patterns("*.scenario.yaml")
    )
    conf = folder / "slurm.conf"
    conf.write_text(conf.read_text().replace("Default=YES", ""))  # Many sites have no default partition.
    trace = run(folder)
    assert hooks_called(trace) >= hooks_called(run(folder / kind.declaration.script))
    assert trace.findings == []


@pytest.mark.parametrize("line", ["JobSubmitPlugins={{ plugins }}", "Include /etc/site/plugins.conf"])
def test_a_generated_cluster_in_place_of_an_incomplete_configuration_is_reported(tmp_path, line):
    trace = run(write(tmp_path, {"slurm.conf.j2": f"{line}\n{NODES}", "job_submit.lua": SCRIPT}))
    assert "slurm_job_submit" in hooks_called(trace)
    assert summary(trace.findings) == [("script-not-called", "warning", "slurm.conf.j2")]
    assert lint_path(tmp_path) == {"job_submit.lua": []}


def test_a_folder_without_a_script_is_reported(tmp_path):
    trace = run(write(tmp_path, {"slurm.conf": NODES}))
    assert summary(trace.findings) == [("script-not-called", "warning", None)]


def test_a_scenario_without_a_script_is_reported_and_fails_only_with_strict(tmp_path):
    write(tmp_path, {"slurm.conf": NODES, "s.scenario.yaml": "steps: [run: sinfo, expect_no_findings: true]"})
    quiet = workbench("check", "-q", tmp_path)
    assert (quiet.returncode, "no script was tested" in quiet.stdout) == (0, True)
    assert workbench("check", "--strict", tmp_path).returncode == 1


def test_check_shows_errors_and_unreached_hooks_of_a_run_without_expectations(tmp_path):
    write(tmp_path, {"slurm.conf": CONF, "job_submit.lua": job_submit("error('broken')")[1]})
    quiet = workbench("check", "-q", tmp_path)
    assert (quiet.returncode, "error: lua-error" in quiet.stdout) == (0, True)
    write(tmp_path, {"job_submit.lua": job_submit("return slurm.ERROR")[1]})
    assert "did not reach slurm_job_modify" in workbench("check", tmp_path).stdout


@pytest.mark.parametrize(
    "broken", [{"slurm.conf": f"{CONF}PartitionName=b Nodes=n9\n"}, {"job_submit.lua": "if"}]
)
def test_always_rules_do_not_pass_if_slurm_cannot_start(tmp_path, broken):
    files = {"slurm.conf": CONF, "job_submit.lua": SCRIPT, "s.scenario.yaml": 'always: [end_state: "true"]'}
    assert workbench("check", write(tmp_path, files | broken)).returncode == 2


def test_check_suggests_a_stub_if_a_missing_module_keeps_the_script_from_loading(tmp_path):
    write(tmp_path, {"slurm.conf": CONF, "job_submit.lua": f'require("ldap")\n{SCRIPT}'})
    done = workbench("check", "-q", tmp_path, "--out", tmp_path / "traces")
    assert (done.returncode, "not simulated" in done.stderr, "stubs:" in done.stderr) == (2, True, True)


def test_an_example_of_an_unused_plugin_is_not_reported(tmp_path):
    write(tmp_path, {"slurm.conf": CONF, "job_submit.lua": SCRIPT, "cli_filter.lua.example": CLI_FILTER})
    assert run(tmp_path).findings == []


def test_without_a_configuration_only_a_run_reports_the_second_script(tmp_path):
    write(tmp_path, {"job_submit.lua": SCRIPT, "cli_filter.lua": CLI_FILTER})
    (finding,) = run(tmp_path).findings
    assert "runs only one script" in finding.message
    assert lint_path(tmp_path) == {"job_submit.lua": [], "cli_filter.lua": []}


def test_a_condition_in_a_comment_of_a_template_is_reported(tmp_path):
    write(tmp_path, {"job_submit.lua.j2": f"-- {{% if gpus %}}\n{SCRIPT}\n-- {{% endif %}}"})
    assert summary(run(tmp_path).findings) == [("not-modelled", "warning", "job_submit.lua.j2")]


def test_the_update_follows_first_job_id_and_a_policy_that_only_lets_root_in(tmp_path):
    script = job_submit("if uid ~= 0 then return slurm.ERROR end")[1]
    write(tmp_path, {"slurm.conf": f"FirstJobId=500\n{CONF}", "job_submit.lua": script})
    assert "slurm_job_modify" in hooks_called(run(tmp_path))


def test_a_policy_that_requires_an_account_gets_an_update(tmp_path):
    script = job_submit("if not job.account then return slurm.ERROR end")[1]
    write(tmp_path, {"slurm.conf": CONF, "job_submit.lua": script})
    assert "slurm_job_modify" in hooks_called(run(tmp_path))


def test_a_script_can_have_the_hooks_of_two_plugins(tmp_path):
    write(tmp_path, {"job_submit.lua": f"{SCRIPT}\n{CLI_FILTER}"})
    trace = run(tmp_path / "job_submit.lua")
    assert (hooks_called(trace), trace.findings) == ({"slurm_job_submit", "slurm_job_modify"}, [])


def test_hooks_that_generated_steps_miss_are_listed(tmp_path):
    write(tmp_path, {"slurm.conf": CONF, "job_submit.lua": job_submit("return slurm.ERROR")[1]})
    (note,) = run(tmp_path).findings
    assert (note.severity, "slurm_job_modify" in note.message) == ("note", True)


@pytest.mark.parametrize(
    ("suffix", "header", "tag"),
    [
        (".j2", "{% set a = 1\n %}", "{{ limit }}"),
        (".erb", "<% a = 1\n %>", "<%= @limit %>"),
        (".epp", "<%- |\n  Integer $limit,\n  String name\n| -%>", "<%= $limit %>"),
    ],
)
def test_a_folder_of_templates(tmp_path, suffix, header, tag):
    conf, script = f"slurm.conf{suffix}", f"job_submit.lua{suffix}"
    write(tmp_path, {conf: f"{header}\nMaxArraySize={tag}\n{CONF}", script: f"-- {tag}\n{SCRIPT}"})
    trace = run(tmp_path / conf)
    assert hooks_called(trace) == {"slurm_job_submit", "slurm_job_modify"}
    assert [(problem.file, problem.line) for problem in trace.findings] == [(conf, header.count("\n") + 2)]

    write(tmp_path, {script: f'local limit = "{tag}"\n{SCRIPT}'})
    assert summary(run(tmp_path / script).findings) == [("not-modelled", "warning", script)]

    write(tmp_path, {script: f"\nlocal limit = {tag}\n{SCRIPT}"})
    for load in (open_path, lint_path):
        for path in (tmp_path, tmp_path / script):
            with pytest.raises(BadInput, match=f"{script}:2: .* needs to be rendered"):
                load(path)


def test_check_names_unanswered_commands_and_strict_fails(tmp_path):
    script = job_submit('os.execute("quota-tool")')[1]
    write(
        tmp_path,
        {"slurm.conf": CONF, "job_submit.lua": script, "s.scenario.yaml": "steps: [run: sbatch --wrap true]"},
    )
    quiet = workbench("check", "-q", ".", cwd=tmp_path)
    assert (quiet.returncode, "without a stub: quota-tool" in quiet.stdout) == (0, True)
    for command in ("check", "run"):
        assert workbench(command, "--strict", ".", cwd=tmp_path).returncode == 1
    write(tmp_path, {"job_submit.lua": SCRIPT, "s.scenario.yaml": "steps: [run: srun ./solver]"})
    only_a_note = workbench("check", "--strict", ".", cwd=tmp_path)
    assert (only_a_note.returncode, "1 note" in only_a_note.stdout) == (0, True)
