"""Measures `import` and `impact` with 10,000 and 100,000 jobs, no two of which are alike."""

import os
import pty
import random
import re
import select
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import Bound, Count, Ratio, Unavailable
from tests.benchmarks.processes import ENVIRONMENT, WORKBENCH, children_time
from workbench.util.bundled import SAMPLES

SAMPLE = SAMPLES / "policy-impact"
SMALL, LARGE = 10_000, 100_000
# The wall-clock time of one sbatch in a loop of 200, on Slurm 23.02 with slurmdbd and the sample's script.
REAL_SLURM_S = 0.0139
ACCOUNTS = {"alice": "physics", "bob": "astro", "dmitri": "ml", "farid": "physics"}
RULE = "-" * 80
VARIABLES = "".join(f"MODULE_{number}=/apps/package-{number}/1.0/bin\n" for number in range(40))


def write_export(folder, count):
    """Write the sample's site with generated jobs, and with the values that its old script gives them."""
    (folder / "etc").mkdir(parents=True)
    for name in ("etc/slurm.conf", "etc/job_submit.lua", "sacctmgr-dump.cfg"):
        (folder / name).write_bytes((SAMPLE / "export" / name).read_bytes())
    rng = random.Random(1)
    with (
        open(folder / "jobs", "w") as jobs,
        open(folder / "scripts", "w") as scripts,
        open(folder / "environments", "w") as environments,
    ):
        jobs.write("JobID|User|Account|Partition|QOS|Timelimit|JobName|SubmitLine\n")
        for job in range(1, count + 1):
            user, minutes = rng.choice(list(ACCOUNTS)), rng.choice([None, rng.randint(1, 600)])
            has_gpu = rng.random() < 0.2
            partition = "gpu" if has_gpu else "long" if (minutes or 60) > 240 else "short"
            line = f"sbatch -J run{job} -n {rng.randint(1, 8)} job.sh"
            jobs.write(f"{job}|{user}|{ACCOUNTS[user]}|{partition}|normal|{minutes or 60}|run{job}|{line}\n")
            options = f"#SBATCH -t {minutes}\n" * bool(minutes) + "#SBATCH --gres=gpu:1\n" * has_gpu
            scripts.write(f"Batch Script for {job}\n{RULE}\n#!/bin/sh\n{options}srun ./solve input{job}\n")
            environments.write(f"Environment used for {job}\n{RULE}\nCASE={job}\n{VARIABLES}")


def peak_sizes(pid):
    """Return the peak resident size of a process and of each of its children, by process id."""
    sizes = {}
    with suppress(OSError, TypeError):  # A process has just ended.
        for each in (pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()):
            sizes[each] = (
                int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{each}/status").read_text())[1]) * 1024
            )
    return sizes


def run_in_terminal(*arguments, status):
    """Return the CPU seconds, the sum of all processes' peak sizes, and whether a progress bar was drawn."""
    terminal, device = pty.openpty()
    before, peaks, has_bar = children_time(), {}, False
    command, environment = [*WORKBENCH, *arguments], ENVIRONMENT | {"TERM": "xterm"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=device) as process:
        while process.poll() is None:
            peaks |= peak_sizes(process.pid)
            if select.select([terminal], [], [], 0.1)[0]:
                has_bar |= b"[#" in os.read(terminal, 65_536)
    os.close(terminal)
    os.close(device)
    assert process.returncode == status
    return children_time() - before, sum(peaks.values()), has_bar


def run_both(count):
    with TemporaryDirectory() as folder:
        export, project = Path(folder, "export"), Path(folder, "project")
        write_export(export, count)
        options = "--script", SAMPLE / "job_submit.lua", "--jobs", "2", "--json"
        return run_in_terminal("import", export, project, status=0), run_in_terminal(
            "impact", project, *options, status=1
        )


def measure():
    if not peak_sizes(os.getpid()):
        raise Unavailable("Measuring memory needs Linux's /proc.")
    small, large = run_both(SMALL), run_both(LARGE)
    for name, (small_s, _, _), (large_s, size, _) in zip(("import", "impact"), small, large, strict=True):
        yield Ratio(f"`{name}` with {LARGE:,} jobs", large_s, f"{SMALL:,} jobs", small_s, at_most=12)
        yield Bound(f"The memory of that `{name}`", size, under=500e6, unit="bytes")
    yield Count("Those that draw a progress bar", sum(has_bar for _, _, has_bar in large), len(large))
    yield Ratio(
        "`impact`, for each job", large[1][0] / LARGE, "sbatch on a real Slurm", REAL_SLURM_S, faster=15
    )
