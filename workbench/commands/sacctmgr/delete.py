"""The `sacctmgr delete` subcommand."""

from workbench.cluster.slurmctld.accounting.associations import find_association
from workbench.commands.sacctmgr.conditions import Conditions
from workbench.commands.sacctmgr.transaction import Transaction
from workbench.project.accounting.database import ROOT_ACCOUNT, Association

_NOTHING_DELETED = " Nothing deleted"


def _parse(transaction: Transaction, entity: str, words: list[str], allowed: bool) -> Conditions:
    conditions = Conditions(transaction.command, entity, words)
    if not conditions.values:
        transaction.command.abort(" No conditions given to remove, not executing.")
    if not allowed:
        transaction.deny()
    return conditions


def _delete_qos(transaction: Transaction, words: list[str]) -> None:
    command, database = transaction.command, transaction.database
    names = _parse(transaction, "qos", words, transaction.by_administrator).qos(database)
    if not names:
        transaction.fail(f" {_NOTHING_DELETED}")
    if any(association.default_qos in names for association in database.associations.values()):
        command.fail_not_modelled("delete qos for the default QOS of an association")
    if any(
        qos.name in names and not job.finished
        for job in command.controller.jobs.values()
        for qos in command.controller.accounting.find_qos(job.request.qos)
    ):
        command.fail_not_modelled("delete qos for the QOS of an unfinished job")
    for name in names:
        del database.qos[name]
    for association in database.associations.values():
        association.qos = (association.qos or set()) - set(names) or None
        association.qos_added -= set(names)
        association.qos_removed -= set(names)
    command.print(" Deleting QOS(s)...", *(f"  {name}" for name in names))


def _delete_accounts(transaction: Transaction, words: list[str]) -> None:
    command, database = transaction.command, transaction.database
    conditions = _parse(transaction, "account", words, transaction.by_operator)
    names = conditions.accounts(database)
    if ROOT_ACCOUNT in names:
        command.abort(" You are not allowed to remove the root account.", " Use remove cluster instead.")
    if not names:
        transaction.fail(_NOTHING_DELETED)
    if conditions.restricts_associations("account"):
        command.fail_not_modelled("delete account with a condition on its associations")
    if any(account.parent in names and account.name not in names for account in database.accounts.values()):
        command.fail_not_modelled("delete account for an account that has sub-accounts")
    _delete_associations(
        transaction,
        [association for association in database.sorted_associations() if association.account in names],
        " Please either remove the accounts listed above from list and resubmit,",
        " or change these users' default accounts to remove the account(s).",
    )
    for name in names:
        del database.accounts[name]
    command.print(" Deleting accounts...", *(f"  {name}" for name in names))


def _delete_users(transaction: Transaction, words: list[str]) -> None:
    command, database = transaction.command, transaction.database
    conditions = _parse(transaction, "user", words, transaction.by_operator)
    names = conditions.users(database)
    selected = [association for association in conditions.associations(database) if association.user in names]
    only_associations = conditions.restricts_associations("user")
    if not (selected if only_associations else names):
        transaction.fail(_NOTHING_DELETED)
    _delete_associations(
        transaction,
        selected,
        " You must change the default account of these users or remove the users completely from the "
        "affected clusters to allow these changes.",
    )
    if only_associations:
        command.print(" Deleting user associations...", *transaction.describe(selected, account_width=10))
        names = sorted({each.user for each in selected} - {user for _, user, _ in database.associations})
    if names:
        heading = " Deleting users (No Associations)..." if only_associations else " Deleting users..."
        command.print(heading, *(f"  {name}" for name in names))
    for name in names:
        del database.users[name]


def _delete_associations(transaction: Transaction, selected: list[Association], *advice: str) -> None:
    """Delete associations, unless one is in use or is the default of a user who has others."""
    command, database = transaction.command, transaction.database
    if active := [
        f"  JobID = {job.id:<10} {transaction.describe([association], 10)[0].lstrip():43} Q = {job.qos}"
        for job in command.controller.jobs.values()
        if not job.finished
        and (association := find_association(command.controller, job.request, job.user))
        and association in selected
    ]:
        command.abort(" Error with request: Job(s) active, cancel job(s) before remove", *active)
    for association in selected:
        del database.associations[association.key]
    remaining = {(account, user) for account, user, _ in database.associations if user}
    remaining_users = {user for _, user in remaining}
    defaults = [
        each
        for each in selected
        if database.default_account(each.user) == each.account and (each.account, each.user) not in remaining
    ]
    if needed := [each for each in defaults if each.user in remaining_users]:
        command.abort(
            " Error with request: You can not remove the default account of a user",
            *(f"  C = {transaction.cluster:15} A = {each.account:10} U = {each.user:9}" for each in needed),
            *advice,
            " Changes Discarded",
        )
    for association in defaults:
        database.users[association.user].default_account = ""


HANDLERS = {"qos": _delete_qos, "account": _delete_accounts, "user": _delete_users}
