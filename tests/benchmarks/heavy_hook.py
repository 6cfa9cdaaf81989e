"""A hook heavy in calls, strings and tables, with a breakpoint set elsewhere, beside plain lupa."""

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
PLAIN_CALLS = 3  # In a round, which then lasts as long as ours, and slips into a quiet moment no more easily.


def measure():
    bench, plain = LuaHarness(SCRIPT), lupa_module("5.4").LuaRuntime()
    bench.lua.breakpoints.replace({"site.lua": {2}})
    plain.execute(SCRIPT)
    assert bench.call().results[0].number == plain.globals().hook()
    ours, baseline = best_of(
        ROUNDS,
        lambda: processor_time(bench.call),
        lambda: mean(processor_time(plain.globals().hook) for _ in range(PLAIN_CALLS)),
    )
    yield Ratio("A heavy hook, with a breakpoint elsewhere", ours, "plain lupa", baseline, at_most=3.5)
