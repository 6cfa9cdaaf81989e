"""Behaviour of hres/lua that no conformance case covers."""

import pytest

from tests.cluster.scenario_steps import (
    CRASH,
    RESTART,
    as_root,
    copy,
    fails,
    has,
    node_is,
    run,
    shows,
    sleep,
    until,
)
from tests.plugins.hres.project import SUBMIT, TWO, calls, resource, run_project
from tests.support import events_of
from workbench.trace import events as ev


def test_resources_are_released_in_the_reverse_order_of_preparation():
    trace = run_project("", [run("sbatch -L beta,alpha job.sh"), until("COMPLETED"), RESTART], resources=TWO)
    order = {}
    for call in calls(trace):
        hook, name, _ = call.split()
        order.setdefault(hook, []).append(name)
    forwards = {hook for hook, names in order.items() if names[:2] == ["alpha", "beta"]}
    assert forwards == {
        "controller_job_prerun",
        "node_job_prolog",
        "node_task_prolog",
        "node_user_task_prolog",
    }
    assert len(order) == 9


def test_a_hook_that_holds_the_locks_delays_commands_until_they_time_out():
    hooks = 'function hres_controller_job_prerun() os.execute("sleep 30") end'
    steps = [
        SUBMIT,
        sleep(5),
        fails("squeue", "Socket timed out"),
        run("scontrol show license", stdout_has=["Used=0"]),
        until("RUNNING"),
    ]
    started = events_of(run_project(hooks, steps), ev.JobChanged)[1]
    assert (started.state, started.time_us // 1_000_000) == ("RUNNING", 33)


def test_a_cancel_during_the_job_prolog_starts_no_task():
    hooks = 'function hres_node_job_prolog() os.execute("sleep 10") slurm.log_info("prolog ends") end'
    steps = [SUBMIT, until("RUNNING"), sleep(2), run("scancel 1"), until("COMPLETING", within=1)]
    trace = run_project(hooks, [*steps, until("CANCELLED"), has("prolog ends")])
    assert calls(trace)[-3:] == [
        "node_job_prolog qpu n1",
        "node_job_epilog qpu n1",
        "controller_job_epilog qpu head",
    ]
    assert [event.hook for event in events_of(trace, ev.CallSkipped)] == ["hres_node_task_prolog"]


def test_a_node_without_a_step_runs_only_the_epilog():
    trace = run_project("", [run("sbatch -N 2 -L qpu job.sh"), until("COMPLETED")])
    assert [call for call in calls(trace) if call.endswith("n2")] == ["node_job_epilog qpu n2"]
    assert [(event.hook, event.host) for event in events_of(trace, ev.CallSkipped)] == [
        ("hres_node_job_prolog", "n2")
    ]


def test_the_fifth_prolog_failure_holds_even_without_the_hold():
    hooks = "function hres_node_job_prolog() return slurm.ESLURM_HRES_REMOTE_FAIL end"
    steps = [
        SUBMIT,
        until("PENDING", "BeginTime"),
        until("PENDING", "JobHoldMaxRequeue", within=1000),
        shows("Restarts=5", "Reason=launch_failure_limit_exceeded_requeued_held"),
    ]
    trace = run_project(hooks, steps, conf="SchedulerParameters=nohold_on_prolog_fail")
    assert calls(trace).count("node_job_prolog qpu n1") == 5


@pytest.mark.parametrize(("conf", "delay_s"), [("", 121), ("SchedulerParameters=requeue_delay=300", 301)])
def test_a_requeued_job_waits_for_its_delay_and_the_next_pass(conf, delay_s):
    steps = [SUBMIT, until("RUNNING"), run("scontrol requeue 1"), until("COMPLETED", within=500)]
    trace = run_project("", steps, conf=conf)
    first, second = (
        event.time_us / 1e6 for event in events_of(trace, ev.JobChanged) if event.state == "RUNNING"
    )
    assert delay_s <= second - first <= delay_s + 30


def test_a_requeue_during_the_async_prerun_keeps_the_job_until_the_thread_ends():
    hooks = 'function hres_controller_job_async_prerun() os.execute("sleep 200") end'
    steps = [
        SUBMIT,
        until("CONFIGURING"),
        run("scontrol requeue 1"),
        until("PENDING", "Cleaning"),
        sleep(180),
    ]
    trace = run_project(
        hooks, [*steps, until("PENDING", "Cleaning", within=0), until("COMPLETED", within=400)]
    )
    assert len(events_of(trace, ev.CallDropped)) == 1


def test_a_lua_error_in_the_prerun_becomes_the_description_and_the_cause():
    hooks = 'function hres_controller_job_prerun() error("no backend", 0) end'
    trace = run_project(hooks, [SUBMIT, until("PENDING", "JobHeldAdmin"), shows("Reason=no_backend")])
    held, prerun = events_of(trace, ev.JobChanged)[-1], events_of(trace, ev.CallStarted)[-1]
    assert held.cause == ev.Cause(
        "hres_controller_job_prerun of qpu raised an error: no backend", prerun.call
    )


def test_a_broken_edit_drains_the_node_that_ends_the_job():
    steps = [
        SUBMIT,
        until("RUNNING"),
        sleep(2),
        copy("broken.lua", "hres.lua"),
        until("COMPLETED"),
    ]
    sinfo = node_is("drained Epilog error")
    trace = run_project("", [*steps, sinfo, has("using previous script")], files={"broken.lua": "function ("})
    assert calls(trace)[-1] == "controller_job_epilog qpu head"


def test_the_controller_epilog_is_skipped_once_the_resource_has_no_plugin():
    plain = resource("qpu").partition("  plugin:")[0]
    steps = [SUBMIT, until("RUNNING"), copy("plain.yaml", "resources.yaml"), RESTART]
    trace = run_project("", [*steps, until("COMPLETED")], files={"plain.yaml": plain})
    assert calls(trace)[-1] == "node_job_epilog qpu n1"
    assert [event.hook for event in events_of(trace, ev.CallSkipped)] == ["hres_controller_job_epilog"]


def test_a_failed_node_requeues_its_job_without_its_epilog():
    steps = [
        run("sbatch -N 2 -L qpu job.sh"),
        until("RUNNING"),
        sleep(2),
        {"fail_node": "n1"},
        until("PENDING"),
    ]
    trace = run_project("", [*steps, shows("Restarts=1")])
    assert calls(trace)[-2:] == ["node_job_epilog qpu n2", "controller_job_epilog qpu head"]


def test_a_job_that_ends_while_slurmctld_is_down_is_completed_afterwards():
    hooks = 'function hres_create_context() os.execute("sleep 30") end'
    trace = run_project(hooks, [SUBMIT, until("RUNNING"), CRASH, until("COMPLETED", within=1)])
    assert calls(trace).count("controller_job_epilog qpu head") == 1


@pytest.mark.parametrize(
    ("edit", "line"),
    [
        (("hres/lua", "hres/python"), "no hres/python plugin loaded for HRES qpu"),
        (("name: path", "name: script"), "HRES qpu has no 'path' in its plugin config"),
    ],
)
def test_a_plugin_that_cannot_be_created_is_fatal(edit, line):
    trace = run_project("", [has(line), fails("squeue")], resources=resource("qpu").replace(*edit))
    assert [(problem.rule, problem.file) for problem in trace.findings] == [("bad-input", "resources.yaml")]


def test_suspended_time_does_not_count():
    steps = [SUBMIT, until("RUNNING"), as_root("scontrol suspend 1"), sleep(100)]
    steps += [until("SUSPENDED", within=0), as_root("scontrol resume 1"), sleep(15)]
    trace = run_project("", [*steps, until("RUNNING", within=0), until("COMPLETED", within=10)])
    assert calls(trace).count("node_task_epilog qpu n1") == 1


def test_the_stack_of_maintenance_keeps_the_layers_below_the_function():
    trace = run_project("", [sleep(1)], resources=resource("qpu", cycle=60))
    started, ended = events_of(trace, ev.CallStarted)[-1], events_of(trace, ev.CallEnded)[-1]
    assert [value.type for value in started.stack] == ["table", "function", "table", "table"]
    assert [value.type for value in ended.stack] == ["table", "nil"]
