"""Compares what was read from a file of an earlier release with the file's raw content."""

import json

import msgspec


def assert_keeps_stored_values(read, stored):
    """Check that every stored value was read. Fields that were added later may have any value."""
    if isinstance(read, msgspec.Struct):
        names = {field.encode_name: field.name for field in msgspec.structs.fields(read)}
        for key in stored.keys() - {read.__struct_config__.tag_field}:
            assert_keeps_stored_values(getattr(read, names[key]), stored[key])
    elif isinstance(read, dict):
        assert list(map(str, read)) == list(stored)
        assert_keeps_stored_values(list(read.values()), stored.values())
    elif isinstance(read, list | tuple):
        for item, stored_item in zip(read, stored, strict=True):
            assert_keeps_stored_values(item, stored_item)
    elif isinstance(read, bytes):  # YAML stores bytes as text, and JSON stores them in Base64.
        assert stored in (read.decode(errors="replace"), msgspec.to_builtins(read))
    else:
        assert json.loads(msgspec.json.encode(read, order="deterministic")) == stored
