"""Turns the results of a real cluster into the expectations of a scenario's steps."""

from collections.abc import Iterator, Sequence
from typing import get_args

from msgspec import convert
from msgspec.structs import asdict, replace

from workbench.engine.scenario.expectations import check_log
from workbench.project.scenario import scenario as steps
from workbench.verify.comparison import TranscriptComparison
from workbench.verify.masking import MASK, Masks
from workbench.verify.transcript import StepOutcome


def recorded_steps(
    comparison: TranscriptComparison, all_steps: Sequence[steps.ScenarioStep]
) -> tuple[steps.ScenarioStep, ...]:
    """Return the steps with the real results. A step that was not performed stays as it is."""
    real, played = comparison.real, comparison.played
    log = [entry.text for entry in real.log]
    recorded = [
        _recorded_step(step, outcome, log[: outcome.log_end], comparison.masks)
        for step, outcome in zip(played, real.steps, strict=True)
    ]
    if played and len(played) == len(all_steps):
        so_far = log[: real.steps[-1].log_end]
        counts = {text: sum(text in line for line in so_far) for text in _settled_script_lines(comparison)}
        counts = {text: count for text, count in counts.items() if count}  # Masking has changed the others.
        if isinstance(last := recorded[-1], steps.LogCount):
            recorded[-1] = replace(last, log_count=last.log_count | counts)
        elif counts:
            recorded.append(steps.LogCount(counts))
    return (*recorded, *all_steps[len(played) :])


def _settled_script_lines(comparison: TranscriptComparison) -> Iterator[str]:
    """Yield the scripts' log lines whose count at the last step does not depend on timing."""
    real, simulated = (
        (comparison.script_lines(transcript, transcript.last_step_end), comparison.script_lines(transcript))
        for transcript in (comparison.real, comparison.simulated)
    )
    for line in real[0]:
        if MASK not in line and all(
            at_last_step[line] == later[line] for at_last_step, later in (real, simulated)
        ):
            yield line


def _recorded_step(
    step: steps.ScenarioStep, outcome: StepOutcome, log: list[str], masks: Masks
) -> steps.ScenarioStep:
    match step:
        case steps.CommandStep() if outcome.status is not None:
            return _recorded_command(step, outcome, outcome.status, masks)
        case steps.UntilStep() if not outcome.met and outcome.job_state in get_args(steps.JobStateName):
            found = {"state": outcome.job_state, "reason": step.until.reason and outcome.job_reason}
            return replace(step, until=convert(asdict(step.until) | found, steps.JobCondition))
        case steps.LogHas():
            checks = zip(step.log_has, check_log(step, log), strict=True)
            return replace(step, log_has=tuple(text for text, check in checks if check.ok))
        case steps.LogLacks():
            checks = zip(step.log_lacks, check_log(step, log), strict=True)
            return replace(step, log_lacks=tuple(text for text, check in checks if check.ok))
        case steps.LogCount():
            return replace(
                step, log_count={text: sum(text in line for line in log) for text in step.log_count}
            )
    return step


def _recorded_command(
    step: steps.CommandStep, outcome: StepOutcome, status: int, masks: Masks
) -> steps.CommandStep:
    """Expect the whole output if it is the same in every run, and otherwise its constant parts."""
    lines = [line.rstrip() for line in outcome.stdout.rstrip().splitlines()]
    exact = masks.output(step.run, outcome.stdout) == lines and ("srun" not in step.run or len(lines) < 2)

    def required(old: tuple[str, ...], output: str, add: bool = True) -> tuple[str, ...]:
        pieces = (piece.strip() for line in masks.output(step.run, output) for piece in line.split(MASK))
        texts = dict.fromkeys([*old, *(filter(None, pieces) if add else ())])
        return tuple(text for text in texts if text in output)

    return replace(
        step,
        exit=status,
        stdout="\n".join(lines) if exact else None,
        stdout_has=required(step.stdout_has, outcome.stdout, add=not exact),
        stdout_lacks=tuple(text for text in step.stdout_lacks if text not in outcome.stdout),
        stderr_has=required(step.stderr_has, outcome.stderr),
        stderr_lacks=tuple(text for text in step.stderr_lacks if text not in outcome.stderr),
    )
