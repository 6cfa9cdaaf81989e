"""The debug server. It runs each simulation in a forked child, which it can kill if a script hangs."""

from pathlib import Path

from msgspec import structs

from workbench.authoring.scenario_from_run import scenario_from_run
from workbench.debugger.session import RewindContext, serve
from workbench.engine.loading.loader import open_path, project_folder
from workbench.engine.loading.plan import RunPlan
from workbench.engine.options import RunRequest
from workbench.engine.supervised.crash_diagnosis import diagnose_crash
from workbench.engine.supervised.heartbeat import Heartbeat
from workbench.project.scenario.file_names import is_scenario_file
from workbench.trace.events import Journaled, ProblemFound, RunEnded
from workbench.trace.journal import JournalEntry
from workbench.util.problems import BadInput, Problem, RuleId
from workbench.worker import protocol
from workbench.worker.framing import Channel, wait_for_input
from workbench.worker.process import serve_window
from workbench.worker.supervisor import Supervisor


class EngineServer:
    """Relays messages between the window and the forked child that runs the debug session.

    It remembers the journal and the breakpoints, so that it can replay the run in a new child to go back,
    or to find out why a child died.
    """

    def __init__(self, window: Channel[protocol.EngineRequest]) -> None:
        self._window = window
        self._heartbeat = Heartbeat()
        self._supervisor = Supervisor[protocol.EngineReport](
            report_type=protocol.EngineReport, request_type=protocol.EngineRequest
        )
        self._unanswered: set[int] = set()  # The numbers of requests that the child has yet to answer.
        self._start: protocol.StartRun | None = None  # It is updated with the latest breakpoints and speed.
        self._applied: list[tuple[int, JournalEntry]] = []  # The journal so far, with event positions.
        self._pending: list[JournalEntry] = []  # The rest of the journal, which the run has yet to reach.
        self._event_count = 0  # The number of events that the window has.
        self._findings: list[Problem] = []
        self._time_us = 0
        self._is_finished = False
        self._rewinding = False  # The child is replaying events that the window already has.
        self._previous_line_step: int | None = None
        self._furthest_step = 0

    def serve(self) -> None:
        with self._supervisor as supervisor:
            while True:
                children = [supervisor.channel] if supervisor.has_child else []
                readable = wait_for_input([self._window, *children])
                if children and supervisor.channel in readable:
                    self._read_child()
                if self._window in readable:
                    self._read_window()

    def _read_child(self) -> None:
        try:
            for report in self._supervisor.channel.read():
                self._relay(report)
        except EOFError:
            self._report_crash()

    def _read_window(self) -> None:
        for request in self._window.read():
            try:
                self._handle(request)
            except BadInput as error:
                self._window.send(protocol.RequestFailed(getattr(request, "request", 0), error.problem))

    def _handle(self, request: protocol.EngineRequest) -> None:
        match request:
            case protocol.OpenProject():
                self._window.send(_open_project(request))
            case protocol.WriteScenario():
                text = scenario_from_run(request.setup, request.journal, request.title)
                self._window.send(protocol.ScenarioWritten(request.request, text))
            case protocol.StartRun():
                self._start, self._pending = request, list(request.journal)
                self._applied, self._findings = [], []
                self._event_count = self._time_us = self._furthest_step = 0
                self._start_child(request, None)
            case protocol.StopRun():
                self._stop()
            case protocol.GoToStep() if self._start and (
                not self._supervisor.has_child or request.step <= self._heartbeat.step
            ):
                self._furthest_step = max(self._furthest_step, self._heartbeat.step)
                start = structs.replace(self._start, journal=self._journal(), stop_at_step=request.step)
                self._start_child(start, RewindContext(self._event_count, self._furthest_step))
            case _:
                self._forward(request)

    def _forward(self, request: protocol.EngineRequest) -> None:
        if self._start and isinstance(
            request, protocol.SetBreakpoints | protocol.SetSpeed | protocol.SetKeptActions
        ):
            self._start = structs.replace(self._start, **structs.asdict(request))
        number = getattr(request, "request", None)
        if self._supervisor.has_child:
            self._supervisor.channel.send(request)
            if number is not None:
                self._unanswered.add(number)
        elif number is not None:
            raise BadInput("No run is in progress.", fix="Start a run first.")
        elif isinstance(request, protocol.SetBreakpoints):
            self._window.send(protocol.BreakpointsVerified(()))

    def _journal(self) -> tuple[JournalEntry, ...]:
        return (*(entry for _, entry in self._applied), *self._pending)

    def _start_child(self, start: protocol.StartRun, rewind: RewindContext | None) -> None:
        self._stop_child()
        self._heartbeat.step, self._rewinding = 0, rewind is not None
        self._supervisor.start(lambda channel: serve(start, rewind, channel, self._heartbeat))

    def _stop_child(self) -> int:
        status = self._supervisor.stop()
        while self._unanswered:
            self._window.send(
                protocol.RequestFailed(self._unanswered.pop(), BadInput("The run has ended.").problem)
            )
        return status

    def _relay(self, report: protocol.EngineReport) -> None:
        self._unanswered.discard(getattr(report, "request", -1))
        if isinstance(report, protocol.Running | protocol.Paused | protocol.Finished) and not self._rewinding:
            self._time_us = report.time_us
            self._is_finished = isinstance(report, protocol.Finished)
            self._previous_line_step = getattr(report, "previous_line_step", None)
        match report:
            case protocol.EventBatch():
                self._track_events(report)
            case protocol.FindingsUpdate():
                self._findings = report.findings
            case protocol.ActionStarted() if self._start:  # From now on, the journal repeats the action.
                waiting = tuple(kept for kept in self._start.kept if kept.id != report.kept.id)
                self._start = structs.replace(self._start, kept=waiting)
            case protocol.Rewound():
                self._pending[:0] = [entry for position, entry in self._applied if position >= report.events]
                self._applied = [
                    (position, entry) for position, entry in self._applied if position < report.events
                ]
                self._event_count, self._rewinding = report.events, False
            case protocol.RequestFailed(request=0) | protocol.Finished(alive=False):
                self._stop_child()
        self._window.send(report)

    def _track_events(self, report: protocol.EventBatch) -> None:
        for position, event in enumerate(report.events, self._event_count):
            if isinstance(event, Journaled):
                entry = JournalEntry(event.step, event.time_us, event.action)
                self._applied.append((position, entry))
                if self._pending[:1] == [entry]:
                    del self._pending[0]
                else:  # The user changed the run at an earlier step, which discards the rest of the journal.
                    self._pending, self._furthest_step = [], 0
        self._event_count += len(report.events)
        self._time_us = max(self._time_us, report.events[-1].time_us)

    def _stop(self) -> None:
        if self._supervisor.has_child:
            self._stop_child()
            if self._event_count and not self._is_finished and not self._rewinding:
                self._relay(
                    protocol.EventBatch(
                        [RunEnded("stopped", time_us=self._time_us, step=self._heartbeat.step)]
                    )
                )
        previous = self._previous_line_step
        self._window.send(
            protocol.Finished(self._heartbeat.step, self._time_us, alive=False, previous_line_step=previous)
        )

    def _report_crash(self) -> None:
        assert self._start
        if self._rewinding:
            message = (
                f"The simulation crashed while replaying to an earlier step (status {self._stop_child()}). "
                "The trace so far is still available."
            )
            self._window.send(protocol.RequestFailed(0, Problem(RuleId.ENGINE_FAILURE, message)))
            return
        request = RunRequest(self._start.setup, self._journal())
        last = protocol.Running(self._time_us, self._heartbeat.step)
        events = diagnose_crash(request, self._event_count, last, self._stop_child())
        self._relay(protocol.EventBatch(events))
        found = [event.problem for event in events if isinstance(event, ProblemFound)]
        self._relay(protocol.FindingsUpdate([*self._findings, *found]))
        self._heartbeat.step = step = events[-1].step
        self._relay(protocol.Finished(step, self._time_us, alive=False, previous_line_step=step or None))


def _open_project(request: protocol.OpenProject) -> protocol.ProjectOpened:
    path = Path(request.path)
    setup = open_path(path, request.scenario, request.seed, request.lua, request.slurm)
    scenarios = tuple(file for file in setup.files if is_scenario_file(file) and "/" not in file)
    plan = RunPlan(setup)
    folder, title = str(project_folder(path)), plan.scenario.title
    return protocol.ProjectOpened(request.request, plan.header(settled=True), folder, scenarios, title)


if __name__ == "__main__":
    serve_window(lambda window: EngineServer(window).serve(), protocol.EngineRequest)
