"""Text files as people save them."""

from workbench.util.text import suggest_choice as suggest
from workbench.util.text import yaml_quoted as in_quotes

__all__ = ["in_quotes", "suggest"]
