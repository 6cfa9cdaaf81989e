"""The naming conventions that ruff has no rule for."""

import ast
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def nodes():
    """Every syntax node of the source and the tests, with the path of its file."""
    paths = [*ROOT.glob("workbench/**/*.py"), *ROOT.glob("tests/**/*.py")]
    return [
        (path.relative_to(ROOT), node) for path in paths for node in ast.walk(ast.parse(path.read_bytes()))
    ]


def test_no_public_class_name_has_two_meanings(nodes):
    classes = (
        node for path, node in nodes if path.parts[0] == "workbench" and isinstance(node, ast.ClassDef)
    )
    counts = Counter(node.name for node in classes if not node.name.startswith("_"))
    assert counts["Simulation"] == 1
    assert [name for name, count in counts.items() if count > 1] == []


def test_no_variable_is_called_it(nodes):
    variables = ((path, node) for path, node in nodes if isinstance(node, ast.Name))
    assert [f"{path}:{node.lineno}" for path, node in variables if node.id == "it"] == []


def test_no_call_packs_its_arguments_into_a_tuple(nodes):
    """`f(*(a, b, c))` hides which value goes to which parameter. Use keyword arguments."""
    calls = ((path, node) for path, node in nodes if isinstance(node, ast.Call))
    packed = [
        f"{path}:{argument.lineno}"
        for path, call in calls
        for argument in call.args
        if isinstance(argument, ast.Starred) and isinstance(argument.value, ast.Tuple)
    ]
    assert packed == []
