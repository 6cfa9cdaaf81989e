"""Moves the current process into new namespaces, and gives it a root file system of its own.

The new root is in memory. It shows the system's programs and libraries read-only, and nothing else of the
machine. The user ids inside belong to no account outside, so its root user has no rights on the machine.
"""

import ctypes
import errno
import os
import re
import resource
import socket
import struct
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fcntl import ioctl
from glob import glob

from workbench.host.jail.kernel_keys import KEY_SYSTEM_CALLS
from workbench.verify.real.protocol import SYSTEM_FOLDER, FileEntry

_CLONE_NEWUTS = 0x04000000
_ALL_NAMESPACES = 0x7E020000  # Mount, cgroup, host name, IPC, user, pid and network.
_MS_RDONLY, _MS_NOSUID, _MS_NODEV, _MS_NOEXEC, _MS_REMOUNT = 1, 2, 4, 8, 32
_MS_BIND, _MS_REC, _MS_PRIVATE = 1 << 12, 1 << 14, 1 << 18
_MNT_DETACH = 2
_PR_CAPBSET_DROP, _PR_SET_NO_NEW_PRIVS = 24, 38
# What the daemons need: CAP_CHOWN up to CAP_SETUID, CAP_NET_BIND_SERVICE and CAP_SYS_RESOURCE.
_KEPT_CAPABILITIES = (*range(8), 10, 24)
_SIOCSIFFLAGS, _SIOCSIFADDR, _IFF_UP = 0x8914, 0x8916, 1
_KEYCTL_JOIN_SESSION_KEYRING = 1

_SYSTEM_PATHS = (
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache",
    "/etc/protocols", "/etc/services",
)  # fmt: skip
_PREFIX_FOLDERS = ("bin", "sbin", "lib", "lib64", "libexec")
_DEVICES = ("null", "zero", "full", "random", "urandom")
_DEVICE_LINKS = {
    "fd": "/proc/self/fd",
    "stdin": "fd/0",
    "stdout": "fd/1",
    "stderr": "fd/2",
    "ptmx": "pts/ptmx",
}
_ROOT_SIZE = "2g"
_MAX_PROCESSES = 8192

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: str | int | None) -> None:
    values = [ctypes.c_ulong(a) if isinstance(a, int) else a and os.fsencode(a) for a in arguments]
    if getattr(_libc, function)(*values) < 0:
        number = ctypes.get_errno()
        paths = " ".join(argument for argument in arguments[:2] if isinstance(argument, str))
        raise OSError(number, f"{function} {paths}".rstrip() + f" failed: {os.strerror(number)}")


def _mount(source: str | None, target: str, flags: int, kind: str | None = None, options: str = "") -> None:
    _call("mount", source, target, kind, flags, options or None)


def create_namespaces() -> None:
    """Create the namespaces. The next child of this process is the first process of the pid namespace."""
    _call("unshare", _ALL_NAMESPACES)


def use_own_host_name(name: str) -> None:
    _call("unshare", _CLONE_NEWUTS)
    socket.sethostname(name)


def enter_new_root(prefix: str | None, files: Sequence[FileEntry]) -> None:
    """Become the namespace's root user, and replace the root file system with one that contains `files`."""
    links = {path: os.readlink(path) for path in _SYSTEM_PATHS if os.path.islink(path)}
    visible = [path for path in _SYSTEM_PATHS if path not in links and os.path.exists(path)]
    if prefix and not f"{prefix}/".startswith(("/usr/", "//")):
        visible += [path for name in _PREFIX_FOLDERS if os.path.isdir(path := f"{prefix}/{name}")]
    # The paths are opened first, because the new user may not be allowed to enter their parent folders.
    sources = {SYSTEM_FOLDER + path: os.open(path, os.O_PATH) for path in visible}
    sources |= {f"/dev/{name}": os.open(f"/dev/{name}", os.O_PATH) for name in _DEVICES}
    os.setgroups([])
    os.setresgid(0, 0, 0)
    os.setresuid(0, 0, 0)
    os.umask(0o022)
    _switch_root(sources)
    _make_read_only(SYSTEM_FOLDER)
    for path, target in links.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.symlink(target, path)
    added = [os.path.realpath(os.path.dirname(file.path)) + "/" for file in files]
    for path in visible:
        _show_system_path(path, set(added))
    for name, target in _DEVICE_LINKS.items():
        os.symlink(target, f"/dev/{name}")
    for file in files:
        _create(file)
    for path in visible:
        _mount(path, path, _MS_BIND | _MS_REC)
        _make_read_only(path)


def _switch_root(sources: dict[str, int]) -> None:
    _mount(None, "/", _MS_REC | _MS_PRIVATE)
    _mount("tmpfs", "/tmp", _MS_NOSUID, "tmpfs", f"mode=755,size={_ROOT_SIZE}")
    os.chdir("/tmp")
    for path, descriptor in sources.items():
        _bind(f"/proc/self/fd/{descriptor}", f".{path}")
        os.close(descriptor)
    for folder in ("proc", "sys", "dev/pts"):
        os.makedirs(folder)
    _mount("proc", "proc", _MS_NOSUID | _MS_NODEV | _MS_NOEXEC, "proc")
    _mount("sysfs", "sys", _MS_RDONLY | _MS_NOSUID | _MS_NODEV | _MS_NOEXEC, "sysfs")
    _mount("devpts", "dev/pts", _MS_NOSUID | _MS_NOEXEC, "devpts", "newinstance,ptmxmode=0666")
    _call("pivot_root", ".", ".")
    _call("umount2", ".", _MNT_DETACH)
    os.chdir("/")


def _bind(source: str, target: str) -> None:
    os.makedirs(target if os.path.isdir(source) else os.path.dirname(target), exist_ok=True)
    if not os.path.isdir(source):
        os.close(os.open(target, os.O_CREAT))
    _mount(source, target, _MS_BIND | _MS_REC)


def _make_read_only(folder: str) -> None:
    """Make every mount at or below a folder read-only."""
    with open("/proc/self/mountinfo", errors="surrogateescape") as table:
        escaped = [line.split(" ")[4] for line in table]
    for path in (re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path) for path in escaped):
        if f"{path}/".startswith(f"{folder}/"):
            kept = os.statvfs(path).f_flag & _MS_NOEXEC  # The kernel does not let a namespace clear it.
            _mount(None, path, _MS_REMOUNT | _MS_BIND | _MS_RDONLY | _MS_NOSUID | _MS_NODEV | kept)


def _show_system_path(path: str, added_to: Iterable[str]) -> None:
    """Show a path of the machine. A folder that gets more files is rebuilt from links to its entries."""
    if not any(folder.startswith(f"{path}/") for folder in added_to):
        _bind(SYSTEM_FOLDER + path, path)
        return
    os.makedirs(path, exist_ok=True)
    for entry in os.scandir(SYSTEM_FOLDER + path):
        if entry.is_dir(follow_symlinks=False):
            _show_system_path(f"{path}/{entry.name}", added_to)
        else:
            os.symlink(entry.path, f"{path}/{entry.name}")


def _create(file: FileEntry) -> None:
    os.makedirs(os.path.dirname(file.path), exist_ok=True)
    if file.kind == "folder":
        os.makedirs(file.path, exist_ok=True)
        if os.statvfs(file.path).f_flag & os.ST_RDONLY:
            return
    else:
        with suppress(FileNotFoundError):
            os.unlink(file.path)
        if file.kind == "link":
            os.symlink(os.fsdecode(file.content), file.path)
            return
        with open(file.path, "wb") as stream:
            stream.write(file.content)
    os.chown(file.path, file.uid, file.gid)
    os.chmod(file.path, file.mode)


def start_loopback_network() -> None:
    with socket.socket() as control:
        ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        # getaddrinfo() refuses IPv4 as long as 127.0.0.1 is the only address.
        address = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton("127.0.0.2"))
        ioctl(control, _SIOCSIFADDR, address)


def leave_session_keyring() -> None:
    """Give up the kernel keys of the user's login, such as Kerberos tickets. Namespaces do not hide them."""
    machine = os.uname().machine
    if machine not in KEY_SYSTEM_CALLS:
        raise OSError(errno.ENOTSUP, f"its processor type, {machine}, is not supported")
    try:
        _call("syscall", KEY_SYSTEM_CALLS[machine].keyctl, _KEYCTL_JOIN_SESSION_KEYRING, None)
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.EPERM):  # With these, no script can use keys either.
            raise


def restrict_children() -> None:
    """Keep the programs that this process starts from changing the mounts or the network."""
    with open("/proc/sys/user/max_user_namespaces", "w") as limit:
        limit.write("0")
    with open("/proc/sys/kernel/cap_last_cap") as last:
        for capability in range(int(last.read()) + 1):
            if capability not in _KEPT_CAPABILITIES:
                _call("prctl", _PR_CAPBSET_DROP, capability, 0, 0, 0)
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # The limit is already lower.
        resource.setrlimit(resource.RLIMIT_NPROC, (_MAX_PROCESSES, _MAX_PROCESSES))


def processes_on_host_of(pid: int) -> list[int]:
    """Return the processes that share a host name with one that called `use_own_host_name`."""
    host, found = os.readlink(f"/proc/{pid}/ns/uts"), []
    for link in glob("/proc/[0-9]*/ns/uts"):
        with suppress(OSError):  # The process has just ended.
            if os.readlink(link) == host:
                found.append(int(link.split("/")[2]))
    return found
