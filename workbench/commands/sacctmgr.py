"""The sacctmgr command. It only lists the users, accounts and QOS of the scenario."""

from collections.abc import Callable

from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.command_line import Flag, FlagSet, abbreviates, full_keyword, parse_flag_specs
from workbench.project.settings import User
from workbench.util.text import split_commas

FLAGS = FlagSet(
    (
        Flag("associations", "s", help="Show users and accounts with their associations."),
        Flag("help", "h", help="List the options."),
        Flag("noheader", "n", help="Do not print a header."),
        Flag("parsable", "p", help="Print | after each value."),
        Flag("parsable2", "P", help="Print | between values."),
        Flag("readonly", "r", help="Allow no changes. The simulated sacctmgr is always read-only."),
        Flag("version", "V", help="Show the version."),
        *parse_flag_specs("immediate/i json=[X] oneliner/o quiet/Q verbose/v yaml=[X]"),
    ),
    "[OPTIONS...] show user|account|association|qos|cluster [KEY=VALUE...] [format=FIELDS]",
)
Record = dict[str, str]
# For each field: the length of its shortest abbreviation, its header and its width.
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
_ASSOCIATION_FORMAT = "cluster,account,user,partition,qos,defaultqos"


def _sorted_users(command: CommandInvocation) -> list[User]:
    return sorted(command.cluster.machines.users.by_name.values(), key=lambda user: user.name)


def _user_record(user: User) -> Record:
    admin = "Administrator" if user.uid == 0 else "None"
    return {"user": user.name, "defaultaccount": next(iter(user.accounts), ""), "adminlevel": admin}


def _association_records(command: CommandInvocation) -> list[Record]:
    cluster = command.controller.conf.get("ClusterName")
    return [
        _user_record(user)
        | {"cluster": cluster, "account": account, "partition": ""}
        | {"qos": ",".join(sorted(user.qos)), "defaultqos": next(iter(user.qos), "")}
        for user in _sorted_users(command)
        for account in user.accounts
    ]


def _account_records(command: CommandInvocation) -> list[Record]:
    return [
        {"account": name}
        for name in sorted({account for user in _sorted_users(command) for account in user.accounts})
    ]


def _qos_records(command: CommandInvocation) -> list[Record]:
    priorities = {name: 0 for user in _sorted_users(command) for name in user.qos}
    priorities |= command.cluster.qos_priorities
    return [{"name": name, "priority": str(priority)} for name, priority in priorities.items()]


# For each entity: the field that holds its name, its default format and the function that lists it.
ENTITIES: dict[str, tuple[str, str, Callable[[CommandInvocation], list[Record]]]] = {
    "users": (
        "user",
        "user,defaultaccount,adminlevel",
        lambda command: [_user_record(user) for user in _sorted_users(command)],
    ),
    "accounts": ("account", "account", _account_records),
    "associations": ("user", _ASSOCIATION_FORMAT, _association_records),
    "qos": ("name", "name,priority", _qos_records),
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
    name_field, columns, load_records = ENTITIES[name]
    with_associations = "associations" in flags or any(abbreviates(word, "withassoc", 5) for word in rest)
    if with_associations and name in ("users", "accounts"):
        columns, load_records = _ASSOCIATION_FORMAT, _association_records
    records = load_records(command)
    for word in rest:
        key, equals, value = word.partition("=")
        if abbreviates(key, "format", 1) and equals:
            columns = value
        elif word.lower() != "where" and not abbreviates(word, "withassoc", 5):
            field = (
                _full_field_name(key.removesuffix("s") if key.lower() != "qos" else key) if equals else "name"
            )
            records = _filter_records(
                command, records, name_field if field == "name" else field, value if equals else word
            )
    _print_table(command, flags, split_commas(columns), records)


def _full_field_name(word: str) -> str:
    return next(
        (name for name, (min_length, *_) in _FIELDS.items() if abbreviates(word, name, min_length)), word
    )


def _filter_records(command: CommandInvocation, records: list[Record], field: str, text: str) -> list[Record]:
    if records and field not in records[0]:
        command.fail_not_modelled(f"where {field}=")
    wanted = set(split_commas(text.lower()))
    return [record for record in records if not wanted.isdisjoint(record[field].lower().split(","))]


def _print_table(
    command: CommandInvocation, flags: dict[str, str], specs: list[str], records: list[Record]
) -> None:
    fields, headers, widths = [], [], []
    for word, _, size in (spec.partition("%") for spec in specs):
        field = _full_field_name(word)
        if field not in _FIELDS:
            command.not_modelled(f"field {word}", "The column is empty, as if the value were not set.")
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
    command.print(*("".join(map(_format_cell, row, widths)) for row in rows))


def _format_cell(text: str, width: int) -> str:
    text = text if len(text) <= abs(width) else f"{text[: abs(width) - 1]}+"
    return f"{text.rjust(width) if width > 0 else text.ljust(-width)} "
