import pytest

from workbench.project.scenario.file_names import is_scenario_file, scenario_stem


@pytest.mark.parametrize("path", ["a.scenario.yaml", "a.scenario.yml", "tests/a.scenario.yml"])
def test_both_suffixes_name_a_scenario(path):
    assert is_scenario_file(path)
    assert scenario_stem(path) == path.partition(".")[0]


@pytest.mark.parametrize(
    "path", ["resources.yaml", "scenario.yaml", ".#a.scenario.yaml", "b/.a.scenario.yml"]
)
def test_other_files_and_hidden_files_are_not_scenarios(path):
    assert not is_scenario_file(path)
