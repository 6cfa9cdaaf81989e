"""What happens to a node and its jobs when it fails, and when an administrator sets it DOWN."""

from tests.cluster.scenario_steps import as_root, has, lacks, node_is, run, run_steps, sleep, still, until
from tests.plugins.hres.project import SUBMIT, run_project


def test_a_failed_node_does_not_respond_until_it_is_resumed():
    steps = [
        {"fail_node": "n1"},
        sleep(1),
        node_is("down* Not responding"),
        as_root("scontrol update NodeName=n1 Reason=ticket-17"),
        node_is("down* ticket-17"),
        as_root("scontrol update NodeName=n1 State=RESUME"),
        node_is("idle none"),
    ]
    run_steps({}, steps)


def test_a_node_that_an_admin_sets_down_still_responds():
    set_down = as_root("scontrol update NodeName=n1 State=DOWN Reason='Not responding'")
    run_steps({}, [set_down, node_is("down Not responding")])


SET_DOWN = as_root("scontrol update NodeName=n1 State=DOWN Reason=test")
SLOW_FAILING_EPILOG = """
function hres_node_task_epilog() T("task epilog") end
function hres_node_job_epilog() sleep(6) T("node epilog") return -1 end
function hres_controller_job_epilog() T("controller epilog") end"""


def test_a_job_does_not_wait_for_the_epilog_of_a_down_node():
    steps = [
        run("sbatch --no-requeue -L qpu job.sh"),
        until("RUNNING"),
        sleep(1),
        SET_DOWN,
        still("NODE_FAIL"),
        sleep(10),
        has("T controller epilog;", "T task epilog;", "T node epilog;", "epilog error on n1"),
        node_is("drained test"),
        still("NODE_FAIL"),
    ]
    run_project(SLOW_FAILING_EPILOG, steps)


def test_a_late_epilog_failure_is_ignored_if_the_job_was_requeued():
    steps = [SUBMIT, until("RUNNING"), sleep(1), SET_DOWN, still("PENDING"), sleep(10)]
    run_project(
        SLOW_FAILING_EPILOG, [*steps, has("T node epilog;"), lacks("epilog error"), node_is("down test")]
    )


def test_an_epilog_that_is_running_continues_when_its_node_is_set_down():
    steps = [SUBMIT, until("COMPLETING"), sleep(1), SET_DOWN, still("COMPLETED"), sleep(10)]
    run_project(SLOW_FAILING_EPILOG, [*steps, has("T controller epilog;", "T node epilog;")])
