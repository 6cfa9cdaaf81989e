import os
from pathlib import Path

import pytest

from workbench.project import folder
from workbench.project.folder import read_folder, read_script_and_nearby_files
from workbench.util.input_limits import MAX_FILE_BYTES, InputTooLarge
from workbench.util.problems import BadInput


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "mon projet é"
    for name in ("hres.lua", "lib/util.lua", ".git/config"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    return root


def test_nothing_outside_is_read(project, tmp_path):
    (tmp_path / "secret").write_text("secret")
    (project / "out.lua").symlink_to("../secret")
    (project / "up").symlink_to(tmp_path)
    (project / "in.lua").symlink_to(project / "hres.lua")
    (project / "libs").symlink_to(project / "lib")
    (project / "loop").symlink_to("loop")
    os.mkfifo(project / "pipe.lua")
    files, links = read_folder(project)
    assert files == {"hres.lua": b"hres.lua", "in.lua": b"hres.lua", "lib/util.lua": b"lib/util.lua"}
    assert links == {"libs": "lib", "loop": "loop", "out.lua": "../secret", "up": str(tmp_path)}


def test_a_large_file_is_rejected_only_if_its_suffix_is_essential(project):
    with (project / "core").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    assert "core" not in read_folder(project)[0]
    (project / "core").rename(project / "big.lua")
    with pytest.raises(InputTooLarge, match=r"big\.lua"):
        read_folder(project)


def test_a_huge_folder_is_rejected_but_a_script_in_it_opens(project, monkeypatch):
    monkeypatch.setattr(folder, "MAX_PROJECT_FILES", 50)
    for name in [*map(str, range(60)), "sibling.lua"]:
        (project / name).touch()
    with pytest.raises(InputTooLarge, match="at most 50 files"):
        read_folder(project)
    files, _ = read_script_and_nearby_files(project / "hres.lua")
    assert {"hres.lua", "sibling.lua"} <= files.keys()
    assert len(files) < 50


@pytest.mark.parametrize(
    ("name", "is_needed"),
    [
        ("slurmdbd.conf", False),
        ("private/backup.sh", False),
        ("old/job_submit.lua", False),
        ("slurm.conf", True),
        ("accounting.cfg", True),
        ("nodes.conf", True),
        ("conf.d/gpu.conf", True),
        ("lib/limits.lua", True),
    ],
)
def test_an_unreadable_file_is_an_error_only_if_it_is_needed(tmp_path, monkeypatch, name, is_needed):
    files = {
        "slurm.conf": "# See slurmdbd.conf\nInclude /etc/slurm/nodes.conf\nInclude conf.d/*.conf\n",
        "job_submit.lua": 'require("lib.limits")',
        name: "",
    }
    for file, text in files.items():
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(text)
    real_open = Path.open

    def refuse(path, *args):  # File modes would not stop root.
        if path == tmp_path / name:
            raise PermissionError(13, "Permission denied")
        return real_open(path, *args)

    monkeypatch.setattr(Path, "open", refuse)
    if is_needed:
        with pytest.raises(BadInput, match="cannot be read"):
            read_folder(tmp_path)
    else:
        assert sorted(read_folder(tmp_path)[0]) == ["job_submit.lua", "slurm.conf"]
