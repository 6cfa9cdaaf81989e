"""Runs one line in a jail, and answers what its shims ask."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from workbench.host.context import Context
from workbench.host.jail.mirror import Mirror
from workbench.host.jail.process import MOST_PROCESSES, Jail
from workbench.host.jail.scaffold import Scaffold
from workbench.host.jail.system import System
from workbench.host.limits import MEGABYTE, LimitExceeded
from workbench.host.process import Completed
from workbench.host.text import decode, encode
from workbench.trace.journal import ShellRequest, ShellResult

_PAGE = 4096
_SET_BY_THE_SHELL = (b"PWD=", b"OLDPWD=", b"SHLVL=", b"_=")

# Gives None for a command that the real tool has to answer.
Serve = Callable[[ShellRequest], Completed | None]


class Session:
    def __init__(self, context: Context, line: str, blank: ShellResult) -> None:
        self.result = blank  # Kept up to date, since the thread may be killed at any request.
        self._context, self._line = context, line

    def run(self, system: System, serve: Serve) -> None:
        context = self._context
        files, limits = context.files, context.machines.limits
        used = sum(len(node.content) + _PAGE for _, node in files.disk.root.walk("/"))
        size = used + len(context.stdin) + (limits.files_mb + 2 * limits.output_mb) * MEGABYTE
        self._scaffold = Scaffold(context, system, self._line)
        with Jail(system, limits, size) as jail:
            mirror = Mirror(jail.root, files, self._scaffold.files, self._scaffold.reserved)
            mirror.push()
            env = {name: value.partition("\0")[0] for name, value in context.env.items()}
            jail.run(self._line, files.cwd, files.umask, env, context.stdin, context.out is context.err)
            while heard := self._attempt(jail, mirror):
                asker, request = heard
                self.result = replace(self.result, requests=(*self.result.requests, request))
                done = serve(request)
                began = time.monotonic()
                mirror.push()
                jail.seconds_left -= time.monotonic() - began
                if done is None:
                    jail.reply(asker, "real")
                else:
                    jail.reply(asker, str(done.status % 256), done.stdout, done.stderr)

    def _attempt(self, jail: Jail, mirror: Mirror) -> tuple[str, ShellRequest] | None:
        """The next request; or None, with the result complete."""
        try:
            while asker := jail.next_asker():
                began = time.monotonic()
                request = self._read_request(jail, mirror, asker)
                jail.spend(time.monotonic() - began)
                if request:
                    return asker, request
            status = jail.status()
            if status:
                _blame_limits(bytes(jail.stderr), self._context.machines.limits.memory_mb)
            self.result = replace(self.result, status=status, files=mirror.pull(), ended="exited")
        except LimitExceeded as limit:
            self.result = replace(self.result, ended="limit", detail=str(limit))
        self.result = replace(self.result, stdout=bytes(jail.stdout), stderr=bytes(jail.stderr))
        return None

    def _read_request(self, jail: Jail, mirror: Mirror, asker: str) -> ShellRequest | None:
        parts = (jail.read_call(asker, "words") or b"").split(b"\0")[:-1]
        if len(parts) < 2:
            return None
        cwd, path, *arguments = parts
        name = self._scaffold.spelling(decode(path))
        stdin = jail.read_call(asker, "input")
        if stdin is None and self._scaffold.is_fed(name):
            jail.reply(asker, "input")
            return None
        known = {encode(f"{key}={value}") for key, value in self._context.env.items()}
        env = [each for each in jail.environment(asker) if each not in known]
        added = tuple(sorted(each for each in env if not each.startswith(_SET_BY_THE_SHELL)))
        return ShellRequest((encode(name), *arguments), cwd, added, stdin or b"", mirror.pull())


def _blame_limits(stderr: bytes, memory_mb: int) -> None:
    """The kernel enforces these two, and only a tool's complaint tells of it."""
    if b"Cannot fork" in stderr or b"fork: Resource temporarily unavailable" in stderr:
        raise LimitExceeded(f"A shell command started more than {MOST_PROCESSES} processes at once.")
    words = (b"memory exhausted", b"out of memory", b"out of space", b"cannot allocate", b"memoryerror")
    if any(word in stderr.lower() for word in words):
        raise LimitExceeded.of(f"A shell command needed more than {memory_mb} MB of memory", "memory_mb")
