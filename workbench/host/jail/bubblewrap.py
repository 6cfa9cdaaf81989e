"""Finds bubblewrap, and the programs and libraries of the user's computer that the jail needs."""

import ctypes
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from msgspec import Struct

from workbench.host.jail.allowed_tools import PROGRAM_FOLDERS, REAL_TOOLS, SLURM_PROGRAMS
from workbench.host.jail.kernel_keys import KEY_SYSTEM_CALLS, seccomp_filter

SUPPORT_FOLDER = "/.workbench"  # The folder in the jail that holds the real programs and the shims' files.
NOBODY = 65534
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_LIBRARIES = (
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share/perl",
    "/usr/share/perl5",
    "/etc/ld.so.cache",
)
_ISOLATION = ("--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--cap-drop", "ALL")


class JailUnavailable(Exception):
    """The jail cannot be started. The message is a sentence that gives the reason."""


class Bubblewrap(Struct, frozen=True):
    """The installed bubblewrap, with the tools and libraries to mount in a jail."""

    executable: str
    usage: str  # The output of --help, which shows the options that this version supports.
    tools: Mapping[str, str]  # The path of each real tool inside the jail.
    libraries: tuple[str, ...]
    seccomp_filter: bytes
    hostname: str = "jail"

    def command(self, size: int, info_fd: int, filter_fd: int) -> list[str]:
        """Return the command that starts an idle shell, whose root is an empty tmpfs of `size` bytes."""
        words = [self.executable, *_ISOLATION, "--hostname", self.hostname, "--info-fd", str(info_fd)]
        words += ["--uid", "1000", "--gid", "1000", "--seccomp", str(filter_fd)]
        if "--disable-userns" in self.usage:
            words.append("--disable-userns")
        if "--size" in self.usage:
            words += ["--size", str(size)]
        words += ["--tmpfs", "/", "--proc", "/proc", "--chdir", "/"]
        for path in self.libraries:
            words += (
                ["--symlink", os.readlink(path), path] if os.path.islink(path) else ["--ro-bind", path, path]
            )
        for folder in PROGRAM_FOLDERS:
            if os.path.isdir(folder) and not os.path.islink(folder):
                words += ["--ro-bind", folder, SUPPORT_FOLDER + folder]
                words += _hide_slurm_programs(folder)
        for path in DEVICES:
            words += ["--dev-bind", path, path]
        return [*words, self.tools["sh"]]


def _hide_slurm_programs(folder: str) -> Iterator[str]:
    """Yield the options that cover Slurm's programs in a mounted folder, so that no path can run them.

    Mounting only the allowed tools instead would make each jail take more than twice as long to start.
    """
    for name in SLURM_PROGRAMS:
        path = os.path.realpath(f"{folder}/{name}")
        if os.path.dirname(path) == folder and os.path.isfile(path):
            yield from ("--ro-bind", "/dev/null", SUPPORT_FOLDER + path)


def find_bubblewrap() -> Bubblewrap:
    if sys.platform != "linux":
        raise JailUnavailable("The sandbox for real shells works only on Linux.")
    machine = os.uname().machine
    if machine not in KEY_SYSTEM_CALLS:
        raise JailUnavailable(f"The sandbox for real shells does not support the processor type {machine}.")
    bubblewrap = shutil.which("bwrap")
    if bubblewrap is None:
        raise JailUnavailable("bubblewrap is not installed.")
    tools = {}
    for name in sorted(REAL_TOOLS):
        if path := shutil.which(name, path=os.pathsep.join(PROGRAM_FOLDERS)):
            path = os.path.realpath(path)
            tools[name] = SUPPORT_FOLDER + path if os.path.dirname(path) in PROGRAM_FOLDERS else path
    if not tools.keys() >= {"sh", "cat", "mkfifo", "readlink"}:
        raise JailUnavailable("sh or coreutils is missing from /usr/bin and /bin.")
    usage = subprocess.run([bubblewrap, "--help"], capture_output=True, text=True, timeout=10).stdout
    libraries = tuple(filter(os.path.exists, _LIBRARIES))
    return Bubblewrap(bubblewrap, usage, tools, libraries, seccomp_filter(KEY_SYSTEM_CALLS[machine]))


@contextmanager
def as_jail_owner() -> Iterator[None]:
    """Access files as the user who owns the jail.

    Root runs the jail as the unprivileged user `nobody`, and only that user can create files in it.
    """
    if os.geteuid() != 0:
        yield
        return
    libc = ctypes.CDLL(None)
    gid, uid = libc.setfsgid(NOBODY), libc.setfsuid(NOBODY)
    try:
        yield
    finally:
        libc.setfsuid(uid)
        libc.setfsgid(gid)
