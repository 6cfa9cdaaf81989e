"""Options that several commands have."""

from pathlib import Path
from typing import get_args

import click

from workbench.trace.model import LuaVersion

LUA_VERSIONS: tuple[LuaVersion, ...] = get_args(LuaVersion)
PATH = click.Path(path_type=Path, readable=False)  # Whoever opens it says what is wrong, and the fix.

scenario = click.option(
    "--scenario", metavar="NAME", help="Which of a folder's scenarios; the first by default."
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    metavar="N",
    help="Picks the interleaving; 0 is the plain order.",
)
lua = click.option(
    "--lua", type=click.Choice(LUA_VERSIONS), help="The Lua that the site's Slurm links (5.4)."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object, and nothing else.")
verbose = click.option("-v", "--verbose", is_flag=True, help="Every event, with the Lua stack of each call.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Only failures, findings and the verdict.")
no_redact = click.option("--no-redact", is_flag=True, help="Keep secrets in what is written.")
secrets = click.option("--secret", "secrets", multiple=True, metavar="TEXT", help="Hide this value too.")
note = click.option("--note", default="", metavar="TEXT", help="A note for whoever reads it.")
