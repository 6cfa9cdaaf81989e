"""A scenario of each released version is read without losing any value."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.stored_values import assert_keeps_stored_values
from workbench.project.scenario.scenario import FORMAT_VERSION, read_scenario


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_released_version_is_read_completely(version):
    path = Path(__file__).with_name(f"version-{version}.scenario.yaml")
    assert_keeps_stored_values(read_scenario(path.name, path.read_bytes()), YAML(typ="safe").load(path))
