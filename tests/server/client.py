"""A test client for the real debug server. It takes the place of the window."""

import subprocess
from collections import deque
from itertools import count

from workbench.trace.model import Trace
from workbench.worker import protocol
from workbench.worker.framing import Channel

TIMEOUT_S = 60


class Client:
    """Sends requests to a debug server, and builds the trace from its reports."""

    def __init__(self):
        self.process = subprocess.Popen(
            protocol.server_command("debug"), stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._channel = Channel(
            self.process.stdout.fileno(), self.process.stdin.fileno(), protocol.EngineReport
        )
        self.send = self._channel.send
        self._waiting = deque()
        self._numbers = count(1)
        self.trace = self.halt = None
        self.reports = []

    def close(self):
        with self.process:
            self.process.stdin.close()
            assert self.process.wait(TIMEOUT_S) == 0

    def wait_for(self, *kinds):
        while True:
            for _ in range(TIMEOUT_S * 100):
                if self._waiting:
                    break
                self._waiting += self._channel.receive(0.01)
            report = self._waiting.popleft()
            self._record(report)
            if isinstance(report, kinds):
                return report

    def _record(self, report):
        self.reports.append(report)
        match report:
            case protocol.RunStarted():
                self.trace, self.reports = Trace(report.header), []
            case protocol.EventBatch():
                self.trace.events += report.events
            case protocol.Rewound():
                del self.trace.events[report.events :]
            case protocol.FindingsUpdate():
                self.trace.findings = report.findings
            case protocol.Paused() | protocol.Finished():
                self.halt = report

    def halted(self):
        return self.wait_for(protocol.Paused, protocol.Finished)

    def launch(self, setup, *breakpoints, **options):
        self.send(protocol.StartRun(setup, breakpoints=breakpoints, **options))
        self.wait_for(protocol.RunStarted)

    def start(self, setup, *breakpoints, **options):
        self.launch(setup, *breakpoints, **options)
        return self.halted()

    def go(self, step_mode="run"):
        self.send(protocol.ResumeRun(step_mode))
        return self.halted()

    def go_to(self, step):
        self.send(protocol.GoToStep(step))
        return self.halted()

    def finish(self):
        self.send(protocol.SetBreakpoints(()))
        while isinstance(self.halt, protocol.Paused):
            self.go()
        return self.trace

    def ask(self, kind, *fields, unless=()):
        """Send a request and return its answer, or an earlier report whose type is in `unless`."""
        number = next(self._numbers)
        self.send(kind(number, *fields))
        while True:
            report = self.wait_for(object)
            if getattr(report, "request", None) == number or isinstance(report, unless):
                return report

    def act(self, action):
        """Perform an action and wait for the next pause. A Lua statement that waits may answer later."""
        answer = self.ask(protocol.PerformAction, action, unless=protocol.Paused)
        if isinstance(answer, protocol.ActionResult):
            self.halted()
        return answer

    def values(self, handle):
        return {variable.name: variable for variable in self.ask(protocol.Inspect, handle).variables}

    def evaluate(self, expression, *where):
        answer = self.ask(protocol.Evaluate, expression, *where)
        return answer.value.text if answer.value else answer.error

    def all(self, kind):
        return [report for report in self.reports if isinstance(report, kind)]
