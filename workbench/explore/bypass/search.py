"""Tries the equivalents of a scenario's requests, and decides which of them show a policy bypass."""

import re
import shlex
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from msgspec import structs

from workbench.engine.loading.plan import RunPlan
from workbench.explore.bypass.job_summary import JobSummary
from workbench.explore.bypass.probe import Outcome, Probe, ProbeRunner, Review
from workbench.explore.bypass.spellings import Spelling, respell, spellings, update_spellings, updates
from workbench.explore.bypass.submit_command import SubmitCommand, split_command
from workbench.explore.pool import ExploreStopped
from workbench.explore.result import BypassCoverage
from workbench.plugins import cli_filter, job_submit
from workbench.project.scenario.scenario import CommandStep, EquivalenceName
from workbench.reports.submissions import SUBMIT_COMMANDS
from workbench.trace.events import Place

_MAX_REQUESTS = 100
# The fields of job_desc and the options of cli_filter that hold a setting, apart from the setting's own name.
_FIELD_PATTERNS = {
    "tasks": "task",
    "nodes": "_nodes",
    "memory": "mem",
    "gpus": "gpu|gres|tres_per",
    "cpus-per-task": "cpus_per_task",
    "cpus-per-gpu": "cpus_per_tres",
    "constraint": "features",
    "nodelist": "req_nodes",
    "exclude": "exc_nodes",
    "exclusive": "shared",
    "hold": "priority",
}
_JOB_UPDATE = re.compile(r"(\S*/)?scontrol\s+update\s+(?i:job)")
_PARTITION_KINDS = ("default-partition", "partition-list")


class Bypass(NamedTuple):
    """A request of the scenario, and equivalent commands that the script treats differently."""

    position: int  # The index of the request's step.
    kind: EquivalenceName
    # The script rejected the request, changed the request, or accepted it and rejected the equivalent.
    verdict: Literal["rejected", "changed", "accepted"]
    commands: tuple[str, ...]
    job: int | None  # The job that the commands created.
    hook: str
    place: Place | None  # The deciding line.
    setting: str = ""  # The setting that the script changed.


class _Request(NamedTuple):
    position: int
    command: SubmitCommand
    outcome: Outcome
    wanted: JobSummary  # The job that Slurm would create without the scripts.

    @property
    def overridden(self) -> set[str]:
        """The settings that the script changed in a request that it accepted."""
        job = self.outcome.job
        return job.differences(self.wanted) if job and self.outcome.accepted else set()


def has_submit_policy(plan: RunPlan) -> bool:
    return job_submit.KIND in plan.kinds or cli_filter.KIND in plan.kinds


class BypassSearch:
    """Finds the bypasses of one scenario. Each attempt is a new run of the steps before the request."""

    def __init__(self, plan: RunPlan, coverage: BypassCoverage, should_stop: Callable[[], bool]) -> None:
        self._plan, self._coverage, self._should_stop = plan, coverage, should_stop
        self._kinds = plan.scenario.explore.equivalents
        self._runner = ProbeRunner(plan)
        self._tested_rules: set[Place | None] = set()  # The lines that reject a request of the scenario.

    def bypasses(self) -> Iterator[Bypass]:
        """Yield the bypasses. Raises ExploreStopped if `should_stop` returns true."""
        with self._runner:
            requests = sorted(self._requests(), key=lambda item: (item.outcome.accepted, not item.overridden))
            for request in requests:
                self._coverage.requests += 1
                if request.outcome.rejection and not request.wanted.usable_partitions:
                    self._coverage.cannot_start += 1
                yield from self._try_spellings(request)
                yield from self._try_single_partitions(request)
                yield from self._try_updates(request)
            for position, step in enumerate(self._plan.scenario.steps):
                if isinstance(step, CommandStep) and _JOB_UPDATE.match(step.run):
                    yield from self._respell_rejected_update(position, step)

    def _run(
        self, position: int, *lines: str, with_scripts: bool = True, partition: str = "", job: int = 0
    ) -> Outcome:
        if self._should_stop():
            raise ExploreStopped
        outcome = self._runner.run(Probe(position, lines, with_scripts, partition, job))
        self._coverage.without_verdict += not outcome.has_verdict
        return outcome

    def _run_for(self, request: _Request, *lines: str, with_scripts: bool = True) -> Outcome:
        partition = (request.wanted.usable_partitions or request.wanted.partitions)[0]
        return self._run(request.position, *lines, with_scripts=with_scripts, partition=partition)

    def _requests(self) -> Iterator[_Request]:
        steps = [
            (position, step)
            for position, step in enumerate(self._plan.scenario.steps)
            if isinstance(step, CommandStep) and split_command(step.run)[0] in SUBMIT_COMMANDS
        ]
        self._coverage.skipped += len(steps[_MAX_REQUESTS:])
        seen = set()
        for position, step in steps[:_MAX_REQUESTS]:
            outcome = self._run(position, step.run)
            if outcome.rejection:
                self._tested_rules.add(outcome.rejection.place)
            if (key := (step.run, step.user, _rule(outcome))) in seen:
                continue
            seen.add(key)
            if request := self._request(position, outcome):
                yield request
            else:
                self._coverage.skipped += 1

    def _request(self, position: int, typed: Outcome) -> _Request | None:
        """Choose the form of the command to vary. The script must treat it like the command as typed."""
        for form in typed.forms:
            command = form.changed({"test-only": None, "wait": None})
            outcome = self._run(position, command.line)
            has_same_job = not (typed.job and outcome.job and outcome.job.differences(typed.job))
            if _rule(outcome) == _rule(typed) and has_same_job:
                wanted = self._run(position, command.line, with_scripts=False).job
                is_decided = outcome.accepted or outcome.rejection
                return _Request(position, command, outcome, wanted) if wanted and is_decided else None
        return None

    def _try_spellings(self, request: _Request) -> Iterator[Bypass]:
        outcome = request.outcome
        for spelling in spellings(
            request.command, request.wanted, outcome.partitions, outcome.default_partition
        ):
            if spelling.kind not in self._kinds:
                continue
            if spelling.kind in _PARTITION_KINDS and _script_chose_partition(request):
                continue
            if spelling.kind == "partition-list" and self._must_name_partition(request):
                continue
            self._coverage.equivalents += 1
            line = spelling.command.line
            other = self._run_for(request, line)
            if other.accepted:
                yield from self._check_job(request, spelling.kind, (line,), other)
            elif outcome.accepted:
                yield from self._check_rejection(request, spelling, other)

    def _must_name_partition(self, request: _Request) -> bool:
        """Whether a request is rejected only because it names no partition.

        That is one finding of the kind `default-partition`, and not another one for lists and for updates.
        """
        if not request.outcome.rejection or request.command.has_any("partition"):
            return False
        named = request.command.changed({"partition": request.outcome.default_partition})
        return self._run_for(request, named.line).accepted

    def _try_single_partitions(self, request: _Request) -> Iterator[Bypass]:
        """Report a list of partitions that is rejected although each of its partitions is accepted."""
        rejection, names = request.outcome.rejection, request.wanted.partitions
        if rejection and len(names) > 1 and "partition-list" in self._kinds:
            self._coverage.equivalents += len(names)
            if self._accepts_each_partition(request, names):
                line = request.command.changed({"partition": names[0]}).line
                job = self._run_for(request, line).job
                assert job
                yield Bypass(
                    request.position,
                    "partition-list",
                    "rejected",
                    (line,),
                    job.id,
                    rejection.hook,
                    rejection.place,
                )

    def _accepts_each_partition(self, request: _Request, names: tuple[str, ...]) -> bool:
        outcomes = (
            self._run_for(request, request.command.changed({"partition": name}).line) for name in names
        )
        return all(
            outcome.accepted and outcome.job and outcome.job.usable_partitions == (name,)
            for name, outcome in zip(names, outcomes, strict=True)
        )

    def _try_updates(self, request: _Request) -> Iterator[Bypass]:
        outcome, wanted = request.outcome, request.wanted
        if (
            "update" not in self._kinds
            or outcome.by_operator
            or not (outcome.rejection or request.overridden)
        ):
            return
        if job_submit.KIND not in self._plan.kinds:  # No change to a cli_filter script could prevent it.
            self._coverage.updates_unchecked = True
            return
        release = self._plan.setup.release
        for update in updates(request.command, wanted, request.overridden, outcome.partitions, release):
            if update.setting == "partition" and (
                _script_chose_partition(request) or self._must_name_partition(request)
            ):
                continue
            submitted = self._run_for(request, update.submission.line)
            if not (
                submitted.accepted and submitted.job and update.setting in submitted.job.differences(wanted)
            ):
                continue
            if update.setting in ("account", "qos") and not outcome.has_accounting:
                self._coverage.accounting_unchecked = True
                continue
            self._coverage.equivalents += 1
            lines = (
                update.submission.line,
                f"scontrol update JobId={submitted.job.id} {update.assignment}",
                f"scontrol release {submitted.job.id}",
            )
            updated = self._run_for(request, *lines)
            if updated.accepted and updated.job and update.setting not in updated.job.differences(wanted):
                yield from self._check_job(request, "update", lines, updated)

    def _respell_rejected_update(self, position: int, step: CommandStep) -> Iterator[Bypass]:
        """Try other spellings of a scenario's own `scontrol update` that the script rejects."""
        outcome = self._run(position, step.run)
        if not (outcome.rejection and (before := outcome.job)):
            return
        unfiltered = self._run(position, step.run, with_scripts=False, job=before.id)
        if not (unfiltered.accepted and (wanted := unfiltered.job)):
            return
        self._coverage.requests += 1
        release, rejection = self._plan.setup.release, outcome.rejection
        for kind, assignment in update_spellings(
            wanted, before.differences(wanted), outcome.partitions, release
        ):
            line = f"scontrol update JobId={before.id} {shlex.quote(assignment)}"
            if kind in self._kinds and line != step.run:
                self._coverage.equivalents += 1
                other = self._run(position, line, partition=wanted.partitions[0])
                if (
                    other.accepted
                    and other.job
                    and not other.job.differences(wanted)
                    and _can_start(other.job, wanted)
                ):
                    yield Bypass(
                        position, kind, "rejected", (line,), before.id, rejection.hook, rejection.place
                    )

    def _check_job(
        self, request: _Request, kind: EquivalenceName, lines: tuple[str, ...], other: Outcome
    ) -> Iterator[Bypass]:
        """Yield a bypass if the job that other commands created has what the script denied to the request.

        That job can differ from the requested one, for example because the script added a default. The proof
        is that the script also denies this very job when it is requested with the original options.
        """
        job, wanted, rejection = other.job, request.wanted, request.outcome.rejection
        assert job
        differences = job.differences(wanted)
        regained = request.overridden - differences
        if kind == "memory" and (job.memory_mb or 0) > (wanted.memory_mb or 0):  # It was rounded up.
            regained |= request.overridden & {"memory"}
        if not (rejection or regained) or not _can_start(job, wanted):
            return
        # An option that only replaces the script's default is no bypass, so `regained` is made explicit.
        described = job if "partition" in differences else structs.replace(job, partitions=wanted.partitions)
        line = respell(request.command, described, differences | regained).line
        unfiltered = self._run_for(request, line, with_scripts=False).job
        if unfiltered is None or job.differences(unfiltered):
            return
        control = self._run_for(request, line)
        if rejection and _rule(control) == _rule(request.outcome):
            yield Bypass(request.position, kind, "rejected", lines, job.id, rejection.hook, rejection.place)
        elif control.job and control.accepted:
            for setting in sorted(regained & control.job.differences(unfiltered)):
                if change := _change_of(request.outcome, setting):
                    yield Bypass(request.position, kind, "changed", lines, job.id, *change, setting)
                    return

    def _check_rejection(self, request: _Request, spelling: Spelling, other: Outcome) -> Iterator[Bypass]:
        """Yield a bypass if an equivalent of an accepted request is rejected only for its spelling."""
        line, accepted = spelling.command.line, request.outcome.job
        if not (accepted and accepted.usable_partitions) or request.overridden & _typed_settings(request):
            return
        unfiltered = self._run_for(request, line, with_scripts=False)
        if not unfiltered.job or unfiltered.job.differences(request.wanted):
            return
        if spelling.kind == "partition-list" and not self._accepts_each_partition(
            request, unfiltered.job.partitions
        ):
            return
        if rejection := other.rejection:
            # If the scenario tests only other rules, this rule probably forbids the spelling on purpose.
            is_tested = not self._tested_rules or rejection.place in self._tested_rules
            cause = (rejection.hook, rejection.place) if is_tested or rejection.raised_error else None
        elif unfiltered.accepted:  # Slurm rejects what the script has made of the request.
            cause = _change_of(other, spelling.kind) or _last_change(other.reviews)
        else:  # The request needs a change that the script made only for the original spelling.
            causes = (_change_of(request.outcome, setting) for setting in sorted(request.overridden))
            routed = respell(spelling.command, accepted, request.overridden).line
            is_valid = self._run_for(request, routed, with_scripts=False).accepted
            cause = next(filter(None, causes), None) if is_valid else None
        if cause:
            yield Bypass(request.position, spelling.kind, "accepted", (line,), None, *cause)


def _rule(outcome: Outcome) -> tuple[Place | None, str] | None:
    """Identify the rule that rejected a request. Several rules can share a line, but not a message."""
    if not outcome.rejection:
        return None
    errors = [line for line in outcome.errors.splitlines() if "error" in line]
    return outcome.rejection.place, re.sub(r"[0-9]+", "", "\n".join(errors))


def _can_start(job: JobSummary, wanted: JobSummary) -> bool:
    """Whether the job is not held, and can start in each of its partitions that the request could use."""
    needed = set(wanted.usable_partitions or wanted.partitions) & set(job.partitions)
    is_held = job.options["hold"] is not None and wanted.options["hold"] is None
    return bool(job.usable_partitions) and needed <= set(job.usable_partitions) and not is_held


def _typed_settings(request: _Request) -> set[str]:
    return {
        setting
        for setting in request.wanted.settings
        if any(_holds(option, setting) for option in request.command.options)
    }


def _holds(field: str, setting: str) -> bool:
    """Whether a field of job_desc or an option holds a setting."""
    return bool(re.search(f"^{setting}|{_FIELD_PATTERNS.get(setting, setting)}", field))


def _script_chose_partition(request: _Request) -> bool:
    """Whether a request without a partition was rejected after the script had moved it out of the default."""
    default = f'"{request.outcome.default_partition}"'
    changes = (field for review in request.outcome.reviews for field in review.changes)
    moved = any(field.name == "partition" and field.left != default for field in changes)
    return moved and bool(request.outcome.rejection) and not request.command.has_any("partition")


def _change_of(outcome: Outcome, setting: str) -> tuple[str, Place | None] | None:
    """Return the hook and the line that last changed a setting."""
    for review in reversed(outcome.reviews):
        for field in review.changes:
            if field.place and _holds(field.name, setting):
                return review.hook, field.place
    return None


def _last_change(reviews: tuple[Review, ...]) -> tuple[str, Place | None] | None:
    changes = [(review.hook, field.place) for review in reviews for field in review.changes if field.place]
    return changes[-1] if changes else None
