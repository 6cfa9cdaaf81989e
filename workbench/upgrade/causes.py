"""Finds the line of a script that explains why two runs differ."""

import re
from collections.abc import Iterable
from typing import get_args

from workbench.findings.source import syntax
from workbench.slurm.releases import Behaviour
from workbench.upgrade.comparison import OutcomeDifference
from workbench.upgrade.outcome import RunOutcome
from workbench.upgrade.source import ScriptPair, VersionDependency
from workbench.upgrade.source.dependency import Certainty, place_of
from workbench.upgrade.source.gres import SPELLINGS, same_spelling
from workbench.upgrade.versions import VersionStep


def find_cause(
    difference: OutcomeDifference,
    step: VersionStep,
    runs: tuple[RunOutcome, RunOutcome],
    dependencies: Iterable[VersionDependency],
) -> VersionDependency | None:
    """Return the most likely cause among the dependencies on a step, or None if none of them fits."""
    old, new = runs
    place, failure = difference.place, difference.new.failure
    if (
        place
        and difference.old.failure
        and failure
        and step.crosses(behaviour := Behaviour.LUA_ERROR_REJECTS_REQUEST)
    ):
        message = f"This line raises a Lua error. {step.describe(behaviour)}"
        return VersionDependency(place, step, "possible", message, behaviour.value.fix, behaviour=behaviour)

    def fits(dependency: VersionDependency) -> bool:
        if difference.aspect == "start":
            return dependency.place == place or (
                dependency.certainty == "breaks" and dependency.place.line == 1
            )
        if step.changes_lua and dependency.certainty == "handled":
            return failure is not None and dependency.place == place
        has_run = any(run.hits.get(dependency.place, 1) for run in runs) or bool(
            failure and failure.kind == "crash"
        )
        if dependency.behaviour is Behaviour.RECONFIGURE_RESTARTS_CONTROLLER:
            return has_run and new.has_reconfigured
        return has_run and (not dependency.name or is_value_changed(dependency, old, new))

    def rank(dependency: VersionDependency) -> tuple[bool, bool, int, bool, int]:
        distance = (
            place.line - dependency.place.line if place and place.file == dependency.place.file else 10**6
        )
        return (
            dependency.hook not in ("", difference.hook),
            not (failure and distance == 0),
            get_args(Certainty).index(dependency.certainty),
            distance < 0,
            abs(distance),
        )

    return min(
        (found for found in dependencies if found.step == step and fits(found)), key=rank, default=None
    )


def with_message_line(
    difference: OutcomeDifference, runs: tuple[RunOutcome, RunOutcome], scripts: Iterable[ScriptPair]
) -> OutcomeDifference:
    """Move a difference in a message for the user to the line that sent it, which a trace does not record."""
    if difference.aspect != "message":
        return difference
    words = set(re.findall(r"\w+", f"{difference.old.text} {difference.new.text}"))
    sites = [
        call.site
        for script in scripts
        for call in script.old.calls
        if call.name in ("slurm.log_user", "slurm.user_msg")
        and call.hook == difference.hook
        and any(run.hits.get(place_of(call.site)) for run in runs)
    ]
    if not sites:
        return difference
    place = place_of(
        max(sites, key=lambda site: len(words.intersection(re.findall(r"\w+", syntax.text(site.node)))))
    )
    return difference._replace(new=difference.new._replace(place=place))


def is_value_changed(dependency: VersionDependency, old: RunOutcome, new: RunOutcome) -> bool:
    """Return whether the hooks received another value for the name, in the way that the behaviour says."""
    keys = [key for key in old.inputs | new.inputs if key[1] == dependency.name]
    if not keys:  # The value is nil in both runs, or it is one that a trace does not record.
        return dependency.certainty == "breaks" and dependency.behaviour not in SPELLINGS
    for key in keys:
        before, after = old.inputs.get(key, "nil"), new.inputs.get(key, "nil")
        is_respelt = same_spelling(before) == same_spelling(after)
        if before != after and is_respelt == (dependency.behaviour in SPELLINGS):
            return True
    return False
