import pytest

from tests.engine.projects import ONE_JOB, THE_REST, project, write_project
from tests.support import events_of, failures, log_of
from workbench.engine.loading.loader import find_scenarios, lint_path, open_path
from workbench.engine.loading.script_dependencies import referenced_files
from workbench.engine.simulation import simulate
from workbench.plugins.hres.hooks import DECLARATION
from workbench.trace import events as ev
from workbench.util.problems import BadInput
from workbench.worker import protocol

# This script defines every hook, although its source code contains no hook's name.
OBFUSCATED_SCRIPT = "\n".join(
    f'_G[("{hook.name[::-1]}"):reverse()] = function() end' for hook in DECLARATION.hooks
)


def hooks_called(trace):
    return {event.hook for event in events_of(trace, ev.CallStarted) if not event.built_in}


@pytest.mark.parametrize("name", ["site.lua", "my site.lua.in", "site.lua.example", "caf\udce9: #1.LUA"])
def test_a_standalone_script_has_every_hook_called(tmp_path, name):
    trace = simulate(open_path(write_project(tmp_path, {name: OBFUSCATED_SCRIPT}) / name))
    assert hooks_called(trace) == {hook.name for hook in DECLARATION.hooks}
    assert (failures(trace), trace.findings) == ([], [])


def test_a_standalone_script_includes_only_the_files_that_it_refers_to(tmp_path):
    files = {
        "site.lua": "package.path = '/etc/slurm/?.lua'; slurm.log_info(require 'lib.greeting')\n" + THE_REST,
        "lib/greeting.lua": "return io.open('/etc/slurm/word.txt'):read('a')",
        "word.txt": "hello",
        "diary.txt": "private",
        "other.lua": "return 'private'",
    }
    setup = open_path(write_project(tmp_path, files) / "site.lua")
    assert setup.files.keys() - setup.generated_files == {"site.lua", "lib/greeting.lua", "word.txt"}
    assert "lua: hello" in log_of(simulate(setup))


HOME_FILES = (
    "token",
    "id",
    "old/util.lua",
    "old/sites.txt",
    "job_notes.lua",
    "rules/gpu.lua",
    "rules/why.txt",
)


@pytest.mark.parametrize(
    ("line", "included"),
    [
        ('local token = config["token"] .. job.job_id', []),
        ('io.open("/etc/site/token")', []),
        ('io.open("/etc/slurm/token")', ["token"]),
        ('io.open(here .. "/old/sites.txt")', ["old/sites.txt"]),
        ('io.open("sites.txt") require "util"', []),
        ('package.path = "/etc/slurm/old/?.lua" require "util"', ["old/util.lua"]),
        ('local key = "job_" .. number', []),
        ('require("rules." .. partition)', ["rules/gpu.lua"]),
        ('dofile(("/etc/slurm/rules/%s.lua"):format(partition))', ["rules/gpu.lua"]),
        ('loadfile("/etc/slurm/job_" .. kind .. ".lua")', ["job_notes.lua"]),
        ('dofile("/etc/slurm/" .. name)', []),
    ],
)
def test_a_computed_name_includes_its_possible_files_but_no_accidental_match(line, included):
    files = dict.fromkeys(HOME_FILES, b"") | {"site.lua": line.encode()}
    assert list(referenced_files(["site.lua"], files, {})[0]) == sorted(["site.lua", *included])


def test_a_standalone_script_includes_a_module_in_a_linked_folder(tmp_path):
    script = "slurm.log_info(dofile '/etc/slurm/lib/word.lua')\n" + THE_REST
    write_project(tmp_path, {"site.lua": script, "common/lua/word.lua": "return 'hello'"})
    (tmp_path / "lib").symlink_to("common/lua")
    assert "lua: hello" in log_of(simulate(open_path(tmp_path / "site.lua")))


def test_a_folder_includes_all_its_modules(tmp_path):
    script = "dofile('/etc/slurm/' .. slurm.CLUSTER_NAME .. '.lua')\n" + THE_REST
    setup = open_path(
        write_project(tmp_path, {"hres.lua": script, "cluster.lua": "return 'hi'", "diary": ""})
    )
    assert setup.files.keys() - setup.generated_files == {"hres.lua", "cluster.lua"}


@pytest.mark.parametrize(
    ("name", "source", "line", "words"),
    [
        ("a.lua", "function hres_node_job_prolog()\n  if then\nend", 2, "then"),
        ("a.lua", "_G['hres_' .. name] = 1\nlocal = 2", 2, "="),
        ("my_hres.lua", "\n\nx = = 1", 3, "="),
        ("a.lua", "require 'vendor'\n" + THE_REST, 1, "vendor"),
        ("a.lua", "function hres_node_job_prolog() end", 1, "hres_create_context"),
    ],
)
def test_a_standalone_script_that_does_not_load_gets_a_finding(tmp_path, name, source, line, words):
    findings = simulate(open_path(write_project(tmp_path, {name: source}) / name)).findings
    assert any(
        (finding.file, finding.line) == (name, line) and words in finding.message for finding in findings
    ), findings


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.lua", "\nx = = 1", "a.lua:2: The script does not load"),
        ("a.lua", "x = 1", "a.lua:1: The script does not define a hook"),
        ("notes.txt", "", "neither a scenario nor a Lua script"),
    ],
)
def test_a_file_that_is_not_a_plugin_script_is_rejected(tmp_path, name, text, message):
    with pytest.raises(BadInput, match=message):
        open_path(write_project(tmp_path, {name: text}) / name)


def test_a_missing_path_and_an_empty_folder_are_rejected(tmp_path):
    with pytest.raises(BadInput, match="no such file"):
        open_path(tmp_path / "gone.lua")
    with pytest.raises(BadInput, match="has no scenario"):
        open_path(tmp_path)


def test_a_folder_gives_its_first_scenario_or_the_one_asked_for(tmp_path):
    write_project(
        tmp_path, project(**{"b.scenario.yaml": "lua: '5.1'\nseed: 4\n", "sub/c.scenario.yaml": ""})
    )
    first = open_path(tmp_path)
    assert (first.scenario, first.seed, first.lua) == ("b.scenario.yaml", 4, "5.1")
    assert open_path(tmp_path, seed=0, lua="5.3").seed == 0
    assert open_path(tmp_path, "test") == open_path(tmp_path / "test.scenario.yaml")
    assert [path.name for path in find_scenarios(tmp_path)] == [
        "b.scenario.yaml",
        "c.scenario.yaml",
        "test.scenario.yaml",
    ]
    with pytest.raises(BadInput, match="no scenario `tset`"):
        open_path(tmp_path, "tset")


@pytest.mark.parametrize(
    ("kept", "resource"), [(("slurm.conf", "resources.yaml", "hres.lua"), "qpu"), (("hres.lua",), "device")]
)
def test_a_folder_without_scenarios_runs_a_job_through_its_script(tmp_path, kept, resource):
    trace = simulate(open_path(write_project(tmp_path, {name: project()[name] for name in kept})))
    assert resource in {
        event.resource for event in events_of(trace, ev.CallStarted) if event.hook == "hres_node_task_epilog"
    }


def test_an_oversized_cluster_is_rejected_when_it_is_opened(tmp_path):
    write_project(tmp_path, project(**{"slurm.conf": "NodeName=n[1-999999999]\n"}))
    with pytest.raises(BadInput, match=r"slurm\.conf:1"):
        open_path(tmp_path)


@pytest.mark.parametrize("path", [".", "hres.lua", "test.scenario.yaml"])
def test_lint_finds_the_script_of_any_path(tmp_path, path):
    write_project(tmp_path, project("function hres_node_job_prolog() return slurm.SUCESS end", ONE_JOB))
    found = lint_path(tmp_path / path)
    assert {file: [problem.rule for problem in problems] for file, problems in found.items()} == {
        "hres.lua": ["unknown-name"]
    }


def test_scenarios_with_either_suffix_are_listed_and_can_be_chosen_by_name(tmp_path, engine):
    (tmp_path / "slurm.conf").write_text("ClusterName=test\n")
    for name in ("a.scenario.yaml", "b.scenario.yml", ".hidden.scenario.yaml"):
        (tmp_path / name).write_text("steps: [{sleep: 1}]\n")
    opened = engine.ask(protocol.OpenProject, str(tmp_path), "b")
    assert opened.scenarios == ("a.scenario.yaml", "b.scenario.yml")
    assert opened.header.setup.scenario == "b.scenario.yml"
