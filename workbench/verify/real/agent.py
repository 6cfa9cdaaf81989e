"""The program that isolates itself, runs a scenario on a real cluster, and writes one reply.

Python's own files are not visible after the isolation, so every module must be imported before it.
"""

import encodings.idna  # noqa: F401 (The socket module imports it on first use.)
import os
import signal
import socket
import subprocess
import sys
from importlib import import_module
from threading import Thread
from typing import NoReturn

import msgspec

from workbench.project.scenario.scenario import Scenario, read_scenario
from workbench.project.settings import CONTROLLER_HOST
from workbench.verify.real import namespaces
from workbench.verify.real.cluster import RealCluster
from workbench.verify.real.daemons import library_environment
from workbench.verify.real.protocol import NAMESPACES_CREATED, ClusterFailure, ClusterReply, ClusterRequest
from workbench.verify.real.stub_server import StubServer


def main() -> None:
    try:
        namespaces.create_namespaces()
    except OSError as error:
        sys.exit(f"the kernel does not allow new user namespaces ({error.strerror})")
    os.write(sys.stdout.fileno(), NAMESPACES_CREATED)
    size = int(sys.stdin.buffer.readline())
    request = msgspec.msgpack.decode(sys.stdin.buffer.read(size), type=ClusterRequest)
    scenario = None if request.scenario is None else read_scenario("scenario", request.scenario)
    lua_runtime = import_module(f"lupa.lua{request.lua.replace('.', '')}").LuaRuntime
    if init := os.fork():
        os.waitpid(init, 0)
        os._exit(0)
    try:
        namespaces.enter_new_root(
            request.installation.prefix if request.installation else None, request.files
        )
        namespaces.start_loopback_network()
        socket.sethostname(CONTROLLER_HOST)
        namespaces.leave_session_keyring()
        namespaces.restrict_children()
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        _reply(ClusterReply(error=f"{error.strerror}{place}.", isolation_failed=not error.filename))
    if child := os.fork():
        _act_as_init(child)
    try:
        if scenario and request.installation:
            StubServer(scenario.stubs, request.installation.prefix, lua_runtime).start()
        _reply(_answer(request, scenario))
    except PermissionError as error:
        _reply(
            ClusterReply(error=f"{error.filename} cannot be used. Make Slurm's files readable by everyone.")
        )
    except OSError as error:
        _reply(ClusterReply(error=f"{error.filename or 'A system call failed'}: {error.strerror}."))
    except (ClusterFailure, subprocess.SubprocessError) as error:
        _reply(ClusterReply(error=str(error)))


def _answer(request: ClusterRequest, scenario: Scenario | None) -> ClusterReply:
    if not request.installation:
        return ClusterReply()
    if scenario:
        return ClusterReply(RealCluster(request, request.installation).play(scenario))
    program, environment = (
        f"{request.installation.prefix}/sbin/slurmctld",
        library_environment(request.installation),
    )
    done = subprocess.run(
        [program, "-V"],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=request.max_wait,
    )
    if done.returncode:
        raise ClusterFailure(f"slurmctld cannot be run: {done.stderr.decode(errors='replace').strip()}")
    return ClusterReply(version=done.stdout.decode(errors="replace").strip())


def _act_as_init(child: int) -> NoReturn:
    """Collect orphaned processes. When this process exits, the kernel ends all others in the namespace."""

    def exit_when_launcher_ends() -> None:
        sys.stdin.buffer.read()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Thread(target=exit_when_launcher_ends, daemon=True).start()
    while os.wait()[0] != child:
        pass
    os._exit(0)


def _reply(reply: ClusterReply) -> NoReturn:
    sys.stdout.buffer.write(msgspec.msgpack.encode(reply))
    sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
