"""A failure is told with the fewest faults, in the plain order if that will do."""

from tests.explore.buggy_and_fixed import PAIRS, twin
from tests.support import make_setup
from workbench.engine.loading.plan import RunPlan
from workbench.explore.pool import WorkerPool
from workbench.explore.shrinking import shrink
from workbench.explore.trial import Trial, TrialRequest


def test_a_fault_that_is_not_needed_is_shrunk_away():
    files = twin(PAIRS["released-on-the-node"].files, False)
    files["twin.scenario.yaml"] = files["twin.scenario.yaml"].replace("max_faults: 1", "max_faults: 2")

    def failing():
        outcome = yield TrialRequest(Trial(7), "all")
        for kind in ("requeue", "node-down"):
            point = next(
                it for it in outcome.points if it.kind == kind and "after hres_node_user" in it.category
            )
            outcome = yield TrialRequest(outcome.trial.with_point(point), "all")
        (cause,) = outcome.signatures
        return (yield from shrink(outcome.trial, cause, 0))

    with WorkerPool(RunPlan(make_setup(files)), 1) as pool:
        (simplest,) = pool.results([failing()])
    assert (simplest.seed, simplest.faults) == (0, ("node-down",))
