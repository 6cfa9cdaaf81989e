"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TypeVar, get_args

import click
from click.shell_completion import CompletionItem
from click.types import StringParamType

from workbench.slurm.releases import DEFAULT_RELEASE, RELEASES, UnknownRelease, parse_release
from workbench.trace.model import LuaVersion
from workbench.trace.redaction.options import RedactionOptions

T = TypeVar("T")
LUA_VERSIONS: tuple[LuaVersion, ...] = get_args(LuaVersion)
PATH = click.Path(path_type=Path, readable=False)  # The code that opens the path gives a better error.


class ReleaseType(StringParamType):
    """The type of an option that names a Slurm release. A full version is converted to its release."""

    name = "release"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return parse_release(value).name
        except UnknownRelease as error:
            self.fail(str(error), param, ctx)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(release.name) for release in RELEASES if release.name.startswith(incomplete)]


RELEASE = ReleaseType()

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
    help="The Lua version that your Slurm uses. The default is the scenario's or the project's, or else 5.4.",
)
slurm = click.option(
    "--slurm",
    type=RELEASE,
    help=f"The Slurm release to simulate, from {RELEASES[0]} to {RELEASES[-1]}. The default is the "
    f"scenario's or the project's, or else {DEFAULT_RELEASE}.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of text.")
verbose = click.option(
    "-v", "--verbose", is_flag=True, help="Show every event and the Lua stack of each call."
)
quiet = click.option("-q", "--quiet", is_flag=True, help="Show only failures, findings and the result.")
github_annotations = click.option(
    "--github-annotations", "github", is_flag=True, help="Also print problems as GitHub Actions annotations."
)
gitlab_code_quality = click.option(
    "--gitlab-code-quality",
    "gitlab_file",
    type=PATH,
    metavar="FILE",
    help="Write a code quality report for GitLab.",
)
strict = click.option("--strict", is_flag=True, help="Also fail if there is a warning or an error finding.")
_REDACTION = (
    click.option("--no-redact", is_flag=True, help="Do not redact secrets in traces and reports."),
    click.option("--secret", multiple=True, metavar="TEXT", help="Also redact this value. Can be repeated."),
    click.option("--keep", multiple=True, metavar="TEXT", help="Do not redact this value. Can be repeated."),
    click.option("--no-replay-check", is_flag=True, help="Do not replay a redacted trace to check it."),
)
note = click.option("--note", default="", metavar="TEXT", help="Add a note for the reader of the trace.")


def redaction(command: Callable[..., T]) -> Callable[..., T]:
    """Add the options that control redaction, and pass them to the command as its `redaction` argument."""

    @wraps(command)
    def with_options(
        no_redact: bool,
        secret: tuple[str, ...],
        keep: tuple[str, ...],
        no_replay_check: bool,
        **others: object,
    ) -> T:
        if set(secret) & set(keep):
            raise click.UsageError("The same value cannot be given to both --secret and --keep.")
        return command(redaction=RedactionOptions(not no_redact, secret, keep, not no_replay_check), **others)

    for option in reversed(_REDACTION):
        option(with_options)
    return with_options
