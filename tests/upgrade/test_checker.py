import pytest

from tests.upgrade.scripts import CASES
from workbench.engine.loading.loader import open_path
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.upgrade.checker import check_upgrade
from workbench.upgrade.result import UpgradeRequest
from workbench.upgrade.versions import Versions


@pytest.fixture(scope="module")
def runner():
    with SupervisedRunner() as shared:
        yield shared


def versions(text):
    slurm, _, lua = text.partition("/")
    return Versions(slurm, lua or "5.4")


def check(runner, path, old, new):
    old, new = versions(old), versions(new)
    request = UpgradeRequest([open_path(path, lua=old.lua)], old, new)
    return check_upgrade(request, runner, lambda progress: None)


def check_script(runner, folder, case, source):
    path = folder / f"{case.kind}.lua"
    path.write_text(source)
    return check(runner, path, case.old, case.new)


@pytest.mark.parametrize("name", CASES)
def test_a_broken_script_gets_its_line_and_the_version_that_changed(runner, tmp_path, name):
    case = CASES[name]
    line = next(number for number, text in enumerate(case.broken.split("\n"), 1) if "--!" in text)
    result = check_script(runner, tmp_path, case, case.broken)
    errors = [item for item in result.items if item.problem.severity == "error"]
    assert [(item.problem.line, item.changed_in) for item in errors] == [(line, case.changed_in)], [
        str(i.problem) for i in result.items
    ]
    assert errors[0].problem.fix


@pytest.mark.parametrize("name", CASES)
def test_a_portable_script_has_no_errors_or_warnings(runner, tmp_path, name):
    result = check_script(runner, tmp_path, CASES[name], CASES[name].portable)
    assert [str(item.problem) for item in result.items if item.problem.severity != "note"] == []
    assert result.lines_run
