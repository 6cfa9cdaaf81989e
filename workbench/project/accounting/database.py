"""The accounts, users, associations and QOS that slurmdbd stores for one cluster."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct, field

from workbench.project.settings import User

ROOT_ACCOUNT = "root"
NORMAL_QOS = "normal"
# Each key is a limit's name and a TRES, such as ("MaxTRESPerJob", "cpu"). The TRES is empty for a limit on
# jobs or time, such as ("MaxJobs", ""). Times are in minutes, and memory is in MiB.
Limits = dict[tuple[str, str], int]


class Qos(Struct):
    """A quality of service."""

    name: str
    description: str = ""
    priority: int = 0
    flags: set[str] = field(default_factory=set)
    limits: Limits = field(default_factory=dict)
    other: dict[str, str] = field(default_factory=dict)  # Settings that are only shown, such as GraceTime.


class Account(Struct):
    """An account. Its limits and QOS are in its association, which is the one without a user."""

    name: str
    parent: str  # Empty for the root account.
    description: str = ""
    organization: str = ""


class AccountingUser(Struct):
    """A user as the database knows them. The user need not exist on the hosts."""

    name: str
    default_account: str = ""
    admin_level: str = "None"  # "None", "Operator" or "Administrator".
    other: dict[str, str] = field(default_factory=dict)  # Settings that are only shown, such as DefaultWCKey.


class Association(Struct):
    """The settings of an account, or of a user in an account. It holds only the values set at this level."""

    account: str
    user: str = ""
    partition: str = ""
    qos: set[str] | None = None  # If None, the parent's list applies, changed by the next two fields.
    qos_added: set[str] = field(default_factory=set)
    qos_removed: set[str] = field(default_factory=set)
    default_qos: str = ""
    comment: str = ""
    limits: Limits = field(default_factory=dict)
    other: dict[str, str] = field(default_factory=dict)  # Settings that are only shown, such as Fairshare.

    @property
    def key(self) -> tuple[str, str, str]:
        return self.account, self.user, self.partition


class AccountingDatabase:
    """The records of one cluster. A new database has the account and user `root`, and the QOS `normal`.

    Names of accounts and QOS are stored in lower case, and the lookup methods accept any case.
    """

    def __init__(self) -> None:
        self.qos = {NORMAL_QOS: Qos(NORMAL_QOS, "Normal QOS default")}  # In the order of their creation.
        self.accounts: dict[str, Account] = {}
        self.users: dict[str, AccountingUser] = {}
        self.associations: dict[tuple[str, str, str], Association] = {}
        self.add_account(ROOT_ACCOUNT, parent="").qos = {NORMAL_QOS}
        self.accounts[ROOT_ACCOUNT].description = "default root account"
        self.add_user("root", ROOT_ACCOUNT)
        self.users["root"].admin_level = "Administrator"

    @property
    def has_accounts(self) -> bool:
        """Whether there is an account besides `root`, or a user other than root in that account."""
        return len(self.associations) > 2

    @property
    def root(self) -> Association:
        """The association of the root account, which holds the settings of the whole cluster."""
        return self.associations[ROOT_ACCOUNT, "", ""]

    def add_qos(self, name: str) -> Qos:
        """Return the QOS with this name. It is created if it does not exist."""
        name = name.lower()
        return self.qos.setdefault(name, Qos(name, description=name))

    def add_account(self, name: str, parent: str = ROOT_ACCOUNT) -> Association:
        """Return the association of an account, which is created under `parent` if it does not exist."""
        name, parent = name.lower(), parent.lower()
        organization = name if parent in ("", ROOT_ACCOUNT) else parent
        self.accounts.setdefault(name, Account(name, parent, name, organization))
        return self.associations.setdefault((name, "", ""), Association(name))

    def add_user(self, name: str, account: str, partition: str = "") -> Association:
        """Return a user's association with an existing account, and create the records that are missing.

        The user's first account becomes the default one.
        """
        association = Association(account.lower(), name, partition)
        self.users.setdefault(name, AccountingUser(name, association.account))
        return self.associations.setdefault(association.key, association)

    def add_scenario_records(self, users: Iterable[User], qos_priorities: Mapping[str, int]) -> None:
        """Add what a scenario's `users` and `qos` keys define. These values replace the stored ones."""
        for name, priority in qos_priorities.items():
            self.add_qos(name).priority = priority
        for user in users:
            qos_names = [self.add_qos(name).name for name in user.qos]
            for account in user.accounts:
                self.add_account(account)
                association = self.add_user(user.name, account)
                if qos_names:
                    association.qos, association.default_qos = set(qos_names), qos_names[0]
            if user.accounts:
                self.users[user.name].default_account = user.accounts[0].lower()

    def default_account(self, user: str) -> str | None:
        return self.users[user].default_account or None if user in self.users else None

    def find_association(self, user: str, account: str | None, partition: str | None) -> Association | None:
        """Return the association that a job uses. One for its partition is preferred to one for all."""
        account = (account or self.default_account(user) or "").lower()
        for_partition = self.associations.get((account, user, partition or ""))
        return for_partition or self.associations.get((account, user, ""))

    def lineage(self, association: Association) -> Iterator[Association]:
        """Yield an association, and then those of the accounts above it, up to the root account."""
        if association.user:
            yield association
        account = association.account
        while account in self.accounts:
            yield self.associations[account, "", ""]
            account = self.accounts[account].parent

    def allowed_qos(self, association: Association) -> set[str]:
        """Return the names of the QOS that an association may use, including the inherited ones."""
        names: set[str] = set()
        for level in reversed(list(self.lineage(association))):
            names = (names | level.qos_added) - level.qos_removed if level.qos is None else set(level.qos)
        return names

    def default_qos(self, association: Association) -> str:
        """Return an association's own or inherited default QOS, or an empty string if it has none."""
        return next((level.default_qos for level in self.lineage(association) if level.default_qos), "")

    def effective_limits(self, association: Association) -> Limits:
        """Return an association's own limits and those that it inherits. Grp limits are not inherited."""
        limits: Limits = {}
        for level in reversed(list(self.lineage(association))):
            limits |= {key: value for key, value in level.limits.items() if not key[0].startswith("Grp")}
        return limits | association.limits

    def sorted_associations(self) -> list[Association]:
        """Return the associations in sacctmgr's order: each account, its users, and then its sub-accounts."""

        def position(association: Association) -> str:
            accounts = [level.account for level in self.lineage(association) if not level.user]
            user = [f"0-{association.user}", association.partition] if association.user else []
            return "".join(f"{name}/" for name in (*reversed(accounts), *user) if name)

        return sorted(self.associations.values(), key=position)
