"""The `sacctmgr show` subcommand."""

from collections.abc import Iterator, Mapping

from msgspec import Struct, field

from workbench.commands.invocation import CommandInvocation
from workbench.commands.output.accounting_table import print_table, split_width
from workbench.commands.sacctmgr import fields
from workbench.commands.sacctmgr.conditions import Conditions
from workbench.project.accounting.database import Association, Limits, Qos
from workbench.project.accounting.settings import format_flags, format_limit, format_own_qos, is_limit
from workbench.slurm.times import format_seconds
from workbench.util.text import split_commas

# For a QOS, these fields show the limit for each user.
_PER_USER_IN_QOS = {"MaxJobs": "MaxJobsPerUser", "MaxSubmitJobs": "MaxSubmitJobsPerUser"}


class _Row(Struct):
    values: dict[str, str]
    limits: Limits = field(default_factory=dict)

    def cell(self, name: str) -> str:
        return self.values.get(name) or (format_limit(self.limits, name) if is_limit(name) else "")


def show(command: CommandInvocation, flags: Mapping[str, str], entity: str, words: list[str]) -> None:
    conditions = Conditions(command, entity, words)
    if "associations" in flags:
        conditions.options.add("withassoc")
    specs = conditions.format or split_commas(fields.DEFAULT_FORMATS[entity])
    if entity in fields.ASSOCIATION_FORMATS:
        if "withassoc" in conditions.options:
            specs += [] if conditions.format else split_commas(fields.ASSOCIATION_FORMATS[entity])
        elif conditions.restricts_associations(entity):
            command.print(
                "You requested options that are only valid when querying with the withassoc option.",
                "Are you sure you want to continue? (You have 30 seconds to decide)",
                "(N/y): ",
                "error: Inappropriate ioctl for device",
                "Aborted",
            )
            return
    names, columns = [], []
    for word, width in map(split_width, specs):
        shown = fields.find_field(word) or command.abort(f"Unknown field '{word}'")
        if shown.name in fields.UNMODELLED_FIELDS:
            command.not_modelled(f"field {shown.name}", "The column is empty, as if the value were not set.")
        is_tree = shown.name == "Account" and "tree" in conditions.options
        names.append(_PER_USER_IN_QOS.get(shown.name, shown.name) if entity == "qos" else shown.name)
        columns.append((shown.heading, width or (-20 if is_tree else shown.width)))
    rows = _rows(command, conditions, entity)
    print_table(command, flags, columns, [[row.cell(name) for name in names] for row in rows])


def _rows(command: CommandInvocation, conditions: Conditions, entity: str) -> Iterator[_Row]:
    database = command.controller.accounting.database
    if entity == "qos":
        yield from (_qos_row(database.qos[name]) for name in conditions.qos(database))
        return
    by_owner: dict[str, list[_Row]] = {}
    for association in conditions.associations(database):
        owner = {"user": association.user, "account": association.account}.get(entity, "")
        if entity != "cluster" or association is database.root:
            by_owner.setdefault(owner, []).append(_association_row(command, conditions, association))
    if entity in ("association", "cluster"):
        yield from by_owner.get("", ())
        return
    for name in conditions.users(database) if entity == "user" else conditions.accounts(database):
        if entity == "user":
            user = database.users[name]
            own = {"User": name, "DefaultAccount": user.default_account, "AdminLevel": user.admin_level}
            own |= user.other
        else:
            account = database.accounts[name]
            own = {"Account": name, "Description": account.description, "Organization": account.organization}
        rows = by_owner.get(name) if "withassoc" in conditions.options else None
        yield from (_Row(row.values | own, row.limits) for row in rows or [_Row({})])


def _association_row(command: CommandInvocation, conditions: Conditions, association: Association) -> _Row:
    database = command.controller.accounting.database
    levels = list(database.lineage(association))
    indent = " " * (len(levels) - 1) if "tree" in conditions.options else ""
    values = {
        "Cluster": command.controller.conf.get("ClusterName"),
        "Account": indent + association.account,
        "User": association.user,
        "Partition": association.partition,
        "ParentName": "" if association.user else database.accounts[association.account].parent,
        "Comment": association.comment,
        "Fairshare": association.other.get("Fairshare") or "1",
    }
    if "wolimits" in conditions.options:
        return _Row(values)
    if "woplimits" in conditions.options:
        own = {"QOS": format_own_qos(association).replace("+", ""), "DefaultQOS": association.default_qos}
        return _Row(association.other | values | own, association.limits)
    values |= {
        "QOS": ",".join(sorted(database.allowed_qos(association))),
        "DefaultQOS": database.default_qos(association),
        "Priority": next(filter(None, (level.other.get("Priority") for level in levels)), ""),
    }
    return _Row(values, database.effective_limits(association))


def _qos_row(qos: Qos) -> _Row:
    grace_s = qos.other.get("GraceTime") or "0"
    values = qos.other | {
        "Name": qos.name,
        "Description": qos.description,
        "Priority": str(qos.priority),
        "Flags": format_flags(qos.flags),
        "GraceTime": format_seconds(int(grace_s)) if grace_s.isdecimal() else grace_s,
        "PreemptMode": qos.other.get("PreemptMode", "").lower() or "cluster",
        "UsageFactor": qos.other.get("UsageFactor") or "1",
    }
    for name in ("UsageFactor", "UsageThreshold", "LimitFactor"):
        if values.get(name, "").replace(".", "", 1).isdecimal():
            values[name] = f"{float(values[name]):.6f}"
    return _Row(values, qos.limits)
