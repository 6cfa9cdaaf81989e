"""The terminal commands: one module a command, loaded only when it is asked for."""

import codecs
import gc
import os
import signal
import sys
from difflib import get_close_matches
from importlib import import_module
from typing import NoReturn

import click

from workbench import __version__
from workbench.cli.output.terminal import report_error
from workbench.cli.signals import Terminated, discard_output, discard_output_after_timeout

PROGRAM = "slurm-workbench"
COMPLETE_VARIABLE = "_SLURM_WORKBENCH_COMPLETE"
COMMANDS = {
    "open": "workbench.cli.subcommands.open_window",
    "run": "workbench.cli.subcommands.run",
    "check": "workbench.cli.subcommands.check",
    "lint": "workbench.cli.subcommands.lint",
    "explore": "workbench.cli.subcommands.explore",
    "trace": "workbench.cli.subcommands.trace",
    "new": "workbench.cli.subcommands.new",
    "doctor": "workbench.cli.subcommands.doctor",
    "completion": "workbench.cli.subcommands.completion",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(COMMANDS[cmd_name]).command if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A path in place of a command, or nothing at all, opens the window."""
        if ctx.resilient_parsing or (args and (args[0] in COMMANDS or args[0].startswith("-"))):
            return super().parse_args(ctx, args)
        if args and args[0].isalpha() and not os.path.lexists(args[0]):
            guess = "".join(f" Did you mean '{name}'?" for name in get_close_matches(args[0], COMMANDS, 1))
            ctx.fail(f"There is no command, file or folder '{args[0]}'.{guess}")
        return super().parse_args(ctx, ["open", *args])


@click.group(
    PROGRAM,
    cls=_Commands,
    subcommand_metavar="[PATH | COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, "-V", "--version", message="Slurm Lua Workbench %(version)s")
def _root() -> None:
    """Run and debug Slurm's Lua plugin scripts, unchanged, in a simulated cluster.

    With no command it opens the window on PATH, or on a sample. PATH is a scenario, a project folder, a bare
    .lua file or, for the window, a trace.

    Exit status: 0 all is well; 1 an expectation failed or something was found; 2 bad input or usage.
    """


def main() -> NoReturn:
    """Every way out of a command ends here, and none shows a traceback."""
    _prepare_streams()
    gc.set_threshold(50_000)  # Collecting among freshly imported classes took a tenth of a short run.
    try:
        status = _dispatch(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        status = 128 + signal.SIGPIPE
    except KeyboardInterrupt as interruption:
        status = 128 + signal.SIGINT
        if isinstance(interruption, Terminated):
            status = 128 + signal.SIGTERM
            discard_output_after_timeout()
        click.echo("\nInterrupted.", err=True)
    except Exception as error:
        if os.environ.get("SLURM_WORKBENCH_TRACEBACK"):
            raise
        report_error(error)
        status = 2
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try again on its way out, and complain.
            discard_output(stream)
    sys.exit(status)


def _prepare_streams() -> None:
    codecs.register_error("plain-marks", _ascii_fallback)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # It was closed.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        if reconfigure := getattr(getattr(sys, name), "reconfigure", None):
            reconfigure(errors="plain-marks")


def _ascii_fallback(error: UnicodeError) -> tuple[str, int]:
    """For a terminal that lacks UTF-8."""
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(str.maketrans("✓✗▶○●│»·←→…µ", "+x>o*|>-<>~u"))
    return text.encode("ascii", "backslashreplace").decode(), error.end


def _dispatch(args: list[str]) -> int:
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
