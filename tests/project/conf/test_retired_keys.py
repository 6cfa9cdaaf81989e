import pytest

from workbench.project.conf.retired_keys import check_keys
from workbench.project.settings import ConfigRejected
from workbench.slurm.releases import Release


def check(line, release):
    check_keys({"slurm.conf": f"ClusterName=test\n{line}\n".encode()}, Release(release))


@pytest.mark.parametrize(
    ("line", "release", "logged"),
    [
        ("FastSchedule=2", "22.05", "SlurmdParameters=config_overrides"),
        ("fastschedule=0", "26.11", "The FastSchedule option has been removed."),
        ("CacheGroups=0", "22.05", "unrecognized key: CacheGroups"),
        ("AccountingStorageLoc=jobs", "25.05", "It is safe to remove"),
        ("AccountingStorageLoc=jobs", "25.11", "unrecognized key: AccountingStorageLoc"),
        ("SchedulerAuth=x", "24.05", "unrecognized key: SchedulerAuth"),
        ("PrologTimeout=30", "24.11", "unrecognized key: PrologTimeout"),
    ],
)
def test_a_key_that_the_release_lacks_stops_slurmctld(line, release, logged):
    with pytest.raises(ConfigRejected) as raised:
        check(line, release)
    assert raised.value.problem.line == 2
    assert logged in raised.value.log[0][1]


@pytest.mark.parametrize(
    ("line", "release"),
    [("FastSchedule=1", "26.11"), ("SchedulerAuth=x", "23.11"), ("PrologTimeout=30", "25.05")],
)
def test_a_key_that_the_release_still_reads_is_accepted(line, release):
    assert check(line, release) is None
