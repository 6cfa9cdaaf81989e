"""The options and the output of sacct."""

from collections.abc import Mapping

from workbench.cluster.model.accounting import enforced_checks, uses_slurmdbd
from workbench.cluster.model.step import Step
from workbench.commands.invocation import CommandInvocation
from workbench.commands.output.accounting_table import print_table, split_width
from workbench.commands.parsing.command_line import COMMON_FLAGS, Flag, FlagSet, parse_flag_specs
from workbench.commands.parsing.job_ids import JobSelector
from workbench.commands.sacct.fields import JOB_VALUES, STEP_VALUES, UNMODELLED_IN_STEPS, WIDTHS, JobRow
from workbench.commands.sacct.selection import parse_selectors, select_jobs
from workbench.util.text import split_commas

# Ignoring one of these options would select the wrong jobs or print the wrong format.
_UNSUPPORTED = parse_flag_specs(
    "array associations/x=X batch-script/B clusters/M=X completion/c constraints/C=X env-vars file/f=X "
    "flags/F=X gid/g=X group=X helpformat/e helpreason helpstate json=[X] long/l ncpus/I=X nnodes/i=X "
    "noconvert reason/R=X timelimit-max/K=X timelimit-min/k=X truncate/T units=X wckeys/W=X yaml=[X]"
)
FLAGS = FlagSet(
    (
        Flag("accounts", "A", "NAMES", "Show only jobs that use these accounts."),
        Flag("allocations", "X", help="Do not show job steps."),
        Flag("allusers", "a", help="Show the jobs of all users."),
        Flag("brief", "b", help="Show the job id, the state and the exit code."),
        Flag("delimiter", "", "TEXT", "Print this text instead of | with -p or -P."),
        Flag("endtime", "E", "TIME", "Show only jobs that were eligible before this time."),
        Flag("fields", "", "FIELDS", "The same as --format."),
        Flag("format", "o", "FIELDS", "Show these fields, each as NAME or NAME%WIDTH."),
        Flag("jobs", "j", "IDS", "Show only these jobs or steps, even if they were never eligible."),
        Flag("name", "", "NAMES", "Show only jobs with these names."),
        Flag("nodelist", "N", "NODES", "Show only jobs that ran on these nodes."),
        Flag("noheader", "n", help="Do not print a header."),
        Flag("parsable", "p", help="Print | after each value."),
        Flag("parsable2", "P", help="Print | between values."),
        Flag("partition", "r", "NAMES", "Show only jobs in these partitions."),
        Flag("qos", "q", "NAMES", "Show only jobs with these QOS."),
        Flag("starttime", "S", "TIME", "Show only jobs that had not ended at this time."),
        Flag("state", "s", "STATES", "Show only jobs that were in these states during the period."),
        Flag("uid", "", "USERS", "The same as --user."),
        Flag("user", "u", "USERS", "Show only the jobs of these users."),
        *COMMON_FLAGS,
        *_UNSUPPORTED,
        *parse_flag_specs("allclusters/L duplicates/D expand-patterns federation local verbose/v"),
    ),
    "[OPTIONS...]",
)
_DEFAULT_FORMAT = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
_BRIEF_FORMAT = "JobID,State,ExitCode"
_EMPTY_COLUMN = "The column is empty, as if the value were not set."


def main(command: CommandInvocation) -> None:
    for flag, _ in FLAGS.split(command, command.args)[0]:
        if flag in _UNSUPPORTED:
            command.fail_not_modelled(f"--{flag.name}")
    flags, _ = FLAGS.parse(command)
    conf = command.controller.conf
    if not uses_slurmdbd(conf):
        consequence = "To list jobs, set AccountingStorageType=accounting_storage/slurmdbd in slurm.conf."
        command.not_modelled("without slurmdbd", consequence)
        command.abort("Slurm accounting storage is disabled")
    columns, selectors = _columns(command, flags), parse_selectors(command, flags)
    with_steps = "allocations" not in flags and "nosteps" not in enforced_checks(conf)
    lines = []
    for job in select_jobs(command, flags, selectors):
        row, own = JobRow(command.controller, job), [each for each in selectors if each.matches(job)]
        if not with_steps or _is_selected(own, None):
            lines.append([_text(JOB_VALUES[name](row)) if name in JOB_VALUES else "" for name, _ in columns])
        steps = job.allocation.steps if job.allocation and with_steps else []
        for step in sorted(steps, key=lambda step: (step.numbered, step.number if step.numbered else 0)):
            if _is_selected(own, step.id):
                lines.append([_step_cell(command, row, step, name) for name, _ in columns])
    print_table(command, flags, columns, lines)


def _columns(command: CommandInvocation, flags: Mapping[str, str]) -> list[tuple[str, int]]:
    given = [
        value for flag, value in FLAGS.split(command, command.args)[0] if flag.name in ("format", "fields")
    ]
    text = ",".join(filter(None, [_BRIEF_FORMAT if "brief" in flags else "", *given]))
    columns = []
    for word, width in map(
        split_width, split_commas(text or command.environment.get("SACCT_FORMAT") or _DEFAULT_FORMAT)
    ):
        word = word.strip()
        names = list(WIDTHS) if word.lower() == "all" else [_field_name(command, word)]
        columns += [(name, width or WIDTHS[name]) for name in names]
    if missing := [name for name, _ in columns if name not in JOB_VALUES]:
        command.not_modelled(f"--format={','.join(missing)}", _EMPTY_COLUMN)
    return columns


def _field_name(command: CommandInvocation, word: str) -> str:
    names = [name for name in WIDTHS if name.lower().startswith(word.lower())]
    return names[0] if names else command.fail(f'Invalid field requested: "{word}"')


def _is_selected(selectors: list[JobSelector], step_id: str | None) -> bool:
    """Whether the ids in --jobs select a step, or with None, the job's own line."""
    return not selectors or any(selector.step in (None, step_id) for selector in selectors)


def _step_cell(command: CommandInvocation, row: JobRow, step: Step, name: str) -> str:
    if name in UNMODELLED_IN_STEPS and (step.numbered or name != "SubmitLine"):
        command.not_modelled(f"--format={name} for a job step", _EMPTY_COLUMN)
    return _text(STEP_VALUES[name](row, step)) if name in STEP_VALUES else ""


def _text(value: object) -> str:
    return "" if value is None else str(value)
