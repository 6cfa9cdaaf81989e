"""Tests the submission options that require an operator."""

import pytest

from tests.cluster.scenario_steps import fails, run, run_steps, shows


def test_a_user_cannot_submit_with_a_negative_nice_value():
    steps = [
        run("sbatch job.sh"),
        fails("sbatch --nice=-1 job.sh", "Invalid --nice value"),
        run("squeue -h -o %i", stdout="1"),
    ]
    run_steps({}, steps)


@pytest.mark.parametrize(("user", "nice"), [("alice", 0), ("alice", 5), ("root", -5)])
def test_a_permitted_nice_value_is_kept(user, nice):
    run_steps({}, [run(f"sbatch --nice={nice} job.sh", user=user), shows(f"Nice={nice} ")])
