"""io, os, package and the built-in cjson and posix give the same output as the installed Lua."""

import shutil
import subprocess

import pytest

from tests.lua.stdlib.harness import VERSIONS, run_script

PREAMBLE = """
local function try(body) print(pcall(body)) end
local function put(name, text) local f = assert(io.open(name, "w")); f:write(text); f:close() end
"""

SNIPPETS = {
    "exit-forms": """
        print(os.execute("true")); print(os.execute("exit 3")); print(os.execute())
        local p = io.popen("echo a; echo b; exit 2")
        print(p:read("*l"), p:read("*a"), p:read("*l"), p:close())
        p = io.popen("cat > got", "w"); p:write("sent"); print(p:close()); print(io.open("got"):read("*a"))
        print(io.popen("true"):write("x")); print(io.popen("true"):seek("set"))
    """,
    "reading": r"""
        put("f", "one\n\n 12 0x1F -3.5e1 x y\nlast")
        local f = io.open("f")
        print(f:read(), f:read("*l"), f:read("*n", "*n", "*n", "*n", "*l")); print(#f:read(4), f:read(0))
        print(f:read("*a"), f:read("*a"), f:read(0), f:read(1), f:read("*l"))
        print(f:seek("set", 1), f:read(2), f:seek(), f:seek("end"), f:seek("set", -1))
        f:seek("set"); try(function() return (f:read("L")) end); try(function() f:read("*x") end)
        for line in io.lines("f") do print(#line) end
        io.input("f"); print(io.read()); for line in io.lines() do print(#line) end
        print(io.open("."):read(1)); print(f:write("x"))
    """,
    "writing": r"""
        local f = io.open("f", "w"); print(type(f), io.type(f), f:write("a", 1, 2.5, "\n") == f)
        print(io.open("f"):read("*a")); print(f:read(1)); f:flush(); print(io.open("f"):read("*a"), f:close())
        print(io.type(f), tostring(f), io.type(3), io.type(nil))
        f = io.open("f", "a+"); f:write("end"); f:seek("set"); print(f:read("*a")); f:close()
        f = io.open("f", "r+"); f:write("Z"); f:seek("set", 11); f:write("!"); f:close()
        print(io.open("f"):read("*a"):byte(1, -1))
        io.output("g"); io.write("to g"); io.close(); try(function() io.write("x") end); io.output(io.stdout)
        f = io.tmpfile(); f:write("tmp"); f:seek("set"); io.write(f:read("*a"), io.open("g"):read("*a"), "\n")
        f = io.open("h", "w"); os.rename("h", "i"); f:write("moved"); f:close()
        print(io.open("i"):read("*a"))
        io.open("j", "w"):write("collected"); collectgarbage(); print(io.open("j"):read("*a"))
    """,
    "failures": """
        print(io.open("missing")); print(io.open("no/f", "w")); print(io.open(".", "w"))
        put("f", ""); print(io.open("f/x")); print(os.remove("missing")); print(os.rename("missing", "x"))
        os.execute("mkdir -p d/e"); print(os.remove("d")); print(os.rename("f", "d")); print(os.remove("d/e"))
        local f = io.open("f"); f:close()
        try(function() f:read() end); try(function() f:close() end); try(function() f.read() end)
        try(function() io.open() end); try(function() io.open(nil) end); try(function() io.open("f", "q") end)
        try(function() io.lines("missing") end); try(function() io.input("missing") end)
        try(function() io.write({}) end); try(function() io.stdout:write("", nil) end)
        try(function() os.execute({}) end); try(function() io.stdout:seek("far") end)
        print(io.stdout:close())
    """,
    "dates": """
        local t = 1800000000
        print(os.date("%c|%x|%X|%Y-%m-%dT%H:%M:%S %j %a %B %p %Z %%", t), os.date("!%d %Z", t))
        local d = os.date("*t", t)
        print(d.year, d.month, d.day, d.hour, d.min, d.sec, d.wday, d.yday, d.isdst)
        print(os.time(d), os.time({ year = 2027, month = 14, day = -3 }), os.difftime(t, 1))
        d.day = d.day + 40; os.time(d); print(d.month, d.day)
        try(function() return (os.date("%s and", t)) end); try(function() os.time({ year = 2027 }) end)
        print(os.getenv("MISSING"), os.setlocale(), os.setlocale("xx"))
    """,
    "modules": """
        put("m.lua", "count = (count or 0) + 1; return { name = ... }"); put("none.lua", "")
        put("bad.lua", "x =")
        print(require("m").name, require("m") == package.loaded.m, count, (require("none")))
        print(require("string") == string, package.path, package.config)
        package.preload.p = function(...) return select("#", ...) end; print(require("p"))
        package.path, package.cpath = "./?.lua", "./?.so"; try(function() require("a.b") end)
        print(loadfile("missing")); try(function() dofile("missing") end); print(loadfile("."))
        put("v.lua", "#!/usr/bin/lua\\nreturn 1, x"); print(dofile("v.lua"))
        print(loadfile("v.lua", "t", { x = 5 })())
        print(package.searchpath and package.searchpath("m", "?.x;?.lua"))
        if module then put("old.lua", "module(..., package.seeall); v = type(print)"); require("old")
        print(old.v) end
    """,
    "cjson": r"""
        local cjson = require("cjson")
        print(cjson.encode({ 1, "a/\n\1\"", { k = true }, {}, 0.1, cjson.null, 1e20 }))
        print(cjson.encode({ [3] = 1 }))
        local v = cjson.decode(' {"a": [1, -2.5e1, null, false], "s": "\\u00e9\\ud83d\\ude00\\t"} ')
        print(v.a[1], v.a[2], v.a[3] == cjson.null, type(v.a[3]), v.a[4], v.s)
        for _, text in ipairs({ "", "[1,]", "{1:2}", '{"a" 1}', "[1 2]", "1 x", '"a', "{}{", '"\\q"' }) do
            try(function() cjson.decode(text) end)
        end
        try(function() cjson.encode(print) end); try(function() cjson.encode({ [99] = 1 }) end)
        print(require("cjson.safe").decode("nope"))
    """,
    "posix": """
        local posix, unistd, stat = require("posix"), require("posix.unistd"), require("posix.sys.stat")
        print(posix.mkdir("d"), posix.mkdir("d")); put("d/f", "abc"); print(posix.stat("d", "type"))
        print(stat.stat("d/f").st_size, stat.S_ISDIR(stat.stat("d").st_mode), posix.stat("d/f").mode)
        local names = posix.dir("d"); table.sort(names); print(table.concat(names, " "), posix.rmdir("d"))
        print(unistd.access("d/f", "r"), unistd.access("missing", "r")); print(posix.umask())
        local function run(...)
            local from, to = posix.pipe()
            local words, pid = { ... }, nil
            pid = posix.fork()
            if pid == 0 then
                posix.dup2(to, posix.STDOUT_FILENO); posix.dup2(to, posix.STDERR_FILENO); posix.close(from)
                posix.execp(table.remove({ words[1] }), { select(2, (table.unpack or unpack)(words)) })
                posix._exit(127)
            else
                posix.close(to)
            end
            print(require("posix.poll").rpoll(from, -1), posix.read(from, 4096), posix.read(from, 1))
            print(select(2, posix.wait(pid))); posix.close(from)
        end
        run("echo", "a b", "$c"); run("sh", "-c", "echo oops >&2; exit 3")
        local opened = posix.popen({ "echo", "piped" }, "r")
        print(unistd.read(opened.fd, 99), select(2, require("posix.sys.wait").wait(opened.pids[1])))
    """,
}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", SNIPPETS)
def test_the_output_matches_the_installed_lua(name, version, tmp_path):
    lua = shutil.which(f"lua{version}") or pytest.skip(f"needs lua{version}")
    source = PREAMBLE + SNIPPETS[name]
    (tmp_path / "main.lua").write_text(source)
    env = {"PATH": "/usr/bin:/bin", "TZ": "UTC"}
    real = subprocess.run(
        [lua, "main.lua"], cwd=tmp_path, env=env, capture_output=True, text=True, umask=0o022
    )
    if f"module '{name}' not found" in real.stderr:
        pytest.skip(f"needs {name} for lua{version}")
    assert real.returncode == 0, real.stderr
    assert run_script(source, version).output.replace("/etc/slurm/", "") == real.stdout
