"""Applies the redirections of a command in the built-in shell."""

from collections.abc import Sequence

from msgspec import Struct

from workbench.host.errors import is_failure
from workbench.host.fs.disk import Inode
from workbench.host.fs.file_system import FileSystem
from workbench.host.fs.permissions import READ
from workbench.host.shell.context import Output, ShellContext, discard_output
from workbench.host.shell.expansion import expand, expand_text
from workbench.host.shell.syntax import Redirection


class FileOutput(Struct):
    """An output stream that a redirection has opened. It always writes at the end of its file."""

    files: FileSystem
    path: str
    node: Inode
    appends: bool

    def __call__(self, data: bytes) -> None:
        self.files.write_at(self.path, self.node, len(self.node.content), data)


def redirect(context: ShellContext, redirection: Redirection) -> int:
    """Apply a redirection and return 0. If it fails, print the shell's error and return its status."""
    target = expand_text(redirection.target, context.variable)
    if context.is_bash and expand(redirection.target, context.variable, context.files) != [target]:
        context.report(
            f"The file name `{target}` in a redirection is empty, or contains a space or a pattern. "
            "It was used as it is, but bash may expand it or reject it as an ambiguous redirect.",
            "Put the file name in double quotes.",
        )
    try:
        if redirection.operator == "<":
            context.stdin = _read_input(context, target)
        elif redirection.fd == 1:
            context.out = _open_output(context, redirection.operator, target)
        else:
            context.err = _open_output(context, redirection.operator, target)
    except OSError as error:
        return _print_error(context, redirection, target, error)
    return 0


def report_output_used_as_input(context: ShellContext, words: Sequence[str]) -> None:
    """Report a real tool that is given its own output file. The file gets that output only at the end."""
    for stream in (context.out, context.err):
        if isinstance(stream, FileOutput) and stream.node in map(context.files.find, words[1:]):
            context.report(
                f"`{words[0]}` is given `{stream.path}`, which also receives its output. "
                "The result may differ on a real host.",
                "Redirect the output to another file.",
            )
            return


def _read_input(context: ShellContext, target: str) -> bytes:
    if context.files.require(target, READ, "read").kind != "folder":
        return context.files.read(target)
    context.report(
        f"The input `{target}` is a folder. A real command fails if it reads it. Here it is empty.",
        "Redirect the input from a file.",
    )
    return b""


def _open_output(context: ShellContext, operator: str, target: str) -> Output:
    if operator == ">&":
        return context.out if target == "1" else context.err
    appends = operator == ">>"
    if target in ("/dev/stdout", "/dev/stderr"):
        stream = context.out if target == "/dev/stdout" else context.err
        if not isinstance(stream, FileOutput):
            return stream
        target = stream.path  # Linux opens the stream's file a second time.
    path, node = context.files.open_to_write(target, truncate=not appends)
    if node.kind == "device":
        if node.content == b"full":
            context.report(
                "Output to /dev/full succeeded here, but it fails on a real host.",
                "Write `>/dev/full` literally.",
            )
        return discard_output
    for stream in (context.out, context.err):
        if isinstance(stream, FileOutput) and stream.node is node:
            if not (appends and stream.appends):
                context.report(
                    f"`{target}` is opened twice for output. On a real host, the two outputs overwrite "
                    "each other. Here, one is written after the other.",
                    "Write `>FILE 2>&1` to send both outputs to one file.",
                )
            return stream
    return FileOutput(context.files, path, node, appends)


def _print_error(context: ShellContext, redirection: Redirection, target: str, error: OSError) -> int:
    if context.is_bash:
        return context.print_shell_error(f"{target}: {error.strerror}", 1)
    verb, missing = (
        ("open", "No such file") if redirection.operator == "<" else ("create", "Directory nonexistent")
    )
    is_missing = is_failure(error, "ENOENT") or is_failure(error, "ENOTDIR")
    return context.print_shell_error(
        f"cannot {verb} {target}: {missing if is_missing else error.strerror}", 2
    )
