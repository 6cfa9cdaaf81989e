"""Runs Lua scripts on a simulated host, without a cluster."""

from workbench.host.machines import Machines
from workbench.host.process import Log, Process
from workbench.host.shell.runner import Shell
from workbench.lua.compilation.compiler import lupa_module
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.lua.slurm_api.functions import ClusterInfo
from workbench.project.scenario.scenario import read_scenario
from workbench.sim import Sim
from workbench.slurm.declarations import Field, Hook, PluginDeclaration
from workbench.trace.events import Logged
from workbench.trace.model import Setup

VERSIONS = ("5.1", "5.3", "5.4")
PATH = "/etc/slurm/site.lua"
LAYER = (Field("name", "string"), Field("down", "boolean?", writable=True))
JOB = Field(
    "job",
    "table",
    fields=(
        Field("id", "integer"),
        Field("account", "string?"),
        Field("config", "table", shape="map"),
        Field("layers", "table", fields=LAYER, shape="list"),
    ),
    shape="record",
)
HOOK = Hook("hook", (JOB, Field("extra", "any")), "", "", "controller", "start", results=("code", "payload"))
DECLARATION = PluginDeclaration("site", "site/lua", "site.lua", (HOOK,))
PLAIN_LUA_DRIVER = b"""
local body, problem = (loadstring or load)(...)
if not body then return "does not compile" end
body()
return (function(ok, ...) if ok then return ... end return tostring((...)) end)(pcall(hook))
"""


class LuaHarness:
    """Loads one script, site.lua, and calls its function `hook`."""

    def __init__(
        self, source, version="5.4", seed=0, files=None, limits="", declaration=DECLARATION, **options
    ):
        texts = {"site.lua": source, **(files or {})}
        contents = {name: text if isinstance(text, bytes) else text.encode() for name, text in texts.items()}
        scenario = read_scenario("a.scenario.yaml", f"steps: []\nmachine: {{limits: {{{limits}}}}}".encode())
        self.sim = Sim(seed)
        self.machines = Machines(
            self.sim, Setup("site", contents, "a.scenario.yaml", seed, version), scenario
        )
        cluster = ClusterInfo("cluster", {"high": 100})
        self.lua = LuaEnvironment(self.sim, Shell(self.machines, scenario.stubs), version, cluster)
        self.process = Process("head", self.machines.find_user("root"), Log(self.sim, "head", "slurmctld"))
        self.script = LuaScript(self.lua, declaration, PATH, self.process, **options)

    def run_on_thread(self, body):
        """Run `body` on a simulated thread. Return its result, or None if it never ends."""
        results = []
        self.thread = self.sim.spawn("main", "head", lambda: results.append(body()))
        self.sim.run()
        return results[0] if results else None

    def call_now(self, *args, results=None, **options):
        state = self.script.load()
        assert state, self.script.failure
        call = state.call(HOOK, args, results=results, **options)
        call.finish(call.code or (call.results[0].integer if call.results else 0))
        return call

    def call(self, *args, **options):
        return self.run_on_thread(lambda: self.call_now(*args, **options))

    def events(self, kind):
        return [event for event in self.sim.events if isinstance(event, kind)]

    @property
    def log(self):
        return [event.text for event in self.events(Logged)]


def hook(body):
    """Return a script whose hook has this body, starting on line 1."""
    return f"function hook(job, extra) {body}\nend"


def run_hook(body, version="5.4", *args, **options):
    """Return the hook's results as Python values, or its error message."""
    call = LuaHarness(hook(body), version, **options).call(*args)
    if call.code:
        return call.message
    values = [result.raw.decode() if result.type == "string" else result.raw for result in call.results]
    return values[0] if len(values) == 1 else tuple(values)


def run_in_plain_lua(snippet, version):
    runtime = lupa_module(version).LuaRuntime(encoding=None)
    source = f"function hook(job, extra)\n{snippet}\nend".encode()
    found = runtime.execute(
        b"local pcall, tostring = pcall, tostring " + PLAIN_LUA_DRIVER, source, b"@" + PATH.encode()
    )
    results = found if type(found) is tuple else [found]
    values = [value.decode() if isinstance(value, bytes) else value for value in results]
    return values[0] if len(values) == 1 else tuple(values)
