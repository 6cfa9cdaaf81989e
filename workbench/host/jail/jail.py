"""Starts and stops one jail, collects its output and exchanges messages with its shims."""

import fcntl
import json
import os
import re
import selectors
import shlex
import subprocess
import time
from collections import deque
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from posixpath import basename
from stat import S_IFDIR, S_IFIFO, S_IFREG, S_ISDIR

from workbench.host.jail.bubblewrap import NOBODY, SUPPORT_FOLDER, Bubblewrap, JailUnavailable, as_jail_owner
from workbench.host.jail.safe_files import closing, open_in, read_in, write_in
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.host.text import encode
from workbench.project.scenario.machine import ScriptLimits

MAX_PROCESSES = 32
_START_SECONDS = 10
_CHUNK = 1 << 16


class Jail:
    """A running bubblewrap sandbox, used as a context manager.

    It starts with an idle shell, so that its files can be put in place before the command runs.
    """

    def __init__(self, bubblewrap: Bubblewrap, limits: ScriptLimits, size: int) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        self.seconds_left: float = _START_SECONDS
        self._bubblewrap, self._limits, self._size = bubblewrap, limits, size
        self._waiting_shims: deque[str] = deque()
        self._cleanup = ExitStack()
        self._selector = selectors.PollSelector()

    def __enter__(self) -> "Jail":
        try:
            self._start()
        except (OSError, HostLimitExceeded) as error:
            self._cleanup.close()
            reason = self.stderr.decode(errors="replace").strip() or str(error)
            raise JailUnavailable(f"bubblewrap could not create a sandbox: {reason}") from None
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _close_on_exit(self, fd: int) -> int:
        return self._cleanup.enter_context(closing(fd))

    def _start(self) -> None:
        with ExitStack() as child_fds:
            with as_jail_owner():
                (out, out_end), (err, err_end), (info, info_end) = (self._pipe(child_fds) for _ in range(3))
            filter_fd = child_fds.enter_context(closing(os.memfd_create("seccomp")))
            os.pwrite(filter_fd, self._bubblewrap.seccomp_filter, 0)
            is_root = os.geteuid() == 0
            self._process = subprocess.Popen(
                self._bubblewrap.command(self._size, info_end, filter_fd),
                stdin=subprocess.PIPE,
                stdout=out_end,
                stderr=err_end,
                pass_fds=[info_end, filter_fd],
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
        # Until the shell answers, the process's root may still be the real root folder.
        while not self.stdout:
            if not self._open_streams:
                raise OSError("it exited immediately")
            self._poll()
        self.stdout.clear()
        with as_jail_owner():
            self._prepare_support_folder(json.loads(os.read(info, _CHUNK))["child-pid"])

    def _pipe(self, child_fds: ExitStack) -> tuple[int, int]:
        read_end, write_end = os.pipe()
        return self._close_on_exit(read_end), child_fds.enter_context(closing(write_end))

    def _prepare_support_folder(self, pid: int) -> None:
        self.root = self._close_on_exit(os.open(f"/proc/{pid}/root", os.O_RDONLY | os.O_DIRECTORY))
        self._proc = self._close_on_exit(open_in(self.root, "proc", os.O_RDONLY, S_IFDIR))
        self._support = support = self._close_on_exit(
            open_in(self.root, SUPPORT_FOLDER[1:], os.O_RDONLY, S_IFDIR)
        )
        os.mkdir("calls", dir_fd=support)
        os.mkdir("real", dir_fd=support)
        os.mkfifo("requests", dir_fd=support)
        os.symlink(self._bubblewrap.tools["sh"], "sh", dir_fd=support)
        for name, path in self._bubblewrap.tools.items():
            os.symlink(path, f"real/{name}", dir_fd=support)
        self._calls = self._close_on_exit(open_in(support, "calls", os.O_RDONLY, S_IFDIR))
        self._requests = self._close_on_exit(open_in(support, "requests", os.O_RDWR, S_IFIFO))
        self._selector.register(self._requests, selectors.EVENT_READ)

    def _send_line(self, text: str) -> None:
        assert self._process.stdin
        self._process.stdin.write(encode(text + "\n"))

    def run(
        self,
        line: str,
        cwd: str,
        umask: int,
        env: Mapping[str, str],
        stdin: bytes,
        merge_stderr: bool,
        shell: str = "sh",
    ) -> None:
        """Start running a command line, without waiting for it."""
        settings = " ".join(shlex.quote(f"{name}={value}") for name, value in env.items())
        command = shlex.join([f"{SUPPORT_FOLDER}/real/{basename(shell)}", "-c", line, shell])
        start = f"""
            ulimit -c 0; ulimit -v {self._limits.memory_mb * 1024}; ulimit -f {self._size // 512}
            ulimit -u {MAX_PROCESSES} 2>/dev/null || ulimit -p {MAX_PROCESSES}
            echo 1000 >/proc/self/oom_score_adj
            umask {umask:o}; cd {shlex.quote(cwd)} 2>/dev/null
            exec {SUPPORT_FOLDER}/real/env -i -- {settings} {command}
        """.rstrip()
        shim = Path(__file__).with_name("shim.sh").read_bytes()
        with as_jail_owner():
            write_in(self._support, "shim", shim, 0o700)
            write_in(self._support, "input", stdin)
            write_in(self._support, "start", encode(start + (" 2>&1" if merge_stderr else "")))
        self.seconds_left = self._limits.real_seconds
        self._send_line(f". {SUPPORT_FOLDER}/start <{SUPPORT_FOLDER}/input; exit")

    def next_waiting_shim(self) -> str | None:
        """Wait until a shim needs a reply and return its pid. Return None once the command has ended."""
        while self._open_streams and not self._waiting_shims:
            self._poll()
        return self._waiting_shims.popleft() if self._waiting_shims else None

    def status(self) -> int:
        status = self._process.wait()
        return status if status >= 0 else 128 - status

    def _poll(self) -> None:
        started = time.monotonic()
        for key, _ in self._selector.select(max(self.seconds_left, 0)):
            data = os.read(key.fd, _CHUNK)
            if key.fd not in self._open_streams:
                self._waiting_shims += (word.decode() for word in data.split() if word.isdigit())
            elif data:
                self._open_streams[key.fd] += data
            else:
                self._selector.unregister(key.fd)
                del self._open_streams[key.fd]
        self.charge_time(time.monotonic() - started)
        if len(self.stdout) + len(self.stderr) > self._limits.output_mb * MEGABYTE:
            del self.stdout[_CHUNK:], self.stderr[_CHUNK:]
            raise HostLimitExceeded.for_setting(
                f"A command wrote more than {self._limits.output_mb} MB of output", "output_mb"
            )

    def charge_time(self, seconds: float) -> None:
        """Deduct real time from the command's allowance. Raises HostLimitExceeded when it is used up."""
        self.seconds_left -= seconds
        if self.seconds_left <= 0:
            what = f"A shell command took more than {self._limits.real_seconds} s of real time"
            raise HostLimitExceeded.for_setting(what, "real_seconds")

    def read_call(self, pid: str, part: str) -> bytes | None:
        """Return a part of a shim's request, such as "words" or "input", or None if it is not written."""
        with as_jail_owner(), suppress(OSError):
            return read_in(self._calls, f"{pid}.{part}", self._limits.output_mb * MEGABYTE)
        return None

    def environment(self, pid: str) -> list[bytes]:
        return self._read_process_file(pid, "environ").split(b"\0")[:-1]

    def umask(self, pid: str) -> int | None:
        found = re.search(rb"^Umask:\s*([0-7]+)$", self._read_process_file(pid, "status"), re.MULTILINE)
        return int(found[1], 8) if found else None

    def is_unlocked(self, path: str) -> bool:
        """Return whether a file is known to have no lock of a process in the jail."""
        with as_jail_owner(), suppress(OSError), ExitStack() as opened:
            fd = self.root
            for name in filter(None, path.split("/")):
                is_folder = S_ISDIR(os.stat(name, dir_fd=fd, follow_symlinks=False).st_mode)
                fd = opened.enter_context(
                    closing(open_in(fd, name, os.O_RDONLY, S_IFDIR if is_folder else S_IFREG))
                )
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False

    def _read_process_file(self, pid: str, name: str) -> bytes:
        with (
            as_jail_owner(),
            suppress(OSError),
            closing(open_in(self._proc, pid, os.O_RDONLY, S_IFDIR)) as proc,
        ):
            return read_in(proc, name, _CHUNK)
        return b""

    def reply(self, pid: str, answer: str, stdout: bytes = b"", stderr: bytes = b"") -> None:
        """Send a shim an exit status, "input" or "real NAME" (see shim.sh), unless it has exited."""
        with as_jail_owner(), suppress(OSError):
            for part, data in (("out", stdout), ("err", stderr)):
                if data:
                    write_in(self._calls, f"{pid}.{part}", data)
        with (
            as_jail_owner(),
            suppress(OSError),
            closing(open_in(self._calls, f"{pid}.reply", os.O_WRONLY, S_IFIFO)) as fifo,
        ):
            os.write(fifo, encode(f"{answer}\n"))
