"""Annotations on the fields of events that tell `trace replay` what it must not compare."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple


class Explanatory(NamedTuple):
    """Marks a field that contains the workbench's own wording, which may change between releases.

    No logic may depend on the text of such a field.
    """

    # Given the record, tells whether the field is explanatory in it. By default it always is.
    when: Callable[[Any], bool] = lambda record: True
    # The text can also appear inside other fields, for example in a simulated log line.
    quoted: bool = False


class AddedIn(NamedTuple):
    """Marks a field that is missing from traces with a lower `Header.revision`, and cannot be derived."""

    revision: int


Prose = Annotated[str, Explanatory()]
QuotedProse = Annotated[str, Explanatory(quoted=True)]
