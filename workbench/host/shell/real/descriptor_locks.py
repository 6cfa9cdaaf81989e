"""Makes the locks of `flock FD` in a real shell visible to the other commands of the simulation."""

from collections.abc import Sequence

from workbench.host.fs.disk import Inode
from workbench.host.shell.context import ShellContext
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.shell.wrappers import parse_flock


class DescriptorLocks:
    """The files that one real shell has locked through its file descriptors.

    The simulated lock is taken first, and then the real `flock` runs. The jail's own lock shows when the
    shell has closed the descriptor.
    """

    def __init__(self, context: ShellContext) -> None:
        self._context = context
        self.held: dict[str, Inode] = {}

    def acquire(self, path: str, args: Sequence[str]) -> int | None:
        """Return flock's exit status for a conflict, or None if the real `flock` must run.

        Raises NeedsRealShell for an option that is not simulated.
        """
        # The path comes from the jail. With `..` in it, `Jail.is_unlocked` might look outside the jail.
        if path in self.held or ".." in path.split("/") or {"-u", "--unlock"} & set(args):
            return None
        request, locks = parse_flock(list(args)), self._context.locks
        if len(request.operands) != 1:
            raise NeedsRealShell
        try:
            node = locks.inode_of(self._context.files.unrestricted(), path)
        except OSError:
            return None  # The file was removed, so no other command can lock it.
        if not locks.acquire(node, request.timeout_us):
            return request.conflict_status
        self.held[path] = node
        return None

    def release(self, paths: Sequence[str]) -> None:
        for path in paths:
            if node := self.held.pop(path, None):
                self._context.locks.release(node)
