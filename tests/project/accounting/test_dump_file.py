"""Tests the reader and the writer of accounting.cfg."""

import pytest

from workbench.project.accounting.dump_file import format_accounting_file, read_accounting_file
from workbench.util.problems import BadInput

DUMP = b"""\
# A comment.
QOS - 'high':Description='high':Flags='DenyOnLimit':MaxJobsPU=4:MaxWallDurationPerJob=1440:Priority=100
Cluster - 'aurora':Fairshare=1:QOS='debug,normal'
Parent - 'root'
User - 'root':DefaultAccount='root':AdminLevel='Administrator':Fairshare=1
Account - 'physics':Description='it's: physics':MaxTRESPerJob=cpu=8,mem=4096:GrpJobs=9:MaxWall=480
Parent - 'physics'
User - 'alice':DefaultAccount='astro':QOS='+high,-debug'
Account - 'astro':DefaultQOS='debug'
Parent - 'astro'
User - 'alice':Partition='gpu':DefaultAccount='astro':MaxTRESPerJob=cpu=2
"""


def records(database):
    return database.qos, database.accounts, database.users, database.associations


def test_associations_inherit_qos_and_limits():
    database = read_accounting_file(DUMP)
    in_astro = database.find_association("alice", None, "gpu")
    assert database.find_association("alice", None, "main") is None
    assert database.allowed_qos(database.find_association("alice", "PHYSICS", "gpu")) == {"high", "normal"}
    assert database.default_qos(in_astro) == "debug"
    assert database.effective_limits(in_astro) == {
        ("MaxTRESPerJob", "cpu"): 2,
        ("MaxTRESPerJob", "mem"): 4096,
        ("MaxWallDurationPerJob", ""): 480,
    }
    assert list(database.qos) == ["normal", "high", "debug"]
    assert database.accounts["physics"].description == "it's: physics"


def test_a_written_file_gives_the_same_database():
    database = read_accounting_file(DUMP)
    written = format_accounting_file(database, "aurora").encode()
    assert records(read_accounting_file(written)) == records(database)


def test_other_line_endings_and_quotes_give_the_same_database():
    data = b"\xef\xbb\xbf" + DUMP.replace(b"\n", b" \r\n").replace(b"Parent - 'astro'", b"parent - Astro")
    assert records(read_accounting_file(data)) == records(read_accounting_file(DUMP))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("physics", "not a line of a `sacctmgr dump` file"),
        ("Parent - 'chem'", "`chem` is not defined"),
        ("Account - 'chem':MaxJobs=many", "`many` is not a valid value for MaxJobs"),
        ("Account - 'chem':Colour=red", "`Colour` is not a setting"),
        ("Account - 'chem", "quote"),
    ],
)
def test_an_error_names_its_line(line, message):
    with pytest.raises(BadInput, match=f"accounting.cfg:2: .*{message}"):
        read_accounting_file(f"Cluster - 'aurora'\n{line}\n".encode())
