"""An error that follows from something that is not simulated is not reported as the script's error."""

import pytest

from tests.plugins.common.sample_site import Site, job_submit
from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate

READ = 'local line = io.popen("quota-tool"):read("*l")\n'


def errors(trace):
    return [problem.rule for problem in trace.findings if problem.severity == "error"]


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        (job_submit(f"{READ}print(line:upper())"), "not-modelled"),
        (job_submit(top=f"{READ}print(line:upper())"), "not-modelled"),
        (job_submit("print(line:upper())", top=READ), "not-modelled"),
        (
            job_submit("print(flag + 1)", top='local f = require("posix.fcntl"); local flag = f.O_RDWR\n'),
            "not-modelled",
        ),
        (job_submit("db.open()", top='local ok, db = pcall(require, "db")\n'), "not-modelled"),
        (
            job_submit('local row = io.popen("scontrol show topology"):read("*l")\nprint(#row)'),
            "not-modelled",
        ),
        (job_submit('local file = io.open("/proc/loadavg")\nprint(file:read())'), "not-modelled"),
        (job_submit(f"{READ}print(job.comment:upper())"), "lua-error"),
        (job_submit("local own\nprint(own.x)", top=READ), "lua-error"),
    ],
)
def test_an_error_after_a_gap(script, rule):
    assert errors(Site(script).trace) == [rule]


@pytest.mark.parametrize(
    "code",
    ['dofile("/opt/site/limits.lua")', 'local file = io.open("/opt/site/users")\nprint(file:read())'],
)
def test_a_missing_file_is_a_gap_only_with_generated_steps(tmp_path, code):
    script = job_submit(code)
    (tmp_path / "job_submit.lua").write_text(script[1])
    assert errors(simulate(open_path(tmp_path / "job_submit.lua"))) == ["not-modelled"]
    assert errors(Site(script).trace) == ["lua-error"]
