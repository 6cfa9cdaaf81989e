"""Parses burst_buffer.conf."""

from collections.abc import Mapping

from msgspec import Struct, field

from workbench.host.process import Log
from workbench.plugins.burst_buffer.sizes import parse_size
from workbench.project.conf.syntax import PLACEHOLDER_MARK, ConfFile, ConfPair
from workbench.project.templates import file_or_template
from workbench.util.problems import Problem, RuleId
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
_FLAGS_OF_OTHER_PLUGINS = ("EnablePersistent", "EmulateCray")


class BufferConf(Struct):
    """The settings in burst_buffer.conf."""

    directive: str = "BB_LUA"
    seconds: dict[str, int] = field(default_factory=_DEFAULT_SECONDS.copy)
    allow_users: list[str] = field(default_factory=list)
    deny_users: list[str] = field(default_factory=list)
    flags: tuple[str, ...] = ("DisablePersistent",)
    pools: dict[str, int] = field(default_factory=dict)
    notes: list[Problem] = field(default_factory=list)  # Findings about the file.


def buffer_conf_file(files: Mapping[str, bytes]) -> ConfFile:
    has_usual_name = file_or_template("burst_buffer.conf", files)
    return ConfFile(files, "burst_buffer.conf" if has_usual_name else "burst_buffer_lua.conf")


def read_buffer_conf(files: Mapping[str, bytes], log: Log) -> BufferConf:
    """Read the file, and reject the configuration if it has an unknown key or an invalid number."""
    source = buffer_conf_file(files)
    conf = BufferConf(notes=source.notes)
    for pair in (pair for line in source.lines for pair in line):
        key, items = _KEY_BY_LOWERCASE.get(pair.key), [item for item in pair.value.split(",") if item]
        if PLACEHOLDER_MARK in pair.value and key != "Flags":
            source.note(pair, f"`{pair}` contains a template placeholder, so a default is used instead.")
        elif key is None:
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
            conf.flags = _flags_in(pair.value, _FLAGS)
            for flag in _flags_in(pair.value, _FLAGS_OF_OTHER_PLUGINS):
                log.error(f"burst_buffer/lua: flags={flag} is invalid for this plugin, unsetting")
            for item in items:
                _note_unknown_flag(item, pair, source)
    return conf


def _flags_in(text: str, flags: tuple[str, ...]) -> tuple[str, ...]:
    """Slurm searches the whole value for each flag, and does not split it at commas."""
    return tuple(flag for flag in flags if flag.lower() in text.lower())


def _note_unknown_flag(item: str, pair: ConfPair, source: ConfFile) -> None:
    contained = _flags_in(item, (*_FLAGS, *_FLAGS_OF_OTHER_PLUGINS))
    if item.lower() in map(str.lower, contained) or PLACEHOLDER_MARK in item:
        return
    outcome = "Slurm ignores it without a message."
    if contained:
        outcome = f"Slurm reads it as `{contained[0]}`, but only because it contains that name."
    message = f"`{item[:80]}` is not a burst buffer flag. {outcome}"
    source.note(pair, message, suggest_choice(item, _FLAGS), RuleId.UNKNOWN_NAME, "warning")


def _set_seconds(conf: BufferConf, key: str, pair: ConfPair, source: ConfFile, log: Log) -> None:
    if not (pair.value.isascii() and pair.value.isdecimal() and len(pair.value) <= 10):
        error = f'{key} value "{pair.value}" is not a valid number'
        source.reject(pair, f"`{pair}` is not a number.", "Use a whole number of seconds.", error)
        return
    conf.seconds[key] = int(pair.value)
    if conf.seconds[key] > _MAX_TIMEOUT_S and key.endswith("Timeout"):
        log.error(f"burst_buffer/lua: {key}={pair.value} exceeds maximum, setting to {_MAX_TIMEOUT_S}")
        conf.seconds[key] = _MAX_TIMEOUT_S
