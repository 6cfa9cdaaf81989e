"""One jail: starting it, collecting its output, hearing its shims and ending it."""

import json
import os
import selectors
import shlex
import subprocess
import time
from collections import deque
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from stat import S_IFDIR, S_IFIFO

from workbench.host.jail.bubblewrap import NOBODY, SUPPORT_FOLDER, Bubblewrap, JailUnavailable, as_jail_owner
from workbench.host.jail.safe_files import closing, open_in, read_in, write_in
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.host.text import encode
from workbench.project.scenario.machine import ScriptLimits

MAX_PROCESSES = 32
_START_SECONDS = 10
_CHUNK = 1 << 16


class Jail:
    """A context manager. It starts with an idle shell, so that its files can be put in place first."""

    def __init__(self, system: Bubblewrap, limits: ScriptLimits, size: int) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        self.seconds_left: float = _START_SECONDS
        self._system, self._limits, self._size = system, limits, size
        self._waiting_shims: deque[str] = deque()
        self._cleanup = ExitStack()
        self._selector = selectors.PollSelector()

    def __enter__(self) -> "Jail":
        try:
            self._start()
        except (OSError, HostLimitExceeded) as error:
            self._cleanup.close()
            reason = self.stderr.decode(errors="replace").strip() or str(error)
            raise JailUnavailable(f"bubblewrap cannot make a jail here: {reason}") from None
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _keep(self, fd: int) -> int:
        return self._cleanup.enter_context(closing(fd))

    def _start(self) -> None:
        with ExitStack() as theirs:
            with as_jail_owner():
                (out, out_end), (err, err_end), (info, info_end) = (self._pipe(theirs) for _ in range(3))
            is_root = os.geteuid() == 0
            self._process = subprocess.Popen(
                self._system.command(self._size, info_end),
                stdin=subprocess.PIPE,
                stdout=out_end,
                stderr=err_end,
                pass_fds=[info_end],
                bufsize=0,
                env={},
                cwd="/",
                user=NOBODY if is_root else None,
                group=NOBODY if is_root else None,
                extra_groups=[] if is_root else None,
            )
        self._cleanup.enter_context(self._process)
        self._cleanup.callback(self._process.kill)
        self._open_streams = {out: self.stdout, err: self.stderr}
        for fd in self._open_streams:
            self._selector.register(fd, selectors.EVENT_READ)
        with suppress(BrokenPipeError):
            self._send_line("echo")
        # Until that shell answers, the process's root may still be this machine's.
        while not self.stdout:
            if not self._open_streams:
                raise OSError("it ended at once")
            self._poll()
        self.stdout.clear()
        with as_jail_owner():
            self._enter(json.loads(os.read(info, _CHUNK))["child-pid"])

    def _pipe(self, theirs: ExitStack) -> tuple[int, int]:
        ours, end = os.pipe()
        return self._keep(ours), theirs.enter_context(closing(end))

    def _enter(self, pid: int) -> None:
        self.root = self._keep(os.open(f"/proc/{pid}/root", os.O_RDONLY | os.O_DIRECTORY))
        self._proc = self._keep(open_in(self.root, "proc", os.O_RDONLY, S_IFDIR))
        self._home = home = self._keep(open_in(self.root, SUPPORT_FOLDER[1:], os.O_RDONLY, S_IFDIR))
        os.mkdir("calls", dir_fd=home)
        os.mkdir("real", dir_fd=home)
        os.mkfifo("requests", dir_fd=home)
        os.symlink(self._system.tools["sh"], "sh", dir_fd=home)
        for name, path in self._system.tools.items():
            os.symlink(path, f"real/{name}", dir_fd=home)
        self._calls = self._keep(open_in(home, "calls", os.O_RDONLY, S_IFDIR))
        self._requests = self._keep(open_in(home, "requests", os.O_RDWR, S_IFIFO))
        self._selector.register(self._requests, selectors.EVENT_READ)

    def _send_line(self, text: str) -> None:
        assert self._process.stdin
        self._process.stdin.write(encode(text + "\n"))

    def run(self, line: str, cwd: str, umask: int, env: Mapping[str, str], stdin: bytes, merge: bool) -> None:
        """Start the line. `merge` sends its errors with its output."""
        settings = " ".join(shlex.quote(f"{name}={value}") for name, value in env.items())
        start = f"""
            ulimit -c 0; ulimit -v {self._limits.memory_mb * 1024}; ulimit -f {self._size // 512}
            ulimit -u {MAX_PROCESSES} 2>/dev/null || ulimit -p {MAX_PROCESSES}
            echo 1000 >/proc/self/oom_score_adj
            umask {umask:o}; cd {shlex.quote(cwd)} 2>/dev/null
            exec {SUPPORT_FOLDER}/real/env -i -- {settings} {SUPPORT_FOLDER}/sh -c {shlex.quote(line)} sh
        """.rstrip()
        shim = Path(__file__).with_name("shim.sh").read_bytes()
        with as_jail_owner():
            write_in(self._home, "shim", shim, 0o700)
            write_in(self._home, "input", stdin)
            write_in(self._home, "start", encode(start + (" 2>&1" if merge else "")))
        self.seconds_left = self._limits.real_seconds
        self._send_line(f". {SUPPORT_FOLDER}/start <{SUPPORT_FOLDER}/input; exit")

    def next_waiting_shim(self) -> str | None:
        """The process id of a shim that waits for an answer; None once the line has ended."""
        while self._open_streams and not self._waiting_shims:
            self._poll()
        return self._waiting_shims.popleft() if self._waiting_shims else None

    def status(self) -> int:
        status = self._process.wait()
        return status if status >= 0 else 128 - status

    def _poll(self) -> None:
        began = time.monotonic()
        for key, _ in self._selector.select(max(self.seconds_left, 0)):
            data = os.read(key.fd, _CHUNK)
            if key.fd not in self._open_streams:
                self._waiting_shims += (word.decode() for word in data.split() if word.isdigit())
            elif data:
                self._open_streams[key.fd] += data
            else:
                self._selector.unregister(key.fd)
                del self._open_streams[key.fd]
        self.charge_time(time.monotonic() - began)
        if len(self.stdout) + len(self.stderr) > self._limits.output_mb * MEGABYTE:
            del self.stdout[_CHUNK:], self.stderr[_CHUNK:]
            raise HostLimitExceeded.for_setting(
                f"A command wrote more than {self._limits.output_mb} MB of output", "output_mb"
            )

    def charge_time(self, seconds: float) -> None:
        self.seconds_left -= seconds
        if self.seconds_left <= 0:
            what = f"A shell command took more than {self._limits.real_seconds} s of real time"
            raise HostLimitExceeded.for_setting(what, "real_seconds")

    def read_call(self, asker: str, part: str) -> bytes | None:
        with as_jail_owner(), suppress(OSError):
            return read_in(self._calls, f"{asker}.{part}", self._limits.output_mb * MEGABYTE)
        return None

    def environment(self, asker: str) -> list[bytes]:
        with (
            as_jail_owner(),
            suppress(OSError),
            closing(open_in(self._proc, asker, os.O_RDONLY, S_IFDIR)) as proc,
        ):
            return read_in(proc, "environ", _CHUNK).split(b"\0")[:-1]
        return []

    def reply(self, asker: str, verdict: str, stdout: bytes = b"", stderr: bytes = b"") -> None:
        """Nothing happens if the shim is gone."""
        with as_jail_owner(), suppress(OSError):
            for part, data in (("out", stdout), ("err", stderr)):
                if data:
                    write_in(self._calls, f"{asker}.{part}", data)
        with (
            as_jail_owner(),
            suppress(OSError),
            closing(open_in(self._calls, f"{asker}.reply", os.O_WRONLY, S_IFIFO)) as fifo,
        ):
            os.write(fifo, f"{verdict}\n".encode())
