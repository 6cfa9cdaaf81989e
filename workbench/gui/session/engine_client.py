"""The connection to the worker process that runs the simulation."""

from asyncio import Future
from collections.abc import Callable
from itertools import count

from PySide6.QtCore import Signal

from workbench.gui.session.tasks import event_loop
from workbench.gui.session.worker_client import WorkerClient
from workbench.util.problems import Problem, RuleId
from workbench.worker import protocol

ENGINE_DIED = Problem(
    RuleId.ENGINE_DIED,
    "The worker process ended unexpectedly. The trace so far and your edits are kept.",
    fix="Run again to start a new worker process.",
)


class EngineClient(WorkerClient):
    """The client of the debug server. It matches each response to its numbered request."""

    reported = Signal(object)  # Carries an `EngineReport` that is not a response to a numbered request.

    def __init__(self) -> None:
        super().__init__("debug", protocol.EngineReport)
        self._numbers = count(1)
        self._pending: dict[int, Future[protocol.EngineReport]] = {}
        self.received.connect(self._deliver)
        self.died.connect(self._fail_pending)
        self.start()  # Start now, so that the worker process loads while the window is built.

    @property
    def is_waiting(self) -> bool:
        return bool(self._pending)

    def send_request(
        self, make_request: Callable[[int], protocol.EngineRequest]
    ) -> Future[protocol.EngineReport]:
        """Send a request with a new number. If the process dies, the result is `RequestFailed`."""
        number = next(self._numbers)
        answer = self._pending[number] = event_loop().create_future()
        self.send(make_request(number))
        return answer

    def _fail_pending(self) -> None:
        for number in list(self._pending):
            self._deliver(protocol.RequestFailed(number, ENGINE_DIED))

    def _deliver(self, report: protocol.EngineReport) -> None:
        answer = self._pending.pop(getattr(report, "request", 0), None)
        if answer is None:
            self.reported.emit(report)
        elif not answer.cancelled():
            answer.set_result(report)
