"""The Python half of posix.lua: files, users and time."""

from stat import filemode

from workbench.host.background import script_sleep
from workbench.host.fs.disk import TYPE_BITS
from workbench.host.fs.modes import changed_mode, is_valid_mode
from workbench.host.fs.permissions import EXECUTE, READ, WRITE
from workbench.host.stub_suggestions import report_not_modelled
from workbench.host.users import home_of
from workbench.lua.stdlib.context import CallbackContext
from workbench.lua.stdlib.io_calls import IoCalls, c_string
from workbench.sim import EPOCH, SECOND
from workbench.slurm.linux import ERROR_NUMBERS
from workbench.util.text import escape_invalid_utf8

# `posix.errno` contains these errors, which are the ones that a simulated call can return.
_ERROR_NAMES = (
    "EPERM ENOENT ESRCH EINTR EBADF ECHILD EAGAIN EACCES EBUSY EEXIST EXDEV ENOTDIR "
    "EISDIR EINVAL EMFILE ESPIPE EPIPE ENAMETOOLONG ENOTEMPTY ELOOP"
)
_MAX_SLEEP_S = 2**32


class PosixCalls:
    """Implements the luaposix functions, except those for pipes and processes."""

    CALLS = frozenset(
        {"unsupported", "errors", "sleep", "now", "identity", "user", "group", "setenv"}
        | {"stat", "dir", "mkdir", "remove", "umask", "access", "chmod", "chown"}
    )

    def __init__(self, context: CallbackContext, io: IoCalls) -> None:
        self._context, self._io = context, io

    def unsupported(self, feature: bytes) -> None:
        message = f"The workbench's built-in luaposix does not simulate {escape_invalid_utf8(feature)}."
        fix = "Add a stub for luaposix or the module that uses it under `stubs.modules` in the scenario."
        report_not_modelled(self._context.sim, message, fix, self._context.place())

    def errors(self) -> dict[str, int]:
        return {name: ERROR_NUMBERS[name] for name in _ERROR_NAMES.split()}

    def sleep(self, seconds: float) -> int:
        seconds = min(seconds, _MAX_SLEEP_S) if seconds > 0 else 0
        script_sleep(self._context.sim, round(seconds * SECOND), f"sleep {seconds:g}")
        return 0

    def now(self) -> tuple[int, int]:
        return divmod(EPOCH * SECOND + self._context.sim.now_us, SECOND)

    def identity(self) -> dict[str, int | str]:
        process = self._context.process
        user = process.user
        return {
            "pid": process.pid,
            "uid": user.uid,
            "gid": user.gid,
            "host": process.host,
            "cwd": process.cwd,
        }

    def user(self, key: bytes | int) -> dict[str, int | str] | None:
        user = self._context.machines.find_user(c_string(key) if isinstance(key, bytes) else key)
        if user is None:
            return None
        texts = {"pw_name": user.name, "pw_passwd": "x", "pw_gecos": user.name, "pw_shell": "/bin/bash"}
        return {**texts, "pw_uid": user.uid, "pw_gid": user.gid, "pw_dir": home_of(user)}

    def group(self, key: bytes | int) -> dict[str, object] | None:
        users = self._context.machines.users
        name = users.find_group(c_string(key) if isinstance(key, bytes) else key)
        return {"gr_name": name, "gr_gid": users.gids[name], "gr_mem": users.members(name)} if name else None

    def setenv(self, name: bytes, value: bytes | None) -> int:
        if value is None:
            self._context.process.env.pop(c_string(name), None)
        else:
            self._context.process.env[c_string(name)] = c_string(value)
        return 0

    def stat(self, path: bytes, follow: bool) -> dict[str, int | str]:
        node = self._io.file_system().stat(c_string(path), follow)
        users = self._context.machines.users
        mode = TYPE_BITS[node.kind] | node.mode
        times = {"atime": node.modified, "mtime": node.modified, "ctime": node.changed}
        return {
            **times,
            "mode": mode,
            "permissions": filemode(mode)[1:],
            "uid": users.owner(node.owner).uid,
            "gid": users.gid_of(users.group_of(node.owner, node.group)),
            "size": node.size,
        }

    def dir(self, path: bytes) -> list[str]:
        return [".", "..", *self._io.file_system().list_folder(c_string(path))]

    def mkdir(self, path: bytes, mode: int) -> int:
        self._io.file_system().make_folder(c_string(path), mode & 0o7777)
        return 0

    def remove(self, path: bytes, is_folder: bool) -> int:
        self._io.file_system().remove(c_string(path), is_folder=is_folder)
        return 0

    def access(self, path: bytes, letters: bytes) -> int:
        bits = sum(bit for letter, bit in ((b"r", READ), (b"w", WRITE), (b"x", EXECUTE)) if letter in letters)
        self._io.file_system().silent().require(c_string(path), bits, "access")
        return 0

    def chmod(self, name: bytes, mode: int | bytes) -> int | None:
        """Set a mode that is a number, or a text as for the chmod tool. Return nil if the text is invalid."""
        files, path = self._io.file_system(), c_string(name)
        if isinstance(mode, bytes):
            if not is_valid_mode(c_string(mode)):
                return None
            mode = changed_mode(c_string(mode), files.stat(path), umask=0)
        files.set_mode(path, int(mode) & 0o7777)
        return 0

    def chown(self, path: bytes, user: bytes | int, group: bytes | int) -> int:
        """Set the owner and group, by name or id. As in luaposix, -1 or an unknown name changes nothing."""
        users = self._context.machines.users
        if isinstance(user, bytes):
            owner = found.name if (found := users.find(c_string(user))) else None
        else:
            owner = users.owner(str(int(user))).name if user >= 0 else None
        if isinstance(group, bytes):
            group_name = users.find_group(c_string(group))
        else:
            group_name = users.find_group(int(group)) or str(int(group)) if group >= 0 else None
        self._io.file_system().set_owner(c_string(path), owner, group_name)
        return 0

    def umask(self, mask: int | None = None) -> int:
        previous = self._io.umask
        self._io.umask = previous if mask is None else mask & 0o777
        return previous
