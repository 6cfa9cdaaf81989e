"""The `import` command, which builds a project from the files that were exported from a real cluster."""

import sys
from pathlib import Path

import click

from workbench.cli import options
from workbench.cli.output.progress import progress_bar
from workbench.cli.signals import interrupted_by_termination
from workbench.trace.model import LuaVersion
from workbench.util.bundled import COLLECTING_SCRIPT


def _print_script(context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted:
        sys.stdout.write(COLLECTING_SCRIPT.read_text())
        context.exit()


@click.command("import")
@click.argument("export", metavar="EXPORT_DIR", type=options.PATH)
@click.argument("project", metavar="PROJECT_DIR", type=options.PATH)
@click.option(
    "--print-script",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_script,
    help="Print a read-only shell script that collects the export on a login node.",
)
@click.option("--anonymize", is_flag=True, help="Replace user names, paths and job names.")
@click.option("--slurm", type=options.RELEASE, help="The site's Slurm release. The default is the export's.")
@click.option("--lua", type=click.Choice(options.LUA_VERSIONS), help="The Lua version that your Slurm uses.")
@options.as_json
def command(
    export: Path, project: Path, anonymize: bool, slurm: str | None, lua: LuaVersion | None, as_json: bool
) -> int:
    """Build a project from a real site's configuration and jobs.

    EXPORT_DIR can hold any of these, under any names: a copy of /etc/slurm, and the output of `scontrol show
    config`, `node` and `partition`, `sacctmgr dump` or `-P show`, and `sacct --json`, `-P`, `--batch-script`
    and `--env-vars`. PROJECT_DIR must be new or empty.
    """
    from workbench.cli.output.impact_report import print_import_report
    from workbench.impact.importing.importer import SiteImporter

    importer = SiteImporter(export, slurm, lua)
    with interrupted_by_termination(), progress_bar(importer.total) as show:
        report = importer.write(project, anonymize, lambda done: show(done, "jobs"))
    print_import_report(report, export, project, as_json)
    return 0
