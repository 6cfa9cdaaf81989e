"""The Python half of package.lua: where Lua files come from."""

from workbench.host.image import project_key
from workbench.host.offers import offer_module_stub, report_not_modelled
from workbench.lua.machine.files import c_string
from workbench.lua.port import Port
from workbench.project.settings import PROJECT_ROOT


class ModuleCalls:
    CALLS = frozenset({"source", "exists", "stub", "unescape", "missing", "native"})

    def __init__(self, port: Port) -> None:
        self._port = port

    def source(self, name: bytes) -> tuple[bytes, str]:
        """The text and the real path, by which the debugger knows the file."""
        files, path = self._port.machines.files_of(self._port.process), c_string(name)
        return files.read(path), files.real_path(path)

    def exists(self, name: bytes) -> bool:
        return self._port.machines.files_of(self._port.process).find(c_string(name)) is not None

    def stub(self, name: bytes) -> str | None:
        file = self._port.shell.stubs.modules.get(c_string(name))
        return file and f"{PROJECT_ROOT}/{project_key(file)}"

    def unescape(self, escape: bytes) -> bytes | None:
        """JSON's \\uXXXX, or a pair of them, as UTF-8."""
        try:
            return bytes.fromhex(escape.decode().replace("\\u", "")).decode("utf-16-be").encode()
        except UnicodeError:
            return None

    def missing(self, name: bytes) -> None:
        offer_module_stub(self._port.sim, c_string(name), self._port.place())

    def native(self, path: bytes) -> None:
        message = f"The workbench loads no native code, so {c_string(path)} was not loaded."
        fix = "Load the library with require, and name a stand-in under stubs.modules in the scenario."
        report_not_modelled(self._port.sim, message, fix, self._port.place())
