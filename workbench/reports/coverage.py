"""Lua line coverage, summed over runs and written as LCOV."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from workbench.trace import events as ev
from workbench.trace.index import TraceIndex


@dataclass
class FileCoverage:
    """How often each line and each hook of one file ran."""

    hits: Counter[int] = field(default_factory=Counter)  # It has a key for every executable line.
    hook_lines: dict[str, int] = field(default_factory=dict)  # The line at which each hook is defined.
    hook_calls: Counter[str] = field(default_factory=Counter)

    @property
    def lines_run(self) -> int:
        return sum(map(bool, self.hits.values()))

    @property
    def never_reached(self) -> list[str]:
        return [hook for hook in self.hook_lines if not self.hook_calls[hook]]


class CoverageReport:
    """The coverage of all files, summed over the runs that were added."""

    def __init__(self) -> None:
        self.files: dict[Path, FileCoverage] = {}

    def add(self, index: TraceIndex, folder: Path) -> None:
        """Add the coverage of one run. `folder` is the project's folder on disk."""
        setup = index.header.setup
        project_files = {
            covered.file: self.files.setdefault(folder / covered.file, FileCoverage())
            for covered in index.all(ev.LinesCovered)
            if covered.file in setup.files and covered.file not in setup.generated_files
        }
        for covered in index.all(ev.LinesCovered):
            if covered.file in project_files:
                project_files[covered.file].hits.update(covered.hits)
        scripts = {(state.opened.plugin, state.opened.file): None for state in index.states.values()}
        for plugin, file in scripts:
            for (kind, name), hook in index.hooks.items():
                if file in project_files and kind == plugin:
                    line = _definition_line(setup.files[file], name)
                    if line or hook.required:
                        project_files[file].hook_lines[name] = line or 1
        for call in index.call_list:
            state = index.states.get(call.started.state)
            if state and state.opened.file in project_files:
                project_files[state.opened.file].hook_calls[call.started.hook] += 1
                project_files[state.opened.file].hook_lines.setdefault(call.started.hook, 1)

    def lcov(self) -> str:
        return "".join(
            f"{line}\n" for path in sorted(self.files) for line in _lcov_record(path, self.files[path])
        )


def _definition_line(source: bytes, hook: str) -> int | None:
    name = re.escape(hook.encode())
    match = re.search(rb"^[ \t]*(?:function\s+(?:_G\.)?%b\b|(?:_G\.)?%b\s*=)" % (name, name), source, re.M)
    return source.count(b"\n", 0, match.start()) + 1 if match else None


def _lcov_record(path: Path, covered: FileCoverage) -> Iterator[str]:
    yield f"SF:{path}"
    yield from (f"FN:{line},{hook}" for hook, line in covered.hook_lines.items())
    yield from (f"FNDA:{covered.hook_calls[hook]},{hook}" for hook in covered.hook_lines)
    yield f"FNF:{len(covered.hook_lines)}"
    yield f"FNH:{len(covered.hook_lines) - len(covered.never_reached)}"
    yield from (f"DA:{line},{hits}" for line, hits in sorted(covered.hits.items()))
    yield f"LF:{len(covered.hits)}"
    yield f"LH:{covered.lines_run}"
    yield "end_of_record"
