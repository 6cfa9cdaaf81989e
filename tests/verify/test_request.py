"""What the real cluster is given. These tests need no Slurm."""

from pathlib import Path

import pytest

from tests.verify.projects import plan_of, project
from workbench.engine.loading.loader import open_path
from workbench.engine.loading.plan import RunPlan
from workbench.project.scenario.machine import CommandStub
from workbench.util.problems import BadInput
from workbench.verify.installation import SlurmInstallation
from workbench.verify.real.request import build_request, stubbed_programs

PLUGINS = Path(__file__).parents[2] / "workbench/plugins"


def files_for(plan, plugin_folder, plugin):
    (plugin_folder / f"{plugin}_lua.so").touch()
    installation = SlurmInstallation("/opt/slurm", str(plugin_folder), "5.4", moved=False)
    return {file.path: file.content for file in build_request(plan, installation, "26.11.0", 60).files}


@pytest.mark.parametrize(
    ("kind", "file", "setting"),
    [("hres", "resources.yaml", b"type: hres/lua"), ("switch", "slurm.conf", b"SwitchType=switch/lua")],
)
def test_hres_and_switch_projects_need_only_their_plugin(tmp_path, kind, file, setting):
    plan = RunPlan(open_path(PLUGINS / kind / "template"))
    with pytest.raises(BadInput, match=f"has no {kind}/lua plugin"):
        files_for(plan, tmp_path, "job_submit")
    files = files_for(plan, tmp_path, kind)
    assert setting in files[f"/etc/slurm/{file}"]
    assert files[f"/etc/slurm/{kind}.lua"] == plan.setup.files[f"{kind}.lua"]


def test_the_addresses_of_the_site_are_replaced_and_lines_keep_their_numbers(tmp_path):
    site = "SlurmctldHost=ctl.example.org\nInclude more.conf\nMinJobAge=77\n"
    files = project("steps: []", conf=site) | {"more.conf": "NodeName=x1 NodeAddr=x1.example.org Port=99\n"}
    given = files_for(plan_of(files), tmp_path, "job_submit")
    assert b"example.org" not in given["/etc/slurm/slurm.conf"] + given["/etc/slurm/more.conf"]
    assert given["/etc/slurm/slurm.conf"].split(b"\n")[3] == b"MinJobAge=77"
    assert b"127.0.0.1 x1\n" in given["/etc/hosts"]


def test_too_many_nodes_are_refused(tmp_path):
    with pytest.raises(BadInput, match="at most 64 nodes"):
        files_for(plan_of(project("steps: []", conf="NodeName=x[1-64]\n")), tmp_path, "job_submit")


@pytest.mark.parametrize(
    ("pattern", "programs"),
    [
        ("^quota --user", ["quota"]),
        (r"^/opt/site/bin/tool\b", ["/opt/site/bin/tool"]),
        ("^(curl|wget) ", ["curl", "wget"]),
        (".*", []),
    ],
)
def test_the_programs_of_a_stub(pattern, programs):
    assert stubbed_programs(CommandStub(match=pattern)) == programs
