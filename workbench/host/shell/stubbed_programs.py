"""Decides at which paths a file test finds a program that has only a stub, in both kinds of shell."""

from workbench.host.jail.allowed_tools import SYSTEM_FOLDERS
from workbench.host.shell.context import ShellContext

_STANDARD_FOLDERS = (*SYSTEM_FOLDERS, "/usr/local/bin", "/usr/local/sbin")
ASSUMED_LOCATION_FIX = "If the program is there, add its path under `stubs.files` with the mode 0755."


def is_stubbed_program(context: ShellContext, flag: str, path: str) -> bool:
    """Return whether a path has no file, but `test FLAG PATH` finds a program there because of a stub."""
    folder, _, name = path.rpartition("/")
    stubs = context.stubs
    has_stub = (stubs.has_program(path) if flag == "-x" else stubs.names_program(path)) or (
        folder.endswith(("/bin", "/sbin")) and stubs.names_program(name)
    )
    return bool(folder) and has_stub and not context.files.unrestricted().find(path)


def assumed_location(context: ShellContext, path: str) -> str | None:
    """Return a finding's message if a stubbed program's folder is neither standard nor named by its stub."""
    if path.rpartition("/")[0] in _STANDARD_FOLDERS or context.stubs.names_program(path, or_its_folder=True):
        return None
    return f"The simulation assumed that `{path}` exists, because a stub matches a part of that path."
