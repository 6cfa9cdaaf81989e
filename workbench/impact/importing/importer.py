"""Writes a project from an export, and describes what was used and what is missing."""

import re
import shutil
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path

from msgspec import Struct

from workbench.impact.importing.accounts import SiteAccounts, site_users
from workbench.impact.importing.configuration import SiteConfiguration
from workbench.impact.importing.export_files import UNUSED_KINDS, ExportFile, FileKind, list_export
from workbench.impact.importing.privacy import Anonymizer
from workbench.impact.importing.rebuilding import RequestRebuilder
from workbench.impact.importing.sacct_jobs import SacctJobs
from workbench.impact.importing.stored_texts import StoredTexts
from workbench.impact.job_file import (
    SITE_SCENARIO,
    SUBMIT_SCRIPT,
    ImportedRequest,
    JobFileHeader,
    write_job_file,
)
from workbench.project.accounting.dump_file import ACCOUNTING_FILE, format_accounting_file
from workbench.project.conf.slurm_conf import SLURM_CONF_FILE, read_slurm_conf
from workbench.project.project_settings import SETTINGS_FILE, ProjectSettings
from workbench.project.settings import User
from workbench.slurm.releases import DEFAULT_RELEASE, Release, UnknownRelease, parse_release
from workbench.trace.model import LuaVersion
from workbench.trace.unpack import write_folder
from workbench.util.problems import BadInput, Problem
from workbench.util.text import counted, split_commas, yaml_quoted

OnProgress = Callable[[int], object]  # It takes the number of finished requests.
_FIXED_NAMES = (SLURM_CONF_FILE, SUBMIT_SCRIPT, ACCOUNTING_FILE)
_COLLECT_FIX = "`slurm-workbench import --print-script` prints a script that collects everything."


class ImportReport(Struct):
    """The result of an import."""

    jobs: int = 0
    users: int = 0
    slurm: str = ""
    used: dict[str, str] = {}  # What each file that was used contains.
    not_used: dict[str, str] = {}  # Why each other file was not used.
    missing: list[str] = []
    problems: list[Problem] = []  # The rows and lines that could not be read.
    notes: list[str] = []

    @property
    def headline(self) -> str:
        return f"Imported {counted(self.jobs, 'job')} of {counted(self.users, 'user')}."


class SiteImporter:
    """Reads an export. Raises BadInput if no project can be built from it."""

    def __init__(self, export: Path, slurm: str | None = None, lua: LuaVersion | None = None) -> None:
        self._report = report = ImportReport()
        self._lua = lua
        self._files = list_export(export)
        self._configuration = configuration = SiteConfiguration(self._files)
        cluster = configuration.get("ClusterName")
        job_files = self._of_kind(FileKind.JOBS_JSON, FileKind.JOBS_TABLE)
        self._rows = SacctJobs(job_files, cluster, report.problems.append)
        jobs = self._rows.by_key.values()
        if not jobs and not configuration.has_settings:
            if report.problems:
                first = report.problems[0]
                raise BadInput(first.message, str(export / (first.file or "")), first.line, first.fix)
            message = "The folder has neither a Slurm configuration nor the output of `sacct -P` or `--json`."
            raise BadInput(message, str(export), fix=_COLLECT_FIX)
        self._accounts = SiteAccounts(self._files, cluster, report.problems.append)
        configuration.complete(jobs)
        self._conf = read_slurm_conf(configuration.files)
        self._users = site_users(self._files, jobs, self._conf)
        self._accounts.complete(jobs, self._conf)
        self._release = self._choose_release(slurm)
        self.total = len({job_id for job_id, _ in self._rows.by_key})  # The number of submissions.

    def write(
        self, project: Path, anonymize: bool = False, on_progress: OnProgress | None = None
    ) -> ImportReport:
        """Fill a new or empty folder. It is left empty if that fails."""
        names = [*self._users, *self._accounts.database.users]
        anonymizer = Anonymizer(names, self._release) if anonymize else None
        rebuilder = RequestRebuilder(
            StoredTexts(self._of_kind(FileKind.BATCH_SCRIPTS)),
            StoredTexts(self._of_kind(FileKind.ENVIRONMENTS)),
            self._release,
            self._conf,
            anonymizer,
        )
        header = self._header(anonymize)
        write_folder(project, self._project_files(anonymizer), {})
        try:
            write_job_file(project, header, self._requests(rebuilder, on_progress))
        except BaseException:
            for path in project.iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            raise
        self._complete_report(header, rebuilder)
        return self._report

    def _of_kind(self, *kinds: FileKind) -> list[ExportFile]:
        return [file for file in self._files if file.kind in kinds]

    def _choose_release(self, chosen: str | None) -> Release:
        nodes = self._of_kind(FileKind.SHOW_NODES)
        of_node = nodes and re.search(r"\sVersion=([0-9]\S*)", nodes[0].text())
        versions = {
            "as you chose": chosen,
            "according to scontrol show config": self._configuration.version,
            "according to sacct --json": self._rows.version,
            "according to scontrol show node": of_node[1] if of_node else None,
        }
        for source, version in versions.items():
            if version:
                try:
                    release = parse_release(version)
                except UnknownRelease as error:
                    raise BadInput(error.message, fix=f"Choose a release with --slurm. {error.fix}") from None
                self._report.notes.append(f"The release is Slurm {release}, {source}.")
                return release
        self._report.missing.append(
            f"No file names the release, so {DEFAULT_RELEASE} is used. Choose one with --slurm."
        )
        return DEFAULT_RELEASE

    def _project_files(self, anonymizer: Anonymizer | None) -> dict[str, bytes]:
        files, database = dict(self._configuration.files), self._accounts.database
        if anonymizer:  # These texts often name people.
            for account in database.accounts.values():
                account.description = account.organization = account.name
        if database.has_accounts:
            files[ACCOUNTING_FILE] = format_accounting_file(database, self._conf.get("ClusterName")).encode()
        users = list(self._users.values())
        if anonymizer:
            users = list(map(anonymizer.user, users))
            # A script that loads `alice.lua` will load `user1.lua`, so the file needs that name too.
            files = {
                name if name in _FIXED_NAMES else anonymizer.names_in(name): anonymizer.file(name, data)
                for name, data in files.items()
            }
        files[SITE_SCENARIO] = _site_scenario(users).encode()
        return files | {SETTINGS_FILE: ProjectSettings(self._release.name, self._lua).to_yaml()}

    def _requests(
        self, rebuilder: RequestRebuilder, on_progress: OnProgress | None
    ) -> Iterator[ImportedRequest]:
        rows = self._rows.by_key
        for done, (job_id, keys) in enumerate(groupby(sorted(rows), key=lambda key: key[0]), 1):
            yield rebuilder.rebuild(job_id, [(key[1], rows[key]) for key in keys])
            if on_progress:
                on_progress(done)

    def _header(self, anonymized: bool) -> JobFileHeader:
        configuration, accounts = self._configuration, self._accounts
        plugins = {name.rpartition("/")[2] for name in split_commas(configuration.get("JobSubmitPlugins"))}
        had_script = "lua" in plugins or not configuration.has_settings
        enforced = self._conf.get("AccountingStorageEnforce").lower() not in ("", "none", "0")
        for_all = {
            f"The export has no {SUBMIT_SCRIPT}, so a script that changes nothing is used as the old one.": (
                had_script and not configuration.has_script
            ),
            "The export has no cli_filter.lua, although the site uses one.": (
                "cli_filter.lua" in configuration.missing_scripts
            ),
        }
        for_changed = {
            "The export has neither slurm.conf nor `scontrol show config`, so the settings are guessed.": (
                not configuration.has_settings
            ),
            "The export describes no nodes, so every job is taken to fit.": not configuration.has_nodes,
            "The export describes no partitions, so their limits are unknown.": (
                not configuration.has_partitions
            ),
            "The export has no associations, so the accounts and QOS that users may use are guessed.": (
                not accounts.has_associations and (enforced or not configuration.has_settings)
            ),
            "The export has no `sacctmgr show qos`, so the limits of each QOS are unknown.": (
                enforced and not accounts.has_qos
            ),
            "The site uses job_submit plugins other than Lua, which are not simulated.": bool(
                plugins - {"lua"}
            ),
        }
        return JobFileHeader(
            requests=self.total,
            doubts_for_all=tuple(text for text, applies in for_all.items() if applies),
            doubts_for_changed=tuple(text for text, applies in for_changed.items() if applies),
            has_associations=accounts.has_default_accounts,
            has_groups=bool(self._of_kind(FileKind.IDENTITIES)),
            has_local_times=all(job.local_submit_time for job in self._rows.by_key.values()),
            anonymized=anonymized,
        )

    def _complete_report(self, header: JobFileHeader, rebuilder: RequestRebuilder) -> None:
        report, copied = self._report, self._configuration.copied
        report.jobs, report.users, report.slurm = len(self._rows.by_key), len(self._users), self._release.name
        if count := rebuilder.counts["secrets"]:
            report.notes.append(f"Passwords, tokens or keys were hidden in {counted(count, 'job')}.")
        if header.anonymized:
            report.notes.append(
                "User names, paths and job names were replaced. Read the project's files before you share "
                "them: they still have uids, accounts, groups, nodes, the comments and paths in the "
                "configuration, the names of users who have no job or account, and any secrets in Lua code."
            )
        for file in self._files:
            if file.name in copied:
                report.used[file.name] = f"copied as {copied[file.name]}"
            elif file.kind in (FileKind.SLURM_CONF, FileKind.SUBMIT_SCRIPT):
                report.not_used[file.name] = f"it is {file.kind.value}, but not the one in use"
            else:
                (report.not_used if file.kind in UNUSED_KINDS else report.used)[file.name] = file.kind.value
        report.missing += [*header.doubts_for_all, *header.doubts_for_changed]
        if not report.jobs:
            report.missing.append("The export has no jobs. Add the output of `sacct -P` or `sacct --json`.")
        for part, advice in (
            ("command line", "It is in sacct's column SubmitLine."),
            (
                "batch script",
                "Slurm stores it with AccountingStoreFlags=job_script, and `sacct -B -j` prints it.",
            ),
            (
                "environment",
                "Slurm stores it with AccountingStoreFlags=job_env, and `sacct --env-vars -j` prints it.",
            ),
        ):
            if count := rebuilder.counts[part]:
                report.missing.append(f"The {part} of {counted(count, 'job')} is missing. {advice}")
        listed = {job_id for job_id, _ in self._rows.by_key}
        if unlisted := len(rebuilder.stored_job_ids - listed):
            report.missing.append(
                f"sacct's list lacks {counted(unlisted, 'job')} whose script or environment is stored. "
                "Without -j, sacct omits the jobs that never became eligible, such as held ones."
            )


def _site_scenario(users: list[User]) -> str:
    lines = [
        "# `slurm-workbench impact` uses `users`, `stubs` and `machine` from this file, but not `steps`.",
        "title: One job on the imported site",
    ]
    lines += ["users:"] * bool(users)
    for user in users:
        groups = f", groups: [{', '.join(map(yaml_quoted, user.groups))}]" if user.groups else ""
        lines.append(f"  {yaml_quoted(user.name)}: {{uid: {user.uid}, gid: {user.gid}{groups}}}")
    submitter = yaml_quoted(users[0].name if users else "root")
    lines += ["steps:", "  - run: sbatch --wrap true", f"    user: {submitter}", "    exit: any", ""]
    return "\n".join(lines)
