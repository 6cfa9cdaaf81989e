"""Compares one node hook in a new Lua state, including its events, with a C program that imitates Slurm."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from tests.benchmarks.figures import Ratio, Unavailable, best_of
from tests.lua.harness import PATH, LuaHarness
from workbench.lua.scripts.call_site import CallSite
from workbench.lua.scripts.script import LuaScript
from workbench.plugins import KINDS

DECLARATION = next(kind.declaration for kind in KINDS if kind.declaration.kind == "hres")
PROLOG = next(hook for hook in DECLARATION.hooks if hook.name == "hres_node_job_prolog")
REQUIRED = [hook.name for hook in DECLARATION.hooks if hook.required]
PREP = {
    "name": "power",
    "payload": b"opaque",
    "config": {"path": "sample.lua", "mode": "fast"},
    "plugin_args": {},
    "layers": [{"count": 4, "name": "rack", "nodes": "n[1-8]"}] * 2,
    "async_running": False,
}
JOB = {
    "sluid": "s0000000000042",
    "user_id": 1000,
    "user_name": "alice",
    "group_id": 1000,
    "account": "physics",
    "partition": "batch",
    "nodes": "n[1-8]",
    "end_time": 1_800_000_000,
}
NODES, CALLS, ROUNDS = 8, 400, 30


def measure():
    with TemporaryDirectory() as folder:
        program, script = Path(folder, "baseline"), Path(folder, "sample.lua")
        build_baseline(program)
        script.write_bytes(subprocess.check_output([program, "--sample"]))
        seconds, baseline = best_of(
            ROUNDS,
            lambda: hook_time(script.read_bytes()),
            lambda: float(subprocess.check_output([program, script, str(CALLS)])) / 1e6,
        )
    yield Ratio("One node hook in a new Lua state", seconds, "in C, as Slurm does it", baseline, at_most=0.6)


def build_baseline(program):
    source = Path(__file__).with_name("node_hook_baseline.c")
    command = ["cc", "-O2", source, "-I/usr/include/lua5.4", "-llua5.4", "-o", program]
    try:
        subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        raise Unavailable(
            "This needs a C compiler and the Lua 5.4 headers: `apt install gcc liblua5.4-dev`"
        ) from None


def hook_time(source):
    harness = LuaHarness(source, declaration=DECLARATION)

    def call_all():
        for number in range(CALLS):
            job = number // NODES
            script = LuaScript(harness.lua, DECLARATION, PATH, harness.process, "node", REQUIRED)
            with script.fresh_state() as state:
                call = state.call(PROLOG, [PREP, JOB | {"job_id": job}], CallSite(job=job), timeout_s=2)
                assert not call.code, call.message
                call.finish(call.results[0].integer)

    start = process_time()
    harness.run_on_thread(call_all)
    return (process_time() - start) / CALLS
