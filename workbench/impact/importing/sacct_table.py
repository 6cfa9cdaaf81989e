"""Reads the output of `sacct -P`, which does not escape a delimiter or a line break inside a value."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from workbench.impact.importing.export_files import (
    ExportFile,
    FileKind,
    table_delimiter,
    table_headings,
    table_kind,
)
from workbench.util.problems import Problem

JOB_ID = r"[0-9]{1,10}(?:_[0-9]+|_\[[^\]]*\]?|\+[0-9]{1,4})?(?:\.\S+)?"
_MAX_LINES_IN_ROW = 500
_MAX_EXTRA_DELIMITERS = 40  # With more, a truncated row could take in the whole of the next one.
# Users choose the text of these columns, so it can contain anything.
_FREE_TEXT = frozenset(
    [
        "admincomment",
        "comment",
        "constraints",
        "container",
        "extra",
        "jobname",
        "licenses",
        "stderr",
        "stdin",
        "stdout",
        "submitline",
        "systemcomment",
        "wckey",
        "workdir",
    ]
)
_TIMESTAMP = r"[^=]*[0-9][^=]*|Unknown|None|"
_COUNT = r"[0-9.]*[KMGTP]?"
# The forms of other columns show where the free text ends.
_FORMS = {
    column: re.compile(pattern, re.DOTALL)
    for columns, pattern in (
        ("jobid jobidraw", JOB_ID),
        ("uid gid alloccpus ncpus nnodes reqcpus reqnodes priority elapsedraw cputimeraw", _COUNT),
        ("submit start end eligible", _TIMESTAMP),
        ("elapsed suspended cputime systemcpu totalcpu usercpu", r"[-0-9:.]*|INVALID"),
        ("timelimit timelimitraw", r"[-0-9:]*|UNLIMITED|Partition_Limit|INVALID"),
        ("reqtres alloctres", r"(?:\S+=\S+)?"),
        ("exitcode derivedexitcode", r"(?:[0-9]+:[0-9]+)?"),
        ("state", r"[A-Z_]*(?: by [0-9]+)?\+?"),
        ("layout", "|Unknown|.?Block|.?Cyclic|Arbitrary|Plane"),
        ("account partition qos cluster", r"[^\n]*"),
        ("user", r"\S*"),
    )
    for column in columns.split()
}
_COMMAND = re.compile(r"\S*(?:sbatch|srun|salloc|scrontab)(?: |\Z)|\Z")
_MAY_SPAN_LINES = re.compile(r"--wr|--comm|^\S*(?:srun|salloc) ")


class SacctTable:
    """Yields the line number and the cells of each row, and reports the lines that belong to no row."""

    def __init__(self, file: ExportFile, report: Callable[[Problem], object]) -> None:
        self._file, self._report = file, report
        self._lines = file.table_lines()
        self._start_table(next(self._lines)[1])

    def _start_table(self, heading_line: str) -> None:
        self._delimiter = table_delimiter(heading_line)
        self._headings = table_headings(heading_line)
        self._forms = [(index, _FORMS[name]) for index, name in enumerate(self._headings) if name in _FORMS]
        self._id_index = self._headings.index("jobid" if "jobid" in self._headings else "jobidraw")

    def __iter__(self) -> Iterator[tuple[int, dict[str, str]]]:
        start, text = 0, ""  # The row that is being read, which may continue on the next line.
        cells: list[str] | None = None
        for number, line in self._lines:
            own_cells = self._split(line)
            if own_cells is None and table_kind(line) is FileKind.JOBS_TABLE:
                # The output of several commands is in one file, and their columns can differ.
                yield from self._finish_row(start, text, cells)
                self._start_table(line)
                text, cells = "", None
                continue
            if text and own_cells is None and self._continues(text, cells, line):
                text += f"\n{line}"
                cells = self._split(text)
                continue
            yield from self._finish_row(start, text, cells)
            start, text, cells = number, line, own_cells
        yield from self._finish_row(start, text, cells)

    def _continues(self, text: str, cells: list[str] | None, line: str) -> bool:
        """Return whether a line that is not a whole row continues the previous one."""
        parts = line.split(self._delimiter)
        starts_row = len(parts) > self._id_index + 1 and re.fullmatch(JOB_ID, parts[self._id_index])
        is_damaged_row = cells is not None and len(parts) >= len(self._headings)
        if (
            starts_row
            or is_damaged_row
            or line.startswith("sacct: ")
            or text.count("\n") >= _MAX_LINES_IN_ROW
        ):
            return False
        ends_with_command = self._headings[-1] == "submitline"
        return cells is None or (ends_with_command and bool(_MAY_SPAN_LINES.search(cells[-1])))

    def _finish_row(
        self, start: int, text: str, cells: list[str] | None
    ) -> Iterator[tuple[int, dict[str, str]]]:
        if cells is not None:
            yield start, dict(zip(self._headings, cells, strict=True))
        elif text.strip():
            end = start + text.rstrip("\n").count("\n")
            lines = "This line does" if end == start else f"Lines {start} to {end} do"
            message = (
                f"{lines} not fit the table's {len(self._headings)} columns, so the row was not imported."
            )
            fix = "Correct the row, or export the jobs with the script from `import --print-script`."
            self._report(self._file.problem(start, message, fix))

    def _split(self, text: str) -> list[str] | None:
        parts = text.split(self._delimiter)
        if len(parts) == len(self._headings) and "\n" not in text:
            return parts if all(form.fullmatch(parts[index]) for index, form in self._forms) else None
        return self._align(parts) if 0 <= len(parts) - len(self._headings) <= _MAX_EXTRA_DELIMITERS else None

    def _align(self, parts: list[str]) -> list[str] | None:
        """Join the extra parts to free-text columns, so that all other columns have their proper form."""
        headings, extra = self._headings, len(parts) - len(self._headings)

        @cache
        def cells_from(column: int, used: int) -> tuple[str, ...] | None:
            if column == len(headings):
                return () if used == extra else None
            name, first = headings[column], column + used
            widths = range(extra - used + 1) if name in _FREE_TEXT else range(1)
            if name == "submitline" and not _COMMAND.match(parts[first]):
                return None
            # A command line is the most likely place for a `|`, so it takes as many parts as it can.
            for width in reversed(widths) if name == "submitline" else widths:
                cell = self._delimiter.join(parts[first : first + width + 1])
                fits = (
                    _FORMS[name].fullmatch(cell) if name in _FORMS else name in _FREE_TEXT or "\n" not in cell
                )
                if fits and (rest := cells_from(column + 1, used + width)) is not None:
                    return cell, *rest
            return None

        cells = cells_from(0, 0)
        return None if cells is None else list(cells)
