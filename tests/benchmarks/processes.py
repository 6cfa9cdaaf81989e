"""Measures whole processes, started as a user would start them."""

import os
import resource
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
WORKBENCH = (sys.executable, Path(sys.executable).with_name("slurm-workbench"))
# As in a normal installation, bytecode is cached (the first round writes it) and output is buffered.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
}


def processor_time_of(*command):
    """Run a command that must succeed, and return its CPU seconds, including its child processes."""
    before = children_time()
    subprocess.run(command, env=ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)
    return children_time() - before


def children_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
