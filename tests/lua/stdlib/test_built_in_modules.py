"""The built-in modules answer as the installed ones do, and what they lack is not blamed on the script."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.host.harness import needs_jail
from tests.lua.stdlib.harness import VERSIONS, run_script
from workbench.trace.events import CommandStarted

EXPRESSIONS = Path(__file__).with_name("module_calls.txt").read_text().splitlines()
PRINT_RESULTS = """
cjson, posix, lfs, D = require("cjson"), require("posix"), require("lfs"), "."
os.execute("echo abc > f && ln -s f l")
function sorted(t) table.sort(t) return table.concat(t, " ") end
function keys(t) local k = {} for name in pairs(t) do k[#k + 1] = name end return sorted(k) end
local function show(value)
  if type(value) ~= "table" then return (tostring(value):gsub("\\n", " ")) end
  local items = {}
  for key, item in pairs(value) do items[#items + 1] = key .. "=" .. show(item) end
  return "{" .. sorted(items) .. "}"
end
for line in ([====[%s]====]):gmatch("[^\\n]+") do
  print(line, show({ pcall((loadstring or load)("return " .. line, "=call")) }))
end
"""
ACCESS_TIME = "the access time of a file, which is given as its modification time"
VERSION_DIFFERENCE = "depends on the version of luaposix"


def run_installed_lua(version, source, folder, launcher=()):
    lua = shutil.which(f"lua{version}") or pytest.skip(f"needs lua{version}")
    env = {"PATH": "/usr/bin:/bin", "TZ": "UTC"}
    real = subprocess.run(
        [*launcher, lua, "-e", source], cwd=folder, env=env, capture_output=True, text=True, umask=0o022
    )
    if "not found" in real.stderr or "luaposix 33.4" not in real.stdout:
        pytest.skip("needs luaposix 33.4, lua-cjson, LuaFileSystem and LuaSocket")
    return real.stdout


@pytest.mark.parametrize("version", ["5.1", "5.3"])
def test_calls_give_the_results_of_the_installed_modules(version, tmp_path):
    source = PRINT_RESULTS % "\n".join(EXPRESSIONS)
    real, run = run_installed_lua(version, source, tmp_path), run_script(source, version)
    real_lines, lines = (re.sub(r"=\S+:\d+: ", "=", text).splitlines() for text in (real, run.output))
    assert [pair for pair in zip(lines, real_lines, strict=True) if pair[0] != pair[1]] == []
    others = [problem for problem in run.host.problems if VERSION_DIFFERENCE not in problem.message]
    assert {problem.subject for problem in others} == {ACCESS_TIME}  # Some lines list all attributes.


LIST_FIELDS = """
print(require("posix").version)
local function list(module, path, fields)
  for key, value in pairs(fields) do
    print(module, path .. key, type(value))
    if type(value) == "table" and path == "" and (module == "ltn12" or key == "dns") then
      list(module, key .. ".", value)
    end
  end
end
for name in ("posix cjson cjson.safe cjson.util lfs socket socket.http ltn12"):gmatch("%S+") do
  list(name, "", require(name))
end
for name, module in pairs(package.loaded) do
  if name:find("^posix%.") and module.version then list(name, "", module) end
end
"""


@needs_jail
def test_each_field_of_the_installed_modules_is_present_or_reported(tmp_path):
    without_network = [shutil.which("bwrap"), "--unshare-net", "--ro-bind", "/", "/"]
    listing = run_installed_lua("5.3", LIST_FIELDS, tmp_path, without_network)
    fields = [line.split("\t") for line in listing.splitlines()[1:]]
    run = run_script("\n".join(f'print(type(require("{name}").{key}))' for name, key, _ in fields), "5.3")
    reported = {problem.line for problem in run.host.problems}
    types = zip(fields, run.output.splitlines(), strict=True)
    assert len(fields) > 1000
    assert [
        field for line, (field, own) in enumerate(types, 1) if own != field[2] and line not in reported
    ] == []


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("call", "subject"),
    [
        ('posix.strftime("%F", {year = 2024, month = 13, day = 1})', "out of range"),
        ('posix.strftime("%a", {year = 2024, month = 1, day = 1, weekday = 4})', "do not match the date"),
        ('posix.strftime("%z")', "the format %z"),
        ('posix.stat("/etc").atime', "access time"),
        ('posix.stat("/etc", "atime")', "access time"),
        ('require("lfs").attributes("/etc", "access")', "access time"),
        ('posix.chmod("/tmp", "u+s")', "the mode u+s"),
        ('posix.setenv("HOME")', "variable HOME"),
        ("posix.getpwuid(2 ^ 32)", "32 bits"),
        ('posix.pclose(posix.popen(function() print("x") end, "r"))', "posix.dup2"),
        ('posix.spawn(function() error("x") end)', "Lua error in a child"),
        ('require("cjson").empty_array', "cjson.empty_array"),
        ('require("cjson").encode_number_precision(16)', "OpenResty"),
        ('require("socket").url.escape("a b")', "socket.url"),
        ("http.request(nil)", "nil value as its url"),
        ('http.request("ftp://site.invalid/")', "http://HOST/PATH"),
        ('http.request({url = "http://site.invalid/", source = "text"})', "string value as its source"),
        ('http.request({url = "http://site.invalid/", headers = {a = true}})', "a header"),
    ],
)
def test_a_call_whose_real_result_may_differ_is_reported(call, subject, version):
    run = run_script(f'local posix, http = require("posix"), require("socket.http")\nreturn {call}', version)
    assert [subject in problem.subject for problem in run.host.problems] == [True]


@pytest.mark.parametrize("version", VERSIONS)
def test_ordinary_calls_give_no_finding(version):
    source = """
        local posix, lfs = require("posix"), require("lfs")
        print(posix.getpasswd(1000.0).name, lfs.attributes("/etc").mode, posix.stat("/etc").type)
        local leap_day = {year = 2024, month = 2, day = 29}
        print(posix.strftime("%a %F %j", posix.gmtime(86400)), posix.strftime("%F", leap_day))
    """
    run = run_script(source, version)
    assert (run.output, run.host.problems) == (
        "alice\tdirectory\tdirectory\nFri 1970-01-02 002\t2024-02-29\n",
        [],
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_a_submodule_needs_its_own_require(version):
    source = 'print(require("socket").http, require("socket.http") == require("socket").http)'
    assert run_script(source, version).output == "nil\ttrue\n"
    run = run_script('print(type(require("posix").unistd))', version)
    expected = ("table\n", 0) if version == "5.4" else ("nil\n", 1)  # luaposix 34 and later have the field.
    assert (run.output, len(run.host.problems)) == expected


@pytest.mark.parametrize(
    ("version", "call", "fails"),
    [
        ("5.3", "posix.getpasswd(0.0)", True),
        ("5.4", "posix.getpasswd(0.0)", False),
        ("5.3", 'posix.mkdir("/tmp/new", 448)', True),
        ("5.1", "posix.clock_gettime(0)", True),
        ("5.3", 'require("posix.glob").glob("/etc/*", 0)', True),
        ("5.3", 'posix.glob({pattern = "/etc/*"})', True),
        ("5.3", 'posix.write(1, "text", 2)', True),
        ("5.3", 'require("posix.time").mktime({tm_year = 80, tm_zone = "UTC"})', True),
        ("5.3", "posix.sys.stat", True),
        ("5.4", 'posix.sys.stat.stat("/etc")', False),
        ("5.4", "posix.time.time() + posix.time()", False),
        ("5.4", "nil; for name in pairs(posix.errno) do result = name end; assert(result)", False),
        ("5.1", "_G.posix.time()", False),
        ("5.1", '_G.posix.getpasswd("root")', False),
    ],
)
def test_a_call_that_only_some_versions_of_luaposix_accept_is_reported(version, call, fails):
    run = run_script(f'local posix = require("posix")\nlocal result = {call}', version)
    [problem] = run.host.problems
    assert VERSION_DIFFERENCE in problem.message
    assert (bool(run.failure), problem.is_gap) == (fails, fails)


@pytest.mark.parametrize("version", ["5.3", "5.4"])
@pytest.mark.parametrize("call", ["stat(nil)", "getpwuid(1.5)", "getpwnam()"])
def test_a_call_that_no_version_of_luaposix_accepts_is_only_an_error(call, version):
    run = run_script(f'require("posix").{call}', version)
    assert ("bad argument #1" in run.failure, run.host.problems) == (True, [])


def test_only_the_submodule_in_the_global_variable_can_be_called():
    run = run_script('local time = require("posix.time")\nprint(posix.time.time == time.time)\ntime()', "5.1")
    assert (run.output.split()[0], "attempt to call" in run.failure, run.host.problems) == ("true", True, [])


def test_a_child_has_its_own_environment_and_umask():
    source = """
        local posix = require("posix")
        local child = posix.popen(function()
            posix.setenv("ROLE", "child"); posix.umask("go-rx")
            posix.execp("sh", {"-c", "echo $ROLE; umask"})
        end, "r")
        print(posix.read(child.fd, 99), os.getenv("ROLE"), posix.umask())
    """
    assert run_script(source).output == "child\n0077\n\tnil\trwxr-xr-x\n"


HTTP_STUBS = r"""
stubs:
  commands:
    - {match: "^socket.http GET .*/quota", stdout: "12", takes: 2}
    - {match: "^socket.http POST", stdout: "HTTP/1.1 404 Not Found\nX-Id: 7\n\nnobody"}
    - {match: "^socket.http GET .*/slow", exit: 1, stderr: timeout}
"""


@pytest.mark.parametrize("version", VERSIONS)
def test_stubs_answer_http_requests(version):
    source = """
        local http, ltn12, chunks = require("socket.http"), require("ltn12"), {}
        local body, code = http.request("http://site.invalid/quota?a=1&b=$(x)")
        print(body, code)
        local ok, code, headers, status = http.request({
            url = "http://site.invalid/", method = "POST",
            source = ltn12.source.string("data"), sink = ltn12.sink.table(chunks),
        })
        print(ok, code, headers["x-id"], status, table.concat(chunks))
        print(http.request("http://site.invalid/slow"))
    """
    run = run_script(source, version, HTTP_STUBS)
    assert run.output == "12\t200\n1\t404\t7\tHTTP/1.1 404 Not Found\tnobody\nnil\ttimeout\n"
    assert (run.host.seconds, run.host.problems, run.host.journal) == (2, [], [])


def test_a_request_ends_at_the_timeout_of_its_module():
    source = """
        local http = require("socket.http")
        http.TIMEOUT = 1
        print(http.request("http://site.invalid/quota"))
        print((require("ssl.https").request("https://site.invalid/quota")))
    """
    run = run_script(source, "5.4", HTTP_STUBS)
    assert (run.output, run.host.seconds, run.host.problems) == ("nil\ttimeout\n12\n", 3, [])


def test_a_request_gives_the_errors_of_its_url_source_and_sink():
    source = """
        local http, url = require("socket.http"), "http://site.invalid/quota"
        print(http.request("site.invalid/quota"))
        print(http.request({url = url, source = function() return nil, "broken" end}))
        print(http.request({url = url, sink = function() return nil, "full" end}))
    """
    run = run_script(source, "5.4", HTTP_STUBS)
    assert (run.output, run.host.problems) == ("nil\tinvalid host 'nil'\nnil\tbroken\nnil\tfull\n", [])


def test_a_glob_pattern_that_may_match_other_files_is_reported():
    run = run_script('local posix = require("posix"); posix.glob("/etc/[^g]*"); posix.glob("/etc/[!g]*")')
    assert [problem.subject for problem in run.host.problems] == ["the pattern /etc/[^g]* of posix.glob"]


def test_a_redirect_is_followed_and_repeated_headers_are_joined():
    stubs = r"""stubs: {commands: [
        {match: /old, stdout: "HTTP/1.1 302 Found\nLocation: /new\n\n"},
        {match: //site.invalid/new, stdout: "HTTP/1.1 200 OK\nX-A: 1\nX-A: 2\n\nhi"}]}"""
    source = """
        local body, code, headers = require("socket.http").request("http://site.invalid/old")
        print(body, code, headers["x-a"], headers.location)
    """
    assert run_script(source, "5.4", stubs).output == "hi\t200\t1, 2\t/new\n"


def test_an_http_request_without_a_stub_fails_in_the_simulation():
    run = run_script('print(require("socket.http").request("http://site.invalid/"))')
    assert run.output == "nil\tconnection refused\n"
    assert [event.line for event in run.host.events(CommandStarted)] == [
        "socket.http GET http://site.invalid/"
    ]
    assert ([problem.subject for problem in run.host.problems], run.host.journal) == (["socket.http"], [])


@pytest.mark.parametrize(
    ("path", "file", "is_found"),
    [
        ("/opt/site/lua/?.lua", "rules.lua", True),
        ("/opt/site/lua/?.lua", "lua/rules.lua", True),
        ("/opt/site/?/init.lua", "rules/init.lua", True),
        ("/etc/slurm/lib/?.lua", "rules.lua", False),
        ("/usr/share/lua/5.4/?.lua", "rules.lua", False),
    ],
)
def test_a_module_is_found_in_the_project_only_through_a_site_folder(path, file, is_found):
    run = run_script(f'package.path = "{path}"; print((pcall(require, "rules")))', files={file: "return 1"})
    assert run.output == f"{str(is_found).lower()}\n"


def test_output_of_a_background_command_that_popen_would_read_is_reported():
    run = run_script('io.popen("sleep 1 && echo late &"):read("a"); io.popen("sleep 1 >/dev/null &"):close()')
    assert ["io.popen" in problem.message for problem in run.host.problems] == [True]
