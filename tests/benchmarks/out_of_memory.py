"""Runs the job of `wide_job` with too little memory, and counts the runs that end with a `limit` finding."""

import json
import resource
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import Count, Unavailable
from tests.benchmarks.processes import ENVIRONMENT, WORKBENCH
from tests.benchmarks.scale_projects import write_wide_job
from workbench.worker.process import can_limit_memory

LIMITS_MB = (150, 200, 250, 300, 350)


def measure():
    if not can_limit_memory():
        raise Unavailable("This needs Linux's /proc.")
    with TemporaryDirectory() as folder:
        project = write_wide_job(Path(folder, "project"), 2_000)
        reported = sum(ends_with_limit_finding(project, megabytes * 10**6) for megabytes in LIMITS_MB)
    yield Count("Runs out of memory that give a `limit` finding and no traceback", reported, len(LIMITS_MB))


def ends_with_limit_finding(project, limit):
    set_limit = partial(resource.setrlimit, resource.RLIMIT_AS, (limit, limit))
    command = [*WORKBENCH, "run", "--json", project]
    done = subprocess.run(command, env=ENVIRONMENT, preexec_fn=set_limit, capture_output=True, text=True)
    if "Traceback" in done.stderr or not done.stdout.rstrip().endswith("}"):
        return False
    return [finding["rule"] for finding in json.loads(done.stdout)["findings"]] == ["limit"]
