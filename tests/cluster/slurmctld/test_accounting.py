"""Tests where accounting records come from, and the findings for what is not checked."""

import pytest

from tests.support import events_of, failures, log_of, make_setup, simulate_project
from workbench.engine.loading.plan import RunPlan
from workbench.engine.simulation import Simulation
from workbench.sim import SECOND
from workbench.trace.events import JobChanged, ProblemFound
from workbench.util.problems import BadInput

CONF = """\
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageEnforce=qos,limits
NodeName=n1 CPUs=4 RealMemory=4000
PartitionName=main Nodes=n1 Default=YES {}
"""
RECORDS = "QOS - 'normal':{}\nAccount - 'physics'\nParent - 'physics'\nUser - 'alice'\n"


def project(steps, partition="", qos=None, scenario=""):
    files = {"slurm.conf": CONF.format(partition), "a.scenario.yaml": f"{scenario}\nsteps: [{steps}]\n"}
    return files if qos is None else files | {"accounting.cfg": RECORDS.format(qos)}


def notes(trace):
    return [event.problem.message for event in events_of(trace, ProblemFound)]


def test_a_project_without_accounts_runs_every_job_and_has_notes():
    steps = "{run: sbatch -A any -q any --wrap true}, {until: {job: 1, state: COMPLETED, within: 60}}"
    trace = simulate_project(project(steps, partition="AllowQos=high"))
    assert not failures(trace)
    first, second = notes(trace)
    assert "`AccountingStorageEnforce=qos,limits` is not applied" in first
    assert "`AllowQos=high` of partition `main` is not applied" in second


def test_the_file_sets_limits_and_the_cause_names_the_limit():
    steps = "{run: sbatch -t 31 --wrap true}, {run: sbatch --wrap true, user: bob, exit: 1}, {sleep: 10}"
    trace = simulate_project(project(steps, qos="MaxWall=30"))
    last = events_of(trace, JobChanged)[-1]
    assert not failures(trace)
    assert not notes(trace)
    assert last.reason == "QOSMaxWallDurationPerJobLimit"
    assert "MaxWallDurationPerJob=00:30:00 of QOS normal" in last.cause.text


def test_the_scenario_adds_to_the_file():
    users = "users: {carol: {uid: 7, accounts: [physics]}}"
    steps = "{run: sbatch --wrap true, user: carol}, {run: sbatch --wrap true, exit: 1}"
    assert not failures(simulate_project(project(steps, qos="GrpSubmitJobs=1", scenario=users)))


def test_an_unknown_partition_qos_stops_slurmctld_only_if_the_database_is_complete():
    users = "users: {alice: {uid: 1000, accounts: [physics]}}"
    partial = simulate_project(project("{run: sbatch --wrap true}", "QOS=part", scenario=users))
    complete = simulate_project(project("{sleep: 1}", "QOS=part", qos=""))
    assert not failures(partial)
    assert "names a QOS that the project does not define" in notes(partial)[0]
    assert any("Partition main has an invalid qos (part)" in line for line in log_of(complete))


@pytest.mark.parametrize(
    ("qos", "subject"),
    [
        ("GrpTRESMins=cpu=100", "GrpTRESMins"),
        ("MaxTRES=fs/disk=1", "`fs/disk`"),
        ("Flags=Relative", "Relative"),
        ("LimitFactor=2", "LimitFactor"),
    ],
)
def test_a_limit_that_is_not_simulated_is_reported_once(qos, subject):
    steps = "{run: sbatch --wrap true}, {run: sbatch --wrap true}"
    (note,) = notes(simulate_project(project(steps, qos=qos)))
    assert subject in note


def test_limits_apply_to_each_component_of_a_heterogeneous_job():
    steps = """{run: "sbatch --mem=1 : --mem=1 -c 2 --wrap true"}, {sleep: 90},
        {until: {job: 2, state: PENDING, reason: QOSMaxCpuPerJobLimit, within: 1}}"""
    files = project(steps, qos="MaxTRES=cpu=1")
    trace = simulate_project(files | {"slurm.conf": files["slurm.conf"].replace("n1", "n[1-2]")})
    assert not failures(trace)
    assert any("each component" in note for note in notes(trace))
    assert (
        trace.events[-1].time_us < 600 * SECOND
    )  # The cluster is idle, because neither component can start.


def test_runs_of_one_plan_do_not_see_each_others_changes():
    plan = RunPlan(make_setup(project("{run: sacctmgr -i add account chem, user: root}", qos="")))
    for simulation in (Simulation(plan), Simulation(plan)):
        assert "chem" not in simulation.cluster.controller.accounting.database.accounts
        simulation.run()
        simulation.close()
        assert "chem" in simulation.cluster.controller.accounting.database.accounts
        assert "chem" not in plan.accounting.new_state().database.accounts


def test_an_invalid_file_is_rejected_with_its_line():
    with pytest.raises(BadInput, match=r"accounting\.cfg:1: `soon` is not a valid value"):
        simulate_project(project("{sleep: 1}", qos="MaxWall=soon"))
