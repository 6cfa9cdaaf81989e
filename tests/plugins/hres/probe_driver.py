"""Calls our hres plugin in the way that a test driver called Slurm's, and reports in the same form.

As in that driver, there is no scheduler: one job has one allocation, and the hooks have a fixed order.
"""

import json
import re
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from tests.support import make_setup
from workbench.cluster.slurmctld import lifecycle
from workbench.cluster.slurmctld.controller import Controller
from workbench.engine.loading.plan import RunPlan
from workbench.engine.options import RunOptions
from workbench.engine.simulation import Simulation
from workbench.host.machines import Machines
from workbench.host.process import Log, Process
from workbench.host.process_death import ProcessDied
from workbench.host.shell.runner import Shell
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.plugins.hres import arguments, async_prerun, context, hooks, maintenance, node_hooks
from workbench.plugins.hres.hook_results import UNUSABLE_CODES
from workbench.sim import SECOND, Sim
from workbench.slurm.codes import code_text
from workbench.trace.events import CallEnded, Logged

RECORDING = json.loads((Path(__file__).parent / "facts/hres_probes.json").read_text())
SETTING = RECORDING["about"]["setting"]
HOOKS = {hook.name: hook for hook in hooks.DECLARATION.hooks}
RESOURCES = """\
- resource: qpu
  mode: MODE_1
  plugin:
    type: hres/lua
    config: [{name: path, value: /etc/slurm/hres.lua}, {name: site, value: "007"}]
  layers:
    - {layer_name: a, nodes: [n1], count: 4}
    - {layer_name: b, count: -1}
    - {layer_name: c, nodes: ["n[1-2]"], count: 7, disable_layer: true}
"""
# The hooks that Slurm leaves out after a hook has failed.
TASK_HOOKS = {hooks.TASK_PROLOG.name, hooks.USER_TASK_PROLOG.name, hooks.TASK_EPILOG.name}
NODE_HOOKS = {*TASK_HOOKS, hooks.JOB_PROLOG.name, hooks.JOB_EPILOG.name}
JOB_HOOKS = {*NODE_HOOKS, hooks.PRERUN.name, hooks.REVOKE.name, hooks.CONTROLLER_EPILOG.name}
LEFT_OUT_AFTER = {
    hooks.CREATE.name: set(HOOKS),
    hooks.VALIDATE.name: JOB_HOOKS,
    hooks.PRERUN.name: JOB_HOOKS,
    hooks.ASYNC_PRERUN.name: NODE_HOOKS,
    hooks.JOB_PROLOG.name: TASK_HOOKS,
    hooks.TASK_PROLOG.name: {hooks.USER_TASK_PROLOG.name},
}


@cache
def cluster_with_running_job():
    """Return a simulation that provides the configuration, the resource and the job for every probe."""
    scenario = f"""steps:
      - run: sbatch -w n1 -L {SETTING["request"]} --wrap 'sleep 100'
      - until: {{job: 1, state: RUNNING, within: 10}}"""
    files = {
        "slurm.conf": "NodeName=n[1-2] CPUs=4\nPartitionName=main Nodes=n[1-2] Default=YES\n",
        "resources.yaml": RESOURCES,
        "hres.lua": "".join(f"function {name}() end " for name in hooks.REQUIRED),
        "probe.scenario.yaml": scenario,
    }
    simulation = Simulation(RunPlan(make_setup(files)), options=RunOptions(settle=False))
    simulation.run()
    simulation.close()
    return simulation


@cache
def idle_runtimes(version):
    return []


def payload_fields(payload):
    if payload and len(payload) > 1000 and len(set(payload)) == 1:
        return {"payload_repeats": {"hex": payload[:1].hex(), "times": len(payload)}}
    return {"payload_hex": payload and payload.hex()}


class ProbeDriver:
    """Runs one probe on one Lua version."""

    def __init__(self, probe, version, monkeypatch):
        self.probe, self.calls, self.left_out, self.aborted, self.requeued = probe, [], set(), False, False
        model = cluster_with_running_job()
        setup = replace(model.plan.setup, files={"hres.lua": probe["lua"].encode()}, lua=version)
        self.sim = sim = Sim()
        shell = Shell(Machines(sim, setup, model.plan.scenario), model.plan.scenario.stubs)
        self.lua = LuaEnvironment(sim, shell, version, model.lua.cluster)
        self.lua.idle_runtimes = idle_runtimes(version)
        if "timeout_seconds" in probe:  # An infinite loop then reaches its deadline sooner.
            self.lua.limits = replace(self.lua.limits, lines=20_000)
        self.controller = controller = Controller(sim, shell, model.cluster.controller.accounting)
        controller.on_death = self.on_death
        timeout = {"prologepilogtimeout": str(probe.get("timeout_seconds", 0))}
        controller.conf = replace(model.cluster.controller.conf, values=timeout)
        resource = model.cluster.controller.resources.by_name["qpu"]
        resource = replace(resource, layers=[replace(layer, used=0) for layer in resource.layers])
        self.context = context.ResourceContext(controller, self.lua, resource, resource.conf.plugin)
        allocation = model.cluster.jobs[1].allocation
        self.prep = arguments.ResourcePrep(allocation, allocation.charges[0], self.context.conf.config)
        self.async_preruns = async_prerun.AsyncPreruns(controller)

        # The recording's driver also replaced slurmctld's functions, and always supplied a user name.
        monkeypatch.setattr(lifecycle, "begin_preparation", lambda *_: None)
        monkeypatch.setattr(lifecycle, "end_preparation", lambda *_: None)
        monkeypatch.setattr(lifecycle, "requeue_or_cancel", lambda *_: setattr(self, "requeued", True))
        for module in (context, async_prerun):
            monkeypatch.setattr(module, "controller_job_table", self.job_table)

    @staticmethod
    def job_table(*args, **options):
        return arguments.job_table(*args, **options) | {"user_name": SETTING["job"]["user"]}

    def on_death(self, _death: ProcessDied):
        self.aborted = True

    def run(self):
        self.controller.spawn("driver", self.run_steps)
        self.sim.run()
        log = [event.text for event in self.sim.events if isinstance(event, Logged) and not event.muted]
        self.sim.close()
        for state in (self.context.script, self.context.maintenance_script):
            state.close(killed=True)
        text = "\0".join(log).replace(code_text(7500), "<TEXT OF 7500>")
        log = re.sub(r"0x[0-9a-f]{6,}", "0xADDR", text).split("\0") if log else []
        return {"calls": self.calls, "log": log, "aborted": self.aborted}

    def run_steps(self):
        for name in self.probe["steps"]:
            if name == "edit":
                self.sim.sleep(2 * SECOND)
                self.lua.machines.replace_project_file("hres.lua", self.probe["edited_lua"].encode())
            elif name == hooks.PRERUN.name and name not in self.left_out:
                self.prerun()
            elif name not in self.left_out:
                self.report(name, **self.call(HOOKS[name]))

    def report(self, name, **fields):
        self.calls.append({"hook": name, **fields})
        if name == hooks.CREATE.name and fields["rc"] in UNUSABLE_CODES:
            self.left_out |= JOB_HOOKS
        elif fields.get("requeued") or fields.get("rc"):
            self.left_out |= LEFT_OUT_AFTER.get(name, set())

    def prerun(self):
        result = self.context.call_for_job(hooks.PRERUN, self.prep)
        self.prep.payload = result.payload
        is_async = self.context.has_async_prerun()
        ended = [
            event for event in self.sim.events if isinstance(event, CallEnded) and event.call == result.call
        ]
        error = {"error": result.message} if ended and ended[-1].failure else {}
        self.report(hooks.PRERUN.name, rc=result.code, **payload_fields(result.payload), **error)
        if is_async and not result.code:
            self.async_preruns.begin(self.context, self.prep)
            if hooks.REVOKE.name in self.probe["steps"]:
                self.report(hooks.REVOKE.name, **self.call(hooks.REVOKE))
                self.left_out.add(hooks.REVOKE.name)
            self.async_preruns.threads.join()
            self.report(hooks.ASYNC_PRERUN.name, requeued=self.requeued, **payload_fields(self.prep.payload))

    def call(self, hook):
        resource, site = self.context.resource, self.context.call_site()
        if hook is hooks.MAINTENANCE:
            result, flags = maintenance.call_maintenance(self.controller, self.context)
            for layer, flag in zip(resource.layers, flags, strict=True):
                layer.disabled = flag["disable_layer"] or flag["down"]
            return {"rc": result.code, "layers": flags}
        if hook.name in NODE_HOOKS:
            result = self.call_on_node(hook)
        elif hook is hooks.CREATE:
            result = self.context.call(hook, site, arguments.layer_tables(resource))
        elif hook is hooks.VALIDATE:
            result = self.context.call(hook, site, self.prep.charge.demand.args)
        elif hook is hooks.DESTROY:
            result = self.context.call(hook, site)
            self.context.close(crashed=False)
        else:
            result = self.context.call_for_job(hook, self.prep)
        return {"rc": result.code}

    def call_on_node(self, hook):
        process = Process(
            "n1", self.controller.process.user, Log(self.sim, "n1", "slurmd"), env=SETTING["env"]
        )
        task = self.prep.allocation.steps[0].all_tasks[0] if hook.name in TASK_HOOKS else None
        return node_hooks.NodeHooks(self.controller, self.lua).call_node_hook(hook, self.prep, process, task)
