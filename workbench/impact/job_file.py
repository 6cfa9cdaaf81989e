"""The file with a project's imported jobs: a header and the requests, as compressed JSON lines.

It is in a hidden folder, so scripts cannot read it and traces do not contain it.
"""

import gzip
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from workbench.util.atomic_write import atomic_writer
from workbench.util.problems import BadInput
from workbench.util.symlinks import path_inside

JOB_FILE = ".imported/jobs.jsonl.gz"
SITE_SCENARIO = "site.scenario.yaml"  # It has the site's users, and the stubs that the scripts need.
SUBMIT_SCRIPT = "job_submit.lua"
SUBMIT_COMMANDS = ("sbatch", "srun", "salloc")
FORMAT_VERSION = 1
_IMPORT_AGAIN = "Run `slurm-workbench import` again."
T = TypeVar("T")
CommandWords = Annotated[tuple[str, ...], Meta(min_length=1)]


class RecordedJob(Struct, frozen=True, omit_defaults=True, gc=False):
    """What sacct recorded for a job, after the old script and any later updates. None means not recorded."""

    job_id: int
    account: str | None = None
    partition: str | None = None
    qos: str | None = None
    time_limit: int | None = None  # In minutes.
    gpus: int | None = None
    # It failed without getting nodes. Slurm records that for a request that it rejects because no node fits.
    never_started: bool = False


class ImportedRequest(Struct, frozen=True, omit_defaults=True):
    """One submission, as the user made it."""

    user: str
    # sacct stores the command line without quotes. These are the ways to split it, the most likely first.
    command_lines: Annotated[tuple[CommandWords, ...], Meta(min_length=1)]
    jobs: Annotated[tuple[RecordedJob, ...], Meta(min_length=1)]  # A heterogeneous job has several.
    script: str | None = None  # None if the job has no batch script, or the script was not stored.
    environment: dict[str, str] = {}
    # Whether everything is known that could have set an option: the command line, script and environment.
    complete: bool = True
    work_dir: str = ""
    submit_time: int = 0
    doubts: tuple[str, ...] = ()  # The reasons why the rebuilt request may be wrong.


class JobFileHeader(Struct, frozen=True):
    """The number of requests, and the gaps in the export that can make a result wrong."""

    version: int = FORMAT_VERSION
    requests: int = 0
    doubts_for_all: tuple[str, ...] = ()
    doubts_for_changed: tuple[str, ...] = ()  # These apply only to the jobs that the new script changes.
    has_associations: bool = True
    has_groups: bool = True
    has_local_times: bool = True  # Each submit time is the one that the site's clocks showed.
    anonymized: bool = False


def write_job_file(project: Path, header: JobFileHeader, requests: Iterable[ImportedRequest]) -> None:
    path = project / JOB_FILE
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_writer(path) as stream, gzip.GzipFile("", "wb", 3, stream, mtime=0) as compressed:
        compressed.write(msgspec.json.encode(header) + b"\n")
        for request in requests:
            compressed.write(msgspec.json.encode(request) + b"\n")


def has_imported_jobs(project: Path) -> bool:
    return (project / JOB_FILE).is_file()


class JobFile:
    """Reads the imported jobs of a project one at a time, so that any number of them fit into memory."""

    def __init__(self, project: Path) -> None:
        if not has_imported_jobs(project):
            fix = "Create a project with `slurm-workbench import EXPORT_DIR PROJECT_DIR`."
            raise BadInput("This is not a project with imported jobs.", str(project), fix=fix)
        self._path = path_inside(project, JOB_FILE)
        with closing(self._lines()) as lines:
            self.header = self._decode(next(lines, b""), 1, JobFileHeader)
        if self.header.version > FORMAT_VERSION:
            message = "A newer version of the workbench imported these jobs."
            raise BadInput(message, str(self._path), fix=_IMPORT_AGAIN)

    def __iter__(self) -> Iterator[ImportedRequest]:
        for number, line in enumerate(self._lines(), 1):
            if number > 1:
                request = self._decode(line, number, ImportedRequest)
                if any(words[0] not in SUBMIT_COMMANDS for words in request.command_lines):
                    message = "The file is damaged: this job's command is not sbatch, srun or salloc."
                    raise BadInput(message, str(self._path), number, _IMPORT_AGAIN)
                yield request

    def _lines(self) -> Generator[bytes, None, None]:
        try:
            with gzip.open(self._path) as stream:
                yield from stream
        except (OSError, EOFError, zlib.error) as error:
            raise BadInput(f"The file cannot be read: {error}.", str(self._path), fix=_IMPORT_AGAIN) from None

    def _decode(self, line: bytes, number: int, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(line, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise BadInput(f"The file is damaged: {error}.", str(self._path), number, _IMPORT_AGAIN) from None
