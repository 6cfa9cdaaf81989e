"""The process that runs a scenario again, to get a value that the trace has only in part."""

from functools import partial

from workbench.engine.loading.plan import RunPlan
from workbench.engine.options import RunOptions
from workbench.engine.simulation import Simulation
from workbench.trace.snapshot_limits import COPY_LIMITS, snapshot_text
from workbench.worker.framing import Channel
from workbench.worker.process import serve_window
from workbench.worker.supervisor import call_in_fork
from workbench.worker.whole_value_protocol import WholeValue, WholeValueRequest

_CPU_LIMIT_S = 60


def _read_value(request: WholeValueRequest) -> WholeValue:
    options = RunOptions(settle=True, last_step=request.step)
    simulation = Simulation(RunPlan(request.setup), request.journal, options)
    simulation.lua.snapshot_limits = COPY_LIMITS
    simulation.run()
    value = next(filter(None, map(request.address.find_in, reversed(simulation.sim.events))), None)
    return WholeValue(snapshot_text(value, COPY_LIMITS).text if value else None)


def _serve(window: Channel[WholeValueRequest]) -> None:
    for request in window:
        window.send(call_in_fork(partial(_read_value, request), WholeValue, _CPU_LIMIT_S) or WholeValue(None))


if __name__ == "__main__":
    serve_window(_serve, WholeValueRequest)
