"""Unpacks the exports that were recorded on a real Slurm, and writes small ones."""

import csv
import shutil
import tarfile
from pathlib import Path

from workbench.impact.importing.importer import SiteImporter
from workbench.impact.job_file import JobFile
from workbench.impact.runner import ImpactRun

RECORDED = Path(__file__).parent / "recorded"
SLURM_CONF = """\
ClusterName=small
JobSubmitPlugins=lua
EnforcePartLimits=ALL
NodeName=n[1-2] CPUs=8 RealMemory=8000
PartitionName=short Nodes=ALL Default=YES MaxTime=240
PartitionName=long Nodes=ALL
"""
HEADINGS = "JobID|User|Partition|Timelimit|Submit|JobName|SubmitLine"


def unpack(path, folder):
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile():
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def copy_under_other_names(source, patterns, folder):
    """Copy the files that match the patterns into one flat folder, as file1, file2 and so on."""
    folder.mkdir()
    for number, path in enumerate((path for pattern in patterns for path in sorted(source.glob(pattern))), 1):
        shutil.copy(path, folder / f"file{number}")
    return folder


def wrong_jobs(report, truth_file):
    """Return the jobs whose result differs from what the real Slurm did."""
    with truth_file.open() as stream:
        truth = {int(row["job_id"]): row for row in csv.DictReader(stream, delimiter="\t")}

    def real(row, side):
        return row[side] == "accepted", row[f"{side}_partition"], row[f"{side}_qos"], row[f"{side}_minutes"]

    def simulated(outcome):
        return outcome.accepted, outcome.partition or "", outcome.qos or "", str(outcome.time_limit or "")

    def is_right(job):
        before, after = real(truth[job.job_id], "old"), real(truth[job.job_id], "new")
        return (simulated(job.before), simulated(job.after), job.changed) == (before, after, before != after)

    return [job for job in report.jobs if job.job_id in truth and not is_right(job)]


def submit_script(body=""):
    """The body starts at line 2."""
    return (
        f"function slurm_job_submit(desc, parts, uid)\n{body}\nreturn slurm.SUCCESS end\n"
        "function slurm_job_modify() return slurm.SUCCESS end\n"
    )


def row(job_id, line, name="wrap", user="kim", partition="short", limit="04:00:00"):
    return f"{job_id}|{user}|{partition}|{limit}|2026-03-07T10:00:00|{name}|{line}"


def stored(heading, texts):
    return "".join(f"{heading} for {job_id}\n{'-' * 80}\n{text}" for job_id, text in texts.items())


def small_export(folder, rows, old="", scripts=None, environments=None, files=None):
    """Write an export in which each job has a stored environment, unless `environments` says otherwise."""
    if environments is None:
        environments = {line.partition("|")[0]: "PATH=/bin\n" for line in rows}
    contents = {
        "etc/slurm.conf": SLURM_CONF,
        "etc/job_submit.lua": submit_script(old),
        "jobs.txt": "\n".join([HEADINGS, *rows, ""]),
        "scripts.txt": stored("Batch Script", scripts or {}),
        "environments.txt": stored("Environment used", environments),
    }
    for name, text in (contents | (files or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def import_rows(tmp_path, rows, anonymize=False, **parts):
    """Return the import's report and its requests."""
    export = small_export(tmp_path / "export", rows, **parts)
    report = SiteImporter(export).write(tmp_path / "project", anonymize)
    return report, list(JobFile(tmp_path / "project"))


def compare(tmp_path, rows, new, **parts):
    import_rows(tmp_path, rows, **parts)
    (tmp_path / "new.lua").write_text(submit_script(new))
    return ImpactRun(tmp_path / "project", tmp_path / "new.lua").run(processes=1)
