"""Checks whether a replay reproduced a trace's events, and whether a fixed script removed its findings."""

from collections.abc import Iterator
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple, get_type_hints

from msgspec import Struct, structs

from workbench.reports.earlier_revisions import comparable_events, count_calls_with_other_arguments
from workbench.reports.values import source_line
from workbench.trace.events import CommandEnded, Event
from workbench.trace.model import REVISION, Trace
from workbench.trace.redaction.text_fields import rewrite_texts
from workbench.util.field_markers import AddedIn, Explanatory
from workbench.util.problems import Problem


class FieldDifference(NamedTuple):
    """One value that differs between two events."""

    path: tuple[str | int, ...]  # Field names and positions, starting at the event.
    recorded: Any
    replayed: Any
    explanatory: Explanatory | None = None  # Set if the value is only the workbench's own wording.


class EventMismatch(Struct, frozen=True):
    """Two events at the same position that differ. An event is None if its trace has ended."""

    position: int
    recorded: Event | None
    replayed: Event | None
    fields: list[FieldDifference]  # Empty unless both events are of the same type.


class ReplayComparison(Struct, frozen=True):
    """The result of comparing a trace with its replay."""

    first_difference: EventMismatch | None
    # In a redacted trace, the events that differ only in text, which may be derived from a secret.
    uncompared: list[EventMismatch]
    # In a trace of an earlier release, the number of calls whose arguments differ without any effect.
    corrected_calls: int = 0


def compare_replay(recorded: Trace, replayed: Trace) -> ReplayComparison:
    """Compare what Slurm and the script did. Fields that are marked as explanatory text are ignored."""
    revision = recorded.header.revision
    mismatches = []
    for position, before, after in _paired_events(recorded, replayed):
        if type(before) is not type(after):
            mismatches.append(EventMismatch(position, before, after, fields=[]))
            break
        if before != after:
            mismatches.append(
                EventMismatch(position, before, after, list(_differences(before, after, revision)))
            )
    # A log line can quote a message before the event that declares it, so these are collected first.
    rewordings = {
        (field.recorded, field.replayed)
        for mismatch in mismatches
        for field in mismatch.fields
        if field.explanatory and field.explanatory.quoted and field.recorded
    }
    uncompared: list[EventMismatch] = []
    for mismatch in mismatches:
        if type(mismatch.recorded) is not type(mismatch.replayed):
            return ReplayComparison(mismatch, uncompared)
        fields = [field for field in mismatch.fields if not _is_rewording(field, rewordings)]
        if not fields:
            continue
        mismatch = structs.replace(mismatch, fields=fields)
        if not (recorded.header.redacted and _differs_only_in_text(mismatch, revision)):
            return ReplayComparison(mismatch, uncompared)
        uncompared.append(mismatch)
    if revision == REVISION:
        return ReplayComparison(None, uncompared)
    corrected_calls = count_calls_with_other_arguments(recorded.events, replayed.events)
    return ReplayComparison(None, uncompared, corrected_calls)


def _paired_events(recorded: Trace, replayed: Trace) -> Iterator[tuple[int, Event | None, Event | None]]:
    """Yield each position in the recorded trace, with its event and the replay's corresponding event."""
    select = comparable_events if recorded.header.revision < REVISION else enumerate
    for old, new in zip_longest(select(recorded.events), select(replayed.events)):
        position, before = old or (len(recorded.events), None)
        yield position, before, new[1] if new else None


@cache
def _field_markers(record: type[Struct]) -> dict[str, Explanatory | AddedIn | None]:
    hints = get_type_hints(record, include_extras=True)
    return {name: getattr(hints[name], "__metadata__", [None])[0] for name in record.__struct_fields__}


def _differences(
    before: Any, after: Any, revision: int, path: tuple[str | int, ...] = ()
) -> Iterator[FieldDifference]:
    """Yield the innermost values that differ, except in fields that the recorded revision does not have."""
    if before == after:
        return
    if isinstance(before, Struct) and type(before) is type(after):
        for name, marker in _field_markers(type(before)).items():
            old, new = getattr(before, name), getattr(after, name)
            if old == new or (isinstance(marker, AddedIn) and marker.revision > revision):
                continue
            if isinstance(marker, Explanatory) and marker.when(before) and marker.when(after):
                yield FieldDifference((*path, name), old, new, explanatory=marker)
            else:
                yield from _differences(old, new, revision, (*path, name))
    elif isinstance(before, tuple) and isinstance(after, tuple):
        for position, (old, new) in enumerate(zip_longest(before, after)):
            yield from _differences(old, new, revision, (*path, position))
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _differences(before.get(key), after.get(key), revision, (*path, str(key)))
    else:
        yield FieldDifference(path, before, after)


def _is_rewording(field: FieldDifference, rewordings: set[tuple[str, str]]) -> bool:
    """Return whether the field is explanatory, or differs only because it quotes a reworded message."""
    if field.explanatory:
        return True
    if not isinstance(field.recorded, str):
        return False
    text = field.recorded
    for old, new in sorted(rewordings, key=lambda pair: (-len(pair[0]), pair)):
        text = text.replace(old, new)
    return bool(text == field.replayed)


def _differs_only_in_text(mismatch: EventMismatch, revision: int) -> bool:
    before, after = _without_text(mismatch.recorded), _without_text(mismatch.replayed)
    return all(field.explanatory for field in _differences(before, after, revision))


def _without_text(event: Event | None) -> Event | None:
    if isinstance(event, CommandEnded):
        # A command line that contains a secret is not found in the journal, so the replay runs it again.
        event = structs.replace(event, afresh=False)
    return rewrite_texts(event, lambda text: text[:0])


class FindingChanges(Struct, frozen=True):
    """How the findings of a trace changed when it was replayed with another script."""

    gone: list[Problem]
    remaining: list[Problem]
    new: list[Problem]

    def is_fixed(self, failed_before: bool) -> bool:
        """Return whether no error is left, and the script did not merely keep all of the old warnings."""
        unresolved = [problem for problem in (*self.remaining, *self.new) if problem.severity != "note"]
        is_unchanged = not (self.gone or failed_before) and any(
            problem in unresolved for problem in self.remaining
        )
        return not is_unchanged and all(problem.severity != "error" for problem in unresolved)


def compare_findings(before: Trace, after: Trace) -> FindingChanges:
    """Pair the findings of two runs whose scripts differ.

    An edit moves lines, and another release may word a message differently. Findings of the same rule
    are therefore paired by an identical message, then by the text of their line, and then by their file.
    """
    gone, new, remaining = list(before.findings), list(after.findings), []
    old_keys = {problem: _pairing_keys(problem, before) for problem in gone}
    new_keys = {problem: _pairing_keys(problem, after) for problem in new}
    for level in range(3):
        for problem in list(new):
            candidates = (old for old in gone if old_keys[old][level] == new_keys[problem][level])
            if match := next((old for old in candidates if old.rule == problem.rule), None):
                gone.remove(match)
                new.remove(problem)
                remaining.append(problem)
    return FindingChanges(gone, remaining, new)


def _pairing_keys(problem: Problem, trace: Trace) -> tuple[object, ...]:
    source = trace.header.setup.files.get(problem.file or "", b"")
    return problem.message, (problem.file, source_line(source, problem.line)), problem.file
