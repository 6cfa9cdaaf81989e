"""Runs one line in a jail, and answers what its shims ask."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from workbench.host.jail.bubblewrap import Bubblewrap
from workbench.host.jail.file_sync import FileSync
from workbench.host.jail.jail import MAX_PROCESSES, Jail
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.host.process import CommandResult
from workbench.host.shell.context import ShellContext
from workbench.host.shell.real.shims import ShimLayout
from workbench.host.text import decode, encode
from workbench.trace.journal import ShellRequest, ShellResult

_PAGE = 4096
_SET_BY_THE_SHELL = (b"PWD=", b"OLDPWD=", b"SHLVL=", b"_=")

# Gives None for a command that the real tool has to answer.
Serve = Callable[[ShellRequest], CommandResult | None]


class JailedCommand:
    def __init__(self, context: ShellContext, line: str, blank: ShellResult) -> None:
        self.result = blank  # Kept up to date, since the thread may be killed at any request.
        self._context, self._line = context, line

    def run(self, system: Bubblewrap, serve: Serve) -> None:
        context = self._context
        files, limits = context.files, context.machines.limits
        used = sum(len(node.content) + _PAGE for _, node in files.disk.root.walk("/"))
        size = used + len(context.stdin) + (limits.files_mb + 2 * limits.output_mb) * MEGABYTE
        self._scaffold = ShimLayout(context, system, self._line)
        with Jail(system, limits, size) as jail:
            mirror = FileSync(jail.root, files, self._scaffold.files, self._scaffold.reserved)
            mirror.push()
            env = {name: value.partition("\0")[0] for name, value in context.env.items()}
            jail.run(self._line, files.cwd, files.umask, env, context.stdin, context.out is context.err)
            while heard := self._next_request(jail, mirror):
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

    def _next_request(self, jail: Jail, mirror: FileSync) -> tuple[str, ShellRequest] | None:
        """The next request; or None, with the result complete."""
        try:
            while asker := jail.next_waiting_shim():
                began = time.monotonic()
                request = self._read_request(jail, mirror, asker)
                jail.charge_time(time.monotonic() - began)
                if request:
                    return asker, request
            status = jail.status()
            if status:
                _raise_if_limit_was_hit(bytes(jail.stderr), self._context.machines.limits.memory_mb)
            self.result = replace(self.result, status=status, files=mirror.pull(), ended="exited")
        except HostLimitExceeded as limit:
            self.result = replace(self.result, ended="limit", detail=str(limit))
        self.result = replace(self.result, stdout=bytes(jail.stdout), stderr=bytes(jail.stderr))
        return None

    def _read_request(self, jail: Jail, mirror: FileSync, asker: str) -> ShellRequest | None:
        parts = (jail.read_call(asker, "words") or b"").split(b"\0")[:-1]
        if len(parts) < 2:
            return None
        cwd, path, *arguments = parts
        name = self._scaffold.name_as_written(decode(path))
        stdin = jail.read_call(asker, "input")
        if stdin is None and self._scaffold.receives_input(name):
            jail.reply(asker, "input")
            return None
        known = {encode(f"{key}={value}") for key, value in self._context.env.items()}
        env = [each for each in jail.environment(asker) if each not in known]
        added = tuple(sorted(each for each in env if not each.startswith(_SET_BY_THE_SHELL)))
        return ShellRequest((encode(name), *arguments), cwd, added, stdin or b"", mirror.pull())


def _raise_if_limit_was_hit(stderr: bytes, memory_mb: int) -> None:
    """The kernel enforces these two, and only a tool's complaint tells of it."""
    if b"Cannot fork" in stderr or b"fork: Resource temporarily unavailable" in stderr:
        raise HostLimitExceeded(f"A shell command started more than {MAX_PROCESSES} processes at once.")
    words = (b"memory exhausted", b"out of memory", b"out of space", b"cannot allocate", b"memoryerror")
    if any(word in stderr.lower() for word in words):
        raise HostLimitExceeded.for_setting(
            f"A shell command needed more than {memory_mb} MB of memory", "memory_mb"
        )
