"""A scenario of each released version still opens whole."""

from pathlib import Path

import msgspec
import pytest
from ruamel.yaml import YAML

from workbench.project.scenario.scenario import FORMAT_VERSION, read_scenario


def assert_holds(read, stored):
    if isinstance(read, msgspec.Struct):
        fields = {field.encode_name: field.name for field in msgspec.structs.fields(read)}
        for key in stored.keys() - {read.__struct_config__.tag_field}:
            assert_holds(getattr(read, fields[key]), stored[key])
    elif isinstance(read, dict):
        assert list(read) == list(stored)
        assert_holds(tuple(read.values()), stored.values())
    elif isinstance(read, tuple):
        for item, stored_item in zip(read, stored, strict=True):
            assert_holds(item, stored_item)
    else:
        assert (read.decode() if isinstance(read, bytes) else read) == stored


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_released_version_opens_whole(version):
    path = Path(__file__).with_name(f"version-{version}.scenario.yaml")
    assert_holds(read_scenario(path.name, path.read_bytes()), YAML(typ="safe").load(path))
