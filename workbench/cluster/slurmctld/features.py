"""Parses feature expressions such as `intel&[rack1|rack2]`, and finds the nodes that satisfy them."""

import re
from itertools import pairwise
from typing import NamedTuple

from workbench.cluster.model.node import NodeTable
from workbench.cluster.model.request import FeatureNodes, JobRequest, SlurmError
from workbench.project.settings import SlurmConf

_NAME = r"[^&|*()\[\]]+"
_OPERAND = rf"(?:{_NAME}|\({_NAME}(?:[&|]{_NAME})*\))(?:\*0*[1-9][0-9]{{0,8}})?"
_TERM = rf"(?:{_OPERAND}|\[{_OPERAND}(?:[&|]{_OPERAND})*\])"
_EXPRESSION = re.compile(rf"{_TERM}(?:[&|]{_TERM})*[&|]?")


class _Operand(NamedTuple):
    """A feature, or a group of features in parentheses or brackets."""

    operator: str  # The operator before it.
    text: str
    node_count: int  # The number after `*`, or 0.


def _operands(expression: str) -> list[_Operand]:
    found = re.findall(rf"([&|]?)(\[.*?\]|\(.*?\)|{_NAME})(?:\*([0-9]+))?", expression)
    return [_Operand(operator or "&", text, int(count or 0)) for operator, text, count in found]


def _bracket_operands(expression: str) -> list[_Operand]:
    return _operands(expression.partition("[")[2].partition("]")[0])


def _is_well_formed(expression: str) -> bool:
    if not _EXPRESSION.fullmatch(expression) or expression.count("[") > 1:
        return False
    if any(operand.node_count for operand in _operands(expression)) and re.search("[&|].", expression):
        return False
    # In brackets, `&` joins features that have a node count, and `|` joins features that have none.
    inner = _bracket_operands(expression)
    return all(
        bool(left.node_count) == bool(right.node_count) == (right.operator == "&")
        for left, right in pairwise(inner)
    )


def _names(expression: str) -> list[str]:
    return re.findall(_NAME, re.sub(r"\*[0-9]+", "", expression))


def check_features(request: JobRequest, conf: SlurmConf, nodes: NodeTable) -> None:
    """Check --constraint and --prefer, and replace their commas with `&`. Raises SlurmError."""
    for field, error, skip_option in (
        ("features", "ESLURM_INVALID_FEATURE", "ignore_constraint_validation"),
        ("prefer", "ESLURM_INVALID_PREFER", "ignore_prefer_validation"),
    ):
        if not (expression := (request.text(field) or "").replace(",", "&")):
            continue
        request.set(field, expression)
        names = _names(expression)
        must_exist = skip_option not in conf.options("SchedulerParameters")
        if not _is_well_formed(expression) or (
            must_exist and not all(_nodes_of(name, nodes) for name in names)
        ):
            raise SlurmError(error)


def check_batch_features(request: JobRequest) -> None:
    """Check that --batch names only features of --constraint and --prefer. Raises SlurmError."""
    batch_names = set(re.findall("[^&|]+", request.text("batch_features") or ""))
    expressions = list(filter(None, (request.features, request.text("prefer")))) or [""]
    if not all(batch_names <= set(_names(expression)) for expression in expressions):
        raise SlurmError("ESLURM_BATCH_CONSTRAINT")


def _nodes_of(text: str, nodes: NodeTable, bracket_nodes: int = -1) -> int:
    """Evaluate an expression from left to right. A part in brackets stands for `bracket_nodes`."""
    if re.fullmatch(_NAME, text):
        return nodes.mask(node.name for node in nodes if text in node.conf.features)
    mask = -1
    for operator, inner, _ in _operands(text):
        operand = bracket_nodes if inner.startswith("[") else _nodes_of(inner.strip("()"), nodes)
        mask = mask | operand if operator == "|" else mask & operand
    return mask


def feature_nodes(expression: str | None, nodes: NodeTable) -> FeatureNodes:
    if not expression:
        return FeatureNodes()
    expression = expression.replace(",", "&")
    inner = _bracket_operands(expression)
    operands = inner or _operands(expression)
    counts = tuple((_nodes_of(text, nodes), count) for _, text, count in operands if count)
    if not inner:
        return FeatureNodes(counts=counts) if counts else FeatureNodes((_nodes_of(expression, nodes),))
    masks = [_nodes_of(operand.text, nodes) for operand in inner]
    if counts:
        any_listed = 0
        for mask in masks:
            any_listed |= mask
        return FeatureNodes((any_listed if len(counts) > 1 else -1,), counts)
    return FeatureNodes(tuple(_nodes_of(expression, nodes, mask) for mask in masks))
