"""Reads slurm.conf into typed settings, with defaults for missing keys and notes on unsimulated ones."""

import re
from collections.abc import Mapping

from workbench.project.conf import conf_keys
from workbench.project.conf.nodes_and_partitions import LINE_KEYS, NodeConfReader, read_number
from workbench.project.conf.resources_yaml import referenced_nodes
from workbench.project.conf.syntax import PLACEHOLDER_MARK, ConfFile, ConfPair
from workbench.project.settings import SlurmConf
from workbench.slurm.constants import INFINITE
from workbench.util.problems import RuleId
from workbench.util.text import closest_match

SLURM_CONF_FILE = "slurm.conf"
DEFAULTS = (
    ("clustername", "cluster"),
    ("slurmuser", "root"),
    ("selecttype", "select/cons_tres"),
    ("selecttypeparameters", "CR_Core_Memory"),
)


def read_slurm_conf(files: Mapping[str, bytes]) -> SlurmConf:
    """Read slurm.conf. Raises ConfigRejected if slurmctld would not start, or InputTooLarge over a limit."""
    conf = ConfFile(files, SLURM_CONF_FILE)
    pairs: dict[str, ConfPair] = {}
    ignored: dict[str, str] = {}
    for line in conf.lines:
        _note_placeholders(conf, line)
        if line[0].key in conf_keys.KEYS_BY_LINE_TYPE:
            for pair in line:
                _note_key(conf, pair, *conf_keys.KEYS_BY_LINE_TYPE[line[0].key])
        if line[0].key in LINE_KEYS:
            continue
        for pair in line[:1] if line[0].key in ("frontendname", "poweraction") else line:
            if pair.key not in conf_keys.MODELLED and pair.key not in conf_keys.PATH_KEYS:
                ignored.setdefault(pair.key, pair.spelling)
            if PLACEHOLDER_MARK not in pair.value and pair.value:
                pairs[pair.key] = pair
    values = dict(DEFAULTS)
    for key, pair in pairs.items():
        if key not in conf_keys.NUMERIC_KEYS:
            values[key] = pair.value
            _note_key(conf, pair, conf_keys.known_keys(), conf_keys.UNMODELLED)
            if key in conf_keys.MODELLED_ITEMS:
                _note_items(conf, pair)
        elif (number := read_number(conf, pair)) is not None:
            values[key] = str(number) if number != INFINITE else "UNLIMITED"
    values["clustername"] = values["clustername"].lower()
    licenses = _parse_licenses(conf, pairs["licenses"]) if "licenses" in pairs else {}
    node_reader = NodeConfReader(conf, lambda: referenced_nodes(files))
    notes = sorted(dict.fromkeys(conf.notes), key=lambda note: (note.file or "", note.line or 0))
    return SlurmConf(
        nodes=node_reader.nodes,
        partitions=node_reader.partitions,
        licenses=licenses,
        values=values,
        ignored_keys=tuple(ignored.values()),
        notes=tuple(notes),
        default_keys=frozenset(dict(DEFAULTS).keys() - pairs.keys()),
        is_incomplete=conf.incomplete,
    )


def _note_placeholders(conf: ConfFile, line: list[ConfPair]) -> None:
    placeholders = [
        pair
        for pair in line
        if PLACEHOLDER_MARK in pair.value and (line[0].key in LINE_KEYS or pair.key in conf_keys.MODELLED)
    ]
    if placeholders:
        message = f"`{placeholders[0]}` contains a template placeholder, so a default is used instead."
        conf.note(placeholders[0], message, "Replace the placeholder if the value matters for your script.")


def _note_key(
    conf: ConfFile, pair: ConfPair, known: Mapping[str, str], unmodelled: Mapping[str, str]
) -> None:
    if pair.key not in known and not conf.note_limit_reached:
        close = closest_match(pair.spelling, known.values())
        message = (
            f"`{pair.spelling}` is not a valid key here. The workbench ignores it, but a real slurmctld "
            "would not start."
        )
        conf.note(pair, message, f"Did you mean `{close}`?" if close else "", RuleId.UNKNOWN_NAME, "warning")
    elif pair.key in unmodelled and not conf_keys.is_off(pair.value) and PLACEHOLDER_MARK not in pair.value:
        conf.note(pair, f"`{pair}` is not simulated: {unmodelled[pair.key]}.")


def _note_items(conf: ConfFile, pair: ConfPair) -> None:
    names = [item.partition("=")[0] for item in pair.value.split(",") if item]
    modelled = conf_keys.MODELLED_ITEMS[pair.key]
    if others := [name for name in names if name.rpartition("/")[2].lower() not in modelled]:
        conf.note(pair, f"These {pair.spelling} values are not simulated: {', '.join(others)[:200]}.")


def _parse_licenses(conf: ConfFile, pair: ConfPair) -> dict[str, int]:
    licenses: dict[str, int] = {}
    for item in filter(None, re.split("[,;]", pair.value)):
        if found := re.fullmatch(r"([^:=\s|]+)(?:[:=]([0-9]{1,9}))?", item):
            licenses[found[1]] = licenses.get(found[1], 0) + int(found[2] or 1)
        else:
            error = f"Invalid configured licenses: {pair.value}"
            conf.reject(pair, f"`{item[:80]}` is not a valid license.", "Use NAME or NAME:COUNT.", error)
    return licenses
