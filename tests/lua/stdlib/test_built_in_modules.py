"""The built-in modules answer as the installed ones do, and what they lack is not blamed on the script."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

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
  print(line, show(table.pack(pcall(load("return " .. line, "=call")))))
end
"""


def test_calls_give_the_results_of_the_installed_modules(tmp_path):
    source = PRINT_RESULTS % "\n".join(EXPRESSIONS)
    if not shutil.which("lua5.3"):
        pytest.skip("needs lua5.3")
    env = {"PATH": "/usr/bin:/bin", "TZ": "UTC"}
    real = subprocess.run(
        ["lua5.3", "-e", source], cwd=tmp_path, env=env, capture_output=True, text=True, umask=0o022
    )
    if "not found" in real.stderr or "luaposix 33.4" not in real.stdout:
        pytest.skip("needs luaposix 33.4, lua-cjson and LuaFileSystem")
    run = run_script(source, "5.3")
    real_lines, lines = (re.sub(r"=\S+:\d+: ", "=", text).splitlines() for text in (real.stdout, run.output))
    assert [pair for pair in zip(lines, real_lines, strict=True) if pair[0] != pair[1]] == []
    assert run.host.problems == []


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
