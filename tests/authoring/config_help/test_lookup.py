import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.authoring.config_help.lookup import describe_key, suggestions
from workbench.project.conf import resources_yaml
from workbench.slurm.tables import slurm_table
from workbench.util.bundled import SAMPLES
from workbench.util.yaml.tree import YamlMapping, YamlSequence, read_yaml

SCENARIO = "a.scenario.yaml"


def names(file, before):
    return [suggestion.field.name for suggestion in suggestions(file, before, ["my_hook"])]


@pytest.mark.parametrize(
    ("file", "before", "offered", "not_offered"),
    [
        (SCENARIO, "", "steps", "run"),
        (SCENARIO, "steps:\n- run: x\n", "title", "user"),
        (SCENARIO, "steps:\n  - ", "expect_call", "stdout_has"),
        (SCENARIO, "steps:\r\n  - run: sbatch --wrap 'a: [b'\r\n    ", "stdout_has", "sleep"),
        (SCENARIO, "steps:\n- until: {job: 1, ", "state", "job"),
        (SCENARIO, "steps:\n  - until: {job: 1, state: ", "RUNNING", "within"),
        (SCENARIO, "steps:\n  - expect_call:\n      hook: ", "my_hook", "rc"),
        (SCENARIO, "steps:\n  - expect_finding: {rule: ", "lua-error", "my_hook"),
        (SCENARIO, "stubs:\n  commands:\n    - {match: '^a{2}, b', ", "lua", "match"),
        (SCENARIO, "users:\n  carol:\n    ", "uid", "title"),
        (SCENARIO, "explore: {faults: [cancel, ", "node-down", "max_faults"),
        ("resources.yaml", "- resource: a\n  mode: ", "MODE_2", "layers"),
        ("resources.yaml", '- layers:\n    - nodes: ["n[1-2]"]\n      ', "count", "nodes"),
        ("slurm.conf", "ClusterName=a\n", "PrologFlags", "RealMemory"),
        ("slurm.conf", "nodename=n1 CPUs=2 \\\n  ", "RealMemory", "CPUs"),
        ("slurm.conf", "PartitionName=a State=", "INACTIVE", "UNKNOWN"),
    ],
)
def test_the_suggestions_depend_on_the_place(file, before, offered, not_offered):
    assert offered in names(file, before)
    assert not_offered not in names(file, before)


@pytest.mark.parametrize(
    ("file", "before"),
    [
        (SCENARIO, "# "),
        (SCENARIO, "steps:\n  - run: sbatch "),
        (SCENARIO, "steps:\n  - run: x\n    stdout: |\n      a\n\n      "),
        (SCENARIO, 'steps:\n  - until: {reason: "a, '),
        ("slurm.conf", "# "),
        ("other.yaml", ""),
    ],
)
def test_nothing_is_suggested_in_comments_and_free_text(file, before):
    assert names(file, before) == []


def keys_with_lines(node):
    if isinstance(node, YamlMapping):
        for key, child in node.values.items():
            yield key, node.key_lines[key]
            if key not in ("users", "qos", "files", "modules", "mounts", "environment", "log_count"):
                yield from keys_with_lines(child)
    elif isinstance(node, YamlSequence):
        for item in node.items:
            yield from keys_with_lines(item)


def test_every_key_in_the_samples_is_recognised():
    for path in [*SAMPLES.glob("*/*.scenario.yaml"), *SAMPLES.glob("*/resources.yaml")]:
        lines = path.read_text().splitlines(keepends=True)
        for key, line in keys_with_lines(read_yaml(path.name, path.read_bytes())):
            column = re.search(rf"\b{key}:", lines[line - 1]).start()
            before = "".join(lines[: line - 1]) + lines[line - 1][:column]
            assert describe_key(path.name, before, key), f"{path}:{line}: {key}"


def test_the_keys_of_resources_yaml_are_those_that_its_reader_knows():
    assert names("resources.yaml", "- ") == list(resources_yaml._RESOURCE_KEYS)
    assert names("resources.yaml", "- plugin: {") == list(resources_yaml._PLUGIN_KEYS)
    assert names("resources.yaml", "- layers: [{") == list(resources_yaml._LAYER_KEYS)


def test_a_key_of_slurm_conf_says_whether_it_is_simulated():
    assert describe_key("slurm.conf", "", "killwait").doc.startswith("The seconds between")
    assert describe_key("slurm.conf", "", "Prolog").type == "not simulated"
    assert describe_key("slurm.conf", "", "AuthType").type == "ignored"
    for name, *_ in slurm_table("conf-key-help"):
        line_key, _, key = name.rpartition(".")
        assert describe_key("slurm.conf", f"{line_key}=a " if line_key else "", key), name


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(["steps", "run", ": ", ":", "- ", "\n", "  ", *"[]{},\"'#|\\\t"])))
def test_unfinished_yaml_gives_no_duplicate_and_no_error(parts):
    found = names(SCENARIO, "".join(parts))
    assert len(found) == len(set(found))
