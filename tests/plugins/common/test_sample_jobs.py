"""Generated steps reach every hook on a site's own configuration, or report the hooks that they miss."""

import json
import textwrap

import pytest
import yaml

from tests.cli.support import RESOURCES, script, write
from tests.plugins.common.sample_site import job_submit
from tests.support import events_of
from workbench.engine.loading.loader import open_path
from workbench.engine.loading.plan import RunPlan
from workbench.engine.simulation import simulate
from workbench.plugins import KINDS
from workbench.project.scenario.writer import write_scenario
from workbench.trace.events import CallStarted

KIND_BY_NAME = {kind.declaration.kind: kind for kind in KINDS}
NODES = "NodeName=n[1-4] CPUs=4 RealMemory=4000\n"
MAIN = f"{NODES}PartitionName=main Nodes=n[1-4] Default=YES"
SPARE = "\nPartitionName=spare Nodes=n2"
ALWAYS = {"a.scenario.yaml": 'always: [end_state: "true"]\n'}
REVOKE = "hres_controller_job_revoke"
TASK_SETTINGS = "\nTaskPlugin=task/lua\nPrologFlags=Contain\n"
TASK_HOOKS = [hook.name for hook in KIND_BY_NAME["task"].declaration.hooks]
TASK_SCRIPT = "".join(f"function {hook}() return slurm.SUCCESS end\n" for hook in TASK_HOOKS)
ACCOUNTING = """\
QOS - 'long'
Cluster - 'cluster'
Parent - 'root'
Account - 'art'
Account - 'lab'
"""


def run(folder, files):
    return simulate(open_path(write(folder, files), slurm="26.11"))


def hooks_called(trace):
    return {call.hook for call in events_of(trace, CallStarted) if not call.built_in}


def untested(trace):
    return [problem for problem in trace.findings if problem.rule == "script-not-called"]


def hres_site(resources=RESOURCES, conf=MAIN):
    return {"slurm.conf": conf, "resources.yaml": resources, "hres.lua": script()}


def template_scripts(*kinds):
    names = {KIND_BY_NAME[kind].declaration.script: KIND_BY_NAME[kind].template for kind in kinds}
    return {name: (template / name).read_text() for name, template in names.items()}


@pytest.mark.parametrize("scenario", [{}, ALWAYS], ids=["folder", "always"])
@pytest.mark.parametrize(
    "resources",
    [
        RESOURCES.rstrip(),
        textwrap.indent(RESOURCES, "  "),
        f"\ufeff%YAML 1.1\r\n---\r\n# Größe\r\n{RESOURCES}...\r\n# The end.",
        json.dumps(yaml.safe_load(RESOURCES), indent=2),
        f"[{json.dumps(yaml.safe_load(RESOURCES)[0])},]  # A comment.",
    ],
    ids=["no last newline", "indented", "document markers", "json", "flow"],
)
def test_the_revoke_hook_is_reached_with_any_style_of_resources_file(tmp_path, resources, scenario):
    trace = run(tmp_path, hres_site(resources) | scenario)
    assert REVOKE in hooks_called(trace)
    (note,) = trace.findings  # The resource has no maintenance cycle.
    assert (note.severity, note.message.count("hres_"), "maintenance" in note.message) == ("note", 1, True)


def test_a_scenario_that_is_saved_with_its_generated_steps_still_runs(tmp_path):
    saved = write_scenario(RunPlan(open_path(write(tmp_path, hres_site() | ALWAYS))).scenario)
    assert REVOKE in hooks_called(run(tmp_path, {"a.scenario.yaml": saved}))


@pytest.mark.parametrize("scenario", [{}, ALWAYS], ids=["folder", "always"])
@pytest.mark.parametrize(
    "conf",
    [
        f"{MAIN} State=DOWN{SPARE}",
        f"{MAIN} ReqResv=YES{SPARE}",
        f"{MAIN} RootOnly=YES",
        f"{MAIN} AllowGroups=HPC DisableRootJobs=YES",
        f"{MAIN} MaxMemPerNode=500\nSelectTypeParameters=CR_Core_Memory",
        f"{MAIN}\nDownNodes=n1 State=DOWN",
        f"{NODES}PartitionName=main Nodes=n[3-4] Default=YES{SPARE}",
        f"{MAIN} AllowAccounts=lab AllowQos=long\nAccountingStorageType=accounting_storage/slurmdbd\n"
        "AccountingStorageEnforce=associations,qos",
    ],
)
def test_generated_jobs_start_on_a_restrictive_site(tmp_path, conf, scenario):
    files = hres_site(conf=conf + TASK_SETTINGS) | {"task.lua": TASK_SCRIPT, "accounting.cfg": ACCOUNTING}
    assert hooks_called(run(tmp_path, files | scenario)) >= {*TASK_HOOKS, REVOKE, "hres_node_job_prolog"}


def test_the_steps_of_several_plugins_find_their_own_jobs(tmp_path):
    conf = f"{MAIN}{TASK_SETTINGS}ProctrackType=proctrack/lua\nJobSubmitPlugins=lua"
    files = {"slurm.conf": conf, "task.lua": TASK_SCRIPT, "job_submit.lua": job_submit()[1]}
    assert untested(run(tmp_path, files | template_scripts("proctrack"))) == []


def test_a_script_that_no_job_reaches_gets_a_warning(tmp_path):
    conf = f"{MAIN}\nTaskPlugin=task/lua\nJobCompType=jobcomp/lua\nJobSubmitPlugins=lua"
    files = hres_site(conf=conf) | {"job_submit.lua": job_submit("return slurm.ERROR")[1]}
    trace = run(tmp_path, files | template_scripts("task", "jobcomp"))
    assert {problem.file: problem.severity for problem in untested(trace)} == {
        "job_submit.lua": "note",
        "hres.lua": "warning",
        "task.lua": "warning",
        "jobcomp.lua": "warning",
    }


def test_each_script_of_a_kind_is_judged_by_its_own_calls(tmp_path):
    other = RESOURCES.replace("qpu", "fpga").replace("hres.lua", "fpga.lua").replace("count: 2", "count: 0")
    trace = run(tmp_path, hres_site(RESOURCES + other) | {"fpga.lua": script()})
    assert [problem.file for problem in untested(trace) if "prerun" in problem.message] == ["fpga.lua"]


def test_a_rule_about_calls_does_not_see_the_generated_prerun_that_fails(tmp_path):
    code = "for _, call in ipairs(calls) do assert(call.rc == 0, call.hook) end return #calls > 0"
    trace = run(tmp_path, hres_site() | {"a.scenario.yaml": f"always: [end_state: '{code}']"})
    assert REVOKE in hooks_called(trace)
    assert [problem for problem in trace.findings if problem.rule == "end-state"] == []


def test_a_rule_about_jobs_gets_a_single_job_as_in_the_first_release(tmp_path):
    rule = """always: [end_state: '#jobs == 1 and jobs[1].state == "COMPLETED"']"""
    files = {"slurm.conf": f"{MAIN}\nJobSubmitPlugins=lua", "job_submit.lua": job_submit()[1]}
    (note,) = run(tmp_path, files | {"a.scenario.yaml": rule}).findings
    assert note.message == "The generated steps did not reach slurm_job_modify."
