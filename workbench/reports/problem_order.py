"""The order in which problems are listed: a likely cause comes before what follows from it."""

from collections.abc import Iterable
from enum import IntEnum, auto

from workbench.util.problems import Problem, RuleId


class Rank(IntEnum):
    """The groups of problems, in the order in which they are listed."""

    INVALID_INPUT = auto()
    MISSING_STUB = auto()  # It is only a warning, but the script then fails where it would work in Slurm.
    ERROR = auto()
    FAILED_EXPECTATION = auto()
    WARNING = auto()
    NOTE = auto()


def rank(problem: Problem) -> Rank:
    if problem.severity == "note":
        return Rank.NOTE
    if problem.is_gap:
        return Rank.MISSING_STUB
    if problem.severity == "warning":
        return Rank.WARNING
    if problem.rule == RuleId.BAD_INPUT:
        return Rank.INVALID_INPUT
    return Rank.FAILED_EXPECTATION if problem.rule == RuleId.EXPECTATION else Rank.ERROR


def causes_first(problems: Iterable[Problem]) -> list[Problem]:
    """Sort problems by rank. Those of one rank stay in the order in which they occurred."""
    return sorted(problems, key=rank)
