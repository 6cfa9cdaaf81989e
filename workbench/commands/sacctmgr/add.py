"""The `sacctmgr add` subcommand."""

from workbench.commands.sacctmgr.conditions import split_setting
from workbench.commands.sacctmgr.summary import association_lines, qos_lines
from workbench.commands.sacctmgr.transaction import DEFAULT_QOS_ERROR, Settings, Transaction
from workbench.project.accounting.database import ROOT_ACCOUNT, Account, AccountingUser, Association, Qos
from workbench.project.accounting.settings import Record, match_keyword, setting_name
from workbench.util.text import split_commas

_NOT_AN_OPERATOR = "Only admins/operators/coordinators can add accounts"
_NOTHING_ADDED = (
    " Nothing added.",
    " Make sure the accounts requested here have been added to the system/cluster. (sacctmgr add account...)",
)


def _parse(
    transaction: Transaction, words: list[str], list_keys: str, *kinds: type[Record]
) -> tuple[dict[str, list[str]], Settings]:
    """Return the lists of names by key, and the settings. A word without a key is in the list "name"."""
    lists: dict[str, list[str]] = {}
    settings: Settings = []
    for key, value in map(split_setting, words):
        if not key and value.lower() in ("set", "where"):
            continue
        if name := match_keyword(key, list_keys) if key else "name":
            names = split_commas(value if name == "partition" else value.lower())
            lists[name] = list(dict.fromkeys([*lists.get(name, ()), *names]))
        elif any(setting_name(kind, key) for kind in kinds):
            settings.append((key, value))
        elif Qos in kinds:
            transaction.fail(f" Unknown option: {key}={value}", " Use keyword 'where' to modify condition")
        else:
            transaction.command.abort(f" Unknown option: {key}={value}")
    for cluster in lists.get("cluster", ()):
        if cluster != transaction.cluster:
            transaction.command.abort(
                f" error: Cluster '{cluster}' has not been added yet, please contact your admin before "
                "adding accounts to it"
            )
    return lists, settings


def _add_qos(transaction: Transaction, words: list[str]) -> None:
    command, database = transaction.command, transaction.database
    lists, settings = _parse(transaction, words, "Names/1>name", Qos)
    template = Qos("")
    transaction.apply(template, settings)
    if not lists.get("name"):
        command.abort(" Need name of qos to add.")
    names = [name for name in lists["name"] if name not in database.qos]
    if not names:
        transaction.fail(" Nothing new added.")
    for name in names:
        description, priority = template.description or name, template.priority
        copies = set(template.flags), dict(template.limits), dict(template.other)
        database.qos[name] = Qos(name, description, priority, *copies)
    command.print(" Adding QOS(s)", *(f"  {name}" for name in names), " Settings")
    command.print(*qos_lines(database.qos[names[-1]]))
    if not transaction.by_administrator:
        command.abort(" Problem adding QOS: Access/permission denied")


def _add_accounts(transaction: Transaction, words: list[str]) -> None:
    command, database = transaction.command, transaction.database
    keys = "Names/1>name Accounts/1>name Acct/4>name Clusters/2>cluster Parent/2>parent"
    lists, settings = _parse(transaction, words, keys, Account, Association)
    given, template = Account("", ""), Association("")
    has_settings = bool(settings or lists.keys() - {"name"})
    transaction.apply(given, settings)
    settings = [(key, value) for key, value in settings if not setting_name(Account, key)]
    transaction.apply(template, settings)
    parent = next(iter(lists.get("parent", ())), "")
    if not lists.get("name"):
        command.abort(" Need name of account to add.")
    if not transaction.by_operator:
        command.abort(f" error: {_NOT_AN_OPERATOR}")
    if parent and parent not in database.accounts:
        command.abort(f" error: No parent account '{parent}' on cluster '{transaction.cluster}'")
    existing = [name for name in lists["name"] if name in database.accounts]
    skipped = [f"Already existing account {name} on cluster {transaction.cluster}" for name in existing]
    added = [
        database.add_account(name, parent or ROOT_ACCOUNT) for name in lists["name"] if name not in existing
    ]
    if not added:
        transaction.fail(*skipped)
    for association in added:
        transaction.apply(association, settings)
        account = database.accounts[association.account]
        account.description = given.description or account.description
        account.organization = given.organization or account.organization
    command.print(" Adding Account(s)", *(f"  {each.account}" for each in added), " Settings")
    command.print(f"  Description     = {given.description or 'Account Name'}")
    command.print(f"  Organization    = {given.organization or 'Parent/Account Name'}")
    command.print(" Associations =", *transaction.describe(added))
    if has_settings:
        command.print(" Settings", *association_lines(template, parent))
    command.print(*skipped)


def _add_users(transaction: Transaction, words: list[str]) -> None:
    command, database = transaction.command, transaction.database
    keys = """Names/1>name Users/1>name Accounts/3>account Acct/4>account Clusters/2>cluster
        Partitions/2>partition"""
    lists, settings = _parse(transaction, words, keys, AccountingUser, Association)
    given, template = AccountingUser("", admin_level=""), Association("")
    transaction.apply(given, settings)
    transaction.apply(template, settings)
    accounts = lists.get("account") or split_commas(given.default_account)
    if not lists.get("name"):
        command.abort(" Need name of user to add.")
    if not accounts:
        command.abort(" Need name of account or wckey to add.")
    problem = " error: Problem adding user associations:"
    if not transaction.by_operator:
        command.abort(f"{problem} Access/permission denied ({_NOT_AN_OPERATOR})")
    if given.default_account not in ("", *accounts):
        command.fail_not_modelled("add user with a default account that is not among its accounts")
    missing = [name for name in accounts if name not in database.accounts]
    skipped = [f" No account {name} on cluster {transaction.cluster}, skipping." for name in missing]
    added = [
        database.add_user(user, account, partition)
        for account in accounts
        for user in lists["name"]
        for partition in lists.get("partition") or [""]
        if account not in missing and (account, user, partition) not in database.associations
    ]
    if not added:
        transaction.fail(*(skipped or [" Request didn't affect anything"]), *_NOTHING_ADDED)
    new_users = [name for name in lists["name"] if name not in transaction.original.users]
    for association in added:
        transaction.apply(association, settings)
        user = database.users[association.user]
        user.default_account = given.default_account or user.default_account or association.account
    for name in new_users:
        transaction.apply(database.users[name], settings)
    if any(association in added for association in transaction.without_default_qos()):
        command.abort(f"{problem} {DEFAULT_QOS_ERROR} ({DEFAULT_QOS_ERROR})")
    if new_users:
        command.print(" Adding User(s)", *(f"  {name}" for name in new_users), " Settings")
        values = {"Default Account": given.default_account, "Admin Level": given.admin_level}
        command.print(*(f"  {label:15} = {value}" for label, value in values.items() if value))
    command.print(" Associations =", *transaction.describe(added), *skipped)
    if lines := association_lines(template):
        command.print(" Non Default Settings", *lines)


HANDLERS = {"qos": _add_qos, "account": _add_accounts, "user": _add_users}
