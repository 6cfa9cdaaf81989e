"""Generates file operations by a user other than root, and records what Linux does with them.

`python -m tests.host.fs.kernel_cases` records `kernel_results.json` again. It needs root, setpriv, dash, GNU
coreutils, Lua 5.3 and luaposix, and works in a temporary folder. With a number, it compares that many cases
with the simulation instead.
"""

import json
import random
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.host.harness import HostHarness
from workbench.host.process import Log, Process
from workbench.lua.scripts.environment import LuaEnvironment
from workbench.lua.scripts.script import LuaScript
from workbench.slurm.declarations import PluginDeclaration

RESULTS = Path(__file__).with_name("kernel_results.json")
RECORDED_CASES = 600
# The user has the uid and gid 61000, and is also a member of the group 61002.
_SCENARIO = """
machine: {shell: false}
users:
  me: {uid: 61000, gid: 61000, groups: [team]}
  other: {uid: 61001, gid: 61001}
  team: {uid: 61002, gid: 61002}
"""
_FOLDERS = ["d", "d/sub", "e", "empty"]
_FILES = ["f", "d/f", "d/sub/f", "e/g"]
_PATHS = [*_FOLDERS, *_FILES, *_FILES, "link", "new", "d/new", "e/new", "d/sub/new", "d/../f"]
_COMMANDS = """
    cat {a}; echo x >{a}; echo x >>{a}; true <{file}; cd {a}; ls {a}; ls -a {a}; echo {folder}/*
    stat -c %s {file}
    test -r {a}; test -w {a}; test -x {a}; test -e {a}; test -d {a}; touch {a}; touch -c {a}; touch -d @5 {a}
    mkdir {a}; mkdir -p {a}/x/y; mkdir -m 750 {a}; rmdir {a}; rm {a}; rm -f {a}; rm -r {a}; rm -rf {folder}
    chmod 640 {a}; chmod g+s,o-rwx {a}; chmod -R go+rX {a}; chmod +t {folder}; chown 61001 {a}
    chown 61000 {a}
    chgrp 61002 {a}; chgrp 61001 {a}; chown 61000:61002 {a}; cp {file} {a}; cp -f {file} {a}; cp -r d {new}
    mv {file} {new}; mv {folder} e/new; mv f e/g; ln -s x {new}; find {a}; find {folder} -name f -delete
    flock {file} true; umask 027 && mkdir {new} && echo x >{new}/f; cd {folder} && cat f
"""
_STATEMENTS = """
    io.open("{a}"); io.open("{a}", "w"); io.open("{a}", "a"); io.open("{a}", "r+"); io.open("{a}", "w+")
    os.remove("{a}"); os.rename("{a}", "{b}"); os.rename("{folder}", "{new}"); os.rename("{file}", "{b}")
    loadfile("{a}"); pcall(dofile, "{file}"); package.searchpath("f", "{folder}/?"); pcall(io.lines, "{file}")
    posix.access("{a}", "r"); posix.access("{a}", "wx"); posix.mkdir("{a}"); posix.rmdir("{a}")
    posix.unlink("{a}"); require("posix.sys.stat").stat("{a}"); posix.chmod("{a}", "rw-r-----")
    tostring(select(2, pcall(posix.dir, "{a}"))):match("%(.*")
    posix.chmod("{a}", "g+w"); posix.chown("{a}", 61001, -1); posix.chown("{a}", -1, 61002)
"""
_LUA = """posix = require("posix")
local function show(...)
  for index = 1, select("#", ...) do
    local value = select(index, ...)
    print(({ table = "object", userdata = "object", ["function"] = "object" })[type(value)] or value)
  end
end
show(%s)
"""
_LISTING = "stat -c '%n %a %u %g %F' $(find . | sort)"


def generate(seed):
    """Return the commands with which root builds a tree, and a shell command or a Lua expression."""
    rng = random.Random(seed)
    setup = [f"mkdir {' '.join(_FOLDERS)}", "ln -s d/f link", *(f"echo return >{path}" for path in _FILES)]
    for path in (".", *_FOLDERS, *_FILES):
        digits = "01234566644" if path in _FILES else "0134567777775555"
        special = "0" if path in _FILES else rng.choice("000112")
        mode = special + "".join(rng.choices("57777" if path == "." else digits, k=3))
        owner, group = rng.choice([0, 61000, 61001]), rng.choice([0, 61000, 61001, 61002])
        setup += [f"chown {owner}:{group} {path}", f"chmod 0{mode} {path}"]
    is_lua = seed % 3 == 0
    template = rng.choice(re.split(r"\s*[;\n]\s*", (_STATEMENTS if is_lua else _COMMANDS).strip()))
    choices = {"a": _PATHS, "b": _PATHS, "file": _FILES, "folder": _FOLDERS, "new": ["new", "e/new"]}
    operation = template.format(**{key: rng.choice(paths) for key, paths in choices.items()})
    return " && ".join(setup), operation, is_lua


def _result(operation, status, output, before, after):
    """Lines are sorted, because the order of a folder's entries is arbitrary."""
    changes = sorted(set(before.splitlines()) ^ set(after.splitlines()))
    return [operation, status, sorted(output.splitlines()), changes]


def run_on_linux(seed):
    setup, operation, is_lua = generate(seed)
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder, "top")
        top.mkdir()
        top.parent.chmod(0o755)

        def run(*words):
            env = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}
            options = {"cwd": top, "env": env, "umask": 0o022, "input": "", "text": True}
            return subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)

        before = run("sh", "-c", f"{setup} && {_LISTING}").stdout
        program = ("lua5.3", "-e", _LUA % operation) if is_lua else ("sh", "-c", operation)
        done = run("setpriv", "--reuid=61000", "--regid=61000", "--groups=61002", *program)
        return _result(operation, done.returncode, done.stdout, before, run("sh", "-c", _LISTING).stdout)


def run_simulated(seed):
    """Return the result in the form of `run_on_linux`, and the findings."""
    setup, operation, is_lua = generate(seed)
    host = HostHarness(_SCENARIO, {"main.lua": _LUA % operation})
    host.output_of(f"mkdir -p /srv/top && cd /srv/top && {setup}")

    def listing():
        paths = shlex.join(path for path, _ in host.machines.files("n1").stat("/srv/top").walk("."))
        return host.output_of("cd /srv/top && " + _LISTING.replace("$(find . | sort)", paths))

    before, printed, status = listing(), [], 0
    log = Log(host.sim, "n1", "test")
    process = Process("n1", host.machines.find_user("me"), log, cwd="/srv/top", stdout=printed.append)
    if is_lua:
        lua, declaration = LuaEnvironment(host.sim, host.shell, "5.3"), PluginDeclaration("t", "t", "t", ())
        script = LuaScript(lua, declaration, "/etc/slurm/main.lua", process)
        host.on_thread(lambda: (script.load(), script.close()))
        status = int(script.failure is not None)
    else:
        done = host.on_thread(lambda: host.shell.run(process, operation))
        status, printed = done.status, [(done.stdout + done.stderr).decode()]
    return _result(operation, status, "".join(printed), before, listing()), host.problems


if __name__ == "__main__":
    if len(sys.argv) == 1:
        lines = (json.dumps(run_on_linux(seed)) for seed in range(RECORDED_CASES))
        RESULTS.write_text("[\n" + ",\n".join(lines) + "\n]\n")
    for seed in range(int(sys.argv[1]) if sys.argv[1:] else 0):
        if (real := run_on_linux(seed)) != (simulated := run_simulated(seed)[0]):
            print(f"{seed}\n  Linux:     {real}\n  simulated: {simulated}")
