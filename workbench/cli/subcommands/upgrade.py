"""The `upgrade` command, which lists what another Slurm release or Lua version changes for a script."""

from pathlib import Path

import click

from workbench.cli import options
from workbench.trace.model import LuaVersion, Setup
from workbench.util.problems import BadInput

_LUA = click.Choice(options.LUA_VERSIONS)


@click.command("upgrade")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@click.option("--from", "old", required=True, type=options.RELEASE, help="The Slurm release that you run.")
@click.option("--to", "new", required=True, type=options.RELEASE, help="The Slurm release that you will run.")
@click.option(
    "--from-lua", type=_LUA, help="The Lua version that you use. The default is the project's, or else 5.4."
)
@click.option(
    "--to-lua", type=_LUA, help="The Lua version that you will use. By default, it does not change."
)
@options.as_json
def command(
    paths: tuple[Path, ...],
    old: str,
    new: str,
    from_lua: LuaVersion | None,
    to_lua: LuaVersion | None,
    as_json: bool,
) -> int:
    """List what an upgrade of Slurm or Lua changes for a script.

    This reads the source, and runs the scenarios and generated requests on both versions. The exit status
    is 1 if something breaks.
    """
    from workbench.cli.output.printing import project_folder
    from workbench.cli.output.progress import progress_bar
    from workbench.cli.output.terminal import Terminal
    from workbench.cli.output.upgrade_report import UpgradeReport
    from workbench.engine.loading.loader import find_scenarios, open_path
    from workbench.engine.supervised.runner import SupervisedRunner
    from workbench.project.scenario.file_names import is_scenario_file
    from workbench.upgrade.checker import check_upgrade
    from workbench.upgrade.result import UpgradeRequest
    from workbench.upgrade.versions import Versions

    report = UpgradeReport(None if as_json else Terminal())
    projects: dict[Path, dict[Path, Setup]] = {}
    for path in paths:
        found = path
        try:
            for found in find_scenarios(path):
                setup = open_path(found, lua=from_lua, slurm=old)
                project = found.parent if is_scenario_file(found.name) else found
                projects.setdefault(project, {})[found] = setup
        except BadInput as error:
            report.add_input_error(error.problem, project_folder(found))
    with SupervisedRunner() as runner:
        for path, by_scenario in projects.items():
            setups = list(by_scenario.values())
            lua = setups[0].lua
            request = UpgradeRequest(setups, Versions(old, lua), Versions(new, to_lua or lua))
            try:
                with progress_bar(100) as show:
                    result = check_upgrade(
                        request, runner, lambda now: show(100 * now.done // now.total, "Comparing")
                    )
            except BadInput as error:
                report.add_input_error(error.problem, project_folder(path))
            else:
                report.add(request, result, project_folder(path))
    return report.finish()
