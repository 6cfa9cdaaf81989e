"""Starts the agent in its namespaces, maps its user ids, and returns its reply."""

import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from threading import Timer

import msgspec

from workbench.util.problems import BadInput
from workbench.verify.installation import SlurmInstallation
from workbench.verify.real.protocol import NAMESPACES_CREATED, NOBODY_ID, ClusterReply, ClusterRequest

_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_ID_COUNT = 65536
_LOW_IDS = 65400  # These ids are mapped as one range. Higher ones are mapped only if the cluster uses them.
_FIRST_ID_FOR_ROOT = 0x7FFE0000  # By convention, no account and no container uses the ids from here on.
_MAX_REPLY_BYTES = 1 << 28
_PROBE_TIMEOUT_S = 120
_NEEDS = (
    "`verify` needs Linux with user namespaces, which Docker and Ubuntu 24.04's AppArmor block by default. "
    "Run it as root in a virtual machine or a privileged container, or as a user who has the programs "
    "newuidmap and newgidmap and a range of 65,536 ids in /etc/subuid and /etc/subgid."
)


class IsolationUnavailable(BadInput):
    """This machine cannot isolate a real cluster, so none is started."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"A real Slurm cannot be isolated on this machine: {reason}", fix=_NEEDS)


def require_programs(names: Iterable[str], fix: str) -> None:
    if missing := [name for name in names if not shutil.which(name, path=_SYSTEM_PATH)]:
        raise BadInput(f"A real cluster needs {' and '.join(missing)}, which this machine lacks.", fix=fix)


def probe(installation: SlurmInstallation | None) -> str:
    """Check that a cluster can run, and return Slurm's version, such as 24.11.5. Raises BadInput if not."""
    reply = ask_agent(ClusterRequest(installation), _PROBE_TIMEOUT_S)
    require_programs(["munged"], "Install the package munge. Its service does not have to run.")
    version = re.search(r"\d+\.\d+\.\S+", reply.version)
    if installation and not version:
        raise BadInput("Its slurmctld does not print a Slurm version.", installation.prefix)
    return version[0] if version else ""


def ask_agent(request: ClusterRequest, timeout_s: float) -> ClusterReply:
    """Run the agent until it replies. Raises BadInput if it fails. No process is left afterwards."""
    if sys.platform != "linux":
        raise IsolationUnavailable("it does not run Linux.")
    command = [sys.executable, "-P", "-X", "utf8", "-m", "workbench.verify.real.agent"]
    environment = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    environment |= {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            command,
            env=environment,
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,  # The cluster must not be able to open the user's terminal.
        ) as agent,
    ):
        assert agent.stdin and agent.stdout
        timer = Timer(timeout_s, agent.stdin.close)  # The cluster ends when its input is closed.
        timer.start()
        try:
            if agent.stdout.read(len(NAMESPACES_CREATED)) != NAMESPACES_CREATED:
                errors.seek(0)
                raise IsolationUnavailable(f"{_last_line(errors.read())}.")
            users = request.users.values()
            uids = {*(user.uid for user in users), *(file.uid for file in request.files)}
            gids = {*(gid for user in users for gid in user.groups), *(file.gid for file in request.files)}
            _map_ids(agent.pid, "uid", uids)
            _map_ids(agent.pid, "gid", gids)
            encoded = msgspec.msgpack.encode(request)
            agent.stdin.write(b"%d\n%b" % (len(encoded), encoded))
            agent.stdin.flush()
            answer = agent.stdout.read(_MAX_REPLY_BYTES)
        finally:
            timer.cancel()
            with suppress(OSError):
                agent.stdin.close()
        try:
            reply = msgspec.msgpack.decode(answer, type=ClusterReply)
        except msgspec.DecodeError:
            errors.seek(0)
            message = f"The real cluster ended without a result. {_last_line(errors.read())}"
            raise BadInput(
                message.strip(), fix="Check whether a script kills or stops other processes."
            ) from None
    if reply.isolation_failed:
        raise IsolationUnavailable(reply.error)
    if reply.error:
        raise BadInput(f"The real cluster could not run. {reply.error}")
    return reply


def _last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2]


def _map_ids(pid: int, kind: str, used: set[int]) -> None:
    """Map the namespace's user or group ids to ids that own nothing on this machine."""
    high = sorted(number for number in {*used, NOBODY_ID} if number >= _LOW_IDS)
    if len(high) > _ID_COUNT - _LOW_IDS:
        raise BadInput(f"A real cluster can have at most {_ID_COUNT - _LOW_IDS} {kind}s above {_LOW_IDS}.")
    first = _FIRST_ID_FOR_ROOT if os.geteuid() == 0 else _first_subordinate_id(kind)
    ranges = [(0, first, _LOW_IDS), *((n, first + _LOW_IDS + index, 1) for index, n in enumerate(high))]
    if os.geteuid() == 0:
        try:
            Path(f"/proc/{pid}/{kind}_map").write_text("".join(f"{a} {b} {c}\n" for a, b, c in ranges))
        except OSError as error:
            raise IsolationUnavailable(f"its {kind}s cannot be mapped: {error.strerror}.") from None
        return
    if not (program := shutil.which(f"new{kind}map")):
        raise IsolationUnavailable(f"the program new{kind}map is not installed.")
    numbers = [str(number) for numbers in ranges for number in numbers]
    done = subprocess.run([program, str(pid), *numbers], capture_output=True)
    if done.returncode:
        raise IsolationUnavailable(f"{_last_line(done.stderr)}.")


def _first_subordinate_id(kind: str) -> int:
    """Return the start of the current user's range in /etc/subuid or /etc/subgid."""
    names = {str(os.geteuid())}
    with suppress(KeyError):
        names.add(pwd.getpwuid(os.geteuid()).pw_name)
    with suppress(OSError):
        for name, first, count in re.findall(r"(?m)^(.+):(\d+):(\d+)$", Path(f"/etc/sub{kind}").read_text()):
            if name in names and int(count) >= _ID_COUNT:
                return int(first)
    raise IsolationUnavailable(f"/etc/sub{kind} has no range of {_ID_COUNT:,} ids for you.")
