"""Reads and writes a project's accounting.cfg, which has the format of `sacctmgr dump`."""

import re
from collections.abc import Iterator

from workbench.project.accounting.database import ROOT_ACCOUNT, AccountingDatabase, Association, Limits
from workbench.project.accounting.settings import (
    InvalidSetting,
    Record,
    apply_setting,
    format_flags,
    format_limit,
    format_own_qos,
)
from workbench.util.problems import BadInput
from workbench.util.text import decode_text_file

ACCOUNTING_FILE = "accounting.cfg"
_LINE = re.compile(r"(QOS|Cluster|Parent|Account|User)\s*-\s*(.+)", re.IGNORECASE)
# A quoted value ends at the first matching quote before a colon, because sacctmgr escapes nothing.
_ITEM = re.compile(r"""\s*+(?:([A-Za-z]++[+-]?)\s*+=\s*+)?+(?:(['"])(.*?)\2|([^:'"]*+))\s*+(?::|$)""")
# sacctmgr dump writes these, but they do not affect the simulation.
_IGNORED_KEYS = ("classification", "flags", "id")


def read_accounting_file(data: bytes, file: str = ACCOUNTING_FILE) -> AccountingDatabase:
    """Parse a dump. Raises BadInput with the line of the first error.

    A QOS that an association uses is created if no line defines it, because a dump from Slurm 24.11 or
    earlier has no QOS lines.
    """
    database, parent = AccountingDatabase(), ROOT_ACCOUNT
    for number, line in enumerate(decode_text_file(data).split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            parent = _read_line(database, parent, line.strip())
        except InvalidSetting as error:
            fix = "Write the value as you would for `sacctmgr modify`."
            raise BadInput(str(error), file, number, fix) from None
        except BadInput as error:
            raise BadInput(error.problem.message, file, number, error.problem.fix) from None
    for association in database.associations.values():
        for name in sorted(
            {*(association.qos or ()), *association.qos_added, association.default_qos} - {""}
        ):
            database.add_qos(name)
    return database


def _read_line(database: AccountingDatabase, parent: str, line: str) -> str:
    """Add the record on a line to the database, and return the parent account for the next lines."""
    found = _LINE.fullmatch(line)
    items = list(_split_items(found[2])) if found else []
    if not found or not items or items[0][0]:
        fix = "Start it with QOS, Cluster, Parent, Account or User and a name, such as `Account - 'physics'`."
        raise BadInput("This is not a line of a `sacctmgr dump` file.", fix=fix)
    (_, name), *settings = items
    records: list[Record]
    match found[1].lower():
        case "parent":
            if name.lower() not in database.accounts:
                message = f"The account `{name[:80]}` is not defined before this line."
                raise BadInput(message, fix=f"Add the line `Account - '{name[:80]}'` above it.")
            return name.lower()
        case "qos":
            records = [database.add_qos(name)]
        case "cluster":
            records = [database.root]
        case "account":
            records = [database.add_account(name, parent), database.accounts[name.lower()]]
        case _:
            partition = next((value for key, value in settings if key.lower() == "partition"), "")
            settings = [(key, value) for key, value in settings if key.lower() != "partition"]
            records = [database.add_user(name, parent, partition), database.users[name]]
    for key, value in settings:
        applied = any(apply_setting(record, key, value) for record in records)
        if not applied and key.lower() not in _IGNORED_KEYS:
            message = f"`{(key or value)[:80]}` is not a setting of this kind of record."
            raise BadInput(message, fix="Use a KEY=VALUE setting that `sacctmgr add` accepts, or remove it.")
    return parent


def _split_items(text: str) -> Iterator[tuple[str, str]]:
    """Yield the key and the value of each item between colons. The key of a name is empty."""
    position = 0
    while position < len(text):
        found = _ITEM.match(text, position)
        if not found:
            raise BadInput("A quote on this line is not closed.", fix="Put quotes around the whole value.")
        if found[1] or found[3] or found[4]:
            yield found[1] or "", found[3] or (found[4] or "").rstrip()
        position = found.end()


def format_accounting_file(database: AccountingDatabase, cluster: str) -> str:
    """Return the text of an accounting.cfg from which `read_accounting_file` rebuilds the database."""
    lines = []
    for qos in database.qos.values():
        settings = {"Description": qos.description, "Flags": format_flags(qos.flags)}
        settings |= {"Priority": str(qos.priority or "")} | _limit_settings(qos.limits) | qos.other
        lines.append(_format_line("QOS", qos.name, settings))
    lines.append(_format_line("Cluster", cluster, _association_settings(database.root)))
    current_parent = ""
    for association in database.sorted_associations()[1:]:
        if association.user:
            user = database.users[association.user]
            kind, name, parent = "User", user.name, association.account
            settings = {"Partition": association.partition, "DefaultAccount": user.default_account}
            settings |= {"AdminLevel": "" if user.admin_level == "None" else user.admin_level} | user.other
        else:
            account = database.accounts[association.account]
            kind, name, parent = "Account", account.name, account.parent
            settings = {"Description": account.description, "Organization": account.organization}
        if parent != current_parent:
            lines.append(_format_line("Parent", current_parent := parent, {}))
        lines.append(_format_line(kind, name, settings | _association_settings(association)))
    return "\n".join([*lines, ""])


def _association_settings(association: Association) -> dict[str, str]:
    settings = {"Comment": association.comment, "DefaultQOS": association.default_qos}
    settings |= association.other | _limit_settings(association.limits)
    return settings | {"QOS": format_own_qos(association)}


def _limit_settings(limits: Limits) -> dict[str, str]:
    return {name: format_limit(limits, name) for name, _ in sorted(limits)}


def _format_line(kind: str, name: str, settings: dict[str, str]) -> str:
    items = (f"{key}={_quoted(value)}" for key, value in settings.items() if value)
    return ":".join([f"{kind} - {_quoted(name)}", *items])


def _quoted(text: str) -> str:
    quote = '"' if "'" in text else "'"
    return quote + " ".join(text.splitlines()) + quote
