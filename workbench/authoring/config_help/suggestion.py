"""A key or value that is valid at a place in a configuration file."""

from typing import NamedTuple

from workbench.slurm.declarations import Field


class Suggestion(NamedTuple):
    """The name, type and description to show, and the separator that follows the name if it is a key."""

    field: Field
    separator: str = ""


def value_suggestions(*values: str) -> list[Suggestion]:
    return [Suggestion(Field(value, "value")) for value in values]
