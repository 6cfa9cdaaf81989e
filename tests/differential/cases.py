"""The types of generated cases, and the scenario that runs a batch of them on one cluster."""

import json
from pathlib import Path

from msgspec import Struct

from workbench.verify.transcript import ClusterTranscript

PROJECT = Path(__file__).parent / "project"
SCENARIO = "generated.scenario.yaml"
FAILING_NODE = "c4"
_ANCHOR_JOBS = 3  # Held jobs of root, which dependencies can name.
_SETTLE_S = 6  # The time that the cluster gets to act on each round of lifecycle commands.
_CANCELLED_KINDS = ("sbatch", "interactive", "option-write")  # Their jobs are cancelled at once.


class Command(Struct, frozen=True, array_like=True):
    user: str
    line: str  # `{job}` stands for the id of the case's job.


class Case(Struct, omit_defaults=True):
    kind: str
    commands: list[Command]
    name: str = ""
    script: str = ""  # The batch script, which a command names as `{script}`.
    setup: str = ""  # alice's command that submits the job on which the commands act.
    running: bool = False  # Whether the commands wait until that job runs.
    job: int = 0  # The id of that job.
    steps: list[int] = []  # The position of each command in the scenario.

    def describe(self):
        lines = [f"alice$ {self.setup}"] if self.setup else []
        lines += [f"{command.user}$ {self.expand(command.line)}" for command in self.commands]
        return lines + [f"| {line}" for line in self.script.splitlines()]

    def expand(self, line):
        return line.replace("{job}", str(self.job)).replace("{script}", f"{self.name}.sh")


class Batch(Struct):
    """Cases of one kind, with the whole project that runs them and what a real Slurm did."""

    cases: list[Case]
    files: dict[str, str]
    listings: list[int]  # The positions of the steps that show all jobs.
    real: ClusterTranscript | None = None


def build_batch(cases, slurm_conf):
    kind, listings = cases[0].kind, []
    steps = [_run("sbatch -H job.sh", "root")] * _ANCHOR_JOBS

    def list_jobs():
        listings.append(len(steps))
        steps.append(_run("scontrol -o show job", "root"))

    for case in cases:
        case.steps = []
        if case.setup:
            steps.append(_run(case.setup, "alice"))
            case.job = len(steps)
    steps += [
        {"until": {"job": case.job, "state": "RUNNING", "within": 30}} for case in cases if case.running
    ]
    for number in range(max(len(case.commands) for case in cases)):
        if kind == "lifecycle":
            steps.append({"sleep": _SETTLE_S})
            list_jobs()
        for case in cases:
            for command in case.commands[number : number + 1]:
                case.steps.append(len(steps))
                steps.append(_run(case.expand(command.line), command.user))
                if kind in _CANCELLED_KINDS:
                    steps.append(_run(f"scancel -u {command.user}", "root"))
    if kind == "lifecycle":
        steps.append({"sleep": _SETTLE_S})
        list_jobs()
        steps += [{"fail_node": FAILING_NODE}, {"sleep": _SETTLE_S}]
    if kind not in _CANCELLED_KINDS:
        list_jobs()
    files = {path.name: path.read_text() for path in sorted(PROJECT.iterdir())}
    files |= {f"{case.name}.sh": case.script for case in cases if case.script}
    files["slurm.conf"] = slurm_conf
    files[SCENARIO] = json.dumps({"steps": steps}, indent=0)
    return Batch(cases, files, listings)


def _run(line, user):
    return {"run": line, "user": user, "exit": "any"}
