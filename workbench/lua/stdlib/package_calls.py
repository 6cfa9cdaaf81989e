"""The Python half of package.lua: where Lua files come from."""

from workbench.host.fs.image import project_key
from workbench.host.stub_suggestions import report_not_modelled, suggest_module_stub
from workbench.lua.stdlib.context import CallbackContext
from workbench.lua.stdlib.io_calls import c_string
from workbench.project.settings import PROJECT_ROOT


class PackageCalls:
    """The functions behind `require`, `dofile` and `package`."""

    CALLS = frozenset({"source", "exists", "stub", "unescape", "report_missing", "report_native"})

    def __init__(self, context: CallbackContext) -> None:
        self._context = context

    def source(self, name: bytes) -> tuple[bytes, str]:
        """The text and the real path, by which the debugger knows the file."""
        files, path = self._context.machines.files_for_process(self._context.process), c_string(name)
        return files.read(path), files.real_path(path)

    def exists(self, name: bytes) -> bool:
        return (
            self._context.machines.files_for_process(self._context.process).find(c_string(name)) is not None
        )

    def stub(self, name: bytes) -> str | None:
        file = self._context.shell.stubs.modules.get(c_string(name))
        return file and f"{PROJECT_ROOT}/{project_key(file)}"

    def unescape(self, escape: bytes) -> bytes | None:
        """JSON's \\uXXXX, or a pair of them, as UTF-8."""
        try:
            return bytes.fromhex(escape.decode().replace("\\u", "")).decode("utf-16-be").encode()
        except UnicodeError:
            return None

    def report_missing(self, name: bytes) -> None:
        suggest_module_stub(self._context.sim, c_string(name), self._context.place())

    def report_native(self, path: bytes) -> None:
        message = f"The workbench loads no native code, so {c_string(path)} was not loaded."
        fix = "Load the library with require, and name a stand-in under stubs.modules in the scenario."
        report_not_modelled(self._context.sim, message, fix, self._context.place())
