"""Runs one command line in a jail, and handles the requests of its shims."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from workbench.host.jail.bubblewrap import Bubblewrap
from workbench.host.jail.file_sync import FileSync
from workbench.host.jail.jail import MAX_PROCESSES, Jail
from workbench.host.limits import MEGABYTE, HostLimitExceeded
from workbench.host.process import CommandResult
from workbench.host.shell.context import ShellContext
from workbench.host.shell.real.descriptor_locks import DescriptorLocks
from workbench.host.shell.real.shims import ShimLayout
from workbench.host.text import decode, encode
from workbench.trace.journal import ShellRequest, ShellResult

_PAGE = 4096
_MAX_HOSTNAME = 64
_OUT_OF_MEMORY = (b"memory exhausted", b"out of memory", b"out of space", b"cannot allocate", b"memoryerror")
_SET_BY_THE_SHELL = (b"PWD=", b"OLDPWD=", b"SHLVL=", b"_=")

# Runs a shim's command in the simulation. Returns None if the real tool must run instead.
RequestHandler = Callable[[ShellRequest], CommandResult | None]


class JailedCommand:
    """One command line that runs in a real shell, and its result so far."""

    def __init__(
        self, context: ShellContext, line: str, locks: DescriptorLocks, initial_result: ShellResult
    ) -> None:
        self.result = initial_result  # Kept up to date, since the thread may be killed at any request.
        self._context, self._line, self._locks = context, line, locks

    def run(self, bubblewrap: Bubblewrap, handle_request: RequestHandler) -> None:
        context = self._context
        files, limits = context.files, context.machines.limits
        used = sum(len(node.content) + _PAGE for _, node in files.disk.root.walk("/"))
        size = used + len(context.stdin) + (limits.files_mb + 2 * limits.output_mb) * MEGABYTE
        bubblewrap = replace(bubblewrap, hostname=context.process.host[:_MAX_HOSTNAME])
        sh = context.machines.settings.sh
        if sh in bubblewrap.tools:
            bubblewrap = replace(bubblewrap, tools={**bubblewrap.tools, "sh": bubblewrap.tools[sh]})
        else:
            detail = f"{sh} is not installed, so this computer's `sh` ran the line. Its result may differ."
            self.result = replace(self.result, detail=detail)
        self._shims = ShimLayout(context, bubblewrap, self._line)
        with Jail(bubblewrap, limits, size) as jail:
            file_sync = FileSync(jail.root, files, self._shims.files, self._shims.reserved)
            file_sync.push()
            env = {name: value.partition("\0")[0] for name, value in context.env.items()}
            if self._shims.reads_bash_user_id:  # bash would take these from the jail's only user.
                env |= dict.fromkeys(("UID", "EUID"), str(context.process.user.uid))
            merge_stderr = context.out is context.err
            jail.run(self._line, files.cwd, files.umask, env, context.stdin, merge_stderr, context.shell_name)
            while waiting := self._next_request(jail, file_sync):
                pid, request = waiting
                self.result = replace(self.result, requests=(*self.result.requests, request))
                response = handle_request(request)
                started = time.monotonic()
                file_sync.push()
                jail.seconds_left -= time.monotonic() - started
                if response is None:
                    jail.reply(pid, f"real {decode(request.words[0])}")
                else:
                    jail.reply(pid, str(response.status % 256), response.stdout, response.stderr)

    def _next_request(self, jail: Jail, file_sync: FileSync) -> tuple[str, ShellRequest] | None:
        """Wait for a shim's pid and request. When the command ends, complete `result` and return None."""
        try:
            while pid := jail.next_waiting_shim():
                started = time.monotonic()
                request = self._read_request(jail, file_sync, pid)
                jail.charge_time(time.monotonic() - started)
                if request:
                    return pid, request
            status = jail.status()
            if status:
                _raise_if_limit_was_hit(bytes(jail.stderr), self._context.machines.limits.memory_mb)
            self.result = replace(self.result, status=status, files=file_sync.pull(), ended="exited")
        except HostLimitExceeded as limit:
            self.result = replace(self.result, ended="limit", detail=str(limit))
        self.result = replace(self.result, stdout=bytes(jail.stdout), stderr=bytes(jail.stderr))
        return None

    def _read_request(self, jail: Jail, file_sync: FileSync, pid: str) -> ShellRequest | None:
        parts = (jail.read_call(pid, "words") or b"").split(b"\0")[:-1]
        if len(parts) < 2:
            return None
        cwd, path, *arguments = parts
        name = self._shims.name_as_written(decode(path))
        stdin = jail.read_call(pid, "input")
        if stdin is None and self._shims.receives_input(name):
            jail.reply(pid, "input")
            return None
        known = {encode(f"{key}={value}") for key, value in self._context.env.items()}
        env, umask = set(jail.environment(pid)), jail.umask(pid)
        added = tuple(sorted(setting for setting in env - known if not setting.startswith(_SET_BY_THE_SHELL)))
        # Without a umask, the process could not be read, so its environment only seems to be empty.
        removed = () if umask is None else tuple(sorted(_names(known) - _names(env)))
        changed_umask = None if umask == self._context.files.umask else umask
        return ShellRequest(
            (encode(name), *arguments),
            cwd,
            added,
            stdin or b"",
            file_sync.pull(),
            changed_umask,
            lock_file=jail.read_call(pid, "lock") or b"",
            unset=removed,
            unlocked=tuple(encode(path) for path in self._locks.held if jail.is_unlocked(path)),
            has_unread_input=stdin is None and jail.read_call(pid, "offered") is not None,
            merges_output=jail.read_call(pid, "merged") is not None,
        )


def _names(settings: set[bytes]) -> set[bytes]:
    return {setting.partition(b"=")[0] for setting in settings}


def _raise_if_limit_was_hit(stderr: bytes, memory_mb: int) -> None:
    """Detect the process and memory limits. The kernel enforces them, so only error messages show them."""
    if b"Cannot fork" in stderr or b"fork: Resource temporarily unavailable" in stderr:
        raise HostLimitExceeded(f"A shell command started more than {MAX_PROCESSES} processes at once.")
    if any(message in stderr.lower() for message in _OUT_OF_MEMORY):
        raise HostLimitExceeded.for_setting(
            f"A shell command needed more than {memory_mb} MB of memory", "memory_mb"
        )
