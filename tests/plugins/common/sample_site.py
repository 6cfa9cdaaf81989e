"""A small cluster with one script, on which tests run commands."""

import json
from pathlib import Path

from tests import support
from tests.support import events_of, log_of, simulate_project
from workbench.trace.events import CommandEnded, CommandStarted

TESTS = Path(support.__file__).parent
NODES = """\
SelectTypeParameters=CR_CPU
GresTypes=gpu
NodeName=n[1-2] CPUs=4 RealMemory=4000 Gres=gpu:2
PartitionName=main Nodes=n[1-2] Default=YES
"""
SETTINGS = {
    "job_submit": "JobSubmitPlugins=lua",
    "cli_filter": "CliFilterPlugins=lua",
    "jobcomp": "JobCompType=jobcomp/lua",
}


def _functions(**bodies):
    return "".join(
        f"function {head} do {body}\nend return slurm.SUCCESS end\n" for head, body in bodies.items()
    )


def job_submit(submit="", modify="", top=""):
    """`submit` starts on line 1, and `modify` on line 3 if that is one line."""
    heads = ("slurm_job_submit(job, parts, uid)", "slurm_job_modify(job, rec, parts, uid)")
    return "job_submit", f"{top} " + _functions(**dict(zip(heads, (submit, modify), strict=True)))


def cli_filter(pre="", defaults="", post="", top=""):
    heads = (
        "slurm_cli_pre_submit(options, offset)",
        "slurm_cli_setup_defaults(options)",
        "slurm_cli_post_submit(offset, job, step)",
    )
    return "cli_filter", f"{top} " + _functions(**dict(zip(heads, (pre, defaults, post), strict=True)))


def jobcomp(body):
    return "jobcomp", _functions(**{"slurm_jobcomp_log_record(rec)": body})


class Site:
    def __init__(self, script, *steps, conf="", files=None, lua=None, **scenario):
        kind, source = script
        steps = [{"run": step} if isinstance(step, str) else step for step in steps or ["sbatch job.sh"]]
        steps = [{"exit": "any", **step} if "run" in step else step for step in steps]
        self.trace = simulate_project(
            {
                f"{kind}.lua": source,
                "slurm.conf": f"{SETTINGS[kind]}\n{NODES}{conf}",
                "job.sh": "#!/bin/sh\nsleep 6\n",
                "test.scenario.yaml": json.dumps({"steps": steps, **scenario}),
                **(files or {}),
            },
            lua=lua,
            slurm=scenario.get("slurm", "26.11"),
            settle=False,
        )
        typed = [
            event.command for event in events_of(self.trace, CommandStarted) if event.origin == "scenario"
        ]
        self.commands = [event for event in events_of(self.trace, CommandEnded) if event.command in typed]
        self.last = self.commands[-1] if self.commands else None
        self.log = log_of(self.trace)
        self.lua_log = [line.removeprefix("lua: ") for line in self.log if line.startswith("lua: ")]
        self.findings = [(problem.rule, problem.line) for problem in self.trace.findings]


def facts(name):
    return json.loads(
        next(TESTS.glob(f"**/facts/{name}.json")).read_text().replace("<PROJECT>", "/etc/slurm")
    )
