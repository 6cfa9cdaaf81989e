"""The Python half of package.lua, which finds and reads Lua modules."""

from workbench.host.fs.image import project_key
from workbench.host.stub_suggestions import report_not_modelled, suggest_module_stub
from workbench.lua.stdlib.context import CallbackContext
from workbench.lua.stdlib.io_calls import c_string
from workbench.project.settings import PROJECT_ROOT


class PackageCalls:
    """Implements the file access for `require`, `dofile` and `package`."""

    CALLS = frozenset({"source", "exists", "stub", "unescape", "report_missing", "report_native"})

    def __init__(self, context: CallbackContext) -> None:
        self._context = context

    def source(self, name: bytes) -> tuple[bytes, str]:
        """Return a file's content and its resolved path, which the debugger uses to identify the file."""
        files, path = self._context.machines.files_for_process(self._context.process), c_string(name)
        return files.read(path), files.real_path(path)

    def exists(self, name: bytes) -> bool:
        files = self._context.machines.files_for_process(self._context.process)
        return files.find(c_string(name)) is not None

    def stub(self, name: bytes) -> str | None:
        file = self._context.shell.stubs.modules.get(c_string(name))
        return file and f"{PROJECT_ROOT}/{project_key(file)}"

    def unescape(self, escape: bytes) -> bytes | None:
        """Decode a JSON \\uXXXX escape or surrogate pair to UTF-8, for cjson.lua."""
        try:
            return bytes.fromhex(escape.decode().replace("\\u", "")).decode("utf-16-be").encode()
        except UnicodeError:
            return None

    def report_missing(self, name: bytes) -> None:
        suggest_module_stub(self._context.sim, c_string(name), self._context.place())

    def report_native(self, path: bytes) -> None:
        message = f"{c_string(path)} was not loaded, because the workbench does not load native libraries."
        fix = "Load the library with `require`, and add a stub for it under `stubs.modules` in the scenario."
        report_not_modelled(self._context.sim, message, fix, self._context.place())
