"""Tests the behaviour of the libraries that is specific to the simulation: time, events, stubs and limits."""

import pytest

from tests.host.harness import needs_jail
from tests.lua.stdlib.harness import VERSIONS, run_script
from workbench.sim import EPOCH
from workbench.trace.events import CommandStarted, FileChanged, Observed, Place, StubWanted

every_version = pytest.mark.parametrize("version", VERSIONS)


@every_version
def test_all_clocks_agree(version):
    source = """
        os.execute("sleep 60"); require("posix").sleep(30); io.open("f", "w"):close()
        print(os.time(), os.date("%T"), math.floor(os.clock()), io.popen("date +%s; stat -c %Y f"):read("*a"))
    """
    now = str(EPOCH + 90)
    assert run_script(source, version).output.split() == [now, "00:01:30", "90", now, now]


def test_popen_commands_run_concurrently():
    run = run_script('local a, b = io.popen("sleep 4"), io.popen("sleep 5"); a:close(); b:close()')
    assert run.host.seconds == 5


def test_commands_and_writes_are_events_with_their_line():
    host = run_script('os.execute("true")\nlocal f = io.open("/tmp/f", "a")\nf:write("x")\nf:close()').host
    assert [(event.line, event.place) for event in host.events(CommandStarted)] == [
        ("true", Place("main.lua", 1))
    ]
    assert [(event.effect.content, event.place.line) for event in host.events(FileChanged)] == [
        (b"", 2),
        (b"x", 4),
    ]


@every_version
def test_a_file_left_open_is_written_when_the_state_closes(version):
    host = run_script('kept = io.open("/tmp/f", "w"); kept:write("late")', version).host
    assert host.machines.files("n1").read("/tmp/f") == b"late"


@needs_jail
def test_lua_and_a_real_shell_share_files():
    source = """
        os.execute("for d in a b; do mkdir -p /srv/$d; done")
        local f = assert(io.open("/srv/b/f", "w")); f:write("lower"); f:close()
        print(io.popen("tr a-z A-Z < /srv/b/f"):read("*a"))
    """
    assert run_script(source).output == "LOWER\n"


@every_version
def test_a_stub_replaces_any_module_and_a_mounted_one_keeps_its_name(version):
    scenario = "stubs: {modules: {cjson: own.lua}}\nmachine: {mounts: {/opt/lua: lib}}"
    files = {"own.lua": "return 'own'", "lib/m.lua": "\nos.execute('true')"}
    run = run_script(
        'package.path = "/opt/lua/?.lua"; require("m"); print((require("cjson")))', version, scenario, files
    )
    assert (run.output, run.host.events(CommandStarted)[0].place) == ("own\n", Place("lib/m.lua", 2))


def test_a_missing_module_or_posix_function_is_a_finding():
    host = run_script('\npcall(require, "redis")\npcall(require("posix").mkfifo)').host
    assert [(event.kind, event.name) for event in host.events(StubWanted)] == [("module", "redis")]
    assert [(problem.rule, problem.line) for problem in host.problems] == [
        ("not-modelled", 2),
        ("not-modelled", 3),
    ]


@every_version
def test_a_forked_child_execs_a_stub_and_can_be_killed(version):
    source = """
        local posix = require("posix")
        local function start()
            local from, to = posix.pipe()
            local pid = posix.fork()
            if pid == 0 then
                posix.dup2(to, 1)
                posix.execp("/usr/sbin/mover", { "--to", "a b" })
                posix._exit(127)
            end
            posix.close(to)
            return pid, from
        end
        local pid, from = start()
        print(posix.rpoll(from, 2000), posix.read(from, 99), select(2, posix.wait(pid)))
        pid = start(); posix.kill(pid); print(select(2, posix.wait(pid)))
    """
    scenario = "stubs: {commands: [{match: mover --to 'a b', stdout: moved, exit: 3, takes: 7}]}"
    run = run_script(source, version, scenario)
    assert (run.output, run.host.seconds, run.host.problems) == ("0\tmoved\texited\t3\nkilled\t15\n", 7, [])


def test_reading_a_pipe_that_the_script_keeps_open_is_a_hang():
    run = run_script('local posix = require("posix")\nposix.read(posix.pipe(), 1)')
    assert [(event.what, event.place.line) for event in run.host.events(Observed)] == [("hang", 2)]


COUNTER = """
local count = 0
return function(command)
    count = count + 1
    if command.words[2] == "plain" then return command.host .. command.user .. command.stdin end
    return { stdout = command.words[2] .. count, exit = count - 1, takes = 2 }
end
"""
LUA_STUB = "stubs: {commands: [{match: ^tool, lua: stub.lua}]}"


@every_version
def test_a_lua_stub_keeps_state(version):
    source = """print(io.popen("tool 'a b' && tool c || echo in | tool plain"):read("*a"))"""
    run = run_script(source, version, LUA_STUB, {"stub.lua": COUNTER})
    assert (run.output, run.host.seconds) == ("a b1c2n1rootin\n\n", 4)


@pytest.mark.parametrize(
    ("stub", "message"),
    [
        ("x =", "unexpected symbol"),
        ("return 1", "must return a function"),
        ("return function() error('oops') end", "oops"),
        ("return function() return { exit = 'no' } end", "exit"),
        ("return function() while true do end end", "stub failed"),
    ],
)
def test_a_broken_lua_stub_is_a_finding(stub, message):
    run = run_script('print(os.execute("tool"))', "5.4", LUA_STUB, {"stub.lua": stub})
    assert any(message in problem.message and problem.file == "stub.lua" for problem in run.host.problems)


@every_version
def test_a_script_cannot_reach_the_real_file_system(version, tmp_path):
    secret = tmp_path / "secret.lua"
    secret.write_text("print('private')")
    source = f"""
        os.execute("ln -s {secret} /tmp/made")
        for _, path in ipairs({{ "{secret}", "/etc/slurm/../../..{secret}", "/etc/slurm/out", "made" }}) do
            package.path = path
            print(io.open(path) or loadfile(path) or io.open(path, "w") or pcall(io.lines, path)
                or pcall(dofile, path) or pcall(require, "x") or package.loadlib(path, "*") or "rejected")
        end
        os.rename("{secret}", "/tmp/stolen"); os.remove("{secret}"); os.execute("rm -rf {tmp_path}")
    """
    assert run_script(source, version, links={"out": str(secret)}).output == "rejected\n" * 4
    assert secret.read_text() == "print('private')"


@every_version
def test_a_file_of_bytecode_is_not_loaded(version):
    source = r"""
        local f = io.open("/tmp/b.lua", "wb"); f:write("#\n\27Lua"); f:close()
        f = io.open("/tmp/a.lua", "wb"); f:write(string.dump(function() print("ran") end)); f:close()
        print((loadfile("a.lua", "b")), (loadfile("b.lua")), (pcall(dofile, "a.lua")), (pcall(require, "a")))
    """
    assert run_script(source, version).output == "nil\tnil\tfalse\tfalse\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("while true do print(('x'):rep(9999)) end", "output_mb"),
        ("local f = io.open('f', 'w'); while true do f:write(('x'):rep(9999)) end", "files_mb"),
        ("local f = io.open('f', 'w'); f:seek('set', 2 ^ 40); f:write('x'); f:close()", "files_mb"),
        ("while true do os.tmpname() end", "50 files"),
    ],
)
def test_pcall_cannot_catch_a_limit(body, message):
    scenario = "machine: {limits: {output_mb: 1, files_mb: 1, files: 50}}"
    run = run_script(f"pcall(function() {body} end); print('went on')", "5.4", scenario)
    assert message in run.failure
    assert "went on" not in run.output


@pytest.mark.parametrize("version", ["5.1", "5.4"])
def test_invalid_arguments_never_cause_an_internal_error(version):
    source = r"""
        local odd = { 0 / 0, 1 / 0, -1, 2 ^ 53, 0, 3, "", "f", "w", "\255\0", "/", {}, { 0 / 0 }, print }
        local function try_all(library, skipped, make)
            for name, member in pairs(library) do
                if type(member) == "function" and not skipped:find(name) then
                    for a = 1, #odd + 1 do
                        for b = 1, #odd + 1 do
                            pcall(make and member or pcall, make and make() or member, odd[a], odd[b])
                        end
                    end
                end
            end
        end
        try_all(getmetatable(io.stdout).__index, "", io.tmpfile)
        try_all(require("posix"), "_exit close dup2 nanosleep rpoll read wait")
        try_all(require("cjson"), ""); try_all(package, ""); try_all(io, ""); try_all(os, "exit")
        io.stdout:write("done")
    """
    assert run_script(source, version, "machine: {shell: false}").output.endswith("done")
