"""The accounting database of a run, and the rules that decide whether slurmctld uses it."""

from msgspec import Struct

from workbench.cluster.model.job import Job
from workbench.project.accounting.database import AccountingDatabase, Qos
from workbench.project.settings import SlurmConf, User
from workbench.util.text import split_commas

# The checks that each value of AccountingStorageEnforce turns on.
_ENFORCED_BY_OPTION = {
    "associations": {"associations"},
    "1": {"associations"},
    "limits": {"associations", "limits"},
    "2": {"associations", "limits"},
    "safe": {"associations", "limits"},
    "qos": {"associations", "qos"},
    "wckeys": {"associations", "wckeys"},
    "all": {"associations", "limits", "qos", "wckeys"},
    "nojobs": {"nojobs", "nosteps"},
    "nosteps": {"nosteps"},
}


class UserDefaults(Struct, frozen=True):
    """What a job_submit script can read about the association of a request."""

    account: str | None = None
    qos: str | None = None
    allowed_qos: str | None = None
    comment: str | None = None


class Accounting:
    """The accounting state of a run.

    `database` is never changed in place, because many runs can share it. sacctmgr commits a changed copy.
    """

    def __init__(
        self, database: AccountingDatabase | None = None, complete: bool = False, has_qos: bool = False
    ) -> None:
        self.database = database or AccountingDatabase()
        # Whether the database has all of the site's records. A scenario's `users` and `qos` name only some.
        self.complete = complete
        self.changed = False  # Whether sacctmgr has changed the database.
        self.qos_priorities: dict[str, int] = {}  # Each Lua state keeps a reference to this dictionary.
        self.recorded_jobs: dict[int, Job] = {}
        self.reported: set[str] = set()  # The findings that have been recorded, so that none is repeated.
        if has_qos or complete or self.database.has_accounts:
            self._update_priorities()

    def record_job(self, conf: SlurmConf, job: Job) -> None:
        """Keep a job for sacct, which lists it even after slurmctld has forgotten it."""
        if uses_slurmdbd(conf) and "nojobs" not in enforced_checks(conf):
            self.recorded_jobs[job.id] = job

    def commit(self, database: AccountingDatabase) -> None:
        self.database, self.changed = database, True
        self._update_priorities()

    def _update_priorities(self) -> None:
        self.qos_priorities.clear()
        self.qos_priorities |= {name: qos.priority for name, qos in self.database.qos.items()}

    def is_active(self, conf: SlurmConf) -> bool:
        """Whether jobs are checked against the database. That needs both slurmdbd and an account."""
        if self.changed or not self.database.has_accounts:
            return self.changed
        return self.complete or uses_slurmdbd(conf) or bool(enforced_checks(conf))

    def enforces(self, conf: SlurmConf, check: str) -> bool:
        """Whether a check of AccountingStorageEnforce applies, such as "associations", "qos" or "limits"."""
        return self.is_active(conf) and check in enforced_checks(conf)

    def admin_level(self, user: User) -> str:
        record = self.database.users.get(user.name)
        return record.admin_level if record else "None"

    def find_qos(self, names: str | None) -> list[Qos]:
        """Return the QOS of a comma-separated list, highest priority first, or none if one is unknown."""
        if not names:
            return []
        wanted, known = dict.fromkeys(split_commas(names.lower())), self.database.qos
        found = [known[name] for name in wanted] if wanted.keys() <= known.keys() else []
        return sorted(found, key=lambda qos: -qos.priority)

    def defaults(
        self, conf: SlurmConf, user: User, account: str | None, partition: str | None
    ) -> UserDefaults:
        """Look up a user's association. Without active accounting, the scenario's `users` key decides."""
        if not self.is_active(conf):
            is_member = account is None or account.lower() in map(str.lower, user.accounts)
            names = user.qos if is_member else ()
            first_account = next(iter(user.accounts), None)
            return UserDefaults(first_account, next(iter(names), None), ",".join(sorted(names)) or None)
        database = self.database
        association = database.find_association(user.name, account, partition)
        if association is None:
            return UserDefaults(database.default_account(user.name))
        return UserDefaults(
            database.default_account(user.name),
            database.default_qos(association) or None,
            ",".join(sorted(database.allowed_qos(association))) or None,
            association.comment or None,
        )


def uses_slurmdbd(conf: SlurmConf) -> bool:
    return conf.get("AccountingStorageType").lower().endswith("slurmdbd")


def enforced_checks(conf: SlurmConf) -> set[str]:
    options = conf.options("AccountingStorageEnforce")
    return {check for option in options for check in _ENFORCED_BY_OPTION.get(option, ())}
