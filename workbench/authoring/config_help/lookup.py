"""Chooses the help for a file by its name."""

from collections.abc import Sequence
from functools import cache

from workbench.authoring.config_help.resources_schema import RESOURCES_SCHEMA
from workbench.authoring.config_help.slurm_conf_help import conf_suggestions, describe_conf_key
from workbench.authoring.config_help.suggestion import Suggestion
from workbench.authoring.config_help.yaml_help import SchemaHelp
from workbench.authoring.config_help.yaml_position import position_after
from workbench.project.conf.hres_layers import RESOURCES_FILE
from workbench.project.conf.slurm_conf import SLURM_CONF_FILE
from workbench.project.scenario.file_names import is_scenario_file
from workbench.project.scenario.json_schema import json_schema
from workbench.slurm.declarations import Field
from workbench.util.problems import RuleId

_scenario_schema = cache(json_schema)


def suggestions(file: str, before: str, hooks: Sequence[str] = ()) -> list[Suggestion]:
    """Return the keys or values that may follow `before`, which is the file's text up to the typed word."""
    if file == SLURM_CONF_FILE:
        return conf_suggestions(before)
    schema = _schema_help(file, hooks)
    position = position_after(before) if schema else None
    return schema.suggestions(position) if schema and position else []


def describe_key(file: str, before: str, word: str) -> Field | None:
    """Return the description of the word that follows `before`, if it is a key."""
    if file == SLURM_CONF_FILE:
        return describe_conf_key(before, word)
    schema = _schema_help(file, ())
    position = position_after(before) if schema else None
    return schema.describe_key(position, word) if schema and position else None


def _schema_help(file: str, hooks: Sequence[str]) -> SchemaHelp | None:
    if is_scenario_file(file):
        return SchemaHelp(_scenario_schema(), {"hook": hooks, "rule": [rule.value for rule in RuleId]})
    return SchemaHelp(RESOURCES_SCHEMA) if file == RESOURCES_FILE else None
