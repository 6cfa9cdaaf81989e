"""Tests what sacct and sacctmgr do beyond the recordings in tests/conformance/accounting."""

import random

import pytest

from tests.commands.terminal import FILES

CONF = (
    FILES["slurm.conf"] + "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageEnforce=all\n"
)
RECORDS = """\
QOS - 'high':Priority=5
Account - 'science':DefaultQOS='high':QOS='+high'
Parent - 'science'
Account - 'physics'
Parent - 'physics'
User - 'alice'
"""
SITE = {"slurm.conf": CONF.replace("=all", "=qos,limits"), "accounting.cfg": RECORDS}


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("sacctmgr -i delete account science", 1),
        ("sacctmgr -i delete qos high", 1),
        ("sacctmgr -i modify account science set parent=physics", 1),
        ("sacctmgr -i modify user alice set RawUsage=0", 1),
        ("sacctmgr add account chemistry", 0),
        ("sacctmgr show assoc format=id", 0),
        ("sacctmgr show user withdeleted", 1),
        ("sacctmgr show event", 1),
        ("sacct --json", 1),
        ("sacct -l", 1),
        ("sacct -o MaxRSS", 0),
    ],
)
def test_what_is_not_simulated_is_reported_and_changes_nothing(terminal_for, line, status):
    terminal = terminal_for(SITE)
    before = terminal.ok("sacctmgr -P show assoc")
    assert terminal(line, "root").status == status
    assert [problem.rule for problem in terminal.problems] == ["not-modelled"]
    assert terminal.ok("sacctmgr -P show assoc") == before


def test_sacct_says_that_it_needs_slurmdbd(terminal):
    assert terminal("sacct") == (1, "", "Slurm accounting storage is disabled\n")
    assert "AccountingStorageType" in terminal.problems[0].message


def test_random_commands_end_with_an_exit_status(terminal_for):
    terminal, rng = terminal_for({**SITE, "slurm.conf": CONF}), random.Random(1)
    words = """alice bob root science physics high normal set where withassoc tree = , account=physics
        account=root,science user= parent=physics parent= qos=high qos-=normal qos=+ qos= defaultqos=high
        defaultaccount=science partition=main MaxWall=5 MaxWall=x MaxTRES=cpu=0,mem=1.5G MaxTRES=x GrpJobs=0
        MaxSubmit=2 MinTRES=node=2 MaxTRESMins=cpu=3 GrpTRES=pages=1 Flags=DenyOnLimit Flags=, adminlevel=
        GraceTime=x UsageFactor=. format=user%-1,qos%0,maxcpus"""
    statuses = set()
    for _ in range(600):
        verb = rng.choice(["add", "add", "modify", "modify", "delete", "show"])
        entity = rng.choice(["user", "account", "qos", "assoc", "cluster"])
        arguments = rng.sample(words.split(), rng.randint(1, 3))
        arguments[1:1] = ["set"] if verb == "modify" else []
        statuses.add(terminal(["sacctmgr", "-i", verb, entity, *arguments], "root").status)
        if rng.random() < 0.05:
            statuses |= {terminal(line).status for line in ("sbatch job.sh", "sacct -o all", "scancel --me")}
    assert statuses == {0, 1}
