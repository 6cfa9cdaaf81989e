"""Builds traces for a fictitious plugin kind, which proves that the timeline depends on no real kind."""

from itertools import count
from operator import attrgetter

from workbench.slurm.declarations import Hook, PluginDeclaration
from workbench.trace import events as ev
from workbench.trace.model import Setup, Trace, TraceHeader

SECOND = 1_000_000
CAUSE = ev.Cause("because")
DECLARATION = PluginDeclaration(
    "demo",
    "demo/lua",
    "demo.lua",
    (
        Hook("demo_sweep", (), "", "slurmctld thread", "main", "daemon", periodic=True),
        Hook("demo_controller_begin", (), "", "slurmctld", "main", "start"),
        Hook("demo_fetch", (), "", "slurmctld thread", "fresh", "async"),
        Hook("demo_node_enter", (), "", "slurmd", "fresh", "node"),
    ),
)
HEADER = TraceHeader(Setup("demo", {}, ""), (DECLARATION,), "1", "Lua 5.4")


class TraceBuilder:
    def __init__(self, nodes=2):
        self.events = [ev.NodeChanged(f"n{number + 1}", "up", CAUSE) for number in range(nodes)]
        self._ids = count(1)

    def call(self, hook, start, length, host="head", outcome="ok", returned_payload=None, **details):
        call, details = next(self._ids), {"thread": "main", **details}
        self.events += [
            ev.CallStarted(
                call, "demo", hook, host, user="root", state=1, stack=(), time_us=start, **details
            ),
            ev.CallEnded(
                call, outcome, 0 if outcome == "ok" else -1, payload=returned_payload, time_us=start + length
            ),
        ]
        return call

    def command(self, line, start, length, call=None):
        command = next(self._ids)
        self.events += [
            ev.CommandStarted(
                command, line, "head", "root", "script" if call else "console", call, time_us=start
            ),
            ev.CommandEnded(command, 0, time_us=start + length),
        ]
        return command

    def job(self, job, **times):
        self.events += [ev.JobChanged(job, state, CAUSE, time_us=time_us) for state, time_us in times.items()]

    def trace(self):
        return Trace(HEADER, sorted(self.events, key=attrgetter("time_us")))


def large_trace(spans, nodes):
    """Return a trace with `spans` calls, spread evenly over the nodes. About one in a thousand fails."""
    builder = TraceBuilder(nodes)
    for number in range(spans):
        node, outcome = number % nodes, "ok" if number % 1009 else "failed"
        start = number // nodes * 50_000 + node * 7
        builder.call("demo_node_enter", start, 20 + number * 7919 % 40_000, f"n{node + 1}", outcome)
    return builder.trace()
