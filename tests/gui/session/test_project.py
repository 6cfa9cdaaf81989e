import pytest


@pytest.mark.parametrize("is_valid", [True, False])
def test_a_scenario_that_ends_in_yml_is_opened_with_the_others_of_its_folder(
    open_window, copy_sample, is_valid
):
    folder = copy_sample("device-reservation")
    others = [path.name for path in folder.glob("*.scenario.yaml")]
    (folder / "z.scenario.yml").write_text("steps: [{sleep: 1}]" if is_valid else "steps: [")
    project = open_window(folder / "z.scenario.yml").workspace.project
    assert project.settings.scenario == "z.scenario.yml"
    assert project.scenarios == (*sorted(others), "z.scenario.yml")
