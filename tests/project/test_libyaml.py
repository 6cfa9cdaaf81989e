import pytest

from workbench.project import libyaml
from workbench.project.yaml_tree import read_yaml
from workbench.trace.problems import BadInput


def test_a_pyyaml_without_libyaml_is_named_with_its_fix(monkeypatch):
    monkeypatch.setattr(libyaml.yaml, "__with_libyaml__", False)
    with pytest.raises(BadInput, match=r"without libyaml.*libyaml-dev"):
        read_yaml("never-read-before.yaml", b"a: b")
