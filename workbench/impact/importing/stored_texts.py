"""Reads the batch scripts and the environments that `sacct --batch-script` and `--env-vars` print."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from workbench.impact.importing.export_files import ExportFile
from workbench.impact.importing.sacct_jobs import job_key

_HEADING = re.compile(
    r"(?:Batch Script|Environment used) for ([0-9]\S*)(?: \(must be batch to display\))?\s*\Z", re.ASCII
)
_RULE = "-" * 20


class _TextPosition(NamedTuple):
    """Where a job's text is in an exported file, in bytes."""

    path: Path
    start: int
    end: int
    file_uses_cr: bool  # Even the lines that sacct printed end with CR, so the whole file was converted.


class StoredTexts:
    """The text for each job id. Only positions are kept in memory, because the files can be very large."""

    def __init__(self, files: Iterable[ExportFile]) -> None:
        self._places: dict[int, _TextPosition] = {}
        for file in files:
            self._index(file.path)

    @property
    def job_ids(self) -> set[int]:
        return set(self._places)

    def get(self, job_id: int) -> str | None:
        """Return a job's text. A CR of the user's own stays, because sbatch does not end a line there.

        sbatch rejects a script that has CRLF, so those line ends come from copying the export.
        """
        if job_id not in self._places:
            return None
        path, start, end, file_uses_cr = self._places[job_id]
        with path.open("rb") as stream:
            stream.seek(start)
            text = stream.read(end - start).decode(errors="replace")
        text = re.sub("\r" if file_uses_cr else "\r+\n", "\n", text) if "\r" in text else text
        return None if text.strip() in ("", "NONE") else text

    def _index(self, path: Path) -> None:
        job_id, start, position, previous, uses_cr = "", 0, 0, "", False
        with path.open(encoding="latin-1", newline="") as stream:  # Each character is then one byte.
            for line in stream:
                # A heading follows on the same line if the previous script has no final line break.
                if line.startswith(_RULE) and (heading := _HEADING.search(previous)):
                    self._add(job_id, _TextPosition(path, start, position - len(heading[0]), uses_cr))
                    job_id, start, uses_cr = heading[1], position + len(line), line.endswith("\r")
                position += len(line)
                previous = line
        self._add(job_id, _TextPosition(path, start, position, uses_cr))

    def _add(self, job_id: str, place: _TextPosition) -> None:
        key = job_key(job_id)
        # The later components of a heterogeneous job have a generated script instead of the user's.
        if key and not key[1] and place.end - place.start > len("NONE\r\n"):
            self._places.setdefault(key[0], place)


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
