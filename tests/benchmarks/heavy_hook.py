"""Compares a CPU-heavy hook with the same hook on plain lupa. A breakpoint is set but never hit."""

from statistics import mean

from tests.benchmarks.figures import Ratio, best_of, processor_time
from tests.lua.harness import LuaHarness
from workbench.lua.compilation.compiler import lupa_module

SCRIPT = """\
function never_called()
    return 1
end

local function label(item, index)
    return string.format("%s-%d", item.name, index)
end

function hook()
    local total = 0
    for round = 1, 200 do
        local items, seen = {}, {}
        for index = 1, 100 do
            items[index] = {name = "n" .. index % 17, size = index * 7 % 31}
        end
        for index, item in ipairs(items) do
            seen[label(item, index):upper()] = tostring(item.size)
        end
        table.sort(items, function(a, b) return a.size < b.size end)
        for key, value in pairs(seen) do
            total = total + #key:gsub("%d", "") + #value
        end
    end
    return total
end
"""
ROUNDS = 40
# A baseline round makes this many calls, so that it is as long as a measured round and sees as much
# background load.
PLAIN_CALLS = 3


def measure():
    harness, plain = LuaHarness(SCRIPT), lupa_module("5.4").LuaRuntime()
    harness.lua.breakpoints.replace({"site.lua": {2}})
    plain.execute(SCRIPT)
    assert harness.call().results[0].number == plain.globals().hook()
    seconds, baseline = best_of(
        ROUNDS,
        lambda: processor_time(harness.call),
        lambda: mean(processor_time(plain.globals().hook) for _ in range(PLAIN_CALLS)),
    )
    yield Ratio(
        "A CPU-heavy hook, with a breakpoint that is not hit", seconds, "plain lupa", baseline, at_most=3.5
    )
