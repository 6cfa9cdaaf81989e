"""Implements `slurm.to_json`, `to_yaml`, `from_json` and `from_yaml`, with Slurm's error messages."""

from workbench.host.process import Log
from workbench.host.text import decode
from workbench.lua.runtime.conversion import ConversionError, TooManyEntries, to_data
from workbench.lua.runtime.errors import UnlocatedError
from workbench.lua.runtime.values import LuaValue
from workbench.lua.slurm_api.json_text import InvalidJson, read_json, write_json
from workbench.lua.slurm_api.yaml_text import read_yaml, write_yaml
from workbench.slurm.codes import code_text

_INVALID_TYPE = 7408
_NOT_CONVERTED = "Unable to convert Data type"


def convert(function: str, argument: LuaValue, log: Log, state_address: int) -> object:
    direction, _, language = function.partition("_")
    mime_type = f"application/{language}"
    try:
        if direction == "from":
            return _parse(language, argument.data, log)
        return _dump(language, argument)
    except _Failed as reason:
        # Slurm names the converted value by its type and its address, which varies.
        caller, work = ("_parse", "parsing string") if direction == "from" else ("_dump", "dumping null(0x0)")
        log.error(f"{caller}: Lua@{state_address:#x}[+1]: {work} as {mime_type} failed: {reason}")
        raise UnlocatedError(f"Conversion {direction} {mime_type} failed: {reason}") from None


class _Failed(Exception):
    """The conversion failed. The message is the text of Slurm's error code."""


def _dump(language: str, argument: LuaValue) -> str:
    try:
        data = to_data(argument, has_integers=argument.reader.version != "5.1")
    except TooManyEntries:
        raise
    except ConversionError as error:
        # Slurm then continues iterating over the table with the wrong key on the Lua stack.
        if error.inside_table:
            raise UnlocatedError("invalid key to 'next'") from None
        raise _Failed(code_text(_INVALID_TYPE)) from None
    if language == "json":
        return write_json(data)
    try:
        return write_yaml(data)
    except UnicodeEncodeError:  # libyaml accepts only valid UTF-8.
        raise _Failed(_NOT_CONVERTED) from None


def _parse(language: str, data: bytes | None, log: Log) -> object:
    if data is None:
        raise _Failed(code_text(_INVALID_TYPE))
    if language == "json":
        try:
            return read_json(decode(data))
        except InvalidJson as error:
            log.error(f"_try_parse: JSON parsing error {len(data)} bytes: {error}")
            raise _Failed("Failure during parsing") from None
    if not data:
        raise _Failed("Invalid argument")
    try:
        return read_yaml(decode(data))
    except ValueError:
        raise _Failed(_NOT_CONVERTED) from None
