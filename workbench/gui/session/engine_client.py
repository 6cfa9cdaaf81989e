"""The connection to the engine's process, which matches answers to numbered requests."""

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
    "The engine's process ended unexpectedly. The trace so far and your edits are kept.",
    fix="Run again to start a new engine.",
)


class EngineClient(WorkerClient):
    """The client of the debug server."""

    reported = Signal(object)  # A `Report` that answers no numbered request.

    def __init__(self) -> None:
        super().__init__("debug", protocol.EngineReport)
        self._numbers = count(1)
        self._waiting: dict[int, Future[protocol.EngineReport]] = {}
        self.received.connect(self._deliver)
        self.died.connect(self._refuse_waiting)
        self.start()  # At once, so that the engine loads while the window is built.

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def ask(self, request: Callable[[int], protocol.EngineRequest]) -> Future[protocol.EngineReport]:
        """Send a request, made from its number. If the engine dies, the answer is `Refused`."""
        number = next(self._numbers)
        answer = self._waiting[number] = event_loop().create_future()
        self.send(request(number))
        return answer

    def _refuse_waiting(self) -> None:
        for number in list(self._waiting):
            self._deliver(protocol.RequestFailed(number, ENGINE_DIED))

    def _deliver(self, report: protocol.EngineReport) -> None:
        answer = self._waiting.pop(getattr(report, "request", 0), None)
        if answer is None:
            self.reported.emit(report)
        elif not answer.cancelled():
            answer.set_result(report)
