"""Compares the `slurm` table with results from a real Slurm, which are in recorded.json."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.lua.harness import DECLARATION, HOOK, PATH, VERSIONS, LuaHarness, hook, run_hook
from workbench.lua.runtime.errors import BadArgument
from workbench.lua.slurm_api import slurm_table
from workbench.trace.events import Logged, Place

RECORDED = json.loads((Path(__file__).parent / "recorded.json").read_text())
WRAPPER = '[string "slurm.log (0, string.format(table.unpack({......"]:1: '


def as_recorded(value):
    if value.type == "table":
        return {"table": [[as_recorded(key), as_recorded(item)] for key, item in value.items()]}
    return value.raw.decode() if value.type == "string" else value.raw


@pytest.mark.parametrize("function", ["time_str2mins", "to_json", "to_yaml", "from_json", "from_yaml"])
def test_helper_functions_return_the_recorded_results(function):
    argument = 'load("return " .. job)()' if function.startswith("to_") else "job"
    harness = LuaHarness(hook(f"return pcall(slurm.{function}, {argument})"))
    found = {}
    for text in RECORDED[function]:
        ok, result = harness.call(text).results
        found[text] = as_recorded(result) if ok.truthy else {"error": result.text}
    assert {text: repr(value) for text, value in found.items()} == {
        t: repr(value) for t, value in RECORDED[function].items()
    }


def test_the_slurm_table_has_the_recorded_fields():
    (table,) = LuaHarness(hook("return slurm")).call().results
    found = {
        key.text: "function" if item.type == "function" else as_recorded(item) for key, item in table.items()
    }
    assert {name: repr(found[name]) for name in RECORDED["slurm"]} == {
        name: repr(value) for name, value in RECORDED["slurm"].items()
    }
    newer = {name: found[name] for name in found.keys() - RECORDED["slurm"].keys() if "HRES" not in name}
    assert newer == {"GRES_ENFORCE_LINKS": 2.0**52, "GRES_IGNORE_LINKS": 2.0**53}
    assert {field.name for field in slurm_table.fields(DECLARATION)} == found.keys()


def test_the_globals_match_the_recorded_ones():
    (table,) = LuaHarness(hook("return _G")).call().results
    assert [key.text for key, _ in table.items() if key.text != "hook"] == RECORDED["globals"]


@pytest.mark.parametrize(
    ("statement", "line", "muted"),
    [
        ('slurm.log_info("%d of %s", 3.0, 1000.0)', "lua: 3 of 1000.0", False),
        ('slurm.log_info("%s %s", nil, "a")', "lua: nil a", False),
        ('slurm.log_error("a\\nb")', "error: lua: a\nb", False),
        ('slurm.log_verbose("v")', "lua: v", True),
        ('slurm.log_debug("d")', "debug:  lua: d", True),
        ('slurm.log_debug3("d")', "debug3: lua: d", True),
        ('slurm.log(9, "d")', "debug4: lua: d", True),
        ('slurm.log("100%")', "lua: 100%", False),
        ("slurm.log(0, {})", "lua: (null)", False),
        ('slurm.error("%s", "last")', "error: lua: last", False),
        ('slurm.log(0, "a\\0b")', "lua: a", False),
        ('slurm.log(0, "caf\\233")', "lua: caf\\xe9", False),
        ('slurm.get_qos_priority("none")', "error: Invalid QOS name: none", False),
        (
            'local log = slurm.log slurm.log = function(_, t) log(0, t .. "!") end slurm.log_debug("x")',
            "lua: x!",
            False,
        ),
        ('string.format = string.upper slurm.log_info("x")', "lua: X", False),
    ],
)
def test_log_functions_write_the_same_lines_as_slurm(statement, line, muted):
    harness = LuaHarness(hook(statement))
    assert harness.call().code == 0
    assert [(event.text, event.muted) for event in harness.events(Logged)] == [(line, muted)]


def test_a_log_line_records_its_place_and_a_negative_level_logs_nothing():
    harness = LuaHarness(hook('slurm.log(-1, "x")\nslurm.log_info("y")'))
    harness.call()
    assert [event.place for event in harness.events(Logged)] == [Place("site.lua", 2)]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ('slurm.log_info("%s", nil)', f"{WRAPPER}bad argument #2 to 'format' (no value)"),
        ('slurm.log_info("%d", 1.5)', f"{WRAPPER}bad argument #2 to 'format' (number has no integer"),
        ('slurm.log_debug("%d", "x")', "bad argument #2 to 'format' (number expected, got string)"),
        ('slurm.log_user("x")', "attempt to call a nil value (field 'user_msg')"),
        ('table = nil slurm.log_info("x")', f"{WRAPPER}attempt to index a nil value (global 'table')"),
        ("slurm.to_json(print)", "Conversion to application/json failed: Unknown"),
        ("local t = {} t.t = t slurm.to_json(t)", "invalid key to 'next'"),
        ("slurm.to_json({[1.5] = 1})", "invalid key to 'next'"),
        ("slurm.to_yaml(setmetatable({}, {__metatable = 1}))", "Conversion to application/yaml failed"),
        ('slurm.to_yaml("\\255")', "application/yaml failed: Unable to convert Data type"),
        ('slurm.from_json(("["):rep(33) .. ("]"):rep(33))', "Failure during parsing"),
        ('slurm.from_yaml(("["):rep(500))', "Unable to convert Data type"),
    ],
)
def test_errors_point_at_the_users_line(statement, message):
    harness = LuaHarness(hook(f"\n{statement}"))
    call = harness.call()
    assert message in call.message
    assert harness.sim.events[-1].failure.place == Place("site.lua", 2)


@pytest.mark.parametrize(("tables", "converts"), [(16, True), (17, False)])
def test_to_json_accepts_up_to_sixteen_nested_tables(tables, converts):
    assert run_hook(f"return (pcall(slurm.to_json, {'{' * tables}1{'}' * tables}))") is converts


@pytest.mark.parametrize("text", ["a: b", "?", " lead", "tab\\there", "two\\nlines", "é", "#x", "it's"])
def test_text_that_needs_quoting_survives_a_yaml_round_trip(text):
    assert run_hook(f'local t = "{text}" return slurm.from_yaml(slurm.to_yaml({{[t] = t}}))[t] == t') is True


def test_json_integers_are_clamped():
    assert run_hook('return slurm.from_json("[99999999999999999999]")[1]') == 2**63 - 1


@pytest.mark.parametrize("version", VERSIONS)
def test_constants_are_floats(version):
    expected = "0 100" if version == "5.1" else "0.0 100.0"
    assert run_hook('return slurm.SUCCESS .. " " .. slurm.get_qos_priority("high")', version) == expected


def test_a_plugin_adds_functions_and_values_and_refreshes_them():
    messages = []

    def user_msg(text):
        if text.type == "table":
            raise BadArgument(1, "no tables")
        messages.append(text.text)

    body = 'slurm.log_user("%d jobs", #slurm.jobs) if job then\nslurm.user_msg(job) end'
    harness = LuaHarness(hook(body), extras={"user_msg": user_msg, "jobs": [1]})
    harness.call()
    harness.script.state.set_slurm_entry("jobs", [1, 2])
    assert harness.call({}).message == f"{PATH}:2: bad argument #1 to 'user_msg' (no tables)"
    assert messages == ["1 jobs", "2 jobs"]


def test_a_plugin_may_have_a_smaller_table_and_its_own_log():
    lines = []
    harness = LuaHarness(
        hook('slurm.log_info("a") print("b", 1) return slurm.to_json, slurm.NO_VAL, slurm.SUCCESS'),
        declaration=replace(DECLARATION, slurm_only=("log", "log_info", "SUCCESS")),
        write_log=lambda level, text: lines.append((level, text)),
        print_logs=True,
    )
    call = harness.run_on_thread(lambda: harness.script.load().call(HOOK, [], results=None))
    assert [result.raw for result in call.results] == [None, None, 0.0]
    assert lines == [("info", "a"), ("info", "b\t1")]
