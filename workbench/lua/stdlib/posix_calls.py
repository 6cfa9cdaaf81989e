"""The Python half of posix.lua and lfs.lua: files, users and time."""

import re
from stat import filemode
from zlib import crc32

from workbench.host.background import script_sleep
from workbench.host.errors import failure
from workbench.host.fs.disk import TYPE_BITS, Inode, path_of
from workbench.host.fs.modes import changed_mode
from workbench.host.fs.permissions import EXECUTE, READ, WRITE
from workbench.host.shell.expansion import UNSUPPORTED_GLOB, expand_glob
from workbench.host.shell.syntax import WordPart
from workbench.host.strftime import strftime
from workbench.host.stub_suggestions import report_not_modelled
from workbench.host.text import encode
from workbench.host.users import LOGIN_SHELL, home_of
from workbench.lua.stdlib.context import CallbackContext
from workbench.lua.stdlib.io_calls import IoCalls, c_string
from workbench.sim import EPOCH, SECOND
from workbench.slurm.linux import ERROR_NUMBERS, error_text
from workbench.util.text import escape_invalid_utf8

# `posix.errno` contains these errors, which are the ones that a simulated call can return.
_ERROR_NAMES = (
    "EPERM ENOENT ESRCH EINTR EBADF ECHILD EAGAIN EACCES EBUSY EEXIST EXDEV ENOTDIR "
    "EISDIR EINVAL EMFILE ESPIPE EPIPE ENAMETOOLONG ENOTEMPTY ELOOP ENOSPC"
)
_MAX_SLEEP_S = 2**32
_UPTIME_AT_START_S = 3600
_BLOCK_BYTES = 4096
# luaposix leaves the time zone of its `struct tm` undefined, so %z and %Z are not among these.
_STRFTIME_FORMAT = re.compile(rb"(?:[^%]|%[a-yA-DF-NP-Y%]|%-[deHIjklmMSy])*")
_STRFTIME_BUFFER_BYTES = 256
_VERSION_FIX = """To see your cluster's version, run `lua -e 'print(require("posix").version)'` there."""


def report_unsupported(context: CallbackContext, feature: str) -> None:
    message = f"The workbench's built-in modules do not simulate {feature}."
    fix = "Add a stub for this module or the module that uses it under `stubs.modules` in the scenario."
    report_not_modelled(context.sim, message, fix, context.place(), feature)


class PosixCalls:
    """Implements the luaposix functions, except those for pipes and processes."""

    CALLS = frozenset(
        {"unsupported", "errors", "sleep", "now", "identity", "user", "group", "setenv"}
        | {"stat", "dir", "mkdir", "remove", "umask", "access", "chmod", "chown"}
        | {"describe_error", "strftime", "environment", "groups", "allow_permissions"}
        | {"readlink", "realpath", "symlink", "glob", "set_mtime", "version_difference"}
    )

    def __init__(self, context: CallbackContext, io: IoCalls) -> None:
        self._context, self._io = context, io

    def unsupported(self, feature: bytes) -> None:
        report_unsupported(self._context, escape_invalid_utf8(feature))

    def version_difference(self, explanation: bytes, failed_name: bytes | None = None) -> None:
        message = f"The result depends on the version of luaposix. {escape_invalid_utf8(explanation)}"
        subject = f"{escape_invalid_utf8(failed_name)} as in newer luaposix versions" if failed_name else ""
        report_not_modelled(self._context.sim, message, _VERSION_FIX, self._context.place(), subject)

    def describe_error(self, number: int | None) -> tuple[str, int]:
        """Return the text and number of an error, which by default is that of the last failed call."""
        number = self._io.errno if number is None else int(number)
        if number is None:
            self.unsupported(b"the value of errno before any call has failed")
        return error_text(number) if number else "Success", number or 0

    def strftime(self, template: bytes, timestamp: int) -> bytes:
        try:
            text = encode(strftime(c_string(template), int(timestamp)))
        except (ValueError, OverflowError, OSError):
            text = None
        if text is None or len(text) >= _STRFTIME_BUFFER_BYTES or not _STRFTIME_FORMAT.fullmatch(template):
            self.unsupported(b"the format " + template + b" of posix.strftime")
        return template if text is None else text

    def environment(self) -> dict[str, str]:
        return self._context.machines.environment(self._context.process)

    def groups(self) -> list[int]:
        return sorted(self._context.machines.users.groups_of(self._context.process.user).values())

    def errors(self) -> dict[str, int]:
        return {name: ERROR_NUMBERS[name] for name in _ERROR_NAMES.split()}

    def sleep(self, seconds: float) -> int:
        seconds = min(seconds, _MAX_SLEEP_S) if seconds > 0 else 0
        script_sleep(self._context.sim, round(seconds * SECOND), f"sleep {seconds:g}")
        return 0

    def now(self, is_monotonic: bool = False) -> tuple[int, int]:
        return divmod(
            (_UPTIME_AT_START_S if is_monotonic else EPOCH) * SECOND + self._context.sim.now_us, SECOND
        )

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
        if user is None or (isinstance(key, bytes) and user.name != c_string(key)):
            return None
        texts = {"pw_name": user.name, "pw_passwd": "x", "pw_shell": LOGIN_SHELL}
        return {**texts, "pw_uid": user.uid, "pw_gid": user.gid, "pw_dir": home_of(user)}

    def group(self, key: bytes | int) -> dict[str, object] | None:
        users = self._context.machines.users
        name = users.find_group(c_string(key) if isinstance(key, bytes) else key)
        if name is None or (isinstance(key, bytes) and name != c_string(key)):
            return None
        return {"gr_name": name, "gr_gid": users.gids[name], "gr_mem": users.members(name)}

    def setenv(self, name: bytes, value: bytes | None) -> int:
        if value is None:
            self._context.process.env.pop(c_string(name), None)
            if c_string(name) in self.environment():
                self.unsupported(b"the removal of the default environment variable " + name)
        elif not name or b"=" in name:
            raise failure("EINVAL")
        else:
            self._context.process.env[c_string(name)] = c_string(value)
        return 0

    def stat(self, path: bytes, follow: bool) -> dict[str, int | str]:
        parts, node = self._io.file_system().locate_existing(c_string(path), follow)
        users = self._context.machines.users
        mode = TYPE_BITS[node.kind] | node.mode
        subfolders = sum(child.kind == "folder" for child in node.children.values())
        times = {"atime": node.modified, "mtime": node.modified, "ctime": node.changed}
        return {
            **times,
            "mode": mode,
            "permissions": filemode(mode)[1:],
            "uid": users.owner(node.owner).uid,
            "gid": users.gid_of(users.group_of(node.owner, node.group)),
            "size": node.size,
            "nlink": 2 + subfolders if node.kind == "folder" else 1,
            "ino": crc32(encode(path_of(parts))),
            "dev": 1,
            "rdev": 0,
            "blksize": _BLOCK_BYTES,
            "blocks": 0 if node.kind == "link" else -(-node.size // _BLOCK_BYTES) * 8,
        }

    def readlink(self, path: bytes) -> bytes:
        node = self._io.file_system().stat(c_string(path), follow=False)
        if node.kind != "link":
            raise failure("EINVAL")
        return bytes(node.content)

    def realpath(self, path: bytes) -> str:
        return path_of(self._io.file_system().locate_existing(c_string(path))[0])

    def symlink(self, target: bytes, path: bytes) -> int:
        self._io.file_system().make_link(c_string(target), c_string(path))
        return 0

    def glob(self, pattern: bytes) -> list[str]:
        files = self._io.file_system()
        if b"\\" in pattern or UNSUPPORTED_GLOB.search(c_string(pattern)):
            self.unsupported(b"the pattern " + pattern + b" of posix.glob")
        paths = expand_glob(files, [WordPart(c_string(pattern), quoted=False)])
        files.stat(paths[0], follow=False)  # Without a match, this is the pattern itself.
        return paths

    def set_mtime(self, path: bytes, timestamp: int | None) -> int:
        self._io.file_system().set_mtime(c_string(path), None if timestamp is None else int(timestamp))
        return 0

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

    def chmod(self, name: bytes, mode: int | bytes) -> int:
        """Set a mode that is a number, or a text as for the chmod tool. A text clears the special bits."""
        files, path = self._io.file_system(), c_string(name)
        if isinstance(mode, bytes):
            mode = changed_mode(c_string(mode), files.stat(path), umask=0) & 0o777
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

    def allow_permissions(self, text: bytes | None) -> str:
        """Change the permissions that the umask allows, and return them."""
        if text is not None:
            allowed = Inode("file", ~self._io.umask & 0o777)
            self._io.umask = ~changed_mode(c_string(text), allowed, umask=0) & 0o777
        return filemode(~self._io.umask & 0o777)[1:]

    def umask(self, mask: int | None = None) -> int:
        previous = self._io.umask
        self._io.umask = previous if mask is None else mask & 0o777
        return previous
