"""Tests the arguments and results of hook calls, proxies, snapshots and `Observed` events."""

import pytest

from tests.lua.harness import HOOK, PATH, VERSIONS, LuaHarness, hook, run_hook
from workbench.lua.runtime.conversion import ConversionError, to_data
from workbench.lua.runtime.values import Proxy
from workbench.trace.events import CallEnded, CallStarted, Observed

JOB = {"id": 3, "account": None, "config": {"a": "b"}, "layers": [{"name": "rack"}, {"name": "row"}]}


@pytest.mark.parametrize(
    ("expression", "kind", "truthy", "number", "integer", "data"),
    [
        ("", "nil", False, None, 0, None),
        ("false", "boolean", False, None, 0, None),
        ("0", "number", True, 0, 0, b"0"),
        ("-0.9", "number", True, -0.9, 0, b"-0.9"),
        ("2.0", "number", True, 2.0, 2, b"2.0"),
        ("2^40", "number", True, 2.0**40, -(2**31), b"1099511627776.0"),
        ('" 0x10 "', "string", True, 16, 16, b" 0x10 "),
        ('"a\\0b"', "string", True, None, 0, b"a\0b"),
        ("{}", "table", True, None, 0, None),
        ("io.stdout", "userdata", True, None, 0, None),
        ("coroutine.create(hook)", "thread", True, None, 0, None),
    ],
)
def test_results_are_read_as_c_reads_them(expression, kind, truthy, number, integer, data):
    (got,) = LuaHarness(hook(f"return {expression}")).call(results=1).results
    assert (got.type, got.truthy, got.number, got.integer, got.data) == (
        kind,
        truthy,
        number,
        integer,
        data,
    )


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(("expression", "count"), [("", 0), ("nil", 1), ("0, nil", 2), ("1, 2, 3", 3)])
def test_the_count_of_results_is_kept(version, expression, count):
    call = LuaHarness(hook(f"return {expression}"), version).call(results=2)
    assert (call.result_count, len(call.results)) == (count, 2)


def test_arguments_keep_their_types_and_bytes():
    body = "return math.type(extra[0]), math.type(extra[1]), extra[2], #extra[3], extra[4], extra[5]"
    extra = {0: 1, 1: 1.0, 2: 2**64 - 2, 3: b"\0\xff", 4: False, 5: None}
    assert run_hook(body, "5.4", None, extra) == ("integer", "float", 2.0**64, 2, False, None)


def test_a_non_string_error_is_logged_with_the_text_of_its_code():
    harness = LuaHarness(hook("error({})"))
    call = harness.call(1, 2, results=1)
    call.log_failure(harness.process.log, "hook")
    text = "Lua function execution failed due to runtime error"
    assert harness.log == [
        f"error: hook: lua_pcall(0x55d000001008, 2, 1, 0)=LUA_ERRRUN(Runtime error)={text}"
    ]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_non_function_hook_and_a_stack_overflow_are_lua_errors(version):
    assert LuaHarness("hook = 5", version).call().message == "attempt to call a number value"
    harness = LuaHarness(hook("\nreturn 1 + hook()"), version)
    assert harness.call().message.startswith(f"{PATH}:2: stack overflow")
    assert harness.events(CallEnded)[0].failure.place.line == 2


def test_to_data_converts_plain_tables_and_rejects_functions():
    good, bad = LuaHarness(hook('return {a = {1, 2.5}, [3] = "x\\0y", b = {}}, {print}')).call().results
    assert to_data(good) == {"3": "x", "a": [1, 2.5], "b": []}
    with pytest.raises(ConversionError):
        to_data(bad)


@pytest.mark.parametrize("version", VERSIONS)
def test_the_flags_of_list_items_are_read_back_as_booleans(version):
    harness = LuaHarness(
        hook("job[1].down = 0 job[2] = 5 job[3] = {off = true} job[4] = {} error('x')"), version
    )
    call = harness.call([{"off": True}, {}, {"down": True}], keep_below=0)
    assert call.read_item_flags(0, ["down", "off"]) == [
        {"down": True, "off": True},
        None,
        {"down": False, "off": True},
    ]
    assert [value.name for value in harness.events(CallStarted)[0].stack] == ["job", "hook", "job"]
    assert [value.name for value in harness.events(CallEnded)[0].stack] == ["job", "error"]


def test_snapshots_use_lua_syntax_and_equal_ones_are_shared():
    harness = LuaHarness(hook('local t = {1, "a\\n\\255", ["b c"] = 2.0} t.me = t return t, ("x"):rep(5000)'))
    harness.call(JOB, Proxy.read_only({"HOME": "/root"}))
    harness.call(dict(JOB))
    first, second = harness.events(CallStarted)
    assert [value.text for value in first.stack] == [
        "function hook",
        '{id = 3, config = {a = "b"}, layers = {{name = "rack"}, {name = "row"}}}',
        '{HOME = "/root"}',
    ]
    assert first.stack[1] is second.stack[1]
    table, text = harness.events(CallEnded)[0].stack
    assert table.text == '{1, "a\\n\\xff", ["b c"] = 2.0, me = {…}}'
    assert text.text.endswith('x"… (5000 bytes)')


def test_the_snapshot_of_a_huge_table_is_truncated():
    harness = LuaHarness(hook("local t = {} for i = 1, 9000 do t[i] = {i} end return t"))
    harness.call()
    (table,) = harness.events(CallEnded)[0].stack
    assert (len(table.fields), len(table.text) < 130, table.text[-4:]) == (200, True, ", …}")


def writable_proxy(values):
    def assign(name, value):
        values[name] = value.check_number(3) if name == "count" else value.check_text(3)

    return Proxy(values.get, assign, values.keys)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_proxy_reads_and_writes_through_and_looks_empty(version):
    inner = {"PATH": "/bin"}
    outer = {"env": writable_proxy(inner), "argv": {0: "a"}}
    body = 'job.count = "4" job.env.NEW = 5 return job.count, job.env.PATH, job.argv[0], next(job), #job'
    assert run_hook(body, version, writable_proxy(outer)) == (4, "/bin", "a", None, 0)
    assert inner["NEW"] == "5"


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("job.name = nil", "bad argument #3 to 'newindex' (string expected, got nil)"),
        ("job.count = {}", "bad argument #3 to 'newindex' (number expected, got table)"),
        ("local x = job[{}]", "bad argument #2 to 'index' (string expected, got table)"),
    ],
)
def test_a_proxys_errors_are_raised_at_the_scripts_line(statement, problem):
    assert run_hook(f"\n{statement}", "5.4", writable_proxy({})) == f"{PATH}:2: {problem}"


def test_a_write_to_a_read_only_proxy_is_visible_only_in_lua():
    values = {"A": "1", "5": "five"}
    assert run_hook('job.A = "2" return job.A, job[5]', "5.4", Proxy.read_only(values)) == ("2", "five")
    assert values["A"] == "1"


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("body", "evidence"),
    [
        ("for i = 1, 3 do local x = absent end", [("global-absent", "absent")]),
        ("local x = rawget(_G, 'absent') or job.account or job.config.other", []),
        ("fresh = 1 local x = fresh", [("global-set", "fresh")]),
        (
            "local x = job.name or job.layers[2].size",
            [("field-absent", "job.name"), ("field-absent", "job.layers[2].size")],
        ),
        ("local x = slurm.EAGAIN", [("field-absent", "slurm.EAGAIN")]),
        ("job.id = 4 job.layers[1].down = true", [("write-dropped", "job.id")]),
        ("job.config.a = nil extra.A = 1", [("write-dropped", "job.config.a"), ("write-dropped", "extra.A")]),
        ("for _ in pairs(extra) do end next(extra)", [("proxy-listed", "extra")]),
        ("for _ in pairs({[{}] = 1, [{}] = 2}) do end", [("not-modelled", "pairs")]),
    ],
)
def test_suspicious_reads_and_writes_are_recorded(version, body, evidence):
    harness = LuaHarness(hook(f"\n{body}"), version)
    harness.call(JOB, Proxy.read_only({}))
    assert [(event.what, event.name) for event in harness.events(Observed)] == evidence
    assert all((event.call, event.place.line) == (1, 2) for event in harness.events(Observed))


def test_reading_a_global_records_the_earlier_call_that_set_it():
    harness = LuaHarness("limit = 5\n" + hook("if job then last = job else return last, limit end"))
    harness.call(7)
    harness.call(None)
    assert [(event.what, event.call, event.detail) for event in harness.events(Observed)] == [
        ("global-set", 1, ""),
        ("global-read", 2, "1"),
    ]


def test_an_observation_at_the_top_level_is_recorded_once_per_run():
    harness = LuaHarness("cache = cache or {}\n" + hook(""))

    def call_twice():
        for _ in range(2):
            with harness.script.fresh_state() as state:
                state.call(HOOK, []).finish(0)

    harness.run_on_thread(call_twice)
    assert [(event.what, event.call) for event in harness.events(Observed)] == [("global-absent", None)]


@pytest.mark.parametrize("version", VERSIONS)
def test_tracked_tables_behave_like_plain_tables(version):
    body = """
    local count = 0 for _ in pairs(job) do count = count + 1 end
    table.insert(job.config, "x")
    local inserted = job.config[1] .. tostring(table.remove(job.config))
    local json = slurm.to_json(job.config):gsub("%s", "")
    local hidden = getmetatable(job) or debug.getmetatable(job) or getmetatable(slurm)
    local id = rawget(job, "id")
    setmetatable(job, {__index = {other = 1}})
    return count, inserted, json, hidden, id, job.id, job.other, #job.layers"""
    assert run_hook(body, version, JOB) == (3, "xx", '{"a":"b"}', None, 3, 3, 1, 2)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    "work", ["slurm.log_debug('x')", "local x = absent, job.absent", "slurm.to_json({})"]
)
def test_a_recursion_that_overflows_inside_a_callback_is_the_scripts_error(version, work):
    body = f"\nreturn setmetatable({{}}, {{__index = function(t, k) {work} return t[k] end}}).x"
    harness = LuaHarness(hook(body), version)
    assert "stack overflow" in harness.call({"id": 1}).message
    assert harness.events(CallEnded)[0].failure.place.line == 2
