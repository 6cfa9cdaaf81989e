import pytest

from tests.engine.projects import project
from tests.support import events_of, simulate_project
from workbench.authoring.stubs import add_command_stub, add_module_stub
from workbench.project.scenario.scenario import read_scenario
from workbench.trace.events import StubWanted
from workbench.util.problems import BadInput

STEPS = "# Why.\nsteps:\n  - sleep: 1  # Settle.\n"
LAYOUTS = {
    "no-stubs": "title: T\n" + STEPS,
    "steps-first": "steps:\n  - sleep: 1  # Settle.\n# Why.",
    "empty-stubs": "stubs:\n" + STEPS,
    "other-section": "stubs:\n    files:\n        /a: b\n" + STEPS,
    "both-sections": "stubs:\n  commands:\n    - {match: old}\n  modules:\n    old: old.lua\n" + STEPS,
    "unindented-list": "stubs:\n  commands:\n  - match: old\n    exit: 1\n" + STEPS,
    "flow-style": "stubs: {commands: [{match: old}], modules: {old: old.lua}}\n" + STEPS,
    "mixed-line-ends": "title: T\nlua: '5.1'\r" + STEPS,
    "crlf": ("title: T\n" + STEPS).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_stubs_are_added_and_all_else_is_kept(text):
    edited = add_module_stub(add_command_stub(text, "qpuctl"), "vendor.api", "stubs/api.lua")
    before, after = (read_scenario("s", source.encode()) for source in (text, edited))
    assert after.stubs.commands[1:] == before.stubs.commands
    assert after.stubs.modules == before.stubs.modules | {"vendor.api": "stubs/api.lua"}
    assert after.stubs.files == before.stubs.files
    assert [step.sleep for step in after.steps] == [1]
    assert "# Why." in edited
    assert "# Settle." in edited
    assert ("\r\n" in text) == all(line.endswith("\r\n") for line in edited.splitlines(keepends=True))


@pytest.mark.parametrize(
    ("command", "other"),
    [
        ("qpuctl reserve 1", "qpuctl2 reserve"),
        ("/opt/c++/bin/tool", "/opt/cc/bin/tool"),
        ("TOKEN=1 curl -s x", "TOKEN=1 curly"),
        ("it\\'s broken", "its"),
    ],
)
def test_a_new_stub_matches_its_program_and_no_other(command, other):
    def wanted(scenario):
        script = f"function hres_create_context() os.execute[[{command}]] os.execute[[{other}]] end"
        return [event.name for event in events_of(simulate_project(project(script, scenario)), StubWanted)]

    program, other_program = wanted(STEPS)
    assert wanted(add_command_stub(STEPS, program)) == [other_program]


def test_an_invalid_scenario_is_rejected_with_its_line():
    with pytest.raises(BadInput) as error:
        add_command_stub("title: T\nsteps:\n  - slep: 1\n", "x")
    assert error.value.problem.line == 3


@pytest.mark.parametrize("name", ["a\x7fb", "c\x85d", "😀\x1b", 'q"\\\t', "\ufffe"])
def test_a_name_of_any_characters_reads_back(name):
    scenario = read_scenario("s", add_module_stub(STEPS, name, "m.lua").encode())
    assert scenario.stubs.modules == {name: "m.lua"}


def test_the_error_shows_the_stub_if_the_scenario_cannot_be_rewritten():
    with pytest.raises(BadInput, match="Add this entry under `commands` in `stubs`"):
        add_command_stub("title:\tT\nstubs: {commands: []}\n" + STEPS, "tool")
