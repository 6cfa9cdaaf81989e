"""A harness that runs shell commands on simulated hosts, without a cluster."""

import pytest

from workbench.host.jail.status import jail_status
from workbench.host.machines import Machines
from workbench.host.process import Log, Process
from workbench.host.shell.runner import Shell
from workbench.project.scenario.scenario import read_scenario
from workbench.sim import SECOND, Sim
from workbench.trace.events import Journaled, ProblemFound
from workbench.trace.model import Setup

needs_jail = pytest.mark.skipif(not jail_status().works, reason=jail_status().detail)
NO_JAIL = "machine: {shell: false}\n"


class HostHarness:
    def __init__(self, scenario="title: test\n", files=None, links=None):
        files = {name: text.encode() for name, text in {**(files or {}), "a.scenario.yaml": scenario}.items()}
        self.setup = Setup("test", files, "a.scenario.yaml", links=links or {})
        self.sim = Sim()
        parsed = read_scenario("a", scenario.encode())
        self.machines = Machines(self.sim, self.setup, parsed)
        self.shell = Shell(self.machines, parsed.stubs)

    def process(self, host="n1", user="root"):
        return Process(host, self.machines.find_user(user), Log(self.sim, host, "test"), cwd="/tmp")

    def on_thread(self, body):
        results = []
        self.sim.spawn("test", "n1", lambda: results.append(body()))
        self.sim.run()
        return results[0] if results else None

    def run(self, line, stdin=b"", **process_args):
        return self.on_thread(lambda: self.shell.run(self.process(**process_args), line, stdin))

    def output_of(self, line, **process_args):
        """Run a line that must succeed, and return its output."""
        result = self.run(line, **process_args)
        assert (result.status, result.stderr) == (0, b"")
        return result.stdout.decode()

    def events(self, kind):
        return [event for event in self.sim.events if isinstance(event, kind)]

    @property
    def seconds(self):
        return round(self.sim.now_us / SECOND, 1)

    @property
    def problems(self):
        return [event.problem for event in self.events(ProblemFound)]

    @property
    def journal(self):
        return [event.action for event in self.events(Journaled)]
