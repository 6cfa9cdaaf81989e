import pytest

from workbench.trace.unpack import write_folder
from workbench.util.problems import BadInput


@pytest.mark.parametrize(
    "name", ["../out", "a/../../out", "{root}/out", "", "a\0", ".git/config", "a//b", "a\\b"]
)
def test_a_name_outside_the_folder_is_rejected(tmp_path, name):
    with pytest.raises(BadInput, match="Nothing was written"):
        write_folder(tmp_path / "project", {"fine": b"", name.format(root=tmp_path): b"x"}, {})
    assert not list(tmp_path.iterdir())


def test_only_links_that_stay_inside_are_made(tmp_path):
    links = {"current": "lib", "a/same": "/etc/slurm/lib/x.lua", "up": "..", "far": str(tmp_path)}
    written = write_folder(tmp_path / "project", {"lib/x.lua": b"x", "up/out": b"y"}, links)
    assert written == ["lib/x.lua", "up/out", "current", "a/same"]
    assert (
        (tmp_path / "project/a/same").read_bytes()
        == (tmp_path / "project/current/x.lua").read_bytes()
        == b"x"
    )
    assert [path.name for path in tmp_path.iterdir()] == ["project"]


def test_a_failure_halfway_leaves_nothing(tmp_path):
    with pytest.raises(BadInput, match="Cannot write"):
        write_folder(tmp_path, {"a": b"", "b": b"", "b/c": b""}, {})
    assert not list(tmp_path.iterdir())
