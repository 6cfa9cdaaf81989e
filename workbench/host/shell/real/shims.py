"""What a jail holds besides the host's files: the real tools, and shims for what the simulation answers."""

import re

from workbench.host.jail.allowed_tools import REAL_TOOLS, tool_name
from workbench.host.jail.bubblewrap import DEVICES, SUPPORT_FOLDER, Bubblewrap
from workbench.host.shell.command_search import commands_in
from workbench.host.shell.context import ShellContext
from workbench.host.text import decode, encode
from workbench.sim import EPOCH
from workbench.trace.journal import FileEffect

# The real ones would tell of this machine's clock, name and users, or wait in real time.
_SIMULATED = (
    "sleep timeout flock date find ls stat chown hostname uname id whoami groups getent sudo logger which"
)
_LINKS = {
    "/bin": "usr/bin",
    "/sbin": "usr/bin",
    "/usr/sbin": "bin",
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
}
_WORD = re.compile(r"[\w/.+-]+", re.ASCII)
_PROGRAM_PATH = re.compile("/(?:s?bin|libexec)/")
_LONGEST_SCRIPT = 200_000


class ShimLayout:
    """sh has no hook for a command that it cannot find, so each name that may be one gets a shim."""

    def __init__(self, context: ShellContext, system: Bubblewrap, line: str) -> None:
        self.reserved = {SUPPORT_FOLDER, "/proc", *DEVICES, *system.libraries}
        self.files: dict[str, FileEffect] = {}
        self._context = context
        texts = _with_scripts(context, line)
        self._text = "\n".join(texts)
        self._spelt_out: set[str] = set()
        for path, target in _LINKS.items():
            self._link(path, target)
        for name, target in system.tools.items():
            self._link(f"/usr/bin/{name}", target)
        for name in (*_SIMULATED.split(), *context.programs):
            self._shim(name)
        for name, command in (found for text in texts for found in commands_in(text)):
            is_there = tool_name(name) in system.tools or context.find_program(name)
            # A shim would be in the way of a data file that only looks like a command.
            is_program = "/" not in name or _PROGRAM_PATH.search(name)
            if context.stubs.matching([command]) or (is_program and not is_there):
                self._shim(name)
        # A tool may be called through a variable: TOOL=/opt/bin/tool.
        names = {*context.programs, *_WORD.findall(" ".join(stub.match for stub in context.stubs.commands))}
        for word in re.findall(r"=['\"]?([\w/.+-]+)", self._text, re.ASCII):
            is_named = word in names or word.rpartition("/")[2] in names
            if is_named and tool_name(word) not in REAL_TOOLS and not context.files.find(word):
                self._shim(word)

    def name_as_written(self, path: str) -> str:
        """A shim's name as the script wrote it."""
        return path if path in self._spelt_out else tool_name(path)

    def receives_input(self, name: str) -> bool:
        """Whether input is piped or redirected to it. If not, what it inherits is for a later command."""
        name = re.escape(name)
        return bool(re.search(rf"(?<!\|)\|\s*{name}\b|{name}\b[^\n;|&]*<", self._text))

    def _shim(self, name: str) -> None:
        if "/" not in tool_name(name):
            self._link(f"/usr/bin/{tool_name(name)}", f"{SUPPORT_FOLDER}/shim")
        elif name.startswith("/") and not {"", ".", ".."} & set(name[1:].split("/")):
            self._link(name, f"{SUPPORT_FOLDER}/shim")
        if "/" in name:
            self._spelt_out.add(name)

    def _link(self, path: str, target: str) -> None:
        folder = path
        while folder := folder.rpartition("/")[0]:
            self.files.setdefault(folder, FileEffect(folder, "folder", b"", 0o755, "root", EPOCH))
        node = self._context.files.find(path)
        if path in _LINKS or not (node and node.kind == "folder"):
            self.files[path] = FileEffect(path, "link", encode(target), 0o777, "root", EPOCH)


def _with_scripts(context: ShellContext, line: str) -> list[str]:
    """The line, and the host's shell scripts that it names, and those that they name."""
    scripts = {
        path.rpartition("/")[2]: node.content
        for path, node in context.files.disk.root.walk("/")
        if node.kind == "file" and (path.endswith(".sh") or re.match(rb"#!.*sh\b", node.content[:80]))
    }
    texts = [line]
    for text in texts:
        names = (word.rpartition("/")[2] for word in _WORD.findall(text))
        texts += [decode(bytes(scripts.pop(name)[:_LONGEST_SCRIPT])) for name in names if name in scripts]
    return texts
