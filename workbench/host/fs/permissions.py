"""Linux's permission checks for a user other than root, and the finding that explains a refusal."""

from stat import S_ISVTX
from typing import Literal, NamedTuple

from msgspec import Struct

from workbench.host.errors import failure
from workbench.host.fs.disk import Inode, PathParts, path_of
from workbench.host.users import UserDatabase
from workbench.project.settings import User
from workbench.sim import Sim
from workbench.trace.events import Place, ProblemFound
from workbench.util.problems import Problem, RuleId
from workbench.util.text import escape_invalid_utf8

READ, WRITE, EXECUTE = 4, 2, 1
_BIT_NAMES = {READ: "read", WRITE: "write", EXECUTE: "execute"}


class Attempt(NamedTuple):
    """An operation, in the words of a finding: the user may not `verb` `path`."""

    verb: str
    path: str


class PermissionChecker(Struct, frozen=True):
    """Decides what one user may do with a host's files. Each refusal raises OSError and records a finding."""

    sim: Sim
    host: str
    users: UserDatabase
    user: User
    place: Place | None = None
    is_silent: bool = False  # No finding is recorded, because the script only asks what it may do.

    def owns(self, node: Inode) -> bool:
        return self.users.owner(node.owner).uid == self.user.uid

    def is_member(self, group: str) -> bool:
        return self.users.gid_of(group) in self.users.groups_of(self.user).values()

    def granted(self, node: Inode) -> int:
        """Return the user's rwx bits. Only the first class that matches counts: owner, group or others."""
        if self.owns(node):
            return node.mode >> 6 & 7
        return (
            node.mode >> 3 & 7
            if self.is_member(self.users.group_of(node.owner, node.group))
            else node.mode & 7
        )

    def require(self, attempt: Attempt, parts: PathParts, node: Inode, bits: int) -> None:
        """Check the user's rwx bits on the inode at `parts`."""
        if missing := bits & ~self.granted(node):
            names = _BIT_NAMES | {EXECUTE: "search (x)"} if node.kind == "folder" else _BIT_NAMES
            needed = " and ".join(name for bit, name in names.items() if missing & bit)
            raise self.refusal("EACCES", attempt, parts, node, f"That needs {needed} permission on")

    def require_owner(self, attempt: Attempt, parts: PathParts, node: Inode) -> None:
        if not self.owns(node):
            raise self.refusal(
                "EPERM", attempt, parts, node, "That is allowed only for root and the owner of"
            )

    def require_sticky_owner(self, attempt: Attempt, parts: PathParts, node: Inode, folder: Inode) -> None:
        """Check that the folder's sticky bit does not protect this entry from the user."""
        if folder.mode & S_ISVTX and not self.owns(folder) and not self.owns(node):
            reason = f"{path_of(parts[:-1])} has the sticky bit, so the user would have to own"
            raise self.refusal("EPERM", attempt, parts, node, reason)

    def refusal(
        self, code: Literal["EACCES", "EPERM"], attempt: Attempt, parts: PathParts, node: Inode, reason: str
    ) -> OSError:
        """Record the finding and return the error. The path of `node` completes the sentence in `reason`."""
        error = failure(code)
        if self.is_silent:
            return error
        path, kind = path_of(parts), "folder" if node.kind == "folder" else "file"
        message = (
            f"The user {self.user.name} may not {attempt.verb} {attempt.path} on {self.host}, so the "
            f'operation failed with "{error.strerror}". {reason} the {kind} {path}, which has the owner '
            f"{node.owner}, the group {self.users.group_of(node.owner, node.group)} and the mode "
            f"{node.mode:04o}.{_describe_origin(node)}"
        )
        if node.created_at:
            fix = f"Give the {kind} a suitable owner or mode when it is created, or do this as another user."
        else:
            key = path.rstrip("/") + "/" * (kind == "folder")
            fix = (
                f"Use another path or user. If the {kind} has other permissions at your site, set `owner`, "
                f"`group` or `mode` for `{key}` under `stubs.files` in the scenario."
            )
        problem = Problem(
            RuleId.PERMISSION_DENIED,
            escape_invalid_utf8(message),
            file=self.place.file if self.place else None,
            line=self.place.line if self.place else None,
            fix=fix,
            severity="warning",
            call=self.sim.current.call,
            subject=escape_invalid_utf8(attempt.path),
        )
        self.sim.record(ProblemFound(problem))
        return error


def _describe_origin(node: Inode) -> str:
    text = ""
    if created := node.created_at:
        text += f" It was created at {created.file}:{created.line}."
    if (changed := node.permissions_set_at) and changed != created:
        text += f" Its owner or mode was last set at {changed.file}:{changed.line}."
    return text
