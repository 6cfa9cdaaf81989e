import pytest

from workbench.util.problems import BadInput
from workbench.util.yaml import libyaml
from workbench.util.yaml.tree import read_yaml


def test_a_pyyaml_without_libyaml_is_named_with_its_fix(monkeypatch):
    monkeypatch.setattr(libyaml.yaml, "__with_libyaml__", False)
    with pytest.raises(BadInput, match=r"without libyaml.*libyaml-dev"):
        read_yaml("never-read-before.yaml", b"a: b")
