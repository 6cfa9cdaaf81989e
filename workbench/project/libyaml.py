"""PyYAML's binding of libyaml, the library with which Slurm reads and writes YAML."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from workbench.trace.problems import BadInput

__all__ = ["MarkedYAMLError", "ReaderError", "YAMLError", "emit", "events", "parse"]


class _LatePattern:
    def __init__(self, compile_it: Callable[[], re.Pattern[Any]]) -> None:
        self._compile = compile_it

    def __getattr__(self, name: str) -> Any:
        return getattr(self._compile(), name)


def _compile_late_for_yaml(*arguments: Any, **keywords: Any) -> Any:
    compile_it = partial(_compile, *arguments, **keywords)
    return (
        _LatePattern(compile_it) if sys._getframe(1).f_globals.get("__package__") == "yaml" else compile_it()
    )


@contextmanager
def _patterns_put_off() -> Iterator[None]:
    re.compile = _compile_late_for_yaml
    try:
        yield
    finally:
        re.compile = _compile


_compile = re.compile
# Over half of PyYAML's import goes into patterns for its Python parser, which is not used here.
with _patterns_put_off():
    import yaml
    from yaml import MarkedYAMLError, YAMLError, events
    from yaml.reader import ReaderError


def parse(text: str) -> Iterator[Any]:
    """Events only: PyYAML's own values would have 5400 for the time limit `1:30:00`."""
    if not yaml.__with_libyaml__:  # Its wheels have it.
        fix = "Install libyaml-dev, then `pip install --force-reinstall --no-cache-dir PyYAML`."
        raise BadInput("PyYAML was built without libyaml.", fix=fix)
    return iter(yaml.parse(text, yaml.CBaseLoader))


def emit(stream: Iterable[Any]) -> str:
    return str(yaml.emit(stream, Dumper=yaml.CBaseDumper))
