"""The window's engine process. It runs no script itself: each run has a fork, which it can kill."""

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
from workbench.worker import protocol as wire
from workbench.worker.framing import Channel, wait_for_input
from workbench.worker.process import serve_window
from workbench.worker.supervisor import Supervisor


class EngineServer:
    """Relays messages between the window and the forked child that runs the debug session.

    It remembers the journal and the breakpoints, so that it can replay the run in a new child to go back,
    or to find out why a child died.
    """

    def __init__(self, window: Channel[wire.EngineRequest]) -> None:
        self._window = window
        self._heartbeat = Heartbeat()
        self._supervisor = Supervisor[wire.EngineReport](
            report_type=wire.EngineReport, request_type=wire.EngineRequest
        )
        self._unanswered: set[int] = set()  # The numbers of requests that the child has yet to answer.
        self._start: wire.StartRun | None = None  # With the latest breakpoints and pace.
        self._applied: list[
            tuple[int, JournalEntry]
        ] = []  # The journal so far, by position among the events.
        self._pending: list[JournalEntry] = []  # The rest of the journal, which the run has yet to reach.
        self._event_count = 0  # How many the window has.
        self._findings: list[Problem] = []
        self._time_us = 0
        self._is_finished = False
        self._rewinding = False  # The fork has not yet reached the events that the window has.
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
            self._report_death()

    def _read_window(self) -> None:
        for request in self._window.read():
            try:
                self._handle(request)
            except BadInput as refusal:
                self._window.send(wire.RequestFailed(getattr(request, "request", 0), refusal.problem))

    def _handle(self, request: wire.EngineRequest) -> None:
        match request:
            case wire.OpenProject():
                self._window.send(_open(request))
            case wire.WriteScenario():
                text = scenario_from_run(request.setup, request.journal, request.title)
                self._window.send(wire.ScenarioWritten(request.request, text))
            case wire.StartRun():
                self._start, self._pending = request, list(request.journal)
                self._applied, self._findings = [], []
                self._event_count = self._time_us = self._furthest_step = 0
                self._start_child(request, None)
            case wire.StopRun():
                self._stop()
            case wire.GoToStep() if self._start and (
                not self._supervisor.has_child or request.step <= self._heartbeat.step
            ):
                self._furthest_step = max(self._furthest_step, self._heartbeat.step)
                start = structs.replace(self._start, journal=self._journal(), stop_at_step=request.step)
                self._start_child(start, RewindContext(self._event_count, self._furthest_step))
            case _:
                self._forward(request)

    def _forward(self, request: wire.EngineRequest) -> None:
        if self._start and isinstance(request, wire.SetBreakpoints | wire.SetSpeed):
            self._start = structs.replace(self._start, **structs.asdict(request))
        number = getattr(request, "request", None)
        if self._supervisor.has_child:
            self._supervisor.channel.send(request)
            if number is not None:
                self._unanswered.add(number)
        elif number is not None:
            raise BadInput("No run is going on.", fix="Start one.")
        elif isinstance(request, wire.SetBreakpoints):
            self._window.send(wire.BreakpointsVerified(()))

    def _journal(self) -> tuple[JournalEntry, ...]:
        return (*(entry for _, entry in self._applied), *self._pending)

    def _start_child(self, start: wire.StartRun, past: RewindContext | None) -> None:
        self._stop_child()
        self._heartbeat.step, self._rewinding = 0, past is not None
        self._supervisor.start(lambda channel: serve(start, past, channel, self._heartbeat))

    def _stop_child(self) -> int:
        status = self._supervisor.stop()
        while self._unanswered:
            self._window.send(
                wire.RequestFailed(self._unanswered.pop(), BadInput("The run has ended.").problem)
            )
        return status

    def _relay(self, report: wire.EngineReport) -> None:
        self._unanswered.discard(getattr(report, "request", -1))
        if isinstance(report, wire.Running | wire.Paused | wire.Finished) and not self._rewinding:
            self._time_us = report.time_us
            self._is_finished = isinstance(report, wire.Finished)
            self._previous_line_step = getattr(report, "previous_line_step", None)
        match report:
            case wire.EventBatch():
                self._track_events(report)
            case wire.FindingsUpdate():
                self._findings = report.findings
            case wire.Rewound():
                self._pending[:0] = [entry for position, entry in self._applied if position >= report.events]
                self._applied = [
                    (position, entry) for position, entry in self._applied if position < report.events
                ]
                self._event_count, self._rewinding = report.events, False
            case wire.RequestFailed(request=0) | wire.Finished(alive=False):
                self._stop_child()
        self._window.send(report)

    def _track_events(self, report: wire.EventBatch) -> None:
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
                    wire.EventBatch([RunEnded("stopped", time_us=self._time_us, step=self._heartbeat.step)])
                )
        previous = self._previous_line_step
        self._window.send(
            wire.Finished(self._heartbeat.step, self._time_us, alive=False, previous_line_step=previous)
        )

    def _report_death(self) -> None:
        assert self._start
        if self._rewinding:
            message = f"The run died on its way back (status {self._stop_child()}). Its trace is kept."
            self._window.send(wire.RequestFailed(0, Problem(RuleId.ENGINE_FAILURE, message)))
            return
        order = RunRequest(self._start.setup, self._journal())
        last = wire.Running(self._time_us, self._heartbeat.step)
        events = diagnose_crash(order, self._event_count, last, self._stop_child())
        self._relay(wire.EventBatch(events))
        found = [event.problem for event in events if isinstance(event, ProblemFound)]
        self._relay(wire.FindingsUpdate([*self._findings, *found]))
        self._heartbeat.step = step = events[-1].step
        self._relay(wire.Finished(step, self._time_us, alive=False, previous_line_step=step or None))


def _open(request: wire.OpenProject) -> wire.ProjectOpened:
    path = Path(request.path)
    setup = open_path(path, request.scenario, request.seed, request.lua)
    scenarios = tuple(file for file in setup.files if is_scenario_file(file) and "/" not in file)
    plan = RunPlan(setup)
    folder, title = str(project_folder(path)), plan.scenario.title
    return wire.ProjectOpened(request.request, plan.header(settled=True), folder, scenarios, title)


if __name__ == "__main__":
    serve_window(lambda window: EngineServer(window).serve(), wire.EngineRequest)
