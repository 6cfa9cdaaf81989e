"""Runs a request through the old and the new script, and checks the old result against sacct's record."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from workbench.cluster.model.request import JobRequest
from workbench.impact.changes import MAIN_FIELDS, JobDifference, outcome
from workbench.impact.job_file import ImportedRequest, JobFileHeader, RecordedJob
from workbench.impact.results import Change, JobImpact
from workbench.impact.script_doubts import doubts_about_scripts
from workbench.impact.simulated_site import (
    NO_SUITABLE_NODES,
    UNKNOWN_GROUPS,
    Rejection,
    SimulatedJob,
    SimulatedSite,
    SimulatedSubmission,
)
from workbench.slurm.releases import Release
from workbench.slurm.tres import gres_prefix
from workbench.util.text import split_commas

_DIFFERS = "The old script's result differs from sacct's record. The job may have been updated later."
_TAKEN_FROM_RECORD = "A value was taken from sacct's record, because the stored request does not explain it."
_AMBIGUOUS_LINE = "The command line can be read in more than one way, and the results differ."
_MAYBE_REQUESTED = (
    "The environment is not fully stored, and the result is different if a variable set the {}."
)
_UNKNOWN_RESERVATION = "The result depends on a reservation, whose nodes and users are not in the export."
# The order in which recorded values are tried. Scripts usually derive the later ones from the earlier ones.
_RECORDED_FIELDS = ("gpus", "time_limit", "account", "partition", "qos")
_GPU_FIELDS = ("tres_per_job", "tres_per_node", "tres_per_socket", "tres_per_task")


class _Attempt:
    """One version of a request, with its result under each script. A result is computed when it is needed."""

    def __init__(
        self,
        sites: tuple[SimulatedSite, SimulatedSite],
        request: ImportedRequest,
        words: tuple[str, ...],
        job_requests: list[JobRequest] | Rejection,
    ) -> None:
        self._sites, self._request, self.words, self._job_requests = sites, request, words, job_requests

    @cached_property
    def old(self) -> SimulatedSubmission:
        return self._submit(self._sites[0])

    @cached_property
    def new(self) -> SimulatedSubmission:
        return self._submit(self._sites[1])

    def _submit(self, site: SimulatedSite) -> SimulatedSubmission:
        if isinstance(self._job_requests, Rejection):
            return SimulatedSubmission([SimulatedJob()], self._job_requests)
        return site.submit(self._request, self._job_requests)

    def pairs(self) -> Iterator[tuple[int, RecordedJob]]:
        """Yield each recorded job with the index of its component among the simulated ones."""
        first_id = self._request.jobs[0].job_id
        return ((min(job.job_id - first_id, len(self.old.jobs) - 1), job) for job in self._request.jobs)

    def differs(self, index: int, recorded: RecordedJob, name: str) -> bool:
        expected, simulated = getattr(recorded, name), getattr(self.old.jobs[index], name)
        if rejection := self.old.rejection:
            return not (recorded.never_started and rejection.error == NO_SUITABLE_NODES)
        if expected is None or expected == simulated:
            return False
        if name == "partition":  # Once a job has started, sacct has only the partition in which it runs.
            return not set(split_commas(expected)) <= set(split_commas(simulated))
        return simulated is not None  # Without accounts, the simulation has no account or QOS to compare.

    @cached_property
    def matches_record(self) -> bool:
        has_all_components = len(self.old.jobs) >= len(self._request.jobs)
        return has_all_components and not any(
            self.differs(index, job, name) for index, job in self.pairs() for name in _RECORDED_FIELDS
        )

    def with_recorded_value(
        self, index: int, recorded: RecordedJob, name: str, release: Release
    ) -> "_Attempt | None":
        """Return the request as it would be if the user had asked for a value that sacct recorded."""
        value = getattr(recorded, name)
        if isinstance(self._job_requests, Rejection) or not value:
            return None
        requests = [request.copy() for request in self._job_requests]
        request = requests[index]
        per_node = (recorded.gpus or 0) // (request.min_nodes or 1) or 1
        if name != "gpus":
            request.set(name, value)
        elif not any("gpu" in (request.text(field) or "") for field in _GPU_FIELDS):
            request.tres_per_node = ",".join(
                [*split_commas(request.tres_per_node), f"{gres_prefix(release)}gpu:{per_node}"]
            )
        option = f"--gres=gpu:{per_node}" if name == "gpus" else f"--{name.removesuffix('_limit')}={value}"
        starts = [1, *(position + 1 for position, word in enumerate(self.words) if word == ":")]
        start = starts[min(index, len(starts) - 1)]
        return _Attempt(
            self._sites, self._request, (*self.words[:start], option, *self.words[start:]), requests
        )

    def is_unset(self, index: int, name: str) -> bool:
        return not isinstance(self._job_requests, Rejection) and self._job_requests[index].get(name) is None

    def has_same_new_result(self, other: "_Attempt") -> bool:
        def summary(result: SimulatedSubmission) -> object:
            if result.rejection:
                return None
            return [
                (outcome(job, None), {n: w.left for n, w in job.writes.items() if n not in MAIN_FIELDS})
                for job in result.jobs
            ]

        return summary(self.new) == summary(other.new)


class ScriptComparison:
    """Compares two scripts on any number of requests. It runs the scripts in this process."""

    def __init__(self, old: SimulatedSite, new: SimulatedSite, header: JobFileHeader) -> None:
        self._sites = old, new
        self._header, self._release = header, old.setup.release
        self._doubts_for_all = [
            *header.doubts_for_all,
            *doubts_about_scripts((old.setup, new.setup), header),
        ]

    def compare(self, request: ImportedRequest) -> list[JobImpact]:
        readings = [
            _Attempt(self._sites, request, words, self._sites[0].build_requests(request, words))
            for words in request.command_lines
        ]
        plausible = [reading for reading in readings if reading.matches_record]
        chosen = next(
            iter(plausible or [reading for reading in readings if not reading.old.rejection] or readings)
        )
        doubts = list(request.doubts)
        if not plausible and not request.complete:
            chosen = self._add_recorded_values(chosen)
            doubts += [_TAKEN_FROM_RECORD] * (chosen.matches_record and not doubts)
        if not chosen.matches_record:
            doubts.append(_DIFFERS)
        if any(not chosen.has_same_new_result(other) for other in plausible[1:]):
            doubts.append(_AMBIGUOUS_LINE)
        if not doubts and not request.complete:
            doubts += self._doubts_about_environment(chosen)
        doubts += [*self._doubts_for_all, *chosen.old.doubts, *chosen.new.doubts]
        return [self._impact(request, chosen, index, job, doubts) for index, job in chosen.pairs()]

    def _add_recorded_values(self, original: _Attempt) -> _Attempt:
        """Give the request the recorded values that neither its known options nor the old script explain."""

        def with_values(values: list[tuple[int, RecordedJob, str]]) -> _Attempt:
            result = original
            for index, job, name in values:
                result = result.with_recorded_value(index, job, name, self._release) or result
            return result

        attempt, added = original, list[tuple[int, RecordedJob, str]]()
        for name in _RECORDED_FIELDS:
            for index, job in original.pairs():
                if attempt.differs(index, job, name):
                    added.append((index, job, name))
                    attempt = with_values(added)
        # While the request was rejected, every value was added. Remove those that it does not need.
        for value in added[:-1] if attempt.matches_record else ():
            fewer = [other for other in added if other != value]
            if (smaller := with_values(fewer)).matches_record:
                attempt, added = smaller, fewer
        return attempt

    def _doubts_about_environment(self, attempt: _Attempt) -> list[str]:
        """Test whether it matters if the user asked for a recorded value that equals the default."""
        for name, title in reversed(MAIN_FIELDS.items()):
            for index, job in attempt.pairs():
                other = attempt.is_unset(index, name) and attempt.with_recorded_value(
                    index, job, name, self._release
                )
                if other and not attempt.has_same_new_result(other) and other.matches_record:
                    return [_MAYBE_REQUESTED.format(title)]
        return []

    def _impact(
        self,
        request: ImportedRequest,
        attempt: _Attempt,
        index: int,
        recorded: RecordedJob,
        doubts: Sequence[str],
    ) -> JobImpact:
        old, new = attempt.old, attempt.new
        changes = JobDifference(old.jobs[index], new.jobs[index]).changes(old.rejection, new.rejection)
        if new.rejection and changes and not changes[0].place:
            # A heterogeneous job is rejected as a whole, so the cause may be in another component.
            others = (
                JobDifference(*pair).changes(old.rejection, new.rejection)
                for pair in zip(old.jobs, new.jobs, strict=True)
            )
            changes = next((other for other in others if other[0].place), changes)
        doubts = [*doubts, *(self._header.doubts_for_changed if changes else ())]
        error = new.rejection.error if new.rejection and changes else ""
        doubts += [_UNKNOWN_RESERVATION] * (
            error == "ESLURM_RESERVATION_INVALID"
            or (new.jobs[index].has_reservation and _affects_reservation(changes))
        )
        doubts += [UNKNOWN_GROUPS] * (error.endswith("PARTITION_GROUP") and not self._header.has_groups)
        differing = (name for name in _RECORDED_FIELDS if attempt.differs(index, recorded, name))
        return JobImpact(
            recorded.job_id,
            request.user,
            attempt.words,
            outcome(old.jobs[index], old.rejection),
            outcome(new.jobs[index], new.rejection),
            changes,
            tuple(dict.fromkeys(doubts)),
            " ".join(f"{name}={value}" for name in differing if (value := getattr(recorded, name))),
        )


def _affects_reservation(changes: Sequence[Change]) -> bool:
    return any(change.kind not in ("time_limit", "qos", "comment", "rejected") for change in changes)
