"""Tests scancel, squeue, sinfo, scontrol and sacctmgr. The expected messages are those of a real Slurm."""

from pathlib import Path

import pytest

from workbench.commands.catalog import COMMANDS
from workbench.commands.completion import completions

RESOURCES = """\
- resource: watts
  mode: MODE_3
  layers:
    - {layer_name: hall, count: 500}
    - {layer_name: left, parent_name: hall, nodes: ["n[1-2]"], count: 100, base: [{name: fans, value: 10}]}
"""


@pytest.fixture
def busy_terminal(terminal_for):
    """Job 1 runs on n1, bob's job 2 is held, and 3 is a held array."""
    terminal = terminal_for({"resources.yaml": RESOURCES})
    terminal.ok("sbatch -t 10 -L seat job.sh")
    terminal.ok("sbatch -H -J other job.sh", "bob")
    terminal.ok("sbatch -H -a 1-3%2 job.sh")
    terminal.sleep(5)
    return terminal


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("squeue -h -o %i", "3_[1-3%2] 2 1"),
        ("squeue -h -o %i -S i -r", "1 2 3_1 3_2 3_3"),
        ("squeue -h -o %i -j 3_2,1", "3_2 1"),
        ("squeue -h -o %i --me -t pd", "3_[1-3%2]"),
        ("squeue -h -o %i -u bob", "2"),
        ("squeue -h -o %i -n other", "2"),
        ("squeue -h -o %i -w n1", "1"),
        ("squeue -h -o %i -L seat", "1"),
        ("squeue -hs -o %i", "1.0 1.batch"),
        ("squeue -j2 -o [%.3j|%.3l|%%]", "[NAM|TIM|%] [oth|UNL|%]"),
        ("squeue -h -j1 -O jobid:0|,statecompact:0|,licensesalloc", "1|R|seat:1"),
        ("sinfo -h -o %N:%t", "n1:mix n2:idle"),
        ("sinfo -h -o %P:%A:%C:%G", "main*:1/1:1/7/0/8:gpu:a100:2"),
        ("sinfo -h -t idle -o %N", "n2"),
        ("sinfo -h -t down -o %P:%D:%t", "main*:0:n/a"),
        ("scontrol write batch_script 1 -", "#!/bin/sh srun sleep 100"),
    ],
)
def test_queries_print_the_expected_output(busy_terminal, line, output):
    assert busy_terminal.ok(line).split() == output.split()


def test_sinfo_lists_reservations(terminal):
    assert terminal.ok("sinfo -T") == "No reservations in the system\n"
    for settings in (
        "ReservationName=lab StartTime=2027-01-01T00:00:00 Duration=90 Nodes=n1",
        "ReservationName=maintenance StartTime=2027-02-01T08:00:00 Duration=2-0 Nodes=ALL",
    ):
        terminal.ok(f"scontrol create reservation {settings} Users=alice", "root")
    assert terminal.ok("sinfo -T").splitlines() == [
        "RESV_NAME       STATE           START_TIME             END_TIME     DURATION  NODELIST",
        "lab            ACTIVE  2027-01-01T00:00:00  2027-01-01T01:30:00     01:30:00  n1",
        "maintenance  INACTIVE  2027-02-01T08:00:00  2027-02-03T08:00:00   2-00:00:00  n[1-2]",
    ]
    assert terminal.ok("sinfo -T --noheader").splitlines() == [
        "lab          ACTIVE  2027-01-01T00:00:00  2027-01-01T01:30:00     01:30:00  n1",
        "maintenance  INACTIVE  2027-02-01T08:00:00  2027-02-03T08:00:00   2-00:00:00  n[1-2]",
    ]


@pytest.mark.parametrize(
    ("line", "remaining"),
    [
        ("scancel 1,3", "2"),
        ("scancel 3_[1-2]", "1 2 3_[3%2]"),
        ("scancel -u bob", "1 3_[1-3%2]"),
        ("scancel -t PENDING", "1"),
        ("scancel -w n1", "2 3_[1-3%2]"),
        ("scancel -n other 1 2", "1 3_[1-3%2]"),
        ("scancel -s CONT 1", "1 2 3_[1-3%2]"),
        ("scancel 1.0", "2 3_[1-3%2]"),
        ("scancel 99", "1 2 3_[1-3%2]"),
    ],
)
def test_scancel_cancels_only_the_selected_jobs(busy_terminal, line, remaining):
    assert busy_terminal(line, "root") == (0, "", "")
    busy_terminal.sleep(1)
    assert busy_terminal.ok("squeue -h -S i -o %i").split() == remaining.split()


@pytest.mark.parametrize(
    ("change", "query", "text"),
    [
        ("update JobId=1 TimeLimit=+5", "job 1", "TimeLimit=00:15:00"),
        ("update job=1 timelimit-=5", "job=1", "TimeLimit=00:05:00"),
        ("update JobId=1 TimeLimit=-1", "job 1", "TimeLimit=00:09:00"),
        ("update JobName=other Comment='a b' NumNodes=2", "job 2", "NumNodes=2-2"),
        ("hold 2", "job 2", "Reason=JobHeldAdmin"),
        ("uhold 2", "job 2", "Reason=JobHeldUser"),
        ("release name=other", "job 2", "Priority=1 "),
        ("requeuehold 1", "job 1", "Reason=job_requeued_in_held_state"),
        ("suspend 1", "job 1", "JobState=SUSPENDED"),
        ("update NodeName=n[1-2] State=drain Reason=fan", "node n1", "State=MIXED+DRAIN"),
        ("update NodeName=n2 State=DOWN Reason=fan", "node n2", "Reason=fan [root@2027-01-01T00:00:05]"),
        ("update PartitionName=main State=DOWN MaxTime=5", "partition", "MaxTime=00:05:00"),
        ("update PartitionName=main Nodes-=n1", "part main", "   Nodes=n2\n"),
        ("update HRESName=watts LayerName=left Count=-1", "lic watts", "Total=4294967295 Used=0"),
        ("update HRESName=watts LayerName=left Base=a:1,b:2", "lic watts", "BaseUsage=3\n    Base=a:1,b:2"),
        ("update HRESName=watts LayerName=left Nodes=-n1", "lic watts", "ParentName=hall Nodes=n2 Mode=3"),
        ("update HRESName=watts DisableHRES=true", "lic watts", "DisableHRES=true DisableLayer=false"),
    ],
)
def test_a_change_is_visible_in_a_later_query(busy_terminal, change, query, text):
    assert busy_terminal(f"scontrol {change}", "root") == (0, "", "")
    assert text in busy_terminal.ok(f"scontrol show {query}")


@pytest.mark.parametrize(
    ("line", "status", "error"),
    [
        ("scancel", 1, "scancel: error: No job identification provided"),
        ("scancel 2", 210, "scancel: error: Kill job error on job id 2: Access/permission denied"),
        ("scancel -s USR1 99", 1, "scancel: error: Kill job error on job id 99: Invalid job id specified"),
        ("scancel -s BOGUS 1", 1, "Unknown job signal: BOGUS"),
        ("squeue -j 99", 1, "slurm_load_jobs error: Invalid job id specified"),
        ("scontrol hold 2", 1, "Invalid user id for job 2\nslurm_suspend error:Invalid user id"),
        ("scontrol requeue 3", 1, "3_[1-3]: Job is pending execution"),
        ("scontrol update JobId=1 TimeLimit=20", 1, "Access/permission denied for job 1"),
        (
            "scontrol update JobId=1 Foo=1",
            1,
            "Update of this parameter is not supported: Foo=1\nRequest aborted",
        ),
        ("scontrol update HRESName=watts LayerName=left", 1, "No updates specified\nRequest aborted"),
        ("scontrol update LayerName=left Count=1", 1, "HRESName is required\nRequest aborted"),
        ("scontrol update HRESName=watts Count=x", 1, 'Invalid Count "x"\nRequest aborted'),
        ("scontrol update HRESName=watts Base=x", 1, 'Invalid Base "x"\nRequest aborted'),
        ("scontrol update HRESName=watts Foo=1", 1, "Invalid input: Foo=1\nRequest aborted"),
        ("scontrol show license x", 1, 'scontrol: error: query "x" matched zero licenses.'),
        ("scontrol reconfigure", 1, "slurm_reconfigure error: Invalid user id"),
        ("scontrol bogus", 1, "invalid keyword: bogus"),
    ],
)
def test_an_invalid_command_fails_with_slurms_error(busy_terminal, line, status, error):
    assert busy_terminal(line) == (status, "", error + "\n")
    assert busy_terminal.problems == []


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("squeue --start", 0),
        ("squeue -o %Y", 0),
        ("sinfo --json", 1),
        ("scancel --wckey=x", 1),
        ("scontrol top 1", 1),
        ("scontrol show topology", 1),
        ("scontrol update NodeName=n1 Weight=2", 1),
        ("scontrol update JobId=3 Switches=1", 0),
        ("sacctmgr add coordinator account=lab names=carol", 1),
    ],
)
def test_what_is_not_simulated_is_reported(busy_terminal, line, status):
    assert busy_terminal(line).status == status
    assert [problem.rule for problem in busy_terminal.problems] == ["not-modelled"]


@pytest.mark.parametrize(
    "line",
    [
        "sbatch job.sh",
        "srun true",
        "salloc true",
        "scancel 1",
        "squeue",
        "sinfo",
        "scontrol show job",
        "scontrol hold 1",
    ],
)
def test_commands_fail_without_a_controller(terminal_for, line):
    answer = terminal_for({"resources.yaml": "- resource: broken"})(line)
    assert answer.status == 1
    assert "Unable to contact slurm controller (connect failure)" in answer.err


@pytest.mark.parametrize(
    ("words", "output"),
    [
        ("-nP show qos format=name,priority", "normal|0\nhigh|10\n"),
        ("-np show user carol format=user,defaultaccount", "carol|lab|\n"),
        ("-nP list assoc where account=art format=user,qos", "|normal\ncarol|high,normal\n"),
        ("show account format=account%-4", "Acco \n---- \nart  \nlab  \nroot \n"),
    ],
)
def test_sacctmgr_lists_the_scenarios_records(terminal_for, words, output):
    scenario = (
        "users: {carol: {uid: 7, accounts: [lab, art], qos: [normal, high]}}\nqos: {high: {priority: 10}}"
    )
    assert terminal_for(scenario=scenario).ok(f"sacctmgr {words}") == output


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_every_simulated_option(terminal, name):
    shown = terminal.ok(f"{name} --help")
    assert all(f"--{flag.name}" in shown for flag in COMMANDS[name].flags)
    assert set(COMMANDS) == set(terminal.cluster.shell.programs)


@pytest.mark.parametrize(
    ("before", "word"),
    [
        ("", "sbatch"),
        ("sbatch -H", "--licenses="),
        ("scontrol -o show", "licenses"),
        ("scontrol update HRESName=qpu", "DisableLayer="),
    ],
)
def test_completion_offers_the_next_word(before, word):
    assert word in completions(before.split())


def test_the_manual_names_every_simulated_option():
    reference = Path(__file__).parents[2] / "docs" / "reference"
    manual = "".join((reference / name).read_text("utf-8") for name in ("slurm-commands.md", "accounting.md"))
    names = {flag.name for command in COMMANDS.values() for flag in command.flags}
    assert {name for name in names if f"`--{name}`" not in manual} == {"usage", "version"}


def test_a_signal_to_a_script_with_a_trap_is_reported(terminal_for):
    terminal = terminal_for({})
    terminal("sbatch --wrap 'trap true USR1; sleep 600'")
    terminal.sleep(10)
    assert terminal("scancel --batch --signal=USR1 1").status == 0
    assert any("The `trap` in the script of job 1" in problem.message for problem in terminal.problems)
