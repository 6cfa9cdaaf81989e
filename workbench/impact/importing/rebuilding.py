"""Rebuilds each request as the user made it, from its command line, batch script and environment."""

import re
from collections import Counter
from collections.abc import Sequence

from workbench.impact.importing.privacy import Anonymizer, SecretHider
from workbench.impact.importing.sacct_jobs import SacctJob
from workbench.impact.importing.stored_texts import StoredTexts, parse_environment
from workbench.impact.importing.submit_line import (
    SEPARATOR,
    CommandLine,
    Evidence,
    TypedOption,
    long_option,
    names_node_file,
    split_submit_line,
)
from workbench.impact.job_file import ImportedRequest, RecordedJob
from workbench.project.settings import SlurmConf
from workbench.slurm.releases import Release

_NO_COMMAND_LINE = (
    "The command line was not recorded or cannot be read, so the request is based on sacct's values."
)
_NO_SCRIPT = (
    "The batch script was not stored, so the options in its #SBATCH lines are based on sacct's values."
)
_OPTION_LEFT_OUT = (
    "An option was left out, because it names a file or another user, or comes from a SPANK plugin."
)
_DIRECTIVES_REMOVED = "--anonymize removed directives other than #SBATCH from the batch script."
_OTHER_DIRECTIVE = re.compile("^#(?:PBS|BSUB|BB_LUA|SLURM) ", re.MULTILINE)
_UNUSABLE_OPTIONS = ("", "nodefile", "bbf", "export-file", "uid", "gid")
_MEMORY_OPTIONS = ("mem", "mem-per-cpu", "mem-per-gpu")
_SIZE_OPTIONS = ("nodes", "ntasks", "ntasks-per-node", "cpus-per-task", "cpus-per-gpu", "exclusive")


class RequestRebuilder:
    """Turns the rows of each submission into a request, and counts what was missing."""

    def __init__(
        self,
        scripts: StoredTexts,
        environments: StoredTexts,
        release: Release,
        conf: SlurmConf,
        anonymizer: Anonymizer | None,
    ) -> None:
        self.counts: Counter[str] = Counter()
        self.stored_job_ids = scripts.job_ids | environments.job_ids
        self._scripts, self._environments = scripts, environments
        self._release, self._anonymizer = release, anonymizer
        self._tracks_gpus = "gres/gpu" in conf.options("AccountingStorageTRES")
        self._default_mb_per_cpu = conf.number("DefMemPerCPU", 0)

    def rebuild(self, job_id: int, components: Sequence[tuple[int, SacctJob]]) -> ImportedRequest:
        """Rebuild a submission from the offset and the row of each of its components."""
        rows = [row for _, row in components]
        row = rows[0]
        script, variables = self._scripts.get(job_id) or row.script, self._environments.get(job_id)
        submit_line = row.submit_line or ""
        # A CR in a `--wrap` command is read as a line break from sacct's table, but not from its JSON.
        as_in_line = script if "\r" in submit_line else script and script.replace("\r", "\n")
        lines = split_submit_line(submit_line, Evidence(row.name, row.comment, as_in_line), self._release)
        doubts = [] if lines else [_NO_COMMAND_LINE]
        lines = lines or [CommandLine("sbatch", operands=("job.sh",))]
        is_batch = lines[0].command == "sbatch"
        if is_batch and script is None and lines[0].value("wrap") is None:
            doubts.append(_NO_SCRIPT)
            self.counts["batch script"] += 1
            lines = [_with_recorded_size(line, rows, self._default_mb_per_cpu) for line in lines]
        if any(map(_is_unusable, lines[0].options)):
            doubts.append(_OPTION_LEFT_OUT)
        lines = [_without_unusable_options(line) for line in lines]
        self.counts["command line"] += _NO_COMMAND_LINE in doubts
        self.counts["environment"] += is_batch and variables is None

        texts = filter(None, (script, variables, row.submit_line, row.name, row.work_dir))
        hider = SecretHider(texts, (row.user, row.account, row.partition, row.qos))
        lines = [hider.command_line(line) for line in lines]
        self.counts["secrets"] += bool(hider.secrets)
        environment = parse_environment(hider.hide(variables or ""))
        complete = not doubts and variables is not None and _exports_everything(environment)
        script, work_dir, user = script and hider.hide(script), hider.hide(row.work_dir or ""), row.user or ""
        if anonymizer := self._anonymizer:
            doubts += [_DIRECTIVES_REMOVED] * bool(_OTHER_DIRECTIVE.search(script or ""))
            lines = [anonymizer.command_line(line) for line in lines]
            script, environment = script and anonymizer.script(script), anonymizer.environment(environment)
            work_dir, user = anonymizer.path(work_dir), anonymizer.names_in(user)
        return ImportedRequest(
            user,
            tuple(line.words for line in lines),
            tuple(self._recorded(job_id + offset, row) for offset, row in components),
            script if is_batch else None,
            environment,
            complete,
            work_dir,
            row.local_submit_time or row.submit_time or 0,
            tuple(doubts),
        )

    def _recorded(self, job_id: int, row: SacctJob) -> RecordedJob:
        names = [row.account, row.partition, row.qos]
        if anonymizer := self._anonymizer:
            names = [name and anonymizer.names_in(name) for name in names]
        gpus = row.tres_counts().get("gres/gpu", "0" if self._tracks_gpus and row.tres else "")
        account, partition, qos = names
        return RecordedJob(
            job_id,
            account,
            partition,
            qos,
            row.time_limit,
            int(gpus) if gpus.isdecimal() else None,
            bool(row.never_started),
        )


def _exports_everything(environment: dict[str, str]) -> bool:
    """With --export=NONE or a list of names, the stored environment lacks the user's SBATCH_ variables."""
    return "ALL" in environment.get("SLURM_EXPORT_ENV", "ALL").upper().split(",")


def _is_unusable(option: TypedOption) -> bool:
    return option.name in _UNUSABLE_OPTIONS or names_node_file(option.name, option.value)


def _without_unusable_options(line: CommandLine) -> CommandLine:
    options = (option for option in line.options if not _is_unusable(option))
    if line.command == "salloc":  # It changes to the folder itself, and does not pass it to the controller.
        options = (option for option in options if option.name != "chdir")
    return line._replace(options=tuple(options))


def _with_recorded_size(line: CommandLine, rows: Sequence[SacctJob], default_mb_per_cpu: int) -> CommandLine:
    """Add the options that the missing batch script probably had, for each component.

    The partition, QOS, account and time limit are not added here, because the old script may have set them.
    `impact` adds those that the old script does not explain.
    """
    parts: list[list[TypedOption]] = [[]]
    for option in line.options:
        if option.name == SEPARATOR:
            parts.append([])
        else:
            parts[-1].append(option)
    options: list[TypedOption] = []
    for offset, row in enumerate(rows):
        typed = parts[min(offset, len(parts) - 1)]
        options += [TypedOption(SEPARATOR, None, (SEPARATOR,))] * bool(offset)
        options += [*_recorded_options(row, {option.name for option in typed}, default_mb_per_cpu), *typed]
    return line._replace(options=tuple(options))


def _recorded_options(row: SacctJob, typed: set[str], default_mb_per_cpu: int) -> list[TypedOption]:
    tres = row.tres_counts()
    nodes, cpus = (int(count) if (count := tres.get(name, "")).isdecimal() else 1 for name in ("node", "cpu"))
    values = {"job-name": row.name, "constraint": row.constraints, "reservation": row.reservation}
    if typed.isdisjoint(_SIZE_OPTIONS):
        values |= {"nodes": str(nodes) if nodes > 1 else None, "ntasks": str(cpus) if cpus > 1 else None}
    memory = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([MGTP]?)", tres.get("mem", ""))
    if memory and typed.isdisjoint(_MEMORY_OPTIONS):
        total_mb = float(memory[1]) * 1024 ** "MGTP".index(memory[2] or "M")
        if total_mb != cpus * default_mb_per_cpu:
            values["mem"] = f"{int(total_mb // max(nodes, 1))}M"
    return [long_option(name, value) for name, value in values.items() if value and name not in typed]
