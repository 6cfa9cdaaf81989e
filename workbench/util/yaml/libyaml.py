"""PyYAML's binding of libyaml, the library with which Slurm reads and writes YAML."""

from collections.abc import Iterable, Iterator
from typing import Any

import yaml
from yaml import MarkedYAMLError, YAMLError, events
from yaml.reader import ReaderError

from workbench.util.problems import BadInput

__all__ = ["MarkedYAMLError", "ReaderError", "YAMLError", "emit", "events", "parse"]


def parse(text: str) -> Iterator[Any]:
    """Return the parser's events. PyYAML's own loader would convert the time limit `1:30:00` to 5400."""
    if not yaml.__with_libyaml__:  # PyYAML's wheels include libyaml, but a source build may not.
        fix = "Install libyaml-dev, then `pip install --force-reinstall --no-cache-dir PyYAML`."
        raise BadInput("PyYAML was built without libyaml.", fix=fix)
    return iter(yaml.parse(text, yaml.CBaseLoader))


def emit(stream: Iterable[Any]) -> str:
    return str(yaml.emit(stream, Dumper=yaml.CBaseDumper))
