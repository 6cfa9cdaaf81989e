"""Answers the scenario's stubbed commands on the real cluster.

A shell script is installed in place of each stubbed program. It sends its arguments to this server, which
runs inside the namespaces, and executes the shell code that the server returns. A Lua stub is the project's
code, so the server has its own process, without the agent's privileges and open files.
"""

import os
import re
import shlex
import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import msgspec

from workbench.project.scenario.machine import StubReply, Stubs
from workbench.project.settings import PROJECT_ROOT
from workbench.verify.real.protocol import NOBODY_ID, SYSTEM_FOLDER

_ADDRESS = ("127.0.0.1", 16999)
_FAILURE_STATUS = 126
STUB_PROGRAM = f"""\
#!{SYSTEM_FOLDER}{os.path.realpath("/bin/bash")}
exec 9<>/dev/tcp/{_ADDRESS[0]}/{_ADDRESS[1]} || exit {_FAILURE_STATUS}
printf '%s\\0' "$UID" "$(</proc/sys/kernel/hostname)" "$#" "$0" "$@" >&9
while IFS= read -r -d '' code <&9; do eval "$code"; done
exit {_FAILURE_STATUS}
""".encode()
_SEND_INPUT = """IFS= read -r -d '' input; printf '%s\\0' "$input" >&9"""
_RUN_REAL_PROGRAM = """\
exec 9>&-
for folder in "$prefix/bin" /usr/sbin /usr/bin /sbin /bin; do
    [ -x "$system$folder/${0##*/}" ] && exec -a "${0##*/}" "$system$folder/${0##*/}" "$@"
done
echo "sh: 1: ${0##*/}: not found" >&2
exit 127"""


class StubServer:
    """Selects the stub for each command, and keeps the state that the stubs have between commands."""

    def __init__(self, stubs: Stubs, prefix: str, lua_runtime: Callable[..., Any]) -> None:
        self._stubs = stubs.commands
        self._variables = f"system={SYSTEM_FOLDER} prefix={shlex.quote(prefix)}"
        self._lua_runtime = lua_runtime
        self._lua_functions: dict[str, tuple[Any, Any]] = {}  # The Lua state and the function of each file.
        self._uses: Counter[int] = Counter()
        self._lock = Lock()

    def start(self) -> None:
        if not self._stubs:
            return
        with socket.create_server(_ADDRESS) as server:
            if os.fork():
                return
            try:
                _give_up_privileges()
                while True:
                    Thread(target=self._serve, args=(server.accept()[0],), daemon=True).start()
            finally:
                os._exit(1)

    def _serve(self, connection: socket.socket) -> None:
        with connection, suppress(OSError, StopIteration, ValueError):  # The command may be killed.
            fields = _receive_fields(connection)
            uid, host, count, path = (next(fields) for _ in range(4))
            words = [os.path.basename(path), *[next(fields) for _ in range(int(count))]]
            texts = (shlex.join(words), " ".join(words), " ".join([path, *words[1:]]))
            matching = [
                (index, stub)
                for index, stub in enumerate(self._stubs)
                if any(re.search(stub.match, text) for text in texts)
            ]
            if not matching:
                connection.sendall(f"{self._variables}\n{_RUN_REAL_PROGRAM}\0".encode())
                return
            index, stub = matching[0]
            reply: StubReply = stub
            if stub.lua:
                connection.sendall(f"{_SEND_INPUT}\0".encode())
                command = {"line": texts[0], "stdin": next(fields), "host": host, "user": _user_name(uid)}
                reply = self._call_lua(stub.lua, command, words)
            elif stub.replies:
                with self._lock:
                    reply = stub.replies[min(self._uses[index], len(stub.replies) - 1)]
                    self._uses[index] += 1
            time.sleep(reply.takes)
            stdout, stderr = _printf(reply.stdout), _printf(reply.stderr)
            connection.sendall(f"{stdout}; {stderr} >&2; exit {reply.exit}\0".encode())

    def _call_lua(self, file: str, command: dict[str, str], words: list[str]) -> StubReply:
        with self._lock:
            try:
                if file not in self._lua_functions:
                    lua = self._lua_runtime(register_eval=False, register_builtins=False)
                    lua.execute("python, package.loaded.python = nil, nil")  # lupa's bridge to this process.
                    self._lua_functions[file] = lua, lua.execute(Path(PROJECT_ROOT, file).read_bytes())
                lua, function = self._lua_functions[file]
                result = function(lua.table_from({**command, "words": words}, recursive=True))
                if result is None or isinstance(result, str):
                    return StubReply(stdout=result or "")
                return msgspec.convert(dict(result), StubReply, strict=False)
            except Exception:  # The simulation reports the stub's error, and gives the same exit status.
                return StubReply(exit=_FAILURE_STATUS)


def _give_up_privileges() -> None:
    """Become the user nobody, and close the standard streams, through which the agent sends its reply."""
    null = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(null, stream)
    os.setresgid(NOBODY_ID, NOBODY_ID, NOBODY_ID)
    os.setresuid(NOBODY_ID, NOBODY_ID, NOBODY_ID)


def _receive_fields(connection: socket.socket) -> Iterator[str]:
    rest = b""
    while data := connection.recv(1 << 16):
        *fields, rest = (rest + data).split(b"\0")
        yield from (field.decode(errors="replace") for field in fields)


def _user_name(uid: str) -> str:
    entry = re.search(rf"(?m)^([^:]+):x:{int(uid)}:", Path("/etc/passwd").read_text())
    return entry[1] if entry else uid


def _printf(text: str) -> str:
    return "printf %b " + shlex.quote(text.replace("\\", "\\\\").replace("\0", "\\0000"))
