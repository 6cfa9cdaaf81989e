import pytest

from workbench.project.scenario import scenario as s
from workbench.project.scenario.json_schema import json_schema
from workbench.project.scenario.writer import write_scenario
from workbench.project.settings import User
from workbench.trace.journal import RunCommand
from workbench.util.input_limits import InputTooLarge
from workbench.util.problems import BadInput

EVERY_KEY = """\
title: Café
lua: '5.1'
users:
  carol:
    uid: 7
    accounts: [lab]
always:
  - balanced: {open: reserved (\\S+), close: released (\\S+)}
explore:
  faults: [cancel]
actions:
  - at: 1.5
    do: {action: command, line: scancel 1}
steps:
  - run: squeue -h
    stdout: |
      1
      2
  - until: {job: 1, state: RUNNING, within: 30}
  - copy: {from: a.lua, to: b.lua}
  - expect_finding: {rule: timeout, line: 4}
  - expect_no_findings: true
"""


def read(text):
    return s.read_scenario("a.scenario.yaml", text.encode())


def test_a_scenario_is_read_with_its_line_numbers():
    scenario = read(EVERY_KEY)
    assert scenario.users == (User("carol", 7, 7, accounts=("lab",)),)
    assert scenario.actions == (s.TimedAction(at=1.5, do=RunCommand("scancel 1"), line=12),)
    assert scenario.steps[0] == s.CommandStep("squeue -h", stdout="1\n2\n", line=15)
    assert [step.line for step in scenario.steps] == [15, 19, 20, 21, 22]


def test_writing_a_scenario_reproduces_its_file():
    assert write_scenario(read(EVERY_KEY)) == EVERY_KEY


def test_crlf_and_a_byte_order_mark_are_accepted():
    assert read("\ufeff" + EVERY_KEY.replace("\n", "\r\n")) == read(EVERY_KEY)


@pytest.mark.parametrize("text", ["1", "007", "1:30:00", "1.50", "no", "0x10", "2027-01-01"])
def test_text_stays_as_it_was_written(text):
    (step,) = read(f"steps:\n- run: x\n  stdout: {text}\n  stdout_has: {text}").steps
    assert (step.stdout, step.stdout_has) == (text, (text,))


def test_short_forms_and_merge_keys_are_accepted():
    scenario = read("lua: 5.3\nsteps:\n- &a {run: x, user: bob}\n- {<<: *a, exit: 1}\n- expect_no_findings")
    assert scenario.lua == "5.3"
    assert scenario.steps[1:] == (s.CommandStep("x", "bob", 1, line=4), s.ExpectNoFindings(True, line=5))


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("title: a\nstep: []", 2, "Did you mean `steps`?"),
        ("steps:\n- slep: 1", 2, "Did you mean `sleep`?"),
        ("steps:\n- run: x\n  stdout_hass: [a]", 3, "Did you mean `stdout_has`?"),
        ("steps:\n- run: x\n  sleep: 1", 3, "Start each of them with `- `."),
        ("steps:\n- run: x\n  run: y", 3, "appears twice, first on line 2"),
        ("steps:\n- run: echo 'a", 2, "no closing quotation"),
        ("steps:\n- sleep: soon", 2, "must be a number"),
        ("steps:\n- sleep: -1", 2, "cannot be `-1`. Expected a number >= 0"),
        ("steps:\n-\n- sleep: 1", 2, "An item of `steps` is empty."),
        ("steps:\n- sleep: nan", 2, "cannot be `nan`"),
        ("steps:\n- until: {job: 1, state: RUNING, within: 1}", 2, "Did you mean `RUNNING`?"),
        ("steps:\n- until: {job: 1, state: RUNNING}", 2, "is missing the required key `within`"),
        ("steps:\n- log_has:\n  - error: boom", 3, "Put quotes around"),
        ("steps:\n\t- sleep: 1", 2, "use spaces"),
        ("title:\xa0a\nsteps: []", 2, "no-break space"),
        ("always:\n- balanced: {open: '(', close: x}", 2, "not a valid regular expression"),
        ("actions:\n- {at: 1, do: {action: shell}}", 2, "cannot be `shell`"),
        ("version: 2\nnew_key: 1", 1, "newer version of the workbench"),
        ("- run: x", 1, "must be a mapping of keys to values"),
    ],
)
def test_a_mistake_names_its_line(text, line, message):
    with pytest.raises(BadInput) as error:
        read(text)
    assert str(error.value).startswith(f"a.scenario.yaml:{line}: ")
    assert message in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            id="bomb",
        ),
        pytest.param("[" * 100_000, id="deep"),
        pytest.param("#" * 3_000_000, id="long"),
    ],
)
def test_oversized_yaml_is_rejected(text):
    with pytest.raises(InputTooLarge):
        read(text)


def test_the_schema_has_each_step_without_its_line():
    schema = json_schema()
    assert {"$ref": "#/$defs/CommandStep"} in schema["properties"]["steps"]["items"]["anyOf"]
    assert "line" not in schema["$defs"]["CommandStep"]["properties"]
    assert "line" in schema["$defs"]["FindingPattern"]["properties"]
    assert set(schema["properties"]) == set(s.Scenario.__struct_encode_fields__)
