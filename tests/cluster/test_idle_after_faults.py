"""The cluster becomes idle after a node failure or a request timeout."""

import pytest

from tests.cli.support import project
from tests.support import failures, simulate_project

ONE_NODE_LOST = """\
steps:
  - run: sbatch -N2 job.sh
  - run: sbatch -N2 job.sh
  - until: {job: 1, state: RUNNING, within: 30}
  - fail_node: n1
  - until_idle: true
"""
STEP_REQUEST_TIMES_OUT = """\
steps:
  - run: sbatch steps.sh
  - until: {job: 1, state: RUNNING, within: 30}
  - run: sbatch --resources=qpu:1 job.sh
  - until: {job: 1, state: COMPLETED, within: 120}
"""


@pytest.mark.parametrize("scenario", [ONE_NODE_LOST, STEP_REQUEST_TIMES_OUT], ids=["queue", "step"])
def test_the_cluster_becomes_idle_after_a_fault(scenario):
    files = project(scenario, hres_controller_job_prerun='os.execute("sleep 25")')
    assert not failures(simulate_project(files | {"steps.sh": "#!/bin/sh\nsleep 5\nsrun true\n"}))
