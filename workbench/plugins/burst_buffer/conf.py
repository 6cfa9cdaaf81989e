"""Parses burst_buffer.conf."""

from collections.abc import Mapping

from msgspec import Struct, field

from workbench.host.process import Log
from workbench.plugins.burst_buffer.sizes import parse_size
from workbench.project.conf.syntax import ConfFile, ConfPair
from workbench.util.text import suggest_choice

_MAX_TIMEOUT_S = 2073600
_DEFAULT_SECONDS = {
    "OtherTimeout": 300,
    "StageInTimeout": 86400,
    "StageOutTimeout": 86400,
    "PollInterval": 15,
    "ValidateTimeout": 5,
}
_UNSUPPORTED_KEYS = ("DefaultPool", "GetSysState", "GetSysStatus")
_IGNORED_KEYS = "Granularity CreateBuffer DestroyBuffer StartStageIn StartStageOut StopStageIn StopStageOut"
_KEYS = (
    *_DEFAULT_SECONDS,
    *_UNSUPPORTED_KEYS,
    "Directive",
    "AllowUsers",
    "DenyUsers",
    "Flags",
    "Pools",
    *_IGNORED_KEYS.split(),
)
_KEY_BY_LOWERCASE = {key.lower(): key for key in _KEYS}
_FLAGS = ("DisablePersistent", "PrivateData", "TeardownFailure")


class BufferConf(Struct):
    """The settings in burst_buffer.conf."""

    directive: str = "BB_LUA"
    seconds: dict[str, int] = field(default_factory=_DEFAULT_SECONDS.copy)
    allow_users: list[str] = field(default_factory=list)
    deny_users: list[str] = field(default_factory=list)
    flags: tuple[str, ...] = ("DisablePersistent",)
    pools: dict[str, int] = field(default_factory=dict)


def read_buffer_conf(files: Mapping[str, bytes], log: Log) -> BufferConf:
    """Read the file, and reject the configuration if it has an unknown key or an invalid number."""
    source = ConfFile(files, "burst_buffer.conf" if "burst_buffer.conf" in files else "burst_buffer_lua.conf")
    conf = BufferConf()
    for pair in (pair for line in source.lines for pair in line):
        key, items = _KEY_BY_LOWERCASE.get(pair.key), [item for item in pair.value.split(",") if item]
        if key is None:
            error = f"_parse_next_key: Parsing error at unrecognized key: {pair.spelling}"
            source.reject(
                pair,
                f"`{pair.spelling}` is not a valid key in {source.name}.",
                suggest_choice(pair.key, _KEYS),
                error,
            )
        elif key in _DEFAULT_SECONDS:
            _set_seconds(conf, key, pair, source, log)
        elif key in _UNSUPPORTED_KEYS:
            log.error(
                f"burst_buffer/lua: {key}={pair.value} found, but {key} is unused for this plugin, unsetting"
            )
        elif key == "Directive":
            conf.directive = pair.value
        elif key == "AllowUsers":
            conf.allow_users = items
        elif key == "DenyUsers":
            conf.deny_users = items
        elif key == "Pools":
            conf.pools = {name: parse_size(size) for name, _, size in (item.partition(":") for item in items)}
        elif key == "Flags":
            given = [item.lower() for item in items]
            conf.flags = tuple(flag for flag in _FLAGS if flag.lower() in given)
            for flag in ("EnablePersistent", "EmulateCray"):
                if flag.lower() in given:
                    log.error(f"burst_buffer/lua: flags={flag} is invalid for this plugin, unsetting")
    return conf


def _set_seconds(conf: BufferConf, key: str, pair: ConfPair, source: ConfFile, log: Log) -> None:
    if not (pair.value.isascii() and pair.value.isdecimal() and len(pair.value) <= 10):
        error = f'{key} value "{pair.value}" is not a valid number'
        source.reject(pair, f"`{pair}` is not a number.", "Use a whole number of seconds.", error)
        return
    conf.seconds[key] = int(pair.value)
    if conf.seconds[key] > _MAX_TIMEOUT_S and key.endswith("Timeout"):
        log.error(f"burst_buffer/lua: {key}={pair.value} exceeds maximum, setting to {_MAX_TIMEOUT_S}")
        conf.seconds[key] = _MAX_TIMEOUT_S
