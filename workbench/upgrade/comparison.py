"""Compares what the scripts did in two runs of the same requests."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple, get_args

from workbench.slurm.releases import varying_names
from workbench.trace.events import Place
from workbench.upgrade.outcome import Aspect, Effect, EffectKey, RunOutcome
from workbench.util.text import one_line

_ORDER = get_args(Aspect)
# What it means if only one of the runs has an effect. An effect of another aspect is then not compared.
_ABSENT = {
    "command": "the script does not run that command",
    "file": "the script does not write that file",
    "message": "the user does not see that message",
    "job": "that does not happen",
    "log": "the script does not log that line",
}


class OutcomeDifference(NamedTuple):
    """An effect that differs between two runs."""

    aspect: Aspect
    key: object
    old: Effect
    new: Effect

    @property
    def hook(self) -> str:
        return self.new.hook or self.old.hook

    @property
    def place(self) -> Place | None:
        """The line that raised an error or rejected the request, or else the line that had the effect."""
        is_old_decisive = self.aspect == "result" and (self.new.value == "ok" or self.is_repair)
        return self.old.place if is_old_decisive else self.new.place or self.old.place

    @property
    def is_repair(self) -> bool:
        """Whether something that did not work before works afterwards."""
        if self.aspect == "result":
            was_accepted = self.old.value == "error accepted"
            return (
                self.old.failure is not None
                and self.new.failure is None
                and not (was_accepted and self.new.value != "ok")
            )
        return self.aspect in ("start", "verdict", "expectation") and self.new.value in ("runs", True)


def differences(old: RunOutcome, new: RunOutcome) -> list[OutcomeDifference]:
    """Return the differences, with the earliest cause first. Differences in the log are last."""

    def order(found: OutcomeDifference) -> tuple[bool, bool, int, int]:
        position = found.new.position or found.old.position
        return found.aspect != "start", found.aspect == "log", position, _ORDER.index(found.aspect)

    return sorted(_differences(old, new), key=order)


def _differences(old: RunOutcome, new: RunOutcome) -> Iterator[OutcomeDifference]:
    for key in old.effects | new.effects:
        aspect, before, after = key[0], old.effects.get(key), new.effects.get(key)
        hook = (before or after or Effect(None, "")).hook
        if aspect in ("command", "file", "log") and hook in varying_names("hook") and not (before and after):
            continue  # Only one release calls this hook, and the script defines it for that release.
        if aspect in _ABSENT:
            if not before and _replacement(key, after, old, new):
                continue  # The effect that it replaces reports the difference.
            if not after and (other := _replacement(key, before, new, old)):
                after = other._replace(value=(other.value, "replaced"))
            absent = Effect(None, _ABSENT[aspect])
            before, after = before or absent, after or absent
        elif (
            aspect == "result"
            and after
            and not before
            and after.value != "ok"
            and after.hook not in _hooks(old)
        ):
            before = Effect("ok", f"Slurm does not call {after.hook}")
        elif aspect == "field" and isinstance(key[1], tuple):
            before, after = (_field(run, key[1]) for run in (old, new))
        if (
            before
            and after
            and before.value != after.value
            and (before.is_script_change or after.is_script_change)
        ):
            if (
                aspect == "file"
                and before.value
                and after.value
                and key in old.effects
                and key in new.effects
            ):
                before, after = _with_first_different_line(before, after)
            yield OutcomeDifference(aspect, key[1], before, after)


def _hooks(run: RunOutcome) -> set[str]:
    return {effect.hook for effect in run.effects.values()}


def _field(run: RunOutcome, key: tuple[object, ...]) -> Effect | None:
    """Return the value of a field after a call that accepted the request. A snapshot omits nil."""
    result = run.effects.get(("result", key[0]))
    if result is None or result.value not in ("ok", "error accepted"):
        return None
    return run.effects.get(("field", key), Effect("nil", f"`{key[1]}` stays nil", is_script_change=False))


def _replacement(key: EffectKey, effect: Effect | None, other: RunOutcome, own: RunOutcome) -> Effect | None:
    """Return an effect of the same line that only the other run has, such as a command with other words."""
    candidates = (
        found for name, found in other.effects.items() if name[0] == key[0] and name not in own.effects
    )
    return next((found for found in candidates if effect and found.place == effect.place), None)


def _with_first_different_line(old: Effect, new: Effect) -> tuple[Effect, Effect]:
    pairs = zip_longest(*(str(effect.value).split("\n") for effect in (old, new)), fillvalue="")
    before, after = next((pair for pair in pairs if pair[0] != pair[1]), ("", ""))
    return (
        old._replace(text=f"{old.text} the line `{one_line(before, 200)}`"),
        new._replace(text=f"{new.text} the line `{one_line(after, 200)}`"),
    )
