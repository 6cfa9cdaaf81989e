"""Options that several commands share."""

from pathlib import Path
from typing import get_args

import click

from workbench.trace.model import LuaVersion

LUA_VERSIONS: tuple[LuaVersion, ...] = get_args(LuaVersion)
PATH = click.Path(path_type=Path, readable=False)  # The code that opens the path gives a better error.

scenario = click.option(
    "--scenario", metavar="NAME", help="The scenario to run if PATH is a folder. The default is the first."
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    metavar="N",
    help="The seed for the order of threads and for random values. 0 gives the default order.",
)
lua = click.option(
    "--lua",
    type=click.Choice(LUA_VERSIONS),
    help="The Lua version that your Slurm uses. The default is the scenario's version, or else 5.4.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of text.")
verbose = click.option(
    "-v", "--verbose", is_flag=True, help="Show every event and the Lua stack of each call."
)
quiet = click.option("-q", "--quiet", is_flag=True, help="Show only failures, findings and the result.")
no_redact = click.option("--no-redact", is_flag=True, help="Do not redact secrets in traces and reports.")
secrets = click.option(
    "--secret", "secrets", multiple=True, metavar="TEXT", help="Also redact this value. Can be repeated."
)
note = click.option("--note", default="", metavar="TEXT", help="Add a note for the reader of the trace.")
