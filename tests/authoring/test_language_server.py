"""Checks the files for lua-language-server. The tests with the real server are skipped if it is missing."""

import json
import re
import shutil
import subprocess

import lupa.lua54
import pytest

from tests.cli.support import workbench, write
from workbench.authoring.scaffold import editor_files, project_files
from workbench.plugins import KINDS
from workbench.plugins.job_submit import KIND as JOB_SUBMIT
from workbench.trace.unpack import write_folder

SERVER = shutil.which("lua-language-server")
needs_server = pytest.mark.skipif(not SERVER, reason="needs lua-language-server")
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.declaration.kind)
EXISTING_SCRIPT = """\
local function account(job) return job.acount end
function slurm_job_submit(job, partitions, uid)
  return job.partiton or job.partition or account(job)
end
---@param record table
function slurm_job_modify(job, record, partitions, uid) return record.anything end
"""


def warnings(folder):
    work = folder.parent
    options = [f"--logpath={work}/log", f"--metapath={work}/meta", f"--check_out_path={work}/out.json"]
    subprocess.run([SERVER, f"--check={folder}", "--check_format=json", *options], capture_output=True)
    by_file = json.loads((work / "out.json").read_text()) or {}
    return sorted(item["message"] for items in by_file.values() for item in items)


@each_kind
def test_the_types_that_a_new_script_names_are_defined(kind):
    files = project_files(kind.template, kind.declaration)
    named = re.findall(rb"---@type hook\.(\w+)\nfunction \1\(", files[kind.declaration.script])
    defined = re.findall(rb"---@alias hook\.(\w+) fun\(", files[f".workbench/{kind.declaration.kind}.d.lua"])
    assert named
    assert set(named) <= set(defined)


def test_the_plugin_annotates_only_hooks_that_have_no_annotation(tmp_path):
    write_folder(tmp_path / "site", editor_files(JOB_SUBMIT.declaration, with_plugin=True), {})
    folder, lua = tmp_path / "site/.workbench", lupa.lua54.LuaRuntime()
    # This replaces the server's library for listing a folder.
    lua.execute(f"""package.loaded["bee.filesystem"] = {{pairs = function(folder)
        return next, {{[{{string = function() return folder .. "/job_submit.d.lua" end}}] = true}} end}}
        dofile("{folder}/hook_types_plugin.lua")""")
    (insertion,) = lua.globals().OnSetText("file:///job_submit.lua", EXISTING_SCRIPT).values()
    assert insertion.text == "---@type hook.slurm_job_submit\n"
    assert EXISTING_SCRIPT[insertion.start - 1 :].startswith("function slurm_job_submit(")


@needs_server
@each_kind
def test_a_new_project_has_no_warnings(kind, tmp_path):
    write_folder(tmp_path / "site", project_files(kind.template, kind.declaration), {})
    assert warnings(tmp_path / "site") == []


@needs_server
def test_a_misspelled_field_is_reported_in_a_new_project(tmp_path):
    write_folder(tmp_path / "site", project_files(JOB_SUBMIT.template, JOB_SUBMIT.declaration), {})
    script = tmp_path / "site/job_submit.lua"
    script.write_text(script.read_text().replace("job_desc.time_limit ==", "job_desc.partiton =="))
    assert warnings(tmp_path / "site") == ["Undefined field `partiton`."]


@needs_server
def test_a_misspelled_field_is_reported_in_an_unchanged_script(tmp_path):
    folder = write(tmp_path / "site", {"job_submit.lua": EXISTING_SCRIPT})
    workbench("new", "job_submit", folder, "--editor-files")
    assert warnings(folder) == ["Undefined field `acount`.", "Undefined field `partiton`."]
