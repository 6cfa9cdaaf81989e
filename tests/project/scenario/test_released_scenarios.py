"""A scenario of each released version is read without losing any value."""

from pathlib import Path

import msgspec
import pytest
from ruamel.yaml import YAML

from workbench.project.scenario.scenario import FORMAT_VERSION, read_scenario


def assert_contains_values(read, stored):
    if isinstance(read, msgspec.Struct):
        fields = {field.encode_name: field.name for field in msgspec.structs.fields(read)}
        for key in stored.keys() - {read.__struct_config__.tag_field}:
            assert_contains_values(getattr(read, fields[key]), stored[key])
    elif isinstance(read, dict):
        assert list(read) == list(stored)
        assert_contains_values(tuple(read.values()), stored.values())
    elif isinstance(read, tuple):
        for item, stored_item in zip(read, stored, strict=True):
            assert_contains_values(item, stored_item)
    else:
        assert (read.decode() if isinstance(read, bytes) else read) == stored


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_released_version_is_read_completely(version):
    path = Path(__file__).with_name(f"version-{version}.scenario.yaml")
    assert_contains_values(read_scenario(path.name, path.read_bytes()), YAML(typ="safe").load(path))
