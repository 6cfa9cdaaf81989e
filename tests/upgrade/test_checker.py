import re

import pytest

from tests.upgrade.scripts import CASES, RARE, script
from workbench.engine.loading.loader import open_path
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.upgrade.checker import check_upgrade
from workbench.upgrade.requests import generated_requests
from workbench.upgrade.result import UpgradeRequest
from workbench.upgrade.versions import Versions

ADDED = re.compile(r"-A \S+ -t 20 -p \S+ (?=-)")


@pytest.fixture(scope="module")
def runner():
    with SupervisedRunner() as shared:
        yield shared


@pytest.fixture(autouse=True)
def without_repeated_options(monkeypatch):
    """Skip the second request for each option, which adds an account, a time limit and a partition.

    None of these scripts requires those, and the tests of the command run all requests.
    """

    def fewer_requests(*arguments):
        requests = generated_requests(*arguments)
        repeats = {text for text in requests if ADDED.search(text) and ADDED.sub("", text) in requests}
        return {text: setup for text, setup in requests.items() if text not in repeats}

    monkeypatch.setattr("workbench.upgrade.checker.generated_requests", fewer_requests)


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


def test_unreached_lines_that_meet_the_same_change_share_one_note(runner, tmp_path):
    path = tmp_path / "job_submit.lua"
    body = RARE.format("\n".join(["job_desc.nice = job_desc.min_nodes"] * 3))
    path.write_text(script("job_submit", "slurm_job_submit", body))
    (item,) = check(runner, path, "23.02", "23.11").items
    assert item.problem.line == 4
    assert item.problem.message.endswith("The same applies to lines 5, 6.")


def test_an_error_that_the_new_lua_repairs_is_noted_at_its_line_without_a_fix(runner, tmp_path):
    path = tmp_path / "job_submit.lua"
    body = "local first = table.unpack({1})\ndo return slurm.ERROR end"
    path.write_text(script("job_submit", "slurm_job_submit", body))
    (item,) = check(runner, path, "26.05/5.1", "26.05").items
    assert (item.problem.line, item.problem.severity, item.problem.fix) == (3, "note", "")
