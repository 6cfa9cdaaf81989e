"""Collects the names that a run depends on. They are not secrets, whichever variable held them."""

import re
from collections.abc import Iterable, Iterator

from workbench.slurm.declarations import Field
from workbench.trace import events as ev
from workbench.trace.model import Trace
from workbench.trace.redaction.file_regions import editable_regions, fixed_parts
from workbench.trace.redaction.secret_patterns import (
    SecretMatch,
    is_parser_token,
    looks_like_credential,
    looks_random,
)
from workbench.trace.redaction.text_fields import SourceText, as_bytes

_DIRECTIVE = re.compile(rb"#(?:SBATCH|PBS|BSUB|DW|BB\w*|!/.*)")
_CONF_NAMES = re.compile(
    rb"(?<!\S)(?:\w*(?:Name|Nodes|Accounts|Qos|Groups|User|Host|Plugins|Types?)|Features?|Gres|Licenses)=(\S+)",
    re.I,
)
_YAML_NAME_KEYS = frozenset(
    {
        b"users",
        b"user",
        b"groups",
        b"accounts",
        b"qos",
        b"modules",
        b"resource",
        b"layer_name",
        b"state",
        b"rule",
    }
)
_EVENT_NAME_FIELDS: dict[type, tuple[str, ...]] = {
    ev.JobSubmitted: ("user", "partition"),
    ev.JobChanged: ("state",),
    ev.NodeChanged: ("node",),
    ev.DaemonChanged: ("host", "daemon"),
    ev.LayerChanged: ("resource", "layer"),
    ev.CommandStarted: ("user",),
}
_DEFAULT_USERS = (b"alice", b"bob", b"root", b"slurm")


class RunNames:
    """The identifiers in a run's code, the keys in its files, and the names of its nodes, users and so on."""

    def __init__(self, trace: Trace, sources: Iterable[SourceText]) -> None:
        texts = {*_DEFAULT_USERS, *map(as_bytes, {*_declared_names(trace), *_recorded_names(trace)})}
        self._job_words: set[bytes] = set()  # The words of commands and batch scripts.
        for source in sources:
            texts.update(_names_in(source))
            commands = [source.content] if source.syntax == "shell" else _values_of(source, {b"run"})
            for command in commands:
                self._job_words.update(command.split(), re.split(rb"""[\s,=:"']+""", command))
        text = b" ".join(texts)
        words = {*re.findall(rb"\w+", text), *re.findall(rb"\w[\w-]*", text)}
        self.words = frozenset(word for word in words if not looks_random(word))

    def is_name(self, value: bytes) -> bool:
        """Return whether the value is a name, or consists of names, as `prep.payload` and `gpu:2` do."""
        if _DIRECTIVE.fullmatch(value):
            return True
        return self.words.issuperset(re.split(rb"[.,:/]", re.sub(rb":\d{1,3}\b", b"", value)))

    def is_parsed_word(self, match: SecretMatch) -> bool:
        """Return whether a variable such as `token` only held a word of a job's script or command line."""
        is_job_word = is_parser_token(match.key) and match.value in self._job_words
        return is_job_word and not looks_like_credential(match.value)


def _names_in(source: SourceText) -> Iterator[bytes]:
    yield from (text for _, text in fixed_parts(source.syntax, source.content))
    yield from _values_of(source, _YAML_NAME_KEYS)
    if source.syntax == "conf":
        yield from _CONF_NAMES.findall(source.content)


def _values_of(source: SourceText, keys: Iterable[bytes]) -> list[bytes]:
    regions = editable_regions("yaml", source.content) if source.syntax == "yaml" else []
    return [region.text(source.content) for region in regions if region.key in keys]


def _declared_names(trace: Trace) -> Iterator[str]:
    def field_names(fields: Iterable[Field]) -> Iterator[str]:
        for field in fields:
            yield field.name
            yield from field_names(field.fields)

    yield from trace.header.setup.files
    for declaration in trace.header.declarations:
        for hook in declaration.hooks:
            yield hook.name
            yield from field_names(hook.params)


def _recorded_names(trace: Trace) -> Iterator[str]:
    for event in trace.events:
        for field in _EVENT_NAME_FIELDS.get(type(event), ()):
            yield getattr(event, field)
