"""Tools that print the host's name, its users and its groups."""

import re

from workbench.host.shell.context import ShellContext
from workbench.host.shell.syntax import NeedsRealShell
from workbench.host.shell.tools.options import parse_options
from workbench.host.text import encode

_UNUSUAL_NUMBER = re.compile(r"[\s+0]+[0-9]+")  # The real tools read `+7` and `007` as ids.


def hostname(context: ShellContext, args: list[str]) -> int:
    options, operands = parse_options(args, "sf", {"short": "s", "fqdn": "f", "long": "f"})
    if operands:
        raise NeedsRealShell
    host = context.process.host
    return context.print(host.partition(".")[0] if "s" in options else host)


def uname(context: ShellContext, args: list[str]) -> int:
    options, operands = parse_options(args, "snm")
    if operands:
        raise NeedsRealShell
    options = options or {"s": ""}
    fields = {"s": "Linux", "n": context.process.host, "m": "x86_64"}
    return context.print(" ".join(value for letter, value in fields.items() if letter in options))


def whoami(context: ShellContext, args: list[str]) -> int:
    if args:
        raise NeedsRealShell
    return context.print(context.process.user.name)


def id_command(context: ShellContext, args: list[str]) -> int:
    long = {"user": "u", "group": "g", "groups": "G", "name": "n", "real": "r"}
    options, names = parse_options(args, "ugGnr", long)
    if any(map(_UNUSUAL_NUMBER.fullmatch, names)):
        raise NeedsRealShell
    if len(names) > 1 or len(options.keys() & {"u", "g", "G"}) != bool(options):
        raise NeedsRealShell
    user = context.machines.find_user(names[0]) if names else context.process.user
    if user is None:
        return context.print_error(
            f"id: '{names[0]}': no such user" + ": No such file or directory" * (not names[0])
        )
    member_of = list(context.machines.users.groups_of(user).items())
    choices = {"u": [(user.name, user.uid)], "g": member_of[:1], "G": member_of}
    for letter, pairs in choices.items():
        if letter in options:
            return context.print(" ".join(name if "n" in options else str(number) for name, number in pairs))
    uid, gid, gids = (",".join(f"{number}({name})" for name, number in pairs) for pairs in choices.values())
    return context.print(f"uid={uid} gid={gid} groups={gids}")


def groups(context: ShellContext, args: list[str]) -> int:
    args = parse_options(args, "")[1]
    if len(args) > 1:
        raise NeedsRealShell
    user = context.machines.find_user(args[0]) if args else context.process.user
    if user is None or (args and args[0] != user.name):  # Unlike id, groups does not accept a uid.
        return context.print_error(f"groups: '{args[0]}': no such user")
    names = " ".join(context.machines.users.groups_of(user))
    return context.print(f"{args[0]} : {names}" if args else names)


def getent(context: ShellContext, args: list[str]) -> int:
    users = context.machines.users
    database, *keys = args or [""]
    if any(key.startswith("-") or _UNUSUAL_NUMBER.fullmatch(key) for key in keys):
        raise NeedsRealShell
    if database == "passwd":
        lines = [user and users.passwd_line(user) for user in map(users.find, keys)] or [users.passwd_file()]
    elif database == "group":
        lines = [name and users.group_line(name) for name in map(users.find_group, keys)] or [
            users.group_file()
        ]
    else:
        raise NeedsRealShell
    context.out(encode("".join(line or "" for line in lines)))
    return 0 if all(lines) else 2
