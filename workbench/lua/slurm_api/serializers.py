"""`slurm.to_json`, `to_yaml`, `from_json` and `from_yaml`, with Slurm's errors."""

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
    failed = f"Conversion {direction} application/{language} failed"
    if direction == "from":
        return _read(language, decode(argument.data or b""), failed)
    try:
        data = to_data(argument)
    except TooManyEntries:
        raise
    except ConversionError as refusal:
        if refusal.inside_table:  # Slurm then leaves its walk of the table with a wrong key on the stack.
            raise UnlocatedError("invalid key to 'next'") from None
        log.error(f"_dump: {code_text(_INVALID_TYPE)}")
        raise ScriptError(f"{failed}: {code_text(_INVALID_TYPE)}") from None
    if language == "json":
        return write_json(data)
    try:
        return write_yaml(data)
    except UnicodeEncodeError:  # libyaml takes UTF-8 alone.
        raise ScriptError(f"{failed}: {_NOT_CONVERTED}") from None


def _read(language: str, text: str, failed: str) -> object:
    try:
        if language == "json":
            return read_json(text)
        if not text:
            raise ScriptError(f"{failed}: Invalid argument")
        return read_yaml(text)
    except ValueError:
        why = "Failure during parsing" if language == "json" else _NOT_CONVERTED
        raise ScriptError(f"{failed}: {why}") from None
