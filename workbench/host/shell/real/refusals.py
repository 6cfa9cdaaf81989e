"""Finds out from the error messages of real tools which file the jail refused to them."""

import re
from collections.abc import Iterable
from itertools import islice
from posixpath import dirname

from workbench.host.fs.file_system import FileSystem
from workbench.host.fs.permissions import EXECUTE, READ, WRITE
from workbench.host.text import decode

_MAX_MESSAGES = 20
_MAX_MESSAGE_BYTES = 1000
# A tool either quotes the path, or puts it directly before the error's text.
_PATH = re.compile(r"""['"`]([^'"`]+)['"]|([^\s'"]+)(?:: | \()Permission denied""")
_SHELL_COMMAND = re.compile(r"\S+: (?:line )?\d+: \S+: Permission denied")


def report_refusals(files: FileSystem, error_lines: Iterable[bytes]) -> None:
    """Repeat the check that each "Permission denied" is about, so that it gives a finding."""
    lines = (decode(line[:_MAX_MESSAGE_BYTES]) for line in error_lines if b"Permission denied" in line)
    for line in islice(lines, _MAX_MESSAGES):
        try:
            for quoted, bare in _PATH.findall(line):
                _check_access(files, quoted or bare, line)
        except OSError:
            continue  # The first refusal explains the message.


def _check_access(files: FileSystem, path: str, line: str) -> None:
    everything = files.unrestricted()
    node = everything.find(path)
    if node is None:
        # A name without a folder may be in any folder that the shell had changed to.
        if "/" in path and everything.find(dirname(path)):
            files.require(dirname(path), WRITE | EXECUTE, "create a file in")
        return
    if _SHELL_COMMAND.fullmatch(line) and node.mode & 0o111:
        files.require(path, EXECUTE, "execute")
    if "cannot create" not in line:
        files.require(path, READ, "read")
    files.require(path, WRITE, "write")
