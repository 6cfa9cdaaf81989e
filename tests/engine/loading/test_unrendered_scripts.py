"""A template is recognised in a file that is named `.lua`, and real Lua is not taken for one."""

import pytest

from tests.cli.support import write
from tests.plugins.common.sample_site import NODES, job_submit
from workbench.engine.loading.loader import lint_path, open_path
from workbench.server.lint import lint_file
from workbench.util.problems import BadInput
from workbench.worker.protocol import LintRequest

SCRIPT = job_submit()[1]


def site(folder, code, **modules):
    files = {
        "slurm.conf": f"JobSubmitPlugins=lua\n{NODES}",
        "job_submit.lua": f"-- Größe\r\n{code}\n{SCRIPT}",
    }
    return write(folder, files | {f"{name}.lua": text for name, text in modules.items()})


@pytest.mark.parametrize(
    "code",
    [
        "local limit = {{ max_cpus }}",
        "local limit = {{limit}}",
        "LIMIT = {{ LIMIT }}",
        "local names = { 'é', {{ site.name }} }",
        "local limit = {{ limits['cpu'] | default(4, true) }}",
        "local home = {{ lookup('env', 'HOME') }}",
        'local posix, limit = require("posix"), {{ max_cpus }}',
    ],
)
def test_a_tag_in_a_lua_file_needs_rendering(tmp_path, code):
    site(tmp_path, code)
    for load in (open_path, lint_path):
        for path in (tmp_path, tmp_path / "job_submit.lua"):
            with pytest.raises(BadInput, match=r"job_submit\.lua:2: .* needs to be rendered"):
                load(path)


@pytest.mark.parametrize(
    "code",
    [
        "local rows = {{ name = 1 }}",
        "local rows = {{ 1, 2 }, { 3 }}",
        "local x = 1\nlocal rows = {{ x }}",
        "function rows() return {{ x }} end\nx = 1",
        "local function rows(x) return {{ x.name }} end",
        'require("site")\nlocal rows = {{ from_module }}',
        "local rows = {{ slurm.SUCCESS }}, {{ os.time() }}, {{ true }}",
        "-- {{ ansible_managed }}",
        "local command = \"docker inspect --format '{{ .Id }}'\"",
        'local text = ("Hello {{ name }}"):gsub("{{ (%w+) }}", { name = "you" })',
    ],
)
def test_real_lua_is_not_a_template(tmp_path, code):
    site(tmp_path, code, site="from_module = 1", unused="return {{ tag }}")
    assert lint_path(tmp_path) == {"job_submit.lua": []}


@pytest.mark.parametrize("load", ['dofile("/etc/slurm/site.cfg")', 'require("rows")', 'load("ROW = 1")()'])
def test_a_global_from_code_outside_the_lua_files_gives_only_a_warning(tmp_path, load):
    write(site(tmp_path, f"{load}\nROWS = {{{{ ROW }}}}"), {"site.cfg": "ROW = 1"})
    assert open_path(tmp_path).files["site.cfg"]
    (warning,) = (problem for problem in lint_path(tmp_path)["job_submit.lua"] if "Jinja" in problem.message)
    assert (warning.rule, warning.severity, warning.line) == ("not-modelled", "warning", 3)


def test_the_editor_shows_a_scripts_own_tag_although_its_module_has_one():
    files = {"a.lua": b"return {{ cpus }}", "job_submit.lua": b'require("a")\nLIMIT = {{ limit }}'}
    request = LintRequest(list(files), files, (), "5.4", tuple(files))
    places = [(problem.file, problem.line) for file in files for problem in lint_file(file, request)]
    assert places == [("a.lua", 1), ("job_submit.lua", 2)]


def test_a_tag_in_a_module_needs_rendering(tmp_path):
    site(tmp_path, 'local limits = require("limits")', limits="return { cpus = {{ max_cpus }} }")
    with pytest.raises(BadInput, match=r"limits\.lua:1: .* needs to be rendered"):
        open_path(tmp_path)


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ('local partition = "{{ default_partition }}"', "not-modelled"),
        ('local partition = "<%= @partition %>"', "not-modelled"),
        ("{% if gpus %}", "lua-error"),
        ("local debug = {{ 'true' if verbose else 'false' }}", "lua-error"),
    ],
)
def test_other_tags_are_findings(tmp_path, code, rule):
    (problem,) = lint_path(site(tmp_path, code))["job_submit.lua"]
    assert (problem.rule, problem.line, "needs to be rendered" in str(problem)) == (rule, 2, True)
