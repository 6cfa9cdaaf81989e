"""The explorer does not report the normal results of a fault, or failures that no script could prevent."""

import pytest

from tests.explore.buggy_and_fixed import project
from tests.explore.support import explore

CORRECT_PROJECTS = {
    "a crash between a log line and the return of the payload": project(
        """
        function hres_controller_job_prerun(_, job)
            write("/tmp/before", "") reserved(job.sluid) write("/tmp/after", "")
            return slurm.SUCCESS, job.sluid
        end
        function hres_controller_job_epilog(_, _, prep) released(prep.payload) end""",
        "[crash]",
    ),
    "a requeue for each failed command": project(
        'function hres_controller_job_async_prerun() return os.execute("vendorctl reserve") and 0 or -1 end',
        "[command-fails]",
        max_faults=3,
    ),
    "a timeout in a slow command": project(
        'function hres_node_job_prolog() os.execute("vendorctl attach") for _ = 1, 1000 do end end',
        "[command-slow]",
    )
    | {"slurm.conf": "PrologTimeout=10\nNodeName=n[1-2]\nPartitionName=main Nodes=ALL Default=YES\n"},
    "a file on a node that has died": project(
        """
        function hres_node_job_prolog() write("/tmp/attached", "") end
        function hres_node_job_epilog() os.remove("/tmp/attached") end""",
        "[node-down]",
        always="no_files_left: [/tmp/attached]",
    ),
    "maintenance that is half-way at the end": project(
        'function hres_maintenance() reserved("probe") os.execute("vendorctl ping") released("probe") end',
        "[command-slow]",
        takes=0.5,
    ),
}


@pytest.mark.parametrize("files", CORRECT_PROJECTS.values(), ids=list(CORRECT_PROJECTS))
def test_an_unavoidable_result_of_a_fault_is_not_reported(files, tmp_path):
    files = files | {
        "resources.yaml": files["resources.yaml"].replace("type:", "maintenance_cycle: 5\n    type:")
    }
    result = explore(files, tmp_path, 24)
    assert result.failures == []
    assert result.fault_points_tried > 0


def test_a_run_in_which_a_fault_prevents_the_start_is_not_checked(tmp_path):
    files = project(
        """
        function hres_create_context() return os.execute("vendorctl ping") and 0 or -1 end
        function hres_controller_job_prerun(_, job) reserved(job.sluid) end
        function hres_controller_job_epilog(_, job) released(job.sluid) end""",
        "[restart, command-fails]",
        max_faults=2,
    )
    result = explore(files, tmp_path, 40)
    assert result.failures == []
    assert result.unchecked_runs["slurmctld could not start without the spoilt command"] > 1
    assert "an injected fault made a start-up command of slurmctld fail" in list(result.coverage())[-1]


def test_a_run_whose_srun_waits_for_dead_nodes_says_so(tmp_path):
    files = project("", "[node-down]", steps="[run: srun -N2 -L qpu:1 sleep 5, run: srun -N2 true]")
    result = explore(files, tmp_path, 3)
    assert result.failures == []
    assert list(result.unchecked_runs) == [
        "a command such as srun still waited for nodes that were down or drained"
    ]


def test_a_run_whose_srun_waits_for_a_held_job_says_so(tmp_path):
    result = explore(project("", steps="[run: srun --hold true]"), tmp_path, 1)
    assert result.unchecked_runs == {"a command such as srun still waited for a job that never started": 1}


def test_a_cancel_waits_for_the_controllers_locks(tmp_path):
    files = project(
        """
        function hres_controller_job_prerun(_, job) os.execute("vendorctl reserve") reserved(job.sluid) end
        function hres_controller_job_epilog(_, job) released(job.sluid) end""",
        "[cancel, requeue]",
    )
    result = explore(files, tmp_path, 40)
    assert result.failures == []
    assert result.fault_points_tried == result.fault_points


def test_a_script_that_exits_only_after_a_fault_is_a_failure(tmp_path):
    script = """
        function hres_controller_job_prerun() if not os.execute("vendorctl ping") then os.exit(1) end end"""
    result = explore(project(script, "[command-fails]"), tmp_path, 10, until_found=True)
    assert [failure.problem.rule for failure in result.failures] == ["process-died"]


def test_the_explanation_says_that_the_old_slurmctld_continues_after_a_failed_reconfigure(tmp_path):
    script = """
        function hres_create_context()
            if not os.execute("vendorctl ping") then write("/tmp/failed", "") return -1 end
        end
        function hres_validate_args() assert(not read("/tmp/failed")) end"""
    steps = "[{run: scontrol reconfigure, user: root}, run: sbatch -L qpu:1 job.sh]"
    files = project(script, "[command-fails]", steps=steps)
    (failure,) = explore(files, tmp_path, 10, until_found=True).failures
    assert "the reconfigure failed, so the old slurmctld continues" in failure.explanation
    assert "the new slurmctld started" not in failure.explanation
