"""Finds the differences between what a real and a simulated cluster did in the same steps."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal

from msgspec import Struct

from workbench.project.scenario import scenario as steps
from workbench.util.text import counted
from workbench.verify.masking import Masks
from workbench.verify.transcript import ClusterTranscript, JobStateEntry, StepOutcome

# What a script logs, and the errors that name a line of a script.
_SCRIPT_LINE = re.compile(r"(?:^|\] |(?:error|debug\d?): +|\.|switch/)lua: |\.lua:\d+: ")
_ACTIVE_STATES = ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "STAGE_OUT", "REQUEUED")
_TIME_TOLERANCE_S = 5  # A real cluster may be this much earlier or later than the simulated one.


class ClusterDifference(Struct, frozen=True):
    """One result that is not the same on both clusters."""

    kind: Literal["start", "exit", "stdout", "stderr", "job", "expectation", "log"]
    subject: str  # What differs, as a phrase.
    real: str
    simulated: str
    line: int | None = None  # The line of the step in the scenario.
    not_modelled: list[str] = []  # The simulation's findings that may explain it.


class TranscriptComparison(Struct, frozen=True):
    """The transcripts of the same steps on both clusters."""

    played: Sequence[steps.ScenarioStep]
    real: ClusterTranscript
    simulated: ClusterTranscript
    masks: Masks

    def differences(self) -> Iterator[ClusterDifference]:
        errors = (self.real.start_error, self.simulated.start_error)
        if bool(errors[0]) != bool(errors[1]):  # Everything else would differ as a result.
            real, simulated = (f"It does not start: {error}" if error else "It starts." for error in errors)
            yield ClusterDifference("start", "the start of slurmctld", real, simulated)
            return
        for step, *outcomes in zip(self.played, self.real.steps, self.simulated.steps, strict=True):
            if isinstance(step, steps.CommandStep):
                yield from self._compare_command(step, *outcomes)
            else:
                yield from _compare_condition(step, *outcomes)
        yield from self._compare_final_states()
        yield from self._compare_logs()

    def _compare_command(
        self, step: steps.CommandStep, real: StepOutcome, simulated: StepOutcome
    ) -> Iterator[ClusterDifference]:
        if step.background and real.status is None and simulated.end > self._surely_observed_until:
            return  # It may have ended after the real cluster was stopped.
        place = (step.line, list(dict.fromkeys(simulated.not_modelled)))
        if real.status != simulated.status:
            ours, theirs = (
                "It did not exit." if o.status is None else str(o.status) for o in (simulated, real)
            )
            yield ClusterDifference("exit", f"the exit status of `{step.run}`", theirs, ours, *place)
        if real.status is None or simulated.status is None:
            return
        streams: list[tuple[Literal["stdout", "stderr"], str]] = [
            ("stdout", "output"),
            ("stderr", "error output"),
        ]
        for stream, name in streams:
            lines = (self.masks.output(step.run, getattr(outcome, stream)) for outcome in (real, simulated))
            theirs, ours = _differing_lines(*lines)
            if theirs != ours:
                yield ClusterDifference(stream, f"the {name} of `{step.run}`", theirs, ours, *place)

    @property
    def _end_of_observation(self) -> float:
        """The simulated time that corresponds to the moment when the real cluster was stopped."""
        return self.simulated.last_step_end + self.real.end - self.real.last_step_end

    @property
    def _surely_observed_until(self) -> float:
        return max(self.simulated.last_step_end + 1, self._end_of_observation - _TIME_TOLERANCE_S)

    def _compare_final_states(self) -> Iterator[ClusterDifference]:
        real = {entry.job: entry.state for entry in self.real.jobs}
        histories: defaultdict[int, list[JobStateEntry]] = defaultdict(list)
        for entry in self.simulated.jobs:
            if entry.time <= self._end_of_observation + _TIME_TOLERANCE_S:
                histories[entry.job].append(entry)
        for job in sorted({*real, *histories}) if self.real.controller_running else ():
            before = [entry.state for entry in histories[job] if entry.time <= self._surely_observed_until]
            possible = [*before[-1:], *(entry.state for entry in histories[job][len(before) :])]
            ended = any(state not in _ACTIVE_STATES for state in possible)
            if job not in real:
                if not before or ended:  # slurmctld forgets a job some time after its end.
                    continue
            elif real[job] in possible or (real[job] == "COMPLETING" and ended):
                continue
            absent = "There is no such job."
            subject = f"the final state of job {job}"
            yield ClusterDifference(
                "job", subject, real.get(job, absent), possible[-1] if possible else absent
            )

    def script_lines(self, transcript: ClusterTranscript, until: float | None = None) -> Counter[str]:
        entries = (entry for entry in transcript.log if until is None or entry.time <= until)
        return Counter(self.masks.line(entry.text) for entry in entries if _SCRIPT_LINE.search(entry.text))

    def _compare_logs(self) -> Iterator[ClusterDifference]:
        """Compare how often each line was logged. The count of a periodic line depends on the time taken."""
        real = self.script_lines(self.real)
        fewest = self.script_lines(self.simulated, self._surely_observed_until)
        most = self.script_lines(self.simulated)
        for line in {**real, **fewest}:
            if not fewest[line] <= real[line] <= most[line]:
                simulated = most[line] if real[line] > most[line] else fewest[line]
                counts = (counted(count, "time") if count else "never" for count in (real[line], simulated))
                yield ClusterDifference("log", f"how often `{line}` is logged", next(counts), next(counts))


def _compare_condition(
    step: steps.ScenarioStep, real: StepOutcome, simulated: StepOutcome
) -> Iterator[ClusterDifference]:
    if real.met == simulated.met:
        return
    theirs, ours = ("yes" if outcome.met else f"no: {outcome.found}" for outcome in (real, simulated))
    match step:
        case steps.UntilStep(until=condition):
            reason = f" ({condition.reason})" if condition.reason else ""
            subject = f"whether job {condition.job} becomes {condition.state}{reason}"
            yield ClusterDifference("job", subject, theirs, ours, step.line)
        case steps.UntilIdleStep():
            yield ClusterDifference("job", "whether the cluster becomes idle", theirs, ours, step.line)
        case steps.LogHas() | steps.LogLacks() | steps.LogCount():
            yield ClusterDifference("expectation", "whether the log is as expected", theirs, ours, step.line)


def _differing_lines(real: list[str], simulated: list[str]) -> tuple[str, str]:
    """Return each side's lines, without those that both have in the same place."""
    changes = [
        change for change in SequenceMatcher(None, real, simulated).get_opcodes() if change[0] != "equal"
    ]
    return (
        "\n".join(line or "(empty line)" for _, start, end, _, _ in changes for line in real[start:end]),
        "\n".join(line or "(empty line)" for _, _, _, start, end in changes for line in simulated[start:end]),
    )
