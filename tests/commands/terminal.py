"""A cluster without Lua, and a terminal on its controller."""

import json
import shlex
from pathlib import Path
from typing import NamedTuple

from workbench.cluster.cluster import Cluster
from workbench.commands.catalog import programs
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
    return json.loads((Path(__file__).parent / "facts" / f"{name}.json").read_text())


class Answer(NamedTuple):
    status: int
    out: str
    err: str


class Terminal:
    def __init__(self, files=None, plugins=(), scenario=""):
        files = {
            name: it if isinstance(it, bytes) else it.encode() for name, it in (FILES | (files or {})).items()
        }
        self.sim = Sim()
        parsed = read_scenario("s", scenario.encode())
        shell = Shell(Machines(self.sim, Setup("project", files, ""), parsed), parsed.stubs)
        self.cluster = Cluster(self.sim, shell, {name: qos.priority for name, qos in parsed.qos.items()})
        for name, program in programs(self.cluster).items():
            shell.programs[name] = program
        for plugin in plugins:
            self.cluster.register_plugin(lambda plugin=plugin: plugin)
        self.do(self.cluster.start)

    def do(self, action, patience_s=1000):
        """Gives None if the action still waits after that much cluster time."""
        results = []

        def body():
            results.append(action())
            self.sim.stop()

        waiter = self.sim.spawn("user", CONTROLLER_HOST, body)
        alarm = self.sim.spawn("alarm", CONTROLLER_HOST, self.sim.stop, delay_us=patience_s * SECOND)
        self.sim.run()
        self.sim.kill(alarm)
        self.sim.kill(waiter)
        return next(iter(results), None)

    def __call__(self, line, user="alice", stdin=b""):
        words = shlex.split(line) if isinstance(line, str) else line
        log = Log(self.sim, CONTROLLER_HOST, words[0])
        process = Process(CONTROLLER_HOST, self.cluster.machines.find_user(user), log, 99, cwd=PROJECT_ROOT)
        done = self.do(lambda: self.cluster.shell.programs[words[0]](process, words, stdin))
        return done and Answer(done.status, done.stdout.decode(), done.stderr.decode())

    def ok(self, line, user="alice"):
        answer = self(line, user)
        assert answer.status == 0, answer
        return answer.out

    def sleep(self, seconds):
        self.do(lambda: self.sim.sleep(seconds * SECOND), seconds + 1)

    @property
    def problems(self):
        return [event.problem for event in self.sim.events if isinstance(event, ProblemFound)]
