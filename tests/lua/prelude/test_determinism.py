"""Everything that varies between runs in plain Lua is determined by the seed."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.lua.harness import VERSIONS, run_hook

VARYING = """
local words, seen = {"x", "y"}, {}
for word in ("pear fig apple kiwi lime plum date"):gmatch("%a+") do words[word] = true end
for key in pairs(words) do seen[#seen + 1] = key end
for key in next, {[{id = 2}] = 1, [{id = 1}] = 1} do seen[#seen + 1] = key.id end
local list, comparisons = {}, 0
for i = 1, 2000 do list[i] = {rank = i % 50 == 0 and 1 or i % 3, i} end
table.sort(list, function(a, b) comparisons = comparisons + 1 return a.rank < b.rank end)
local text = _VERSION == "Lua 5.4" and string.format("%p %.12s", words, {}) or ""
return table.concat(seen, " "), math.random(1e6), tostring(print) .. text, comparisons, list[700][1],
  collectgarbage("count")
"""


def results_for_seed(seed):
    return [run_hook(VARYING, version, seed=seed) for version in VERSIONS]


def test_another_process_gives_the_same_results():
    program = "from tests.lua.prelude.test_determinism import results_for_seed; print(results_for_seed(3))"
    root = Path(__file__).parents[3]
    other = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=root, check=True
    )
    assert other.stdout.strip() == str(results_for_seed(3))


@pytest.mark.parametrize("version", VERSIONS)
def test_the_seed_changes_the_key_order_except_for_the_sequence(version):
    orders, numbers, *_ = zip(*(run_hook(VARYING, version, seed=seed) for seed in range(4)), strict=True)
    assert orders[0] == "1 2 apple date fig kiwi lime pear plum 1 2"
    assert len(set(orders)) == len(set(numbers)) == 4
    assert all(order.startswith("1 2 ") for order in orders)


@pytest.mark.parametrize("version", VERSIONS)
def test_math_randomseed_gives_the_same_numbers_for_every_run_seed(version):
    body = "math.randomseed(42) return math.random(1e6), math.random(1e6)"
    first, second = run_hook(body, version, seed=1)
    assert first != second
    assert run_hook(body, version, seed=2) == (first, second)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("seed", [0, 5])
def test_key_order_does_not_depend_on_earlier_traversals(version, seed):
    walk = """local function walk(names)
        local set, seen = {}, ""
        for name in names:gmatch(".") do set[tonumber(name) or name] = false end
        for key in pairs(set) do seen = seen .. key end
        return seen
    end """
    sets = ["gfedcba", "abcdefg", "abcdef", "abcdefh", "abcdef1", "abcdefgh", "hgfedcba"]
    together = run_hook(walk + "return " + ", ".join(f'walk("{keys}")' for keys in sets), version, seed=seed)
    assert together == tuple(run_hook(walk + f'return walk("{keys}")', version, seed=seed) for keys in sets)
