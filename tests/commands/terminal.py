"""A test cluster without Lua plugins, and a terminal that runs commands on its controller."""

import json
import shlex
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple

from workbench.cluster.cluster import Cluster
from workbench.cluster.model.request import SlurmError
from workbench.cluster.plugin_api.controller_plugin import Plugin
from workbench.commands.catalog import programs
from workbench.engine.loading.accounting import InitialAccounting
from workbench.host.machines import Machines
from workbench.host.process import Log, Process
from workbench.host.shell.runner import Shell
from workbench.project.scenario.scenario import read_scenario
from workbench.project.settings import CONTROLLER_HOST, PROJECT_ROOT
from workbench.sim import SECOND, Sim
from workbench.trace.events import ProblemFound
from workbench.trace.model import Setup

FILES = {
    "slurm.conf": (
        "GresTypes=gpu\nLicenses=seat:2\nSelectTypeParameters=CR_CPU\n"
        "NodeName=n[1-2] CPUs=4 RealMemory=4000 Gres=gpu:a100:2\n"
        "PartitionName=main Nodes=n[1-2] Default=YES\n"
    ),
    "job.sh": "#!/bin/sh\nsrun sleep 100\n",
}


def facts(name):
    """Load data that was recorded on a real Slurm."""
    return json.loads((Path(__file__).parent / "facts" / f"{name}.json").read_text())


class CommandOutput(NamedTuple):
    status: int
    out: str
    err: str


class Terminal:
    """Runs Slurm's commands on a cluster of its own. Call it with a command line."""

    def __init__(self, files=None, plugins=(), scenario=""):
        files = {
            name: data if isinstance(data, bytes) else data.encode()
            for name, data in (FILES | (files or {})).items()
        }
        self.sim = Sim()
        self.variables = {}  # The environment of each command.
        parsed = read_scenario("s", scenario.encode())
        shell = Shell(Machines(self.sim, Setup("project", files, ""), parsed), parsed.stubs)
        self.cluster = Cluster(self.sim, shell, InitialAccounting(files, parsed, None).new_state())
        for name, program in programs(self.cluster).items():
            shell.programs[name] = program
        for plugin in plugins:
            self.cluster.register_plugin(lambda plugin=plugin: plugin)
        self.run_on_thread(self.cluster.start)

    def run_on_thread(self, action, timeout_s=1000):
        """Run the action on a simulated thread. Return its result, or None if it times out."""
        results = []

        def body():
            results.append(action())
            self.sim.stop()

        waiter = self.sim.spawn("user", CONTROLLER_HOST, body)
        alarm = self.sim.spawn("alarm", CONTROLLER_HOST, self.sim.stop, delay_us=timeout_s * SECOND)
        self.sim.run()
        self.sim.kill(alarm)
        self.sim.kill(waiter)
        return next(iter(results), None)

    def __call__(self, line, user="alice", stdin=b""):
        words = shlex.split(line) if isinstance(line, str) else line
        log = Log(self.sim, CONTROLLER_HOST, words[0])
        owner = self.cluster.machines.find_user(user)
        process = Process(CONTROLLER_HOST, owner, log, 99, cwd=PROJECT_ROOT, env=dict(self.variables))
        result = self.run_on_thread(lambda: self.cluster.shell.programs[words[0]](process, words, stdin))
        return result and CommandOutput(result.status, result.stdout.decode(), result.stderr.decode())

    def ok(self, line, user="alice"):
        """Run a command that must succeed, and return its output."""
        result = self(line, user)
        assert result.status == 0, result
        return result.out

    def sleep(self, seconds):
        self.run_on_thread(lambda: self.sim.sleep(seconds * SECOND), seconds + 1)

    @property
    def problems(self):
        return [event.problem for event in self.sim.events if isinstance(event, ProblemFound)]


class FakeJobSubmit(Plugin):
    """Records each request, and rejects the first ones with the error codes in `codes`."""

    def __init__(self, codes=(), message=""):
        self.codes, self.message, self.requests = list(codes), message, []

    def review_submission(self, request, user, messages):
        self.requests.append(deepcopy(request))
        messages.append(self.message)
        if self.codes:
            raise SlurmError(self.codes.pop(0))
