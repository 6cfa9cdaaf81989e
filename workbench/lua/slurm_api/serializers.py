"""Implements `slurm.to_json`, `to_yaml`, `from_json` and `from_yaml`, with Slurm's error messages."""

from workbench.host.process import Log
from workbench.host.text import decode
from workbench.lua.runtime.conversion import ConversionError, TooManyEntries, to_data
from workbench.lua.runtime.errors import ScriptError, UnlocatedError
from workbench.lua.runtime.values import LuaValue
from workbench.lua.slurm_api.json_text import read_json, write_json
from workbench.lua.slurm_api.yaml_text import read_yaml, write_yaml
from workbench.slurm.codes import code_text

_INVALID_TYPE = 7408
_NOT_CONVERTED = "Unable to convert Data type"


def convert(function: str, argument: LuaValue, log: Log) -> object:
    direction, _, language = function.partition("_")
    error_prefix = f"Conversion {direction} application/{language} failed"
    if direction == "from":
        return _parse(language, decode(argument.data or b""), error_prefix)
    try:
        data = to_data(argument)
    except TooManyEntries:
        raise
    except ConversionError as error:
        # Slurm then continues iterating over the table with the wrong key on the Lua stack.
        if error.inside_table:
            raise UnlocatedError("invalid key to 'next'") from None
        log.error(f"_dump: {code_text(_INVALID_TYPE)}")
        raise ScriptError(f"{error_prefix}: {code_text(_INVALID_TYPE)}") from None
    if language == "json":
        return write_json(data)
    try:
        return write_yaml(data)
    except UnicodeEncodeError:  # libyaml accepts only valid UTF-8.
        raise ScriptError(f"{error_prefix}: {_NOT_CONVERTED}") from None


def _parse(language: str, text: str, error_prefix: str) -> object:
    try:
        if language == "json":
            return read_json(text)
        if not text:
            raise ScriptError(f"{error_prefix}: Invalid argument")
        return read_yaml(text)
    except ValueError:
        reason = "Failure during parsing" if language == "json" else _NOT_CONVERTED
        raise ScriptError(f"{error_prefix}: {reason}") from None
