"""The user's choices about redaction."""

from collections.abc import Sequence
from typing import NamedTuple


class RedactionOptions(NamedTuple):
    """What the user wants to be hidden."""

    enabled: bool = True
    marked: Sequence[str] = ()  # These values are hidden too.
    kept: Sequence[str] = ()  # These values stay readable.
    check: bool = True  # Replay the redacted trace if its project or journal has changed.
