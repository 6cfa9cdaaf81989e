"""Decides whether a Lua error may be the result of a gap: something that the workbench does not simulate."""

import re
from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from workbench.findings.call_index import CallSummary
from workbench.findings.error_causes import ErrorSource
from workbench.findings.generated_names import generated_names, lookup_of_generated_name
from workbench.slurm.declarations import Hook
from workbench.trace import events as ev
from workbench.trace.model import Setup
from workbench.util.problems import Problem, RuleId

# Lua names the variable or field that had the wrong value, as in "a nil value (local 'output')".
_NAMED_VALUE = re.compile(r"(local|global|upvalue|field) '(\w+)'")
NIL_ERROR = r"nil value|got nil|with nil|compare nil"
_LOADS_MODULE = re.compile(r"\b(require|dofile|loadfile)\b")
_MISSING_FILE = re.compile(r"(/[^\s:']+)(: |' \()No such file or directory")
_KERNEL_FILE = re.compile(r"""(^|["'])/(proc|sys)/""")
# Each of these fields of `posix` is a function, and from luaposix 36 it is also a submodule.
_LUAPOSIX_FUNCTION_AND_SUBMODULE = re.compile(r"errno|fcntl|fnmatch|glob|poll|signal|syslog|time|utime")
_MISSING_FILE_FIX = (
    "Add the file to the project. If it is not under /etc/slurm, give its path under `machine.mounts` in a "
    "scenario."
)


def is_certain_cause(gap: Problem, failure: ev.LuaFailure) -> bool:
    """Return whether an error names something that is not simulated."""
    return any(text in failure.message for text in (f"module '{gap.subject}'", f"simulate {gap.subject}"))


def _named_value(failure: ev.LuaFailure) -> tuple[str, str]:
    """Return the kind and the name of the value that failed, or empty strings if Lua names none."""
    named = _NAMED_VALUE.search(failure.message)
    return (named[1], named[2]) if named else ("", "")


class Gaps:
    """The missing commands, modules and functions that each call of a run has met."""

    def __init__(self, setup: Setup, files: Mapping[str, bytes]) -> None:
        self._files = files  # The caller keeps them up to date.
        self._is_generated = setup.scenario in setup.generated_files
        self._generated_names = generated_names(setup)
        # The key None is for the top-level code of the scripts. Each gap is kept once for each call.
        self._by_call: dict[int | None, dict[str, Problem]] = defaultdict(dict)
        self._latest: Problem | None = None
        self._latest_by_state: dict[int, Problem] = {}

    def add(self, problem: Problem, call: CallSummary | None) -> None:
        if problem.is_gap and (problem.call or problem.file):  # Otherwise it is about a scenario's command.
            self._by_call[problem.call][problem.subject] = self._latest = problem
            if call:
                self._latest_by_state[call.state.state] = problem

    def occurred_in(self, call: int) -> bool:
        return call in self._by_call

    def cause_of(self, failure: ev.LuaFailure, call: CallSummary | None) -> Problem | None:
        """Return the gap that may have caused an error, or None if it is the script's own."""
        gaps = list(reversed(self._by_call.get(call.id if call else None, {}).values()))
        if certain := next((gap for gap in gaps if is_certain_cause(gap, failure)), None):
            return certain
        kind, name = _named_value(failure)
        if lookup := self._generated_name(failure, name):
            return lookup
        if submodule := self._luaposix_submodule(failure, name):
            return submodule
        gap = self._possible_cause(failure, gaps) or self._missing_file(failure, name)
        if gap is None and call and kind in ("global", "upvalue"):  # An earlier call may have set it.
            earlier = self._latest_by_state.get(call.state.state)
            gap = earlier and replace(earlier, call=call.id, job=call.job)
        return gap if gap and self._may_depend_on_gap(failure, gaps, call.hook if call else None) else None

    def earlier_gap(self, failure: ev.LuaFailure, hook: Hook) -> Problem | None:
        """Return the latest gap if its result can have reached an error, for example through a file."""
        return self._latest if self._latest and self._may_depend_on_gap(failure, [], hook) else None

    def _may_depend_on_gap(self, failure: ev.LuaFailure, gaps: list[Problem], hook: Hook | None) -> bool:
        place, (kind, name) = failure.place, _named_value(failure)
        if place is None or place.file not in self._files:
            return True
        lacks_module = any(
            _LOADS_MODULE.search(self._line(each.file, each.line))
            for each in (*gaps, *self._by_call.get(None, {}).values())
        )
        sources = {
            file: data for file, data in self._files.items() if file == place.file or file.endswith(".lua")
        }
        source = ErrorSource(sources, place.file, place.line, hook.name if hook else "", lacks_module)
        fields = {field.name for param in (hook.params if hook else ()) for field in param.fields}
        is_from_slurm = kind == "field" and name in fields and not source.may_have_set_field(name)
        return not (is_from_slurm or source.is_self_contained(name))

    def _possible_cause(self, failure: ev.LuaFailure, gaps: list[Problem]) -> Problem | None:
        if gaps:
            place = (failure.place.file, failure.place.line) if failure.place else None
            return next((gap for gap in gaps if (gap.file, gap.line) == place), gaps[0])
        # The top-level code may have stored the result of a failed `require` or command in a variable.
        words = (
            re.findall(r"\w+", self._line(failure.place.file, failure.place.line)) if failure.place else []
        )
        for gap in self._by_call.get(None, {}).values():
            targets = " ".join(re.findall(r"(\w[\w\s,]*)=(?!=)", self._line(gap.file, gap.line)))
            if set(re.findall(r"\w+", targets)) & set(words) - {"local"}:
                return gap
        return None

    def _luaposix_submodule(self, failure: ev.LuaFailure, name: str) -> Problem | None:
        """Return a gap if the script indexed a function such as `posix.time`, which luaposix 36 allows."""
        place = failure.place
        if not (
            place
            and re.search("attempt to index .*a function value", failure.message)
            and _LUAPOSIX_FUNCTION_AND_SUBMODULE.fullmatch(name)
            and f"posix.{name}".encode() in self._files.get(place.file, b"")
        ):
            return None
        message = f"Only luaposix 36 and later allow `posix.{name}` to be used as a submodule."
        fix = f'Use the result of `require("posix.{name}")`, which works in luaposix 33 to 36.'
        return Problem(RuleId.NOT_MODELLED, message, place.file, place.line, fix)

    def _line(self, file: str | None, line: int | None) -> str:
        lines = self._files.get(file or "", b"").splitlines()
        return lines[line - 1].decode(errors="replace") if line and line <= len(lines) else ""

    def _latest_assignment(self, place: ev.Place, variable: str) -> str:
        """Return the rest of the last line up to this place that assigns a variable."""
        lines = self._files.get(place.file, b"").splitlines()[: place.line]
        assignment = rf"\b{variable}\s*(?:,[\w\s,]*)?=(?!=)\s*(.*)"
        values: list[str] = re.findall(assignment, b"\n".join(lines).decode(errors="replace"))
        return values[-1] if values else ""

    def _generated_name(self, failure: ev.LuaFailure, variable: str) -> Problem | None:
        place = failure.place
        if not (self._generated_names and place and re.search(NIL_ERROR, failure.message)):
            return None
        code = self._latest_assignment(place, variable) if variable else self._line(place.file, place.line)
        return lookup_of_generated_name(failure, code, self._generated_names)

    def _missing_file(self, failure: ev.LuaFailure, variable: str) -> Problem | None:
        """A generated project lacks the site's files, and every project lacks most of /proc and /sys."""
        place = failure.place
        if place is None:
            return None
        path = _MISSING_FILE.search(failure.message)
        if variable and not path and "nil value" in failure.message:
            path = re.match(r"((?:io\.open|loadfile)\s*\(.*\))", self._latest_assignment(place, variable))
        elif not path and failure.message.endswith("attempt to index a nil value"):
            path = re.search(r"(io\.open\s*\(.*?\)):", self._line(place.file, place.line))
        if path is None or not (self._is_generated or _KERNEL_FILE.search(path[1])):
            return None
        message = f"It needs a file that the project does not have (`{path[1]}`)."
        return Problem(RuleId.NOT_MODELLED, message, place.file, place.line, _MISSING_FILE_FIX)
