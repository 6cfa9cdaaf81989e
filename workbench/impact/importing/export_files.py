"""Lists the files of an export, and recognises each by its content."""

import os
import re
from collections.abc import Iterator
from enum import Enum
from itertools import chain, dropwhile
from pathlib import Path

from msgspec import Struct

from workbench.project.folder import missing_path_error
from workbench.util.problems import BadInput, Problem, RuleId
from workbench.util.text import decode_text_file, escape_invalid_utf8

_MAX_TITLE_LINES = 6  # A copied prompt or a warning can come before the heading of a table.
_SAMPLE_BYTES = 256 * 1024


class FileKind(Enum):
    """What a file contains. The value describes it in reports."""

    SLURM_CONF = "a slurm.conf"
    SUBMIT_SCRIPT = "a job_submit script"
    SHOW_CONFIG = "scontrol show config"
    SHOW_NODES = "scontrol show node"
    SHOW_PARTITIONS = "scontrol show partition"
    DUMP = "sacctmgr dump"
    SHOW_ASSOCIATIONS = "sacctmgr show assoc"
    SHOW_QOS = "sacctmgr show qos"
    SHOW_USERS = "sacctmgr show user"
    JOBS_JSON = "sacct --json"
    JOBS_TABLE = "sacct -P"
    BATCH_SCRIPTS = "sacct --batch-script"
    ENVIRONMENTS = "sacct --env-vars"
    IDENTITIES = "the users' ids and groups"
    # The remaining kinds are not used. Their values say why.
    PRIVATE = "it is a key or has the database's password"
    FIXED_WIDTH = "its columns may be cut short; run the command again with -P"
    NO_JOB_IDS = "it has no column JobID"
    BINARY = "it is not a UTF-8 text file; unpack it if it is an archive"
    EMPTY = "it is empty"
    UNREADABLE = "it cannot be read, or is a link that leads out of the export"
    OTHER = "its content is not recognised"


UNUSED_KINDS = (
    FileKind.PRIVATE, FileKind.FIXED_WIDTH, FileKind.BINARY, FileKind.EMPTY, FileKind.UNREADABLE,
    FileKind.NO_JOB_IDS, FileKind.OTHER,
)  # fmt: skip
_PATTERNS = [
    (kind, re.compile(pattern, re.MULTILINE))
    for kind, pattern in (
        (FileKind.BATCH_SCRIPTS, r"^Batch Script for \S+\n-{20}"),
        (FileKind.ENVIRONMENTS, r"^Environment used for \S+.*\n-{20}"),
        (FileKind.JOBS_JSON, r'\A\s*\{(?s:.*?)"jobs"\s*:\s*\['),
        (FileKind.PRIVATE, r"(?i)^[ \t]*(?:DbdHost|StoragePass)[ \t]*=|-----BEGIN .*PRIVATE KEY"),
        (FileKind.SHOW_CONFIG, r"^Configuration data as of |^SLURM_VERSION += "),
        (FileKind.DUMP, r"^Cluster - \S"),
        (FileKind.IDENTITIES, r"^uid=\d+\(.* gid=\d+"),
        (FileKind.SHOW_NODES, r"^NodeName=.*\s+CPUAlloc=\d"),
        (FileKind.SHOW_PARTITIONS, r"\A(?=(?s:.*)\sTotalCPUs=\d)\s*PartitionName="),
        (FileKind.SLURM_CONF, r"(?i)^[ \t]*(?:SlurmctldHost|ControlMachine|ClusterName)[ \t]*="),
        (FileKind.SUBMIT_SCRIPT, r"function\s+(?:_G\.)?slurm_job_submit\b|\bslurm_job_submit\s*="),
        (FileKind.FIXED_WIDTH, r"\A.*\n-{3,}(?: -{3,})+ *$"),
    )
]
# For each kind of table, the sets of headings that identify it.
_TABLES = (
    (FileKind.JOBS_TABLE, ({"jobid"}, {"jobidraw"})),
    (FileKind.NO_JOB_IDS, ({"submitline"}, {"jobname"}, {"state"}, {"timelimit"})),
    (FileKind.SHOW_USERS, ({"user", "def acct"},)),
    (FileKind.SHOW_ASSOCIATIONS, ({"account", "user"},)),
    (FileKind.SHOW_QOS, ({"name", "priority"}, {"name", "flags"}, {"name", "maxwall"})),
)


class ExportFile(Struct, frozen=True):
    """A file of the export."""

    path: Path
    name: str  # The path relative to the export.
    kind: FileKind

    def text(self) -> str:
        return decode_text_file(self.path.read_bytes())

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield the number and the text of each line, without reading the whole file into memory."""
        with self.path.open(encoding="utf-8-sig", errors="replace") as stream:
            yield from ((number, line.removesuffix("\n")) for number, line in enumerate(stream, 1))

    def table_lines(self) -> Iterator[tuple[int, str]]:
        """Yield the lines of a table, starting with its heading."""
        return dropwhile(lambda item: not table_kind(item[1]), self.lines())

    def problem(self, line: int | None, message: str, fix: str = "") -> Problem:
        return Problem(RuleId.BAD_INPUT, message, self.name, line, fix, "warning")


def list_export(folder: Path) -> list[ExportFile]:
    """Return the files in a folder and its subfolders, except those in hidden folders."""
    if not folder.exists():
        raise missing_path_error(folder)
    if not folder.is_dir():
        raise BadInput(
            "This is not a folder.", str(folder), fix="Specify the folder with the exported files."
        )
    files, root = [], folder.resolve()
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names)):
            is_inside = path.is_file() and path.resolve().is_relative_to(root)
            kind = _recognise(path) if is_inside else FileKind.UNREADABLE
            files.append(ExportFile(path, escape_invalid_utf8(str(path.relative_to(folder))), kind))
    return files


def table_delimiter(heading_line: str) -> str:
    """Return the delimiter of a table, which is `|` unless the command was given --delimiter."""
    found = re.search(r"[^A-Za-z0-9 ]+", heading_line)
    return found[0] if found else "|"


def table_headings(line: str) -> list[str]:
    return [heading.strip().lower() for heading in line.split(table_delimiter(line))]


def table_kind(line: str) -> FileKind | None:
    """Return the kind of table that has this line as its heading, if there is one."""
    headings = set(table_headings(line))
    if len(headings) < 2 or not all(re.fullmatch(r"[a-z][a-z/ ]*|", heading) for heading in headings):
        return None
    return next((kind for kind, choices in _TABLES if any(choice <= headings for choice in choices)), None)


def _recognise(path: Path) -> FileKind:
    try:
        with path.open("rb") as stream:
            text = decode_text_file(stream.read(_SAMPLE_BYTES))
    except OSError:
        return FileKind.UNREADABLE
    if path.suffix == ".key" or "jwks" in path.name:
        return FileKind.PRIVATE
    if "\0" in text[:1024]:
        return FileKind.BINARY
    if not text.strip():
        return FileKind.EMPTY
    tables = (
        kind for line in text.split("\n", _MAX_TITLE_LINES)[:_MAX_TITLE_LINES] if (kind := table_kind(line))
    )
    default = FileKind.SLURM_CONF if path.name == "slurm.conf" else FileKind.OTHER
    return next(chain(tables, (kind for kind, pattern in _PATTERNS if pattern.search(text))), default)
