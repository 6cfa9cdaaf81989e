"""Reduces a transcript to named values for each case, without job ids and without the current time."""

import json
import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime

# Whether srun and salloc print these lines depends on how fast the nodes are.
_WAITING = re.compile(
    "queued and waiting|has been allocated|Pending job alloc"
    "|Waiting for resource|are ready for job|been revoked"
)
_UNSTABLE_KEYS = {
    "JobId", "RunTime", "LastSchedEval", "Scheduler", "SLUID", "OriginalSLUID", "AllocNode:Sid", "StepId",
    "SecsPreSuspend",
}  # fmt: skip
_LIFECYCLE_KEYS = (
    "JobState",
    "Reason",
    "ExitCode",
    "Restarts",
    "Requeue",
    "Priority",
    "NodeList",
    "TimeLimit",
)
_DATE = re.compile(r"\d{4}-\d\d-\d\dT[\d:]{8}")
_TIME_OF_DAY = re.compile("tomorrow|midnight|noon|teatime|4pm|16:00")
_FIRST_TYPED_TIME = datetime(2035, 1, 1, tzinfo=UTC).timestamp()  # Generated dates are this one or later.


def observe(batch, transcript):
    """Yield a dictionary of values for each case of the batch."""
    listings = [_jobs_in(transcript.steps[position].stdout) for position in batch.listings]
    for case in batch.cases:
        values, job = {}, str(case.job)
        for number, position in enumerate(case.steps, 1):
            outcome = transcript.steps[position]
            log = [entry.text for entry in transcript.log[outcome.log_start : outcome.log_end]]
            prefix = f"command{number}:" if case.kind == "lifecycle" else ""
            values |= {prefix + key: value for key, value in _command_values(case, outcome, log).items()}
            if submitted := re.search(r"(?m)^(?:Submitted batch job )?(\d+)$", outcome.stdout):
                job = submitted[1]
        if case.kind == "lifecycle":
            values |= _lifecycle_values(case, [jobs.get(job, {}) for jobs in listings], transcript)
        elif listings:
            values |= {f"show.{key}": value for key, value in _job_values(listings[0].get(job, {})).items()}
        for key, value in values.items():
            if key.endswith(("job_id", "JobId", "StdOut", "StdErr")):
                values[key] = re.sub(rf"(?<![\d.]){job}(?!\d)", "N", value)
        yield values


def _command_values(case, outcome, log):
    values, printed, labels = {}, [], Counter()
    logged = [line[line.index("@@") :] for line in log if "@@" in line and "@@ended" not in line]
    for line in outcome.stdout.splitlines() + logged:
        if dump := re.match(r"@@(\w+) (NOW=.*)", line):
            labels[dump[1]] += 1
            label = dump[1] + (str(labels[dump[1]]) if labels[dump[1]] > 1 else "")
            values |= _dumped_values(case, label, dump[2])
        else:
            printed.append(re.sub(r"^\d+", "N", line))
    values["exit"] = "none" if outcome.status is None else str(outcome.status)
    return values | {"stdout": _plain(printed), "stderr": _plain(outcome.stderr.splitlines())}


def _plain(lines):
    text = "\n".join(line.rstrip() for line in lines if not _WAITING.search(line))
    text = re.sub(rf"\[{_DATE.pattern}\.\d+\]", "[TIME]", text)
    text = re.sub(r"(?i)(job(?: allocation)? |JobId=|StepId=|jobid |^(?=\d+(?:_\S+)?: ))\d+", r"\1N", text)
    return re.sub(r"(to start at )\S+(.* processors on (?:nodes )?)\S+", r"\1TIME\2NODES", text)


def _dumped_values(case, label, text):
    items = dict(item.partition("=")[::2] for item in text.split("\t"))
    now, values = float(items.pop("NOW")), {label: "called"}

    def moment(seconds):
        if not 1e9 < seconds < _FIRST_TYPED_TIME:
            return str(int(seconds))
        if label.startswith(("rec", "ended")):
            return "TIME"
        if seconds % 3600 == 0 and _TIME_OF_DAY.search("\n".join(case.describe())):
            return f"{int(seconds) % 86400 // 3600} o'clock"
        return f"now+{round((seconds - now) / 60)}min"

    for key, value in items.items():
        if key in ("begin_time", "end_time", "start_time", "submit_time") and value[0].isdigit():
            value = moment(float(value))
        elif "sluid" in key:
            value = f"{len(value)} characters"
        elif key == "json":
            with suppress(ValueError):
                value = json.dumps(json.loads(value), sort_keys=True)
        if key in ("begin", "deadline", "json"):
            value = _DATE.sub(lambda date: moment(datetime.fromisoformat(f"{date[0]}Z").timestamp()), value)
        values[f"{label}.{key}"] = value
    return values


def _jobs_in(listing):
    jobs = {}
    for line in listing.splitlines():
        parts = re.split(r"(?:^| )([A-Z][A-Za-z/:_]+)=", line.rstrip())
        job = {key: value.strip() for key, value in zip(parts[1::2], parts[2::2], strict=True)}
        jobs.setdefault(job.get("JobId"), job)
    return jobs


def _job_values(job):
    values = {key: value for key, value in job.items() if key not in _UNSTABLE_KEYS}
    if values.get("JobState") == "PENDING" and values.get("Priority") != "0":
        values.pop("Reason", None)  # It depends on when the scheduler last ran.
    return {
        key: _DATE.sub(lambda date: date[0] if date[0] >= "2035" else "TIME", value)
        for key, value in values.items()
    }


def _lifecycle_values(case, snapshots, transcript):
    values = {}
    for number, job in enumerate(map(_job_values, snapshots)):
        values |= {f"state{number}.{key}": job[key] for key in _LIFECYCLE_KEYS if key in job}
    records = [
        entry.text.partition("@@ended ")[2]
        for entry in transcript.log[: transcript.steps[-1].log_end]
        if re.search(rf"@@ended .*\tjob_id={case.job}\b", entry.text)
    ]
    for number, record in enumerate(records, 1):
        values |= _dumped_values(case, f"ended{number}", record)
    return values
