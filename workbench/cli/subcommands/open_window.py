"""The `open` command, which opens the window, or uses the terminal if there is no display."""

import os
import sys
from pathlib import Path

import click

from workbench.cli import display
from workbench.util.bundled import FIRST_SAMPLE
from workbench.util.problems import BadInput


@click.command("open")
@click.argument("path", required=False, type=click.Path(path_type=Path, readable=False))
@click.pass_context
def command(context: click.Context, path: Path | None) -> int:
    """Open PATH or the last project in the window (the default command)."""
    from workbench.project.folder import missing_path_error

    if path and not os.path.exists(path):
        raise missing_path_error(path)
    if problem := display.check_display():
        return _show_in_terminal(context, path, display.check_packages() or problem)
    if problem := display.check_libraries(display.qt_platform()):
        raise BadInput(problem.message, fix=problem.fix)
    from workbench.gui.app import launch

    return launch(path)


def _show_in_terminal(context: click.Context, path: Path | None, problem: display.DisplayProblem) -> int:
    from workbench.cli.output.terminal import Terminal
    from workbench.cli.subcommands import run, trace
    from workbench.trace.file import is_trace

    what = path or f"the sample {FIRST_SAMPLE.name}"
    Terminal(sys.stderr).line((f"{problem.message} Showing {what} in the terminal. {problem.fix}", "warning"))
    command = trace.show if path and is_trace(path) else run.command
    with command.make_context(command.name, ["--", str(path or FIRST_SAMPLE)], context) as inner:
        return int(command.invoke(inner) or 0)
