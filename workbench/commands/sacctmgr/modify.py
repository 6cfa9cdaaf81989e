"""The `sacctmgr modify` subcommand."""

from workbench.commands.sacctmgr.conditions import Conditions, split_setting
from workbench.commands.sacctmgr.summary import association_lines
from workbench.commands.sacctmgr.transaction import DEFAULT_QOS_ERROR, Settings, Transaction
from workbench.project.accounting.database import (
    Account,
    AccountingDatabase,
    AccountingUser,
    Association,
    Qos,
)
from workbench.project.accounting.settings import Record, match_keyword, setting_name

_NOTHING_MODIFIED = "  Nothing modified"
_PARENT = "Parent/2"


def _parse(
    transaction: Transaction, entity: str, words: list[str], *kinds: type[Record]
) -> tuple[Conditions, Settings]:
    command = transaction.command
    parts: dict[str, list[str]] = {"where": [], "set": []}
    current = "where"
    for word in words:
        if word.lower() in parts:
            current = word.lower()
        else:
            parts[current].append(word)
    conditions, settings = Conditions(command, entity, parts["where"]), list(map(split_setting, parts["set"]))
    for (key, _), word in zip(settings, parts["set"], strict=True):
        if any(setting_name(kind, key) for kind in kinds) or (
            Account in kinds and match_keyword(key, _PARENT)
        ):
            continue
        if match_keyword(key, "RawUsage/7 NewName/1 Flags/2 Features/2 Federation/2"):
            command.fail_not_modelled(f"modify {entity} set {key}=")
        command.abort(f" Unknown option: {word}", " Use keyword 'where' to modify condition")
    if not settings:
        command.abort(" You didn't give me anything to set")
    if not conditions.values:
        command.fail_not_modelled(f"modify {entity} without a condition")
    return conditions, settings


def _modify_qos(transaction: Transaction, words: list[str]) -> None:
    conditions, settings = _parse(transaction, "qos", words, Qos)
    if not transaction.by_administrator:
        transaction.deny()
    names = conditions.qos(transaction.database)
    if not names:
        transaction.fail(_NOTHING_MODIFIED)
    for name in names:
        transaction.apply(transaction.database.qos[name], settings)
    transaction.command.print(" Modified qos...", *(f"  {name}" for name in names))


def _modify_users(transaction: Transaction, words: list[str]) -> None:
    command, database = transaction.command, transaction.database
    conditions, settings = _parse(transaction, "user", words, AccountingUser, Association)
    names = conditions.users(database)
    if own_settings := {setting_name(AccountingUser, key) for key, _ in settings} - {None}:
        for_self = names == [command.user.name] and own_settings <= {"DefaultAccount", "DefaultWCKey"}
        if not (for_self or transaction.by_operator):
            transaction.deny()
        command.print(" Modified users...")
        if not names:
            transaction.fail(_NOTHING_MODIFIED)
        for name in names:
            transaction.apply(database.users[name], settings)
            account = database.users[name].default_account
            if "DefaultAccount" in own_settings and not any(
                key[:2] == (account, name) for key in database.associations
            ):
                transaction.fail(
                    f" Can't modify because these users aren't associated with new default account "
                    f"'{account}'...",
                    f"  U = {name} C = {transaction.cluster}",
                )
        command.print(*(f"  {name}" for name in names))
    if any(setting_name(Association, key) for key, _ in settings):
        command.print(" Modified user associations...")
        selected = [each for each in conditions.associations(database) if each.user in names]
        _modify_associations(transaction, selected if transaction.by_operator else [], settings)
        command.print(*transaction.describe(selected))


def _modify_accounts(transaction: Transaction, words: list[str]) -> None:
    command, database = transaction.command, transaction.database
    conditions, settings = _parse(transaction, "account", words, Account, Association)
    names = conditions.accounts(database)
    others = [(key, value) for key, value in settings if not setting_name(Account, key)]
    if len(others) < len(settings):
        if not transaction.by_operator:
            transaction.deny()
        command.print(" Modified accounts...", *(f"  {name}" for name in names))
        if not names:
            transaction.fail(_NOTHING_MODIFIED)
        for name in names:
            transaction.apply(database.accounts[name], settings)
    if not others:
        return
    command.print(" Modified account associations...")
    selected = [each for each in conditions.associations(database) if not each.user and each.account in names]
    selected = selected if transaction.by_operator else []
    for parent in (value.lower() for key, value in others if match_keyword(key, _PARENT)):
        for association in selected:
            new_parent = database.associations.get((parent, "", ""))
            if new_parent is None or association in database.lineage(new_parent):
                command.fail_not_modelled("modify account with a parent that is unknown or below the account")
            database.accounts[association.account].parent = parent
    _modify_associations(transaction, selected, others)
    for association in selected:
        parent = transaction.original.accounts[association.account].parent
        command.print(transaction.describe([association])[0] + (f" of {parent}" if parent else ""))
    command.print(*transaction.describe(_affected_descendants(transaction, selected)))


def _modify_cluster(transaction: Transaction, words: list[str]) -> None:
    command, root, template = transaction.command, transaction.database.root, Association("")
    conditions, settings = _parse(transaction, "cluster", words, Association)
    if not transaction.by_administrator:
        transaction.deny()
    transaction.apply(template, settings)
    command.print(" Setting", "  Default Limits:", *association_lines(template))
    selected = [root] if conditions.accepts("cluster", transaction.cluster) else []
    _modify_associations(transaction, selected, settings)
    command.print(" Modified cluster defaults for associations...")
    command.print(*transaction.describe([root, *_affected_descendants(transaction, selected)]))


def _modify_associations(transaction: Transaction, selected: list[Association], settings: Settings) -> None:
    database = transaction.database
    if not selected:
        transaction.fail(_NOTHING_MODIFIED)
    for association in selected:
        transaction.apply(association, settings)
    if broken := transaction.without_default_qos():
        transaction.command.log.error("")
        transaction.command.abort(
            " These associations don't have access to their default qos.",
            " Please give them access before they the default can be set to this.",
            *(
                f"  DefQOS = {database.default_qos(each):10} {line.strip()}"
                for each, line in zip(broken, transaction.describe(broken), strict=True)
            ),
            f" Error with request: {DEFAULT_QOS_ERROR}",
        )


def _affected_descendants(transaction: Transaction, changed: list[Association]) -> list[Association]:
    """Return the associations below the changed ones that now inherit other values."""

    def inherited(database: AccountingDatabase, association: Association) -> tuple[object, ...]:
        own = database.associations[association.key]
        accounts = [level.account for level in database.lineage(own)]
        return accounts, database.allowed_qos(own), database.default_qos(own), database.effective_limits(own)

    return [
        association
        for association in transaction.database.sorted_associations()
        if association not in changed
        and inherited(transaction.original, association) != inherited(transaction.database, association)
    ]


HANDLERS = {
    "qos": _modify_qos,
    "account": _modify_accounts,
    "user": _modify_users,
    "cluster": _modify_cluster,
}
