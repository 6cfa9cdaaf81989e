"""A field that a submission must have is not required in every update."""

import pytest

from tests.plugins.common.sample_site import Site, job_submit
from tests.plugins.lint_helpers import ACCEPT, REJECT, assert_reported, findings

CHECK = f"local function check(job) if not job.account then {REJECT} end {ACCEPT} end"


@pytest.mark.parametrize(
    ("modify", "expected"),
    [
        ("return check(job)", True),
        ("return slurm_job_submit(job, parts, uid)", True),
        (f'if job.account == nil or job.account == "" then {REJECT} end', True),
        (f"if job.account then print(1) else {REJECT} end", True),
        (f"if uid == 0 then {ACCEPT} end return check(job)", True),
        (f'for _, name in ipairs({{"account"}}) do if not job[name] then {REJECT} end end', True),
        ("if job.account then return check(job) end", False),
        ("return check(rec)", False),
        ("check(job)", False),
        (f"if job.account == nil then {ACCEPT} end return check(job)", False),
        (f"if job.partition == nil then {ACCEPT} end return check(job)", False),
        ("job.account = job.account or rec.account return check(job)", False),
        (f"if not job.account and not rec.account then {REJECT} end", False),
        (f"if job.partition and not job.account then {REJECT} end", False),
        (f'if job.account == "" then {REJECT} end', False),
        (f"if job.comment == nil then {REJECT} end", False),
    ],
)
def test_an_update_that_lacks_a_required_field(modify, expected):
    script = job_submit("return check(job)", modify, CHECK)
    assert_reported(findings(script, "unset-marker"), expected, "does not set `job_desc.account`")
    site = Site(script, "sbatch -H -A a job.sh", "scontrol update job=1 comment=x")
    rejections = [event for event in site.trace.events if getattr(event, "accepted", True) is False]
    assert len(rejections) == expected


def test_a_required_time_limit():
    check = f"if job.time_limit == slurm.NO_VAL then {REJECT} end"
    assert_reported(findings(job_submit(check, check), "unset-marker"), True, "`job_desc.time_limit`")
    assert not findings(job_submit(check, check.replace("==", "~=")), "unset-marker")
