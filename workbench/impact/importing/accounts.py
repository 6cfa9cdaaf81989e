"""Builds the accounting database and the Unix users from sacctmgr's output, or else from the jobs."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import count

from msgspec.structs import replace

from workbench.impact.importing.export_files import ExportFile, FileKind, table_delimiter, table_headings
from workbench.impact.importing.sacct_jobs import SacctJob
from workbench.project.accounting.database import ROOT_ACCOUNT, AccountingDatabase
from workbench.project.accounting.dump_file import read_accounting_file
from workbench.project.accounting.settings import InvalidSetting, Record, apply_setting
from workbench.project.settings import SlurmConf, User
from workbench.util.problems import BadInput, Problem
from workbench.util.text import split_commas

# The headings that are not an abbreviation of their setting's name.
_SETTING_NAMES = {"def qos": "DefaultQOS", "def acct": "DefaultAccount", "usagethres": "UsageThreshold"}
_NOT_SETTINGS = ("cluster", "account", "user", "partition", "name", "id", "par name", "parentname")
_FIRST_INVENTED_UID = 60_000
_MAX_BAD_DUMP_LINES = 200


class SiteAccounts:
    """The site's accounts. A dump is used first, and the tables of `sacctmgr show` fill its gaps."""

    def __init__(self, export: list[ExportFile], cluster: str, report: Callable[[Problem], object]) -> None:
        self._export, self._cluster, self._report = export, cluster, report
        dumps = [file for file in export if file.kind is FileKind.DUMP]
        own_line = re.compile(rf"^Cluster - '?{re.escape(cluster)}\b", re.MULTILINE | re.IGNORECASE)
        dump = min(dumps, key=lambda file: not own_line.search(file.text()), default=None)
        self.database = self._read_dump(dump) if dump else AccountingDatabase()
        self.has_qos = dump is not None and bool(re.search("^QOS - ", dump.text(), re.MULTILINE))
        self._users_with_default = set(self.database.users)
        self._read_qos()
        self._read_associations()
        self._read_users()
        self.has_associations = self.database.has_accounts
        self.has_default_accounts = self.has_associations and all(
            user in self._users_with_default or accounts == 1
            for user, accounts in Counter(user for _, user, _ in self.database.associations if user).items()
        )

    def complete(self, jobs: Collection[SacctJob], conf: SlurmConf) -> None:
        """Add what the jobs and the partitions show to exist, if sacctmgr's output is missing."""
        database = self.database
        for partition in conf.partitions:
            for key in ("qos", "allowqos", "denyqos"):
                for name in split_commas(partition.values.get(key)):
                    if name.upper() != "ALL":
                        database.add_qos(name)
        uses = Counter((job.user or "", job.account.lower()) for job in jobs if job.account)
        for (user, account), _ in uses.most_common():
            if not self.has_associations:
                database.add_account(account)
                database.add_user(user, account)
            if user not in self._users_with_default and database.find_association(user, account, None):
                database.users[user].default_account = account
                self._users_with_default.add(user)
        if not self.has_associations:
            names = {name for job in jobs for name in split_commas(job.qos)}
            database.root.qos = {database.add_qos(name).name for name in sorted(names)} | set(database.qos)

    def _read_dump(self, file: ExportFile) -> AccountingDatabase:
        lines = file.text().split("\n")
        for attempt in count(1):
            try:
                database = read_accounting_file("\n".join(lines).encode(), file.name)
                break
            except BadInput as error:
                problem = error.problem
                if attempt > _MAX_BAD_DUMP_LINES or not problem.line:
                    raise
                self._report(file.problem(problem.line, f"{problem.message} The line was not imported."))
                lines[problem.line - 1] = ""
        return database

    def _rows(self, kind: FileKind) -> Iterator[tuple[ExportFile, int, dict[str, str]]]:
        for file in (file for file in self._export if file.kind is kind):
            lines = [(number, line) for number, line in file.table_lines() if line.strip()]
            headings, delimiter = table_headings(lines[0][1]), table_delimiter(lines[0][1])
            for number, line in lines[1:]:
                cells = [cell.strip() for cell in line.split(delimiter)]
                if len(cells) != len(headings):
                    message = (
                        f"This line does not fit the table's {len(headings)} columns, so it was not imported."
                    )
                    self._report(file.problem(number, message, "Export the table again."))
                    continue
                row = dict(zip(headings, cells, strict=True))
                if not self._cluster or row.get("cluster", "") in ("", self._cluster.lower()):
                    yield file, number, row

    def _apply(self, record: Record, file: ExportFile, number: int, row: dict[str, str]) -> None:
        for heading, value in row.items():
            if heading and value and heading not in _NOT_SETTINGS:
                try:
                    apply_setting(record, _SETTING_NAMES.get(heading, heading), value)
                except InvalidSetting as error:
                    self._report(file.problem(number, f"{error} That setting was not imported."))

    def _read_qos(self) -> None:
        for file, number, row in self._rows(FileKind.SHOW_QOS):
            self._apply(self.database.add_qos(row["name"]), file, number, row)
            self.has_qos = True

    def _read_associations(self) -> None:
        database = self.database
        in_dump = set(database.associations) if database.has_accounts else set()
        for file, number, row in self._rows(FileKind.SHOW_ASSOCIATIONS):
            account, user, partition = row["account"].lower(), row["user"], row.get("partition", "")
            if not account or (account, user, partition) in in_dump:
                continue
            parent = (row.get("par name") or row.get("parentname") or "").lower()
            association = database.add_account(
                account, parent if parent in database.accounts else ROOT_ACCOUNT
            )
            self._apply(
                database.add_user(user, account, partition) if user else association, file, number, row
            )
            for name in split_commas(row.get("qos")):
                database.add_qos(name.lstrip("+-"))

    def _read_users(self) -> None:
        for file, number, row in self._rows(FileKind.SHOW_USERS):
            if row["user"] in self.database.users:
                settings = {heading: row.get(heading, "") for heading in ("def acct", "admin")}
                self._apply(self.database.users[row["user"]], file, number, settings)
                self._users_with_default.add(row["user"])


def site_users(export: Iterable[ExportFile], jobs: Collection[SacctJob], conf: SlurmConf) -> dict[str, User]:
    """Return the users who own the jobs, and give a name to each job that has only a uid."""
    listed = {
        user.name: user for file in export if file.kind is FileKind.IDENTITIES for user in _identities(file)
    }
    names = {user.uid: name for name, user in listed.items()}
    names |= {job.uid: job.user for job in jobs if job.user and job.uid is not None}
    uids = {name: uid for uid, name in names.items()} | {"root": 0}
    free_uids = (uid for uid in count(_FIRST_INVENTED_UID) if uid not in names)
    # Without the output of `id`, a user is taken to be in the first group that their partition allows.
    allowed = {partition.name: partition.values.get("allowgroups", "ALL") for partition in conf.partitions}
    users: dict[str, User] = {}
    for job in jobs:
        name = job.user = job.user or names.get(job.uid or 0) or f"uid{job.uid}"
        if name not in users:
            uid = uids.get(name, job.uid)
            uid = next(free_uids) if uid is None else uid
            users[name] = listed.get(name) or User(name, uid, uid if job.gid is None else job.gid)
        if name not in listed:
            needed = (
                allowed.get(partition, "ALL").partition(",")[0] for partition in split_commas(job.partition)
            )
            groups = {*users[name].groups, job.group or name, *needed} - {name, "ALL"}
            users[name] = replace(users[name], groups=tuple(sorted(groups)))
    return users


def _identities(file: ExportFile) -> Iterator[User]:
    for _, line in file.lines():
        if found := re.match(r"uid=([0-9]{1,10})\(([^)]+)\) gid=([0-9]{1,10})(.*)", line):
            groups = dict.fromkeys(re.findall(r"[0-9]\(([^)]+)\)", found[3] + found[4]))
            yield User(found[2], int(found[1]), int(found[3]), tuple(g for g in groups if g != found[2]))
