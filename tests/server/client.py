"""The window's end of the protocol, talking to the real engine process."""

import subprocess
from collections import deque
from itertools import count

from workbench.trace.model import Trace
from workbench.worker import protocol as wire
from workbench.worker.framing import Channel

PATIENCE_S = 60


class Client:
    def __init__(self):
        self.process = subprocess.Popen(
            wire.server_command("debug"), stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._channel = Channel(self.process.stdout.fileno(), self.process.stdin.fileno(), wire.EngineReport)
        self.send = self._channel.send
        self._waiting = deque()
        self._numbers = count(1)
        self.trace = self.halt = None
        self.reports = []

    def close(self):
        with self.process:
            self.process.stdin.close()
            assert self.process.wait(PATIENCE_S) == 0

    def wait_for(self, *kinds):
        while True:
            for _ in range(PATIENCE_S * 100):
                if self._waiting:
                    break
                self._waiting += self._channel.receive(0.01)
            report = self._waiting.popleft()
            self._take(report)
            if isinstance(report, kinds):
                return report

    def _take(self, report):
        self.reports.append(report)
        match report:
            case wire.RunStarted():
                self.trace, self.reports = Trace(report.header), []
            case wire.EventBatch():
                self.trace.events += report.events
            case wire.Rewound():
                del self.trace.events[report.events :]
            case wire.FindingsUpdate():
                self.trace.findings = report.findings
            case wire.Paused() | wire.Finished():
                self.halt = report

    def halted(self):
        return self.wait_for(wire.Paused, wire.Finished)

    def launch(self, setup, *breakpoints, **options):
        self.send(wire.StartRun(setup, breakpoints=breakpoints, **options))
        self.wait_for(wire.RunStarted)

    def start(self, setup, *breakpoints, **options):
        self.launch(setup, *breakpoints, **options)
        return self.halted()

    def go(self, motion="run"):
        self.send(wire.ResumeRun(motion))
        return self.halted()

    def go_to(self, step):
        self.send(wire.GoToStep(step))
        return self.halted()

    def finish(self):
        self.send(wire.SetBreakpoints(()))
        while isinstance(self.halt, wire.Paused):
            self.go()
        return self.trace

    def ask(self, kind, *fields, unless=()):
        """The answer, or a report of a kind in `unless` that comes first."""
        number = next(self._numbers)
        self.send(kind(number, *fields))
        while True:
            report = self.wait_for(object)
            if getattr(report, "request", None) == number or isinstance(report, unless):
                return report

    def act(self, action):
        """While halted: goes on until the run halts again. A Lua statement that waits may answer later."""
        answer = self.ask(wire.PerformAction, action, unless=wire.Paused)
        if isinstance(answer, wire.ActionResult):
            self.halted()
        return answer

    def values(self, handle):
        return {it.name: it for it in self.ask(wire.Inspect, handle).variables}

    def evaluate(self, expression, *where):
        answer = self.ask(wire.Evaluate, expression, *where)
        return answer.value.text if answer.value else answer.error

    def all(self, kind):
        return [report for report in self.reports if isinstance(report, kind)]
