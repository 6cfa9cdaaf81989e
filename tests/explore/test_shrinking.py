"""A failure is minimised to the fewest faults, and to the default thread order if possible."""

from tests.explore.buggy_and_fixed import PAIRS, twin
from tests.support import make_setup
from workbench.engine.loading.plan import RunPlan
from workbench.explore.pool import WorkerPool
from workbench.explore.shrinking import shrink
from workbench.explore.trial import Trial, TrialRequest


def test_a_fault_that_is_not_needed_is_shrunk_away():
    files = twin(PAIRS["released-on-the-node"].files, fixed=False)
    files["twin.scenario.yaml"] = files["twin.scenario.yaml"].replace("max_faults: 1", "max_faults: 2")

    def failing():
        result = yield TrialRequest(Trial(7), "all")
        for kind in ("requeue", "node-down"):
            point = next(
                point
                for point in result.points
                if point.kind == kind and "after hres_node_user" in point.category
            )
            result = yield TrialRequest(result.trial.with_point(point), "all")
        (signature,) = result.signatures
        return (yield from shrink(result.trial, signature, 0))

    with WorkerPool(RunPlan(make_setup(files)), 1) as pool:
        (simplest,) = pool.results([failing()])
    assert (simplest.seed, simplest.faults) == (0, ("node-down",))
