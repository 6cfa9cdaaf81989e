"""The `completion` command, which prints a shell's tab completion script."""

import click
from click.shell_completion import get_completion_class

from workbench.cli import COMPLETE_VARIABLE, PROGRAM


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the tab completion script for a shell.

    For bash, add this line to ~/.bashrc: eval "$(slurm-workbench completion bash)"
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(context.find_root().command, {}, PROGRAM, COMPLETE_VARIABLE).source())
