"""Turns the dependencies in the source and the differences between runs into the items of the report."""

from collections import defaultdict
from collections.abc import Iterable

from workbench.findings.rule import join_sentences
from workbench.slurm.releases import Behaviour
from workbench.trace.events import Place
from workbench.upgrade.comparison import OutcomeDifference
from workbench.upgrade.result import UpgradeItem
from workbench.upgrade.source import VersionDependency
from workbench.upgrade.versions import VersionStep
from workbench.util.problems import Problem, RuleId, Severity

_SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
_LUA_FIX = (
    "Make the line work in both Lua versions. The usual cause is a number that is turned into text: "
    'format it with `string.format("%.0f", number)`.'
)


class ItemList:
    """Collects the items. It keeps one for each line and version: the most severe, and then the first."""

    def __init__(self) -> None:
        self._items: dict[tuple[Place, str], UpgradeItem] = {}

    def sorted(self) -> list[UpgradeItem]:
        """Return the items. A line that breaks has no notes or warnings besides."""
        broken = {place for (place, _), item in self._items.items() if item.problem.severity == "error"}
        items = (
            item
            for (place, _), item in self._items.items()
            if item.problem.severity == "error" or place not in broken
        )
        return sorted(items, key=lambda item: (_rank(item), item.problem.file or "", item.problem.line or 0))

    def add(
        self,
        place: Place,
        severity: Severity,
        message: str,
        fix: str,
        step: VersionStep | None = None,
        example: str = "",
    ) -> None:
        """Add an item. Without a step, it is about something that the upgrade does not change."""
        rule = RuleId.LUA_ERROR
        if step:
            rule = RuleId.LUA_VERSION if step.changes_lua else RuleId.RELEASE_DEPENDENT
        with_heading = join_sentences(step.heading if step else "", message)
        problem = Problem(rule, with_heading, place.file, place.line, fix, severity, summary=message)
        self._keep(place, UpgradeItem(problem, step.changed_in if step else "", example))

    def add_unchecked(self, place: Place, message: str, fix: str) -> None:
        problem = Problem(RuleId.NOT_MODELLED, message, place.file, place.line, fix, "warning")
        self._keep(place, UpgradeItem(problem))

    def add_dependencies(self, dependencies: Iterable[VersionDependency], unreached: set[Place]) -> None:
        """Add the lines that the source shows to break, and the doubtful lines that no run has tested."""
        untested: dict[object, dict[int, VersionDependency]] = defaultdict(dict)
        for found in dependencies:
            if found.certainty == "breaks":
                self.add(found.place, "error", found.message, found.fix, found.step)
            elif found.certainty in ("likely", "possible") and found.place in unreached:
                # The lines of a file that meet the same change in the same field share one note.
                change = (
                    found.behaviour if found.behaviour and found.certainty == "possible" else found.message
                )
                untested[found.place.file, found.step, found.name, change][found.place.line] = found
        for by_line in untested.values():
            first, *others = sorted(by_line)
            found = by_line[first]
            message = join_sentences(
                found.message,
                "No request reached this line, so check it yourself.",
                f"The same applies to {'lines' if others[1:] else 'line'} {', '.join(map(str, others))}."
                if others
                else "",
            )
            self.add(found.place, "note", message, found.fix, found.step)

    def add_difference(
        self,
        difference: OutcomeDifference,
        step: VersionStep,
        cause: VersionDependency | None,
        example: str,
        script: str,
        did_work: bool,
    ) -> None:
        """Add a difference between runs. If the request already failed before the upgrade, it is a note."""
        effect_place = difference.place or Place(script, 1)
        is_error_line_better = difference.new.failure and not (
            cause and cause.certainty in ("breaks", "likely")
        )
        place = cause.place if cause and not is_error_line_better else effect_place
        old, new = (f"Lua {side.lua}" if step.changes_lua else f"Slurm {side.slurm}" for side in step)
        observed = f"With {example}, on {old} {difference.old.text}. On {new}, {difference.new.text}."
        general_fix = _LUA_FIX if step.changes_lua and not difference.is_repair else ""
        explanation, fix = (cause.message, cause.fix) if cause else ("", general_fix)
        if cause and cause.place != place:
            explanation = f"The likely cause is at {cause.place.file}:{cause.place.line}. {explanation}"
        if difference.aspect == "start" and difference.new.value == "no daemon":
            fix = "Correct or remove this setting. The scripts cannot be run on later releases until you do."
        severity = _severity(difference, cause) if did_work else "note"
        self.add(
            place,
            severity,
            join_sentences(explanation, observed),
            fix,
            cause.step if cause else step,
            example,
        )

    def _keep(self, place: Place, item: UpgradeItem) -> None:
        known = self._items.get((place, item.changed_in))
        if known is None or _rank(item) < _rank(known):
            self._items[place, item.changed_in] = item


def _rank(item: UpgradeItem) -> int:
    return _SEVERITIES.index(item.problem.severity)


def _severity(difference: OutcomeDifference, cause: VersionDependency | None) -> Severity:
    if difference.aspect == "log" or difference.is_repair:
        return "note"
    if difference.new.failure or cause is None:
        return "error"
    if cause.certainty == "optional":
        return "note"
    if cause.behaviour is Behaviour.MODIFY_MESSAGES_REACH_USER and difference.old.value is None:
        return "note"
    # A script that tests for a name is expected to produce other text where the name is missing.
    is_text = difference.aspect in ("command", "file", "response", "message")
    return "note" if cause.certainty == "handled" and is_text and not cause.step.changes_lua else "error"
