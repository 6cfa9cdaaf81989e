"""Chooses the links that a jail has besides the host's files: real tools, and shims for simulated ones."""

import re

from workbench.host.jail.allowed_tools import REAL_TOOLS, SIMULATED_TOOLS, tool_name
from workbench.host.jail.bubblewrap import DEVICES, SUPPORT_FOLDER, Bubblewrap
from workbench.host.shell.command_search import commands_in
from workbench.host.shell.context import ShellContext
from workbench.host.shell.stubbed_programs import is_stubbed_program
from workbench.host.text import decode, encode
from workbench.sim import EPOCH
from workbench.trace.journal import FileEffect

# These get a shim so that a use whose result differs in the jail is reported (see differences.py).
_CHECKED = "cp install ln mkfifo"
# In the jail one user owns every file, so the real versions would ignore ownership and the sticky
# bit.
_SIMULATED_UNLESS_ROOT = "mv rm rmdir"
_LINKS = {
    "/bin": "usr/bin",
    "/sbin": "usr/sbin",
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
}
_WORD = re.compile(r"[\w/.+-]+", re.ASCII)
_LOOKED_UP = re.compile(r"""\b(?:command +-[vV]|type|hash) +['"]?([\w/.+-]+)""", re.ASCII)
_TESTED_PATH = re.compile(
    r"""(?:\btest|\[|\s-[ao]|&&|\|\|) +(?:! +)?(-[efx]) +['"]?(/[\w/.+-]+)(?=['"]?(?:[\s;&|)`]|$))""",
    re.ASCII,
)
_PROGRAM_PATH = re.compile("/(?:s?bin|libexec)/")
_MAX_SCRIPT_BYTES = 200_000


class ShimLayout:
    """The extra files of one jail.

    sh cannot call back when it does not find a command, so every name that may be one gets a shim in advance.
    """

    def __init__(self, context: ShellContext, bubblewrap: Bubblewrap, line: str) -> None:
        self.reserved = {SUPPORT_FOLDER, "/proc", *DEVICES, *bubblewrap.libraries}
        self.files: dict[str, FileEffect] = {}
        self._context = context
        texts = line_and_scripts(context, line)
        self._text = "\n".join(texts)
        self._full_paths: set[str] = set()
        for path in bubblewrap.libraries:
            self._add_parent_folders(path)
        for path, target in _LINKS.items():
            self._add_link(path, target)
        for name, target in bubblewrap.tools.items():
            self._add_link(f"/usr/bin/{name}", target)
        for name in (*SIMULATED_TOOLS, *_CHECKED.split(), *context.programs):
            self._add_shim(name)
        for name in _SIMULATED_UNLESS_ROOT.split() if context.files.checker else ():
            self._add_shim(name)
        for name, command in (found for text in texts for found in commands_in(text)):
            exists = tool_name(name) in bubblewrap.tools or context.find_program(name)
            # A path that only looks like a command may be a data file, which a shim must not replace.
            is_program = "/" not in name or _PROGRAM_PATH.search(name)
            if context.stubs.matching([command]) or (is_program and not exists):
                self._add_shim(name)
            elif "/" in name:
                self._full_paths.add(name)
        for name in _LOOKED_UP.findall(self._text):
            if context.stubs.has_program(name):
                self._add_shim(name)
        for path in tested_stub_paths(context, self._text):
            self._add_shim(path)
        # A tool may be called through a variable: TOOL=/opt/bin/tool.
        names = {*context.programs, *_WORD.findall(" ".join(stub.match for stub in context.stubs.commands))}
        for word in re.findall(r"=['\"]?([\w/.+-]+)", self._text, re.ASCII):
            is_named = word in names or word.rpartition("/")[2] in names
            if is_named and tool_name(word) not in REAL_TOOLS and not context.files.find(word):
                self._add_shim(word)

    @property
    def reads_bash_user_id(self) -> bool:
        uses_bash = self._context.is_bash or "bash" in self._text
        return uses_bash and bool(re.search(r"\bE?UID\b", self._text))

    def name_as_written(self, path: str) -> str:
        """Return a shim's name as the script wrote it, with or without its folder."""
        return path if path in self._full_paths else tool_name(path)

    def receives_input(self, name: str) -> bool:
        """Return whether input is piped or redirected to the command.

        Otherwise its shim must not read standard input, which may be meant for a later command.
        """
        name = re.escape(name)
        return bool(re.search(rf"(?<!\|)\|\s*{name}\b|{name}\b[^\n;|&]*<", self._text))

    def _add_shim(self, name: str) -> None:
        if "/" not in tool_name(name):
            self._add_link(f"/usr/bin/{tool_name(name)}", f"{SUPPORT_FOLDER}/shim")
            if name.startswith(("/sbin/", "/usr/sbin/")):
                self._add_link(f"/usr/sbin/{tool_name(name)}", f"{SUPPORT_FOLDER}/shim")
        elif name.startswith("/") and not {"", ".", ".."} & set(name[1:].split("/")):
            self._add_link(name, f"{SUPPORT_FOLDER}/shim")
        if "/" in name:
            self._full_paths.add(name)

    def _add_parent_folders(self, path: str) -> None:
        folder = path
        while folder := folder.rpartition("/")[0]:
            self.files.setdefault(folder, FileEffect(folder, "folder", b"", 0o755, "root", EPOCH))

    def _add_link(self, path: str, target: str) -> None:
        self._add_parent_folders(path)
        node = self._context.files.unrestricted().find(path)
        if path in _LINKS or not (node and node.kind == "folder"):
            self.files[path] = FileEffect(path, "link", encode(target), 0o777, "root", EPOCH)


def tested_stub_paths(context: ShellContext, text: str) -> list[str]:
    """Return the paths of the stubbed programs that a shell text looks for with `test` or `[`."""
    return [path for flag, path in _TESTED_PATH.findall(text) if is_stubbed_program(context, flag, path)]


def line_and_scripts(context: ShellContext, line: str) -> list[str]:
    """Return the line, and the text of every shell script on the host that it names, recursively."""
    scripts = {
        path.rpartition("/")[2]: node.content
        for path, node in context.files.disk.root.walk("/")
        if node.kind == "file" and (path.endswith(".sh") or re.match(rb"#!.*sh\b", node.content[:80]))
    }
    texts = [line]
    for text in texts:
        names = (word.rpartition("/")[2] for word in _WORD.findall(text))
        texts += [decode(bytes(scripts.pop(name)[:_MAX_SCRIPT_BYTES])) for name in names if name in scripts]
    return texts
