"""The Python half of package.lua, which finds and reads Lua modules."""

from posixpath import dirname, join

from workbench.host.fs.file_system import FileSystem
from workbench.host.fs.image import project_key
from workbench.host.fs.permissions import READ
from workbench.host.stub_suggestions import report_not_modelled, suggest_module_stub
from workbench.host.text import encode
from workbench.lua.stdlib.context import CallbackContext
from workbench.lua.stdlib.io_calls import c_string
from workbench.project.settings import PROJECT_ROOT


class PackageCalls:
    """Implements the file access for `require`, `dofile` and `package`."""

    CALLS = frozenset(
        {"source", "is_readable", "find_in_project", "stub", "unescape", "report_missing", "report_native"}
    )

    def __init__(self, context: CallbackContext) -> None:
        self._context = context
        self._found_unreadable_file = False  # In the search for the current module.

    def source(self, name: bytes) -> tuple[bytes, str]:
        """Return a file's content and its resolved path, which the debugger uses to identify the file."""
        files, path = self._file_system(), c_string(name)
        return files.read(path), files.real_path(path)

    def is_readable(self, name: bytes) -> bool:
        """Test a candidate of a module search. Lua treats a file that it may not read as missing."""
        files, path = self._file_system(), c_string(name)
        if files.unrestricted().find(path) is None:
            return False
        try:
            files.require(path, READ, "read")
        except OSError:
            self._found_unreadable_file = True
            return False
        return True

    def find_in_project(self, folder: bytes, file: bytes) -> str | None:
        """Find a module's file in the project, if the host lacks the folder that the script expects it in.

        The longest end of the folder's path that the project has is used. The script's own folder is last.
        """
        site_folder, files = c_string(folder), self._file_system().unrestricted()
        # A project with its own slurm.conf is the site's /etc/slurm, so a wrong path in it is a real mistake.
        is_in_project = f"{site_folder}/".startswith(f"{PROJECT_ROOT}/")
        if files.find(site_folder) or (is_in_project and not self._context.machines.has_generated_conf):
            return None
        names, place = site_folder.strip("/").split("/"), self._context.place()
        folders = [join(PROJECT_ROOT, *names[start:]) for start in range(len(names) + 1)]
        folders += [dirname(join(PROJECT_ROOT, place.file))] if place else []
        paths = (f"{candidate}/{c_string(file)}" for candidate in folders)
        return next((path for path in paths if self.is_readable(encode(path))), None)

    def _file_system(self) -> FileSystem:
        context = self._context
        place = context.place() if context.process.user.uid else None  # Only a refusal needs the line.
        return context.machines.files_for_process(context.process, place)

    def stub(self, name: bytes) -> str | None:
        """Begin the search for a module, and return the path of its stub if it has one."""
        self._found_unreadable_file = False
        file = self._context.shell.stubs.modules.get(c_string(name))
        return file and f"{PROJECT_ROOT}/{project_key(file)}"

    def unescape(self, escape: bytes) -> bytes | None:
        """Decode a JSON \\uXXXX escape or surrogate pair to UTF-8, for cjson.lua."""
        try:
            return bytes.fromhex(escape.decode().replace("\\u", "")).decode("utf-16-be").encode()
        except UnicodeError:
            return None

    def report_missing(self, name: bytes) -> None:
        if not self._found_unreadable_file:
            suggest_module_stub(self._context.sim, c_string(name), self._context.place())

    def report_native(self, path: bytes) -> None:
        message = f"{c_string(path)} was not loaded, because the workbench does not load native libraries."
        fix = "Load the library with `require`, and add a stub for it under `stubs.modules` in the scenario."
        report_not_modelled(self._context.sim, message, fix, self._context.place(), subject=c_string(path))
