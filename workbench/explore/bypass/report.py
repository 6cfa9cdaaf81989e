"""Turns a policy bypass into a finding, a trace and a regression scenario."""

import re
from typing import NamedTuple

from msgspec import structs

from workbench.engine.loading.plan import RunPlan
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.explore.bypass.probe import command_steps
from workbench.explore.bypass.search import Bypass
from workbench.explore.explanation import ExplanationLine
from workbench.explore.reproducer import Reproducer, action_steps, pinned_scenario
from workbench.explore.result import BypassDetails
from workbench.explore.trial import FailureSignature
from workbench.project.scenario.file_names import SCENARIO_SUFFIX
from workbench.project.scenario.scenario import CommandStep, EquivalenceName, ScenarioStep
from workbench.project.scenario.writer import write_scenario
from workbench.reports.submissions import Submission, requests
from workbench.trace.index import TraceIndex
from workbench.util.problems import Problem, RuleId

_FIXES: dict[EquivalenceName, str] = {
    "default-partition": "The partition is nil if the user names none. Treat that as the default partition.",
    "partition-list": "The partition can be a list such as `a,b`. Apply the rule to each name in it.",
    "gpus": "Count the GPUs in tres_per_node, tres_per_job, tres_per_task and tres_per_socket.",
    "memory": "Compute the memory from min_mem_per_node, min_mem_per_cpu and mem_per_tres.",
    "counts": "Compute the job's size from min_nodes, max_nodes, num_tasks and ntasks_per_node.",
    "update": "Apply the rule in slurm_job_modify too. There, job_desc has only the fields that change, and "
    "job_rec has the others.",
}
_CLI_FILTER_FIXES: dict[EquivalenceName, str] = {
    "gpus": "Count the GPUs in the options gres, gpus, gpus-per-node, gpus-per-task and gpus-per-socket.",
    "memory": "Compute the memory from the options mem, mem-per-cpu and mem-per-gpu.",
    "counts": "Compute the job's size from the options nodes, ntasks and ntasks-per-node.",
    "update": "cli_filter does not see updates. Apply the rule in slurm_job_modify of job_submit.lua too.",
}
# For each setting, its name in a message, and the keys with which `scontrol show job` prints it.
_SETTINGS = {
    "partition": ("partition", "Partition"),
    "nodes": ("number of nodes", "NumNodes"),
    "tasks": ("number of tasks", "NumTasks"),
    "memory": ("memory", "MinMemory(?:Node|CPU|TRES)"),
    "gpus": ("GPUs", "TresPer(?:Job|Node|Socket|Task)"),
    "time": ("time limit", "TimeLimit"),
    "cpus-per-task": ("CPUs per task", "CPUs/Task"),
    "cpus-per-gpu": ("CPUs per GPU", "NumCPUs"),
    "account": ("account", "Account"),
    "qos": ("QOS", "QOS"),
    "constraint": ("features", "Features"),
    "licenses": ("licenses", "Licenses"),
    "reservation": ("reservation", "Reservation"),
    "nodelist": ("required nodes", "ReqNodeList"),
    "exclude": ("excluded nodes", "ExcNodeList"),
    "nice": ("nice value", "Nice"),
    "exclusive": ("sharing of nodes", "OverSubscribe"),
    "hold": ("priority", "Priority"),
}


class BypassReport(NamedTuple):
    """Everything that the explorer saves and shows for a bypass."""

    reproducer: Reproducer
    lines: list[ExplanationLine]
    details: BypassDetails


def signature_of(bypass: Bypass) -> FailureSignature:
    file, line = (bypass.place.file, bypass.place.line) if bypass.place else (None, None)
    return FailureSignature(RuleId.POLICY_BYPASS, file, line, bypass.hook, bypass.kind)


def build_report(plan: RunPlan, bypass: Bypass, name: str) -> BypassReport | None:
    """Run the equivalent commands and then the original request. Return None if the run ends early."""
    original = plan.scenario.steps[bypass.position]
    assert isinstance(original, CommandStep)
    earlier = tuple(action_steps(plan.scenario.steps[: bypass.position], set()))
    show_job = [f"scontrol show job {bypass.job}"] if bypass.job else []
    steps = command_steps([*bypass.commands, *show_job, original.run], original.user)
    scenario = structs.replace(pinned_scenario(plan), steps=(*earlier, *steps), always=())
    file = name + SCENARIO_SUFFIX
    files = plan.setup.files | {file: write_scenario(scenario).encode()}
    with SupervisedRunner() as runner:
        trace = runner.run(structs.replace(plan.setup, files=files, scenario=file))
    index = TraceIndex.of(trace)
    latest = {item.command.started.line: item for item in requests(index, len(index.events))}
    if original.run not in latest or bypass.commands[0] not in latest:
        return None
    shown = [
        item.ended.stdout for item in index.commands.values() if item.started.line in show_job and item.ended
    ]
    steps = _with_expectation(steps, bypass, original, shown[-1] if shown else "")
    title = f"`{_equivalent(bypass)}` is treated like `{original.run}`"
    scenario = structs.replace(scenario, title=title, steps=(*earlier, *steps))
    return BypassReport(
        Reproducer(trace, _problem(bypass, original), scenario),
        _explanation(bypass, original, latest),
        BypassDetails(bypass.kind, original.user, original.run, list(bypass.commands)),
    )


def _equivalent(bypass: Bypass) -> str:
    return "; ".join(bypass.commands[:2])


def _problem(bypass: Bypass, original: CommandStep) -> Problem:
    request, equivalent, user = f"`{original.run}`", f"`{_equivalent(bypass)}`", original.user
    fix = (_FIXES | _CLI_FILTER_FIXES if bypass.hook.startswith("slurm_cli_") else _FIXES)[bypass.kind]
    if bypass.verdict == "rejected":
        is_list = bypass.kind == "partition-list"
        result = "a job that can run in the same partition" if is_list else "the job"
        message = f"This line rejects {request}, but {user} gets {result} with {equivalent}."
    elif bypass.verdict == "changed":
        setting = _SETTINGS[bypass.setting][0]
        message = f"This line changes the {setting} of {request}, but {user} avoids that with {equivalent}."
    else:
        message = (
            f"{equivalent} is rejected only for its spelling: {user} gets the job with {request}. "
            "This line treats the two differently."
        )
    signature = signature_of(bypass)
    return Problem(RuleId.POLICY_BYPASS, message, signature.file, signature.line, fix)


def _explanation(
    bypass: Bypass, original: CommandStep, latest: dict[str, Submission]
) -> list[ExplanationLine]:
    def line(command: str, result: str, decisive: bool = False) -> ExplanationLine:
        submission, text = latest[command], f"`{command}` {result}"
        if not submission.calls:
            return ExplanationLine(
                text, submission.command.started.time_us, submission.command.started.step, None, decisive
            )
        call = submission.calls[-1]
        # The step after the start of a call is the first line of the hook.
        return ExplanationLine(text, call.started.time_us, call.started.step + 1, call.id, decisive)

    where = f" at {bypass.place.file}:{bypass.place.line}" if bypass.place else ""
    if bypass.verdict == "accepted":
        return [line(bypass.commands[0], "was rejected", True), line(original.run, "was accepted")]
    is_update = bypass.commands[0].startswith("scontrol")
    updates = [command for command in bypass.commands[1:2] if command in latest]
    return [
        line(
            bypass.commands[0],
            "was accepted" if is_update else f"was accepted as job {bypass.job}",
            not updates,
        ),
        *(line(command, "was accepted", True) for command in updates),
        line(original.run, f"was {bypass.verdict}{where}"),
    ]


def _with_expectation(
    steps: list[ScenarioStep], bypass: Bypass, original: CommandStep, shown_job: str
) -> list[ScenarioStep]:
    """Add the expectation that fails until the script treats the equivalent commands like the request."""

    def expecting(command: str, **expected: object) -> list[ScenarioStep]:
        return [
            structs.replace(step, **expected)
            if isinstance(step, CommandStep) and step.run == command
            else step
            for step in steps
        ]

    if bypass.verdict == "changed":
        values = re.findall(rf"(?<!\S){_SETTINGS[bypass.setting][1]}=\S+\s", shown_job)
        return expecting(f"scontrol show job {bypass.job}", stdout_lacks=tuple(values))
    if bypass.verdict == "accepted":
        return expecting(bypass.commands[0], exit=0)
    if original.exit == 0:  # The scenario says that the rejected request is fair.
        return expecting(original.run, exit=0)
    return expecting(bypass.commands[:2][-1], exit=1)
