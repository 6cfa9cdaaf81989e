"""Lists names that other programs rely on. `python -m tests.compatibility.interface` prints them."""

import click
from msgspec import Struct

from workbench import cli
from workbench.trace import events
from workbench.util.problems import RuleId


def commands_and_options(command, path):
    yield path
    for parameter in command.params:
        if isinstance(parameter, click.Option):
            yield from (f"{path} {name}" for name in (*parameter.opts, *parameter.secondary_opts))
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from commands_and_options(command.get_command(None, name), f"{path} {name}")


def public_names():
    classes = (name for name, value in vars(events).items() if isinstance(value, type(Struct)))
    return [
        *commands_and_options(cli._root, cli.PROGRAM),
        *(f"rule {rule}" for rule in RuleId),
        *(f"class {events.__name__}.{name}" for name in sorted(classes)),
    ]


if __name__ == "__main__":
    print(*public_names(), sep="\n")
