"""The summary of a command leaves out the id of its own job, and keeps other numbers."""

from tests.engine.projects import project
from tests.support import simulate_project
from workbench.reports import submissions
from workbench.reports.command_results import summarise
from workbench.trace.index import TraceIndex
from workbench.trace.records import NOW


def test_only_the_id_of_the_new_job_is_replaced():
    scenario = "steps:\n  - run: srun sh -c 'echo job 1; echo job 10; echo 1 of 1'\n  - until_idle: true\n"
    index = TraceIndex.of(simulate_project(project(scenario=scenario)))
    (request,) = submissions.requests(index, NOW - 1)
    assert summarise(index, request, True).output == "job N\njob 10\nN of 1"
