"""The description of one item in a menu."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtGui import QAction


class MenuItem(NamedTuple):
    """An action, what it does, and the condition under which it is enabled."""

    action: QAction
    run: Callable[[], object]
    is_enabled: Callable[[], bool] = lambda: True


Groups = Sequence[Sequence[MenuItem]]  # The menu draws a separator between two groups.
