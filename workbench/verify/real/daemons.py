"""Starts and stops the daemons of the real cluster, and reads their logs."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from workbench.verify.installation import SlurmInstallation
from workbench.verify.real import namespaces
from workbench.verify.real.protocol import LOG_FOLDER, MUNGE_SOCKET, RUNTIME_FOLDER, ClusterFailure
from workbench.verify.transcript import LogEntry

START_TIMEOUT_S = 120
_STAMPED_LINE = re.compile(r"\[(\d{4}-[\d-]+T[\d:.]+)[^\]]*\] ?(.*)")
_MAX_LOG_BYTES = 1 << 26
_CONTROLLER_STARTED = "Running as primary controller"


def wait_for(condition: Callable[[], object], seconds: float, interval: float = 0.1) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(interval)
    return True


def library_environment(installation: SlurmInstallation) -> dict[str, str]:
    folder = installation.plugin_folder
    return {"LD_LIBRARY_PATH": f"{folder}:{os.path.dirname(folder)}"} if installation.moved else {}


class DaemonLogs:
    """The logs of slurmctld and of every slurmd, merged by time."""

    def __init__(self) -> None:
        self._entries: list[LogEntry] = []
        self._positions: dict[Path, int] = {}

    def read(self) -> list[LogEntry]:
        """Return all complete lines that have been logged so far."""
        new = []
        for path in sorted(Path(LOG_FOLDER).glob("slurm*d*.log")):
            with path.open("rb") as file:
                file.seek(self._positions.setdefault(path, 0))
                data = file.read(_MAX_LOG_BYTES)
            data = data[: data.rfind(b"\n") + 1]
            self._positions[path] += len(data)
            stamp = time.time()
            for line in data.decode(errors="backslashreplace").split("\n")[:-1]:
                if stamped := _STAMPED_LINE.fullmatch(line):
                    with suppress(ValueError):
                        stamp = datetime.fromisoformat(stamped[1]).replace(tzinfo=UTC).timestamp()
                        line = stamped[2]
                new.append(LogEntry(stamp, line))
        if sum(self._positions.values()) > _MAX_LOG_BYTES:
            raise ClusterFailure(f"Its daemons logged more than {_MAX_LOG_BYTES >> 20} MiB.")
        self._entries += sorted(new, key=lambda entry: entry.time)
        return self._entries


class Daemons:
    """munged, MariaDB, slurmdbd, slurmctld and one slurmd for each node."""

    def __init__(self, installation: SlurmInstallation, environment: dict[str, str]) -> None:
        self.logs = DaemonLogs()
        self.nodes: dict[str, subprocess.Popen[bytes]] = {}
        self._programs = f"{installation.prefix}/sbin"
        self._environment = environment
        self._controller: subprocess.Popen[bytes] | None = None

    @property
    def controller_running(self) -> bool:
        return self._controller is not None and self._controller.poll() is None

    def _spawn(self, name: str, *words: str, host: str | None = None) -> subprocess.Popen[bytes]:
        with open(f"{RUNTIME_FOLDER}/{name}.out", "wb") as output:
            return subprocess.Popen(
                words,
                env=self._environment,
                cwd=LOG_FOLDER,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=partial(namespaces.use_own_host_name, host) if host else None,
            )

    def last_errors(self, name: str) -> str:
        """Return the last errors that a daemon printed, or else its last lines."""
        lines = Path(f"{RUNTIME_FOLDER}/{name}.out").read_text(errors="replace").splitlines()
        return "\n".join(([line for line in lines if re.search("(?i)error|fatal", line)] or lines)[-4:])

    def _start(self, name: str, words: list[str], ready: Callable[[], object]) -> None:
        daemon = self._spawn(name, *words)
        wait_for(lambda: daemon.poll() is not None or ready(), START_TIMEOUT_S, 0.05)
        if not ready():
            raise ClusterFailure(f"{name} did not start:\n{self.last_errors(name)}")

    def start_munge(self) -> None:
        key = Path(f"{RUNTIME_FOLDER}/munge.key")
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        files = [f"--{name}-file={RUNTIME_FOLDER}/munge.{name}" for name in ("key", "pid", "seed")]
        words = ["munged", "--foreground", "--force", f"--socket={MUNGE_SOCKET}", *files]
        self._start("munged", words, Path(MUNGE_SOCKET).exists)

    def start_database(self) -> None:
        """Start an empty MariaDB without passwords. Nothing outside the namespaces can reach it."""
        options = ["--no-defaults", "--user=root", f"--datadir={RUNTIME_FOLDER}/database"]
        options += ["--character-set-server=utf8mb4", "--innodb-log-file-size=16M"]
        # Without the system tables slurmdbd cannot store its procedures, and associations inherit nothing.
        if self._spawn("install", "mariadb-install-db", *options, "--skip-test-db").wait(START_TIMEOUT_S):
            raise ClusterFailure(f"mariadb-install-db failed:\n{self.last_errors('install')}")
        options += [f"--socket={RUNTIME_FOLDER}/mariadb", "--bind-address=127.0.0.1", "--skip-grant-tables"]
        output = Path(f"{RUNTIME_FOLDER}/mariadbd.out")
        self._start(
            "mariadbd", ["mariadbd", *options], lambda: b"ready for connections" in output.read_bytes()
        )

    def start_slurmdbd(self, responds: Callable[[], object]) -> None:
        self._start("slurmdbd", [f"{self._programs}/slurmdbd", "-D"], responds)

    def start_controller(self) -> None:
        """Start slurmctld, and wait until it runs or has exited. A scenario may expect either."""
        known = len(self.logs.read())
        self._controller = self._spawn("slurmctld", f"{self._programs}/slurmctld", "-D")

        def started() -> bool:
            return any(_CONTROLLER_STARTED in entry.text for entry in self.logs.read()[known:])

        if not wait_for(lambda: not self.controller_running or started(), START_TIMEOUT_S):
            raise ClusterFailure(f"slurmctld neither started nor exited within {START_TIMEOUT_S} s.")

    def stop_controller(self, *, crash: bool) -> None:
        assert self._controller
        self._controller.send_signal(signal.SIGKILL if crash else signal.SIGTERM)
        if not wait_for(lambda: not self.controller_running, START_TIMEOUT_S):
            raise ClusterFailure(f"slurmctld did not stop within {START_TIMEOUT_S} s.")

    def start_node(self, name: str) -> None:
        words = [f"{self._programs}/slurmd", "-D", "-N", name, "-d", f"{self._programs}/slurmstepd"]
        self.nodes[name] = self._spawn(f"slurmd-{name}", *words, host=name)

    def power_off_node(self, name: str) -> None:
        """Kill a node's slurmd, and every process that runs on that node."""
        if self.nodes[name].poll() is None:
            for pid in namespaces.processes_on_host_of(self.nodes[name].pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
