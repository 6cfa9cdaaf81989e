"""Reads the batch scripts and the environments that `sacct --batch-script` and `--env-vars` print."""

import re
from collections.abc import Iterable
from pathlib import Path

from workbench.impact.importing.export_files import ExportFile
from workbench.impact.importing.sacct_jobs import job_key
from workbench.util.text import decode_text_file

_HEADING = re.compile(
    rb"(?:Batch Script|Environment used) for ([0-9]\S*)(?: \(must be batch to display\))?\s*\Z"
)
_RULE = b"-" * 20


class StoredTexts:
    """The text for each job id. Only positions are kept in memory, because the files can be very large."""

    def __init__(self, files: Iterable[ExportFile]) -> None:
        self._places: dict[int, tuple[Path, int, int]] = {}
        for file in files:
            self._index(file.path)

    @property
    def job_ids(self) -> set[int]:
        return set(self._places)

    def get(self, job_id: int) -> str | None:
        if job_id not in self._places:
            return None
        path, start, end = self._places[job_id]
        with path.open("rb") as stream:
            stream.seek(start)
            text = decode_text_file(stream.read(end - start))
        return None if text.strip() in ("", "NONE") else text

    def _index(self, path: Path) -> None:
        job_id, start, position, previous = "", 0, 0, b""
        with path.open("rb") as stream:
            for line in stream:
                # A heading follows on the same line if the previous script has no final line break.
                if line.startswith(_RULE) and (heading := _HEADING.search(previous)):
                    self._add(job_id, path, start, position - len(heading[0]))
                    job_id, start = heading[1].decode(errors="replace"), position + len(line)
                position += len(line)
                previous = line
        self._add(job_id, path, start, position)

    def _add(self, job_id: str, path: Path, start: int, end: int) -> None:
        key = job_key(job_id)
        # The later components of a heterogeneous job have a generated script instead of the user's.
        if key and not key[1] and end - start > len("NONE\r\n"):
            self._places.setdefault(key[0], (path, start, end))


def parse_environment(text: str) -> dict[str, str]:
    """Parse NAME=VALUE lines. Any other line continues the previous value, as in an exported function."""
    variables: dict[str, str] = {}
    name = ""
    for line in text.rstrip("\n").split("\n"):
        if found := re.match(r"([^\s=]+)=(.*)", line):
            name = found[1]
            variables[name] = found[2]
        elif name:
            variables[name] += f"\n{line}"
    return variables
