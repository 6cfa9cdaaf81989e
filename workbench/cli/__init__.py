"""The command line. Each command is in its own module, which is imported only when it is needed."""

import codecs
import gc
import glob
import os
import signal
import sys
from contextlib import suppress
from difflib import get_close_matches
from importlib import import_module
from typing import NoReturn

import click
from click.shell_completion import CompletionItem

from workbench import __version__
from workbench.cli.output.terminal import report_error
from workbench.cli.signals import Terminated, discard_output, discard_output_after_timeout
from workbench.util.problems import BadInput

PROGRAM = "slurm-workbench"
COMPLETE_VARIABLE = "_SLURM_WORKBENCH_COMPLETE"
COMMANDS = {
    "open": "workbench.cli.subcommands.open_window",
    "run": "workbench.cli.subcommands.run",
    "check": "workbench.cli.subcommands.check",
    "verify": "workbench.cli.subcommands.verify",
    "lint": "workbench.cli.subcommands.lint",
    "upgrade": "workbench.cli.subcommands.upgrade",
    "explore": "workbench.cli.subcommands.explore",
    "import": "workbench.cli.subcommands.import_site",
    "impact": "workbench.cli.subcommands.impact",
    "trace": "workbench.cli.subcommands.trace",
    "new": "workbench.cli.subcommands.new",
    "doctor": "workbench.cli.subcommands.doctor",
    "completion": "workbench.cli.subcommands.completion",
}


class _LazyGroup(click.Group):
    """Imports each subcommand on demand, and makes `open` the default command."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(COMMANDS[cmd_name]).command if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Insert `open` if there are no arguments, or if the first one is a path."""
        if ctx.resilient_parsing or (args and (args[0] in COMMANDS or args[0].startswith("-"))):
            return super().parse_args(ctx, args)
        if args and args[0].isalpha() and not os.path.lexists(args[0]):
            suggestion = "".join(
                f" Did you mean '{name}'?" for name in get_close_matches(args[0], COMMANDS, 1)
            )
            ctx.fail(f"There is no command, file or folder '{args[0]}'.{suggestion}")
        return super().parse_args(ctx, ["open", *args])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """Complete the first argument, which is a command or a path."""
        commands = super().shell_complete(ctx, incomplete)
        if incomplete.startswith("-"):
            return commands
        if not any(name.startswith(incomplete) for name in COMMANDS):
            return [CompletionItem(incomplete, type="file")]
        # Bash completes paths itself only if there is no other candidate, so they are listed here.
        paths = sorted(filter(str.isprintable, glob.glob(f"{incomplete}*")))
        return commands + [CompletionItem(f"{path}/" if os.path.isdir(path) else path) for path in paths]


@click.group(
    PROGRAM,
    cls=_LazyGroup,
    subcommand_metavar="[PATH | COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, "-V", "--version", message="Slurm Lua Workbench %(version)s")
def _root() -> None:
    """Run and debug Slurm's Lua plugin scripts, unchanged, in a simulated cluster.

    Without a command, this opens the window on PATH, or on a sample project. PATH is a scenario, a project
    folder or a standalone .lua script. The window can also open a trace.

    The exit status is 0 on success, 1 if an expectation failed or a problem was found, and 2 for invalid
    input or usage.
    """


def main() -> NoReturn:
    """Run the command line, and turn every exception into a message and an exit status."""
    _prepare_streams()
    gc.set_threshold(50_000)  # With the default, collections during imports take a tenth of a short run.
    try:
        status = _dispatch(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        status = 128 + signal.SIGPIPE
    except KeyboardInterrupt as interruption:
        status = 128 + signal.SIGINT
        if isinstance(interruption, Terminated):
            status = 128 + interruption.signal_number
            discard_output_after_timeout()
        with suppress(OSError):  # After SIGHUP, the terminal may be gone.
            click.echo("\nInterrupted.", err=True)
    except Exception as error:
        if os.environ.get("SLURM_WORKBENCH_TRACEBACK"):
            raise
        report_error(error)
        status = 2
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Otherwise Python would flush again at exit, and print an error.
            discard_output(stream)
    sys.exit(status)


def _prepare_streams() -> None:
    codecs.register_error("plain-marks", _ascii_fallback)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # The parent process closed the stream.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        if reconfigure := getattr(getattr(sys, name), "reconfigure", None):
            reconfigure(errors="plain-marks")


def _ascii_fallback(error: UnicodeError) -> tuple[str, int]:
    """Replace the symbols that a terminal without UTF-8 cannot show."""
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(str.maketrans("✓✗▶○●│»·←→…µ", "+x>o*|>-<>~u"))
    return text.encode("ascii", "backslashreplace").decode(), error.end


def _dispatch(args: list[str]) -> int:
    if sys.platform == "win32":
        raise BadInput(
            "The workbench cannot run on native Windows, because it needs fork() and POSIX signals.",
            fix="Install it in WSL 2, the Windows Subsystem for Linux. It has not been tested there.",
        )
    if COMPLETE_VARIABLE in os.environ:
        _root.main(args, PROGRAM, COMPLETE_VARIABLE)
    try:
        with _root.make_context(PROGRAM, args) as context:
            return int(_root.invoke(context) or 0)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
        return 2
