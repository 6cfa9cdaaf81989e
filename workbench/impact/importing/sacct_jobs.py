"""Reads the jobs that sacct listed, and merges the rows that describe the same job."""

import mmap
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct

from workbench.impact.importing.export_files import ExportFile, FileKind
from workbench.impact.importing.sacct_table import SacctTable
from workbench.slurm.constants import INFINITE, NO_VAL
from workbench.slurm.times import parse_time_limit
from workbench.util.problems import Problem, RuleId
from workbench.util.text import split_commas

# A submission's id, and the offset of a heterogeneous job's component. All tasks of an array have one key.
JobKey = tuple[int, int]
_NO_NODES = "None assigned"


class SacctJob(Struct, gc=False):
    """What the export says about one job. None means that no file has the value."""

    file: str
    line: int | None
    cluster: str | None = None
    user: str | None = None
    uid: int | None = None
    group: str | None = None
    gid: int | None = None
    name: str | None = None
    comment: str | None = None
    submit_line: str | None = None
    work_dir: str | None = None
    submit_time: int | None = None  # The Unix time.
    # The time on the site's clocks, counted as if it were UTC. A table has this instead of the Unix time.
    local_submit_time: int | None = None
    account: str | None = None
    partition: str | None = None
    qos: str | None = None
    time_limit: int | None = None
    tres: str | None = None  # As in the column ReqTRES.
    constraints: str | None = None
    reservation: str | None = None
    script: str | None = None
    never_started: bool | None = None  # It is true if the job failed without getting any nodes.

    def tres_counts(self) -> dict[str, str]:
        return {name: count for name, _, count in (item.partition("=") for item in split_commas(self.tres))}


class _JsonExport(Struct):
    jobs: list[msgspec.Raw]
    meta: dict[str, Any] = {}


def job_key(job_id: str) -> JobKey | None:
    """Return the key for an id such as 7, 7_1, 7_[1-4] or 7+1, or None if it is a step's id."""
    found = re.fullmatch(r"([0-9]{1,10})(?:_[^.]*|\+([0-9]{1,4}))?", job_id)
    return (int(found[1]), int(found[2] or 0)) if found else None


class SacctJobs:
    """The jobs of all sacct files. If files disagree, JSON is preferred, because it is unambiguous."""

    def __init__(
        self, files: Iterable[ExportFile], cluster: str, report: Callable[[Problem], object]
    ) -> None:
        self.by_key: dict[JobKey, SacctJob] = {}
        self.version = ""  # The version of Slurm, if a JSON file names it.
        self._report = report
        self._array_ids: dict[JobKey, JobKey] = {}  # The key of the submission for each raw id that differs.
        other_clusters: dict[JobKey, SacctJob] = {}
        for file in sorted(files, key=lambda file: file.kind is not FileKind.JOBS_JSON):
            for key, row in (
                self._read_json(file) if file.kind is FileKind.JOBS_JSON else self._read_table(file)
            ):
                is_other = cluster and row.cluster and row.cluster.lower() != cluster.lower()
                rows = other_clusters if is_other else self.by_key
                if row.user and (known := rows.get(key)) and known.user not in (None, row.user):
                    reason = f"This job of {row.user} has the same id, {key[0]}, as a job of {known.user}"
                    self._skip(row, reason, "Import each cluster and each period of job ids separately.")
                else:
                    _merge(rows, key, row)
        if not self.by_key:  # The cluster was renamed in slurm.conf.
            self.by_key, other_clusters = other_clusters, {}
        for raw_key, key in self._array_ids.items():  # A file that has only JobIDRaw lists these separately.
            if raw_key in self.by_key:
                _merge(self.by_key, key, self.by_key.pop(raw_key))
        for (job_id, _), row in other_clusters.items():
            self._skip(row, f"Job {job_id} is from the cluster `{row.cluster}`, not `{cluster}`", "")
        for key in [key for key, row in self.by_key.items() if not row.user and row.uid is None]:
            self._skip(self.by_key.pop(key), f"Job {key[0]} has no user", "Add User to sacct's --format.")

    def _skip(self, row: SacctJob, reason: str, fix: str) -> None:
        message = f"{reason}, so it was not imported."
        self._report(Problem(RuleId.BAD_INPUT, message, row.file, row.line, fix, "warning"))

    def _note_raw_id(self, raw_id: int | None, key: JobKey) -> None:
        if raw_id and raw_id != key[0]:
            self._array_ids[raw_id, 0] = key

    def _read_table(self, file: ExportFile) -> Iterator[tuple[JobKey, SacctJob]]:
        for line, cells in SacctTable(file, self._report):
            if key := job_key(cells.get("jobid") or cells["jobidraw"]):
                self._note_raw_id(_number(cells.get("jobidraw")), key)
                yield key, _row_from_cells(file, line, cells)

    def _read_json(self, file: ExportFile) -> Iterator[tuple[JobKey, SacctJob]]:
        with file.path.open("rb") as stream:
            # The mapping stays open for as long as a decoded job refers to it.
            data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        try:
            export = msgspec.json.decode(memoryview(data)[data.find(b"{") :], type=_JsonExport)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            offset = re.search(r"\(byte ([0-9]+)\)", str(error))
            line = data[: int(offset[1]) if offset else len(data)].count(b"\n") + 1
            message = f"This is not the output of one `sacct --json`, so none of it was imported: {error}."
            self._report(file.problem(line, message, "Export it again."))
            return
        self.version = str(_at(export.meta, "slurm.release") or _at(export.meta, "Slurm.release") or "")
        for number, raw in enumerate(export.jobs, 1):
            try:
                job = msgspec.json.decode(bytes(raw).decode(errors="replace"), type=dict)
                key, row = _key_from_json(job), _row_from_json(file, job)
            except (ValueError, TypeError, KeyError, msgspec.DecodeError):
                line = data[: data.find(bytes(raw))].count(b"\n") + 1
                message = f"Entry {number} of `jobs` is not a job as sacct writes it, so it was not imported."
                self._report(file.problem(line, message, "Export the file again."))
                continue
            self._note_raw_id(job["job_id"], key)
            yield key, row


def _merge(rows: dict[JobKey, SacctJob], key: JobKey, row: SacctJob) -> None:
    known = rows.setdefault(key, row)
    for field in SacctJob.__struct_fields__[2:] if known is not row else ():
        if getattr(known, field) is None:
            setattr(known, field, getattr(row, field))


def _number(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch("[0-9]{1,10}", text) and int(text) < NO_VAL else None


def _shared(text: object) -> str | None:
    """Return a text that many jobs have as one object, or None if it is empty."""
    return sys.intern(text) if isinstance(text, str) and text else None


def _row_from_cells(file: ExportFile, line: int, cells: dict[str, str]) -> SacctJob:
    limit = cells.get("timelimit") or cells.get("timelimitraw")
    submitted = cells.get("submit", "")
    local_time: int | None
    try:
        local_time = int(datetime.fromisoformat(submitted).replace(tzinfo=UTC).timestamp())
    except ValueError:
        local_time = None
    return SacctJob(
        file.name,
        line,
        cluster=_shared(cells.get("cluster")),
        user=_shared(cells.get("user")),
        uid=_number(cells.get("uid")),
        group=_shared(cells.get("group")),
        gid=_number(cells.get("gid")),
        name=cells.get("jobname") or None,
        comment=cells.get("comment") or None,
        submit_line=cells.get("submitline") or None,
        work_dir=_shared(cells.get("workdir")),
        submit_time=_number(submitted),
        local_submit_time=local_time,
        account=_shared(cells.get("account")),
        partition=_shared(cells.get("partition")),
        qos=_shared(cells.get("qos")),
        time_limit=parse_time_limit(limit) if limit else None,
        tres=_shared(cells.get("reqtres")),
        constraints=_shared(cells.get("constraints")),
        reservation=_shared(cells.get("reservation") or cells.get("reqreservation")),
        never_started=(cells.get("state"), cells.get("nodelist")) == ("FAILED", _NO_NODES) or None,
    )


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _json_number(job: dict[str, Any], path: str) -> int | None:
    """Read a number. Since Slurm 23.02, an optional one is an object with `set`, `infinite` and `number`."""
    value = _at(job, path)
    if isinstance(value, dict):
        value = INFINITE if value.get("infinite") else value["number"] if value.get("set") else None
    return None if value is None or value == NO_VAL else int(value)


def _key_from_json(job: dict[str, Any]) -> JobKey:
    if leader := _json_number(job, "het.job_id"):
        return leader, _json_number(job, "het.job_offset") or 0
    return _json_number(job, "array.job_id") or int(job["job_id"]), 0


def _row_from_json(file: ExportFile, job: dict[str, Any]) -> SacctJob:
    def text(path: str) -> str | None:
        return _shared(_at(job, path))

    tres = (
        f"{'/'.join(filter(None, (item['type'], item['name'])))}={item['count']}"
        for item in _at(job, "tres.requested") or ()
    )
    return SacctJob(
        file.name,
        None,
        cluster=text("cluster"),
        user=text("user"),
        group=text("group"),
        name=text("name"),
        comment=text("comment.job"),
        submit_line=text("submit_line"),
        work_dir=text("working_directory"),
        submit_time=_json_number(job, "time.submission"),
        account=text("account"),
        partition=text("partition"),
        qos=text("qos"),
        time_limit=_json_number(job, "time.limit") or None,
        tres=_shared(",".join(tres)),
        constraints=text("constraints"),
        reservation=text("reservation.name") or text("reservation.requested"),
        script=text("script"),
        never_started=("FAILED" in str(_at(job, "state.current")) and text("nodes") == _NO_NODES) or None,
    )
