"""Reports the files of a project that are missing from a run because they are links that lead out of it."""

from collections.abc import Mapping

from workbench.project.folder import is_standard_file
from workbench.project.scenario.file_names import is_scenario_file
from workbench.project.script_paths import project_file_at
from workbench.trace.model import Setup
from workbench.util.problems import Problem, RuleId
from workbench.util.symlinks import OUTSIDE_LINK_FIX


def unread_links(links: Mapping[str, str]) -> list[str]:
    """Return the links that are named like a scenario, script or configuration file.

    A link to a file in the project is read as that file, so each of these is broken or leaves the project.
    """
    return [name for name in links if is_standard_file(name) and not name.startswith(".")]


def unread_link_problem(name: str) -> Problem:
    message = "This is a symbolic link that is broken or leads out of the project, so it was not used."
    return Problem(RuleId.NOT_MODELLED, message, name, fix=OUTSIDE_LINK_FIX, severity="warning")


def unread_link_problems(setup: Setup, mounts: Mapping[str, str]) -> list[Problem]:
    """Return a warning for each such link that the run would otherwise have used.

    A script's link to a path under /etc/slurm or a mount works, because a simulated host resolves it.
    """
    return [
        unread_link_problem(name)
        for name in unread_links(setup.links)
        if not (is_scenario_file(name) and setup.scenario not in setup.generated_files)
        and not (name.endswith(".lua") and project_file_at(setup.links[name], setup, mounts))
    ]
