"""Parses the conditions of a sacctmgr command, and selects the records that satisfy them."""

from collections.abc import Iterable

from workbench.commands.invocation import CommandInvocation
from workbench.project.accounting.database import AccountingDatabase, Association
from workbench.project.accounting.settings import match_keyword
from workbench.util.text import split_commas

_ASSOCIATION_KEYS = """Accounts/2>account Acct/4>account Clusters/1>cluster DefaultQOS/8>defaultqos
    Partitions/3>partition Parents/4>parent QosLevel/1>qos Users/1>user"""
_KEYS = {
    "association": _ASSOCIATION_KEYS,
    "user": f"Names/1>user AdminLevel/2>adminlevel DefaultAccount/8>defaultaccount {_ASSOCIATION_KEYS}",
    "account": f"""Names/1>account Accounts/1>account Descriptions/1>description
        Organizations/1>organization {_ASSOCIATION_KEYS}""",
    "qos": "Names/1>qos QOSLevel/1>qos Descriptions/1>description",
    "cluster": "Names/1>cluster Clusters/1>cluster",
}
_OPTIONS = """where/5 WithAssoc/5>withassoc WOPLimits/4>woplimits WOLimits/3>wolimits Tree/4>tree
    WithSubAccounts/5>withsubaccounts OnlyDefaults/2>onlydefaults"""
# Slurm accepts these conditions and options, but they are not simulated.
_UNMODELLED_KEYS = "Ids/1 Associations/2 WCKeys/2 DefaultWCKey/8 Flags/2 PreemptMode/8"
_UNMODELLED_OPTIONS = "WithDeleted/5 WOPInfo/4 WithCoordinators/5 WithRawQOSLevel/5 WithFed/5"


def split_setting(word: str) -> tuple[str, str]:
    """Split `KEY=VALUE`, and remove the quotes around the value. A word without `=` has an empty key."""
    key, equals, value = word.partition("=")
    return (key, value.strip("\"'")) if equals else ("", word.strip("\"'"))


def _in_database_order(names: Iterable[str]) -> list[str]:
    """Sort names as MariaDB does. It compares them in upper case, which puts `_` after the letters."""
    return sorted(names, key=str.upper)


class Conditions:
    """The `where` part of a command. A record is selected if it has one of the values of every condition."""

    def __init__(self, command: CommandInvocation, entity: str, words: list[str]) -> None:
        self.values: dict[str, set[str]] = {}
        self.options: set[str] = set()
        self.format: list[str] = []
        self._cluster = command.controller.conf.get("ClusterName")
        for key, value in map(split_setting, words):
            if not key and (option := match_keyword(value, _OPTIONS)):
                self.options.add(option)
            elif not key and (entity == "association" or match_keyword(value, _UNMODELLED_OPTIONS)):
                command.fail_not_modelled(value)
            elif not key:
                self._add(entity, value)
            elif name := match_keyword(key, _KEYS[entity]):
                self._add(name, value)
            elif match_keyword(key, "Format/1"):
                self.format += split_commas(value)
            elif match_keyword(key, _UNMODELLED_KEYS):
                command.fail_not_modelled(f"where {key}=")
            else:
                command.abort(f" Unknown condition: {key}={value}")

    def _add(self, name: str, text: str) -> None:
        self.values.setdefault(name, set()).update(split_commas(text.lower()) or [""])

    def accepts(self, name: str, *values: str) -> bool:
        return name not in self.values or not self.values[name].isdisjoint(map(str.lower, values))

    def restricts_associations(self, entity: str) -> bool:
        """Whether there is a condition on associations, other than the name of the user or the account."""
        names = {"account", "user", "cluster", "partition", "parent", "qos", "defaultqos"} - {entity}
        return not names.isdisjoint(self.values)

    def users(self, database: AccountingDatabase) -> list[str]:
        return _in_database_order(
            user.name
            for user in database.users.values()
            if self.accepts("user", user.name)
            and self.accepts("defaultaccount", user.default_account)
            and self.accepts("adminlevel", user.admin_level, user.admin_level[:5])
        )

    def accounts(self, database: AccountingDatabase) -> list[str]:
        return _in_database_order(
            account.name
            for account in database.accounts.values()
            if self.accepts("account", account.name)
            and self.accepts("description", account.description)
            and self.accepts("organization", account.organization)
        )

    def qos(self, database: AccountingDatabase) -> list[str]:
        """Return the selected QOS in the order of creation, or sorted if they were selected by name."""
        names = [
            qos.name
            for qos in database.qos.values()
            if self.accepts("qos", qos.name) and self.accepts("description", qos.description)
        ]
        return _in_database_order(names) if "qos" in self.values else names

    def associations(self, database: AccountingDatabase) -> list[Association]:
        if not self.accepts("cluster", self._cluster):
            return []
        return [each for each in database.sorted_associations() if self._selects(database, each)]

    def _selects(self, database: AccountingDatabase, association: Association) -> bool:
        levels = database.lineage(association) if "withsubaccounts" in self.options else (association,)
        parent = "" if association.user else database.accounts[association.account].parent
        return (
            self.accepts("user", association.user)
            and self.accepts("account", *(level.account for level in levels))
            and self.accepts("partition", association.partition)
            and self.accepts("parent", parent)
            and self.accepts("qos", *database.allowed_qos(association))
            and self.accepts("defaultqos", association.default_qos)
            and (
                "onlydefaults" not in self.options
                or database.default_account(association.user) == association.account
            )
        )
