"""Property tests: the parsers accept any input or reject it with a clear error."""

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.project.conf.test_resources_yaml import INVALID_FILES
from tests.project.conf.test_slurm_conf import NODES, SITE
from tests.project.scenario.test_scenario import EVERY_KEY
from workbench.project.conf.resources_yaml import read_resources
from workbench.project.conf.slurm_conf import read_slurm_conf
from workbench.project.scenario import scenario as s
from workbench.project.scenario.writer import write_scenario
from workbench.trace.journal import SaveFile
from workbench.util.problems import BadInput

seeded = settings(derandomize=True, deadline=None, max_examples=100)
PIECES = st.sampled_from(
    [*"[]{}:,-#&*!|>\"'\\=%?\t\n \0", "- ", ": ", "9" * 5000, "²", "{{", "<<: ", "---\n"]
)


@st.composite
def damaged(draw, texts):
    data = draw(st.sampled_from(texts)).encode()
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        piece = draw(PIECES.map(str.encode) | st.binary(max_size=2))
        data = data[:start] + piece + data[start + draw(st.integers(0, 8)) :]
    return data


@seeded
@given(damaged([SITE, NODES]), damaged([text for text, *_ in INVALID_FILES]))
def test_any_configuration_is_consistent_or_rejected_with_its_file(conf_data, resources_data):
    for files in ({"slurm.conf": conf_data}, {"resources.yaml": resources_data}):
        try:
            conf = read_slurm_conf(files)
            groups = [
                *conf.partitions,
                *(layer for resource in read_resources(files, conf) for layer in resource.layers),
            ]
        except BadInput as error:
            assert error.problem.file in files
        else:
            assert {name for group in groups for name in group.nodes} <= {node.name for node in conf.nodes}


@seeded
@given(damaged([EVERY_KEY]))
def test_any_scenario_is_read_or_rejected_with_its_file(data):
    try:
        text = write_scenario(s.read_scenario("a", data))
    except BadInput as error:
        assert error.problem.file == "a"
    else:
        assert write_scenario(s.read_scenario("a", text.encode())) == text


@seeded
@given(
    st.text() | st.lists(PIECES | st.sampled_from(["null", "~", "a"]), max_size=4).map("".join), st.binary()
)
def test_any_text_survives_writing(text, content):
    steps = s.CommandStep("x", stdout=text, stdout_has=(text,)), s.LogCount({text: 1})
    action = s.TimedAction(at=0.000001, do=SaveFile(text, content))
    found = s.read_scenario("a", write_scenario(s.Scenario(steps=steps, actions=(action,))).encode())
    assert tuple(replace(item, line=0) for item in (*found.steps, *found.actions)) == (*steps, action)
