import json

import pytest
from msgspec.structs import replace

from tests.support import failures
from tests.verify.projects import SCENARIO, compare_projects, plan_of, project
from workbench.engine.simulation import simulate
from workbench.project.scenario.scenario import read_scenario
from workbench.verify.recording import recorded_steps
from workbench.verify.scenario_editing import edit_scenario

SCRIPT = """slurm.log_info("saw %s", job.name) slurm.log_info("at %d", os.time())
if job.name == "bad" then slurm.log_user("Not that name.") return slurm.ERROR end"""
BEFORE = """\
# The policy.
title: Names
steps:
  # This one is accepted.
  - run: sbatch -H job.sh  # It stays pending.
    exit: 3
    stdout_lacks: [Submitted, error]

  # This one is not.
  - run: sbatch -J bad job.sh
    user: bob
  - log_has: [saw job.sh, never logged]
  - expect_no_findings: true
# The end.
seed: 0
"""
AFTER = """\
# The policy.
title: Names
slurm: "26.05"
steps:
  # This one is accepted.
  - run: sbatch -H job.sh  # It stays pending.
    stdout: Submitted batch job 1
    stdout_lacks: [error]

  # This one is not.
  - run: sbatch -J bad job.sh
    user: bob
    exit: 1
    stdout: ''
    stderr_has:
      - 'sbatch: error: Not that name.'
      - 'sbatch: error: Batch job submission failed: Unspecified error'
  - log_has: [saw job.sh]
  - expect_no_findings: true
  - log_count:
      'lua: saw job.sh': 1
      'lua: saw bad': 1
# The end.
seed: 0
"""


def record(text):
    files = project(text, SCRIPT)
    scenario = plan_of(files).scenario
    steps = recorded_steps(compare_projects(files, files), scenario.steps)
    return edit_scenario(SCENARIO, text.encode(), replace(scenario, steps=steps, slurm="26.05")).decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_results_replace_the_expectations_and_comments_stay(newline):
    assert record(BEFORE.replace("\n", newline)) == AFTER.replace("\n", newline)


def test_recording_again_changes_nothing():
    assert record(AFTER) == AFTER


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"steps": [{"run": "sbatch -J bad job.sh"}, {"run": "sbatch job.sh"}]}),
        "steps:\n- {run: sbatch -J bad job.sh}\n- user: bob\n  run: sbatch job.sh",
        "steps:\n  - &same {run: sbatch job.sh}\n  - *same\n",
        "steps:\n  - run: sbatch job.sh\n  - run: scontrol show job 1\n    stdout: |\n      # wrong\n",
    ],
)
def test_a_scenario_in_any_style_passes_after_recording(text):
    recorded = record(text)
    assert "Submitted batch job 1" in recorded
    assert read_scenario(SCENARIO, recorded.encode()).slurm == "26.05"
    assert not failures(simulate(plan_of(project(recorded, SCRIPT)).setup))
