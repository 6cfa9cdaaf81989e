"""sacctmgr, read-only: the users, accounts and QOS of the scenario."""

from collections.abc import Callable

from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.command_line import Flag, FlagSet, abbreviates, full_keyword, parse_flag_specs
from workbench.project.settings import User
from workbench.util.text import split_commas

FLAGS = FlagSet(
    (
        Flag("associations", "s", help="Show users and accounts with their associations."),
        Flag("help", "h", help="Show the options."),
        Flag("noheader", "n", help="No header."),
        Flag("parsable", "p", help="End each value with |."),
        Flag("parsable2", "P", help="Put | between values."),
        Flag("readonly", "r", help="As it always is here."),
        Flag("version", "V", help="Show the version."),
        *parse_flag_specs("immediate/i json=[X] oneliner/o quiet/Q verbose/v yaml=[X]"),
    ),
    "[OPTIONS...] show user|account|association|qos|cluster [KEY=VALUE...] [format=FIELDS]",
)
Record = dict[str, str]
# Each field with the length of its shortest form, its header and its width.
_FIELDS = {
    "account": (2, "Account", 10),
    "adminlevel": (2, "Admin", 9),
    "cluster": (2, "Cluster", 10),
    "defaultaccount": (8, "Def Acct", 10),
    "defaultqos": (8, "Def QOS", 9),
    "name": (1, "Name", 10),
    "partition": (4, "Partition", 10),
    "priority": (3, "Priority", 10),
    "qos": (3, "QOS", 20),
    "user": (1, "User", 10),
}
_ASSOCIATION = "cluster,account,user,partition,qos,defaultqos"


def _users(command: CommandInvocation) -> list[User]:
    return sorted(command.cluster.machines.users.by_name.values(), key=lambda user: user.name)


def _user(user: User) -> Record:
    admin = "Administrator" if user.uid == 0 else "None"
    return {"user": user.name, "defaultaccount": next(iter(user.accounts), ""), "adminlevel": admin}


def _associations(command: CommandInvocation) -> list[Record]:
    cluster = command.controller.conf.get("ClusterName")
    return [
        _user(user)
        | {"cluster": cluster, "account": account, "partition": ""}
        | {"qos": ",".join(sorted(user.qos)), "defaultqos": next(iter(user.qos), "")}
        for user in _users(command)
        for account in user.accounts
    ]


def _accounts(command: CommandInvocation) -> list[Record]:
    return [
        {"account": name}
        for name in sorted({account for user in _users(command) for account in user.accounts})
    ]


def _qos(command: CommandInvocation) -> list[Record]:
    priorities = {name: 0 for user in _users(command) for name in user.qos}
    priorities |= command.cluster.qos_priorities
    return [{"name": name, "priority": str(priority)} for name, priority in priorities.items()]


# Each with the field that names one, its default format and its records.
ENTITIES: dict[str, tuple[str, str, Callable[[CommandInvocation], list[Record]]]] = {
    "users": (
        "user",
        "user,defaultaccount,adminlevel",
        lambda command: [_user(user) for user in _users(command)],
    ),
    "accounts": ("account", "account", _accounts),
    "associations": ("user", _ASSOCIATION, _associations),
    "qos": ("name", "name,priority", _qos),
    "clusters": (
        "cluster",
        "cluster",
        lambda command: [{"cluster": command.controller.conf.get("ClusterName")}],
    ),
}


def main(command: CommandInvocation) -> None:
    flags, words = FLAGS.parse(command)
    verb, entity, *rest = [*words, "", ""][: max(len(words), 2)]
    name = full_keyword(entity, ENTITIES, 3)
    if name is None or not (abbreviates(verb, "show", 3) or abbreviates(verb, "list", 3)):
        command.fail_not_modelled(" ".join(words[:2]) or "without a subcommand")
    naming, columns, find = ENTITIES[name]
    widened = "associations" in flags or any(abbreviates(word, "withassoc", 5) for word in rest)
    if widened and name in ("users", "accounts"):
        columns, find = _ASSOCIATION, _associations
    records = find(command)
    for word in rest:
        key, sign, value = word.partition("=")
        if abbreviates(key, "format", 1) and sign:
            columns = value
        elif word.lower() != "where" and not abbreviates(word, "withassoc", 5):
            field = _field(key.removesuffix("s") if key.lower() != "qos" else key) if sign else "name"
            records = _where(command, records, naming if field == "name" else field, value if sign else word)
    _print(command, flags, split_commas(columns), records)


def _field(word: str) -> str:
    return next((name for name, (shortest, *_) in _FIELDS.items() if abbreviates(word, name, shortest)), word)


def _where(command: CommandInvocation, records: list[Record], field: str, text: str) -> list[Record]:
    if records and field not in records[0]:
        command.fail_not_modelled(f"where {field}=")
    wanted = set(split_commas(text.lower()))
    return [record for record in records if not wanted.isdisjoint(record[field].lower().split(","))]


def _print(
    command: CommandInvocation, flags: dict[str, str], specs: list[str], records: list[Record]
) -> None:
    fields, headers, widths = [], [], []
    for word, _, size in (spec.partition("%") for spec in specs):
        field = _field(word)
        if field not in _FIELDS:
            command.not_modelled(f"field {word}", "it is empty here, as for a limit that is not set")
        _, header, width = _FIELDS.get(field, (0, word, 10))
        fields.append(field)
        headers.append(header)
        widths.append(int(size) if size.removeprefix("-").isdecimal() and len(size) < 5 else width)
    rows = [headers] * ("noheader" not in flags) + [
        [record.get(field, "") for field in fields] for record in records
    ]
    if "parsable" in flags or "parsable2" in flags:
        command.print(*("|".join(row) + "|" * ("parsable2" not in flags) for row in rows))
        return
    if "noheader" not in flags:
        rows.insert(1, ["-" * abs(width) for width in widths])
    command.print(*("".join(map(_cell, row, widths)) for row in rows))


def _cell(text: str, width: int) -> str:
    text = text if len(text) <= abs(width) else f"{text[: abs(width) - 1]}+"
    return f"{text.rjust(width) if width > 0 else text.ljust(-width)} "
