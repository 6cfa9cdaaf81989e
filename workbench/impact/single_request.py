"""Builds a run that submits one imported request, so that it can be debugged."""

import re
import shlex
from pathlib import Path
from posixpath import basename

from msgspec.structs import replace

from workbench.impact.importing.submit_line import CommandLine, long_option, split_words
from workbench.impact.job_file import SITE_SCENARIO, SUBMIT_SCRIPT, ImportedRequest, JobFile
from workbench.impact.results import JobImpact
from workbench.project.scenario.scenario import CommandStep, ScenarioStep, SleepStep, read_scenario
from workbench.project.scenario.writer import write_scenario
from workbench.trace.model import Setup
from workbench.util.problems import BadInput

_SCRIPT_FOLDER = "/home/imported"
# Slurm rejects these dependencies if the other job does not exist, but it accepts `afterany`.
_STRICT_DEPENDENCY = re.compile(r"\bafter(?:ok|notok):", re.IGNORECASE)
_RESERVATION = re.compile(r"""(?:--reserv\w*|SBATCH_RESERVATION)[= ]+["']?([\w.,-]+)""")


def setup_for_request(site: Setup, project: Path, job: JobImpact, script: str) -> Setup:
    """Return a setup in which the project file `script` is the job_submit script and reviews one job."""
    request = next(
        (each for each in JobFile(project) if any(j.job_id == job.job_id for j in each.jobs)), None
    )
    if request is None or SITE_SCENARIO not in site.files:
        raise BadInput(f"The project no longer has job {job.job_id} or {SITE_SCENARIO}.")
    scenario = read_scenario(SITE_SCENARIO, site.files[SITE_SCENARIO])
    line = split_words(job.command[0], list(job.command[1:]), site.release)
    line = line._replace(options=tuple(option for option in line.options if option.name != "deadline"))
    stub_files = dict(scenario.stubs.files)
    if line.command == "sbatch" and request.work_dir and line.value("chdir") is None:
        line = line._replace(options=(long_option("chdir", request.work_dir), *line.options))
    if line.command == "sbatch" and line.value("wrap") is None:
        name = basename(line.operands[0]).strip(".") if line.operands else ""
        path = f"{_SCRIPT_FOLDER}/{name or 'sbatch'}"
        stub_files[path] = _STRICT_DEPENDENCY.sub("afterany:", request.script or "#!/bin/sh\ntrue\n")
        line = line._replace(operands=(path, *line.operands[1:]))
    scenario = replace(
        scenario,
        title=f"Job {job.job_id} of {job.user}",
        stubs=replace(scenario.stubs, files=stub_files),
        machine=replace(scenario.machine, environment=scenario.machine.environment | request.environment),
        steps=_steps(request, line),
        actions=(),
        always=(),
    )
    name = f"job-{job.job_id}.scenario.yaml"
    files, links = site.files | {name: write_scenario(scenario).encode()}, dict(site.links)
    if script != SUBMIT_SCRIPT:
        files.pop(SUBMIT_SCRIPT, None)
        links[SUBMIT_SCRIPT] = script
    return replace(site, files=files, links=links, scenario=name, generated_files=(name,))


def _steps(request: ImportedRequest, line: CommandLine) -> tuple[ScenarioStep, ...]:
    """Create the job's reservation, submit the job, and cancel it so that the run ends."""
    command = _STRICT_DEPENDENCY.sub("afterany:", shlex.join(line.words))
    variables = (f"{name}={value}" for name, value in request.environment.items())
    reservations = ",".join(_RESERVATION.findall("\n".join([command, request.script or "", *variables])))
    create = "scontrol create reservation StartTime=now Duration=365-0 Nodes=ALL"
    user = shlex.quote(request.user)
    is_batch = line.command == "sbatch"
    return (
        *(
            CommandStep(f"{create} Users={user} ReservationName={name}", user="root", exit="any")
            for name in dict.fromkeys(filter(None, reservations.split(",")))
        ),
        CommandStep(command, user=request.user, exit="any", background=not is_batch),
        *([] if is_batch else [SleepStep(1)]),
        CommandStep(f"scancel --user={user}", user="root", exit="any"),
    )
