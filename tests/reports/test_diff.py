from tests.cli.support import PRERUN, PROLOG, project
from tests.support import simulate_project
from workbench.reports.diff import diff
from workbench.trace import events as ev
from workbench.trace.model import Setup, Trace, TraceHeader


def rows(a, b, **options):
    return [(item.kind, item.what, item.before, item.after) for item in diff(a, b, **options)]


def test_times_and_line_numbers_are_ignored_and_logs_are_optional():
    slow = '\n\nos.execute("sleep 1") slurm.log_info("slow") return slurm.SUCCESS'
    a, b = simulate_project(project()), simulate_project(project(**{PROLOG: slow}), seed=3)
    assert rows(a, b) == []
    assert rows(a, b, logs=True) == [("log", f"{PROLOG} on n1 (job 1, qpu)", "nothing", "lua: slow")]


def test_calls_results_and_payloads_are_compared():
    found = rows(
        simulate_project(project()),
        simulate_project(project(**{PRERUN: 'return 0, "r-17"', PROLOG: "return 5"})),
    )
    assert ("payload", f"{PRERUN} on head (job 1, qpu)", "none", '"r-17" (4 bytes)') in found
    assert ("result", f"{PROLOG} on n1 (job 1, qpu)", "ok", "failed with 5") in found
    assert ("call", "hres_node_task_prolog on n1 (job 1.batch task 0, qpu)", "ok", "not called") in found


def submissions(*verdicts):
    """Each is a command line, whether it was accepted, and the time limit that the script left."""
    events, job = [], 0
    for number, (line, accepted, limit) in enumerate(verdicts, 1):
        fields = (ev.FieldReview("time_limit", "", "4294967294.0", limit),) if limit else ()
        events += [
            ev.CommandStarted(number, line, "head", "alice", "scenario"),
            ev.CallStarted(number, "job_submit", "submit", "head", "rpc", "root", 1, (), command=number),
            ev.CallEnded(number, "ok" if accepted else "failed", 0 if accepted else -1),
            ev.RequestReviewed(number, number, accepted, fields, ev.Place("job_submit.lua", 7)),
        ]
        if accepted:
            job += 1
            events.append(ev.JobSubmitted(job, "job", "alice", "main", command=number))
            events.append(ev.JobChanged(job, "COMPLETED", ev.Cause("it ended")))
    return Trace(TraceHeader(Setup("site", {}, ""), (), "1", "Lua"), events)


def test_submissions_are_paired_by_their_command_though_job_ids_shift():
    old = submissions(("sbatch a", True, ""), ("sbatch b", True, ""), ("sbatch c", True, "60"))
    new = submissions(("sbatch a", False, ""), ("sbatch b", True, "60.0"), ("sbatch c", True, "60.0"))
    assert rows(old, new) == [
        ("submission", "sbatch a (submit)", "accepted at job_submit.lua:7", "refused at job_submit.lua:7"),
        ("submission", "sbatch b (submit): time_limit", "4294967294 (NO_VAL, not given)", "60"),
        ("job", "job 1", "COMPLETED", "not queued"),
    ]
