"""A record whose large field is built on first use behaves like an ordinary argument."""

import json

import pytest

from tests.lua.harness import HOOK, VERSIONS, LuaHarness
from workbench.lua.runtime.values import LargeRecord
from workbench.trace.events import CallEnded, CallStarted, Observed

JOB = {
    "id": 7,
    "account": None,
    "config": {"a": "1"},
    "layers": [{"name": f"s3:\0\n{n}\udcff", "down": n == 2, "count": -n} for n in (1, 2, 3)],
}
BODIES = [
    "return job.id, job.account, job.typo",
    "return #job.layers, job.layers[2], job.layers[3].typo, job.layers[1].count + 1",
    "job.layers[2].down = false; job.layers[3].name = 'x'; return job.layers",
    "job.layers = nil; return job.layers",
    "job[1] = 'x'; return job.layers[1].name",
    "local names = {} for name in pairs(job) do names[#names + 1] = name end return names",
    "return rawget(job, 'layers')",
    "setmetatable(job, {}); return job.layers",
    "return job.layers == job.layers, job",
    "error('stop')",
]


def events_with(argument, body, version):
    harness = LuaHarness(f"function hook(job)\n{body}\nend", version)
    for _ in range(2):  # The second call uses the cache.
        harness.run_on_thread(lambda: harness.script.load().call(HOOK, [argument], results=None).finish(0))
    return [event for event in harness.sim.events if isinstance(event, CallStarted | CallEnded | Observed)]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("is_lazy", [False, True])
def test_cjson_encodes_all_fields_of_an_argument(version, is_lazy):
    job = {"id": 7, "config": {"a": "1"}, "layers": [{"name": "rack"}]}
    expected = json.dumps(job, sort_keys=True, separators=(",", ":"))
    body = f"assert(require('cjson').encode(job) == '{expected}')"
    events = events_with(LargeRecord(job, "layers") if is_lazy else job, body, version)
    assert [event.failure for event in events if isinstance(event, CallEnded)] == [None, None]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("body", BODIES)
def test_a_lazy_field_gives_the_same_events(body, version):
    expected = events_with(JOB, body, version)
    assert sum(isinstance(event, CallEnded) for event in expected) == 2
    assert events_with(LargeRecord(JOB, "layers"), body, version) == expected
