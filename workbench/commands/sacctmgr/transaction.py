"""A change to the accounting database, which takes effect only if the whole command succeeds."""

from collections.abc import Iterable
from copy import deepcopy
from typing import NoReturn

from workbench.cluster.slurmctld.accounting.submit_limits import refresh_time_limit
from workbench.commands.invocation import CommandExit, CommandInvocation
from workbench.project.accounting.database import Association, Qos
from workbench.project.accounting.settings import (
    QOS_FLAGS,
    STANDARD_TRES,
    InvalidSetting,
    Record,
    apply_setting,
    setting_name,
)
from workbench.util.text import split_commas

Settings = list[tuple[str, str]]
DEFAULT_QOS_ERROR = (
    "This request would make it so some associations would not have access to their default qos."
)
_NAMES_IN_ERRORS = {"MaxJobsPerUser": "MaxJobsPU", "MaxSubmitJobsPerUser": "MaxSubmitJobsPU"}


class Transaction:
    """A copy of the database that one sacctmgr command changes."""

    def __init__(self, command: CommandInvocation) -> None:
        self.command = command
        self.cluster = command.controller.conf.get("ClusterName")
        self.original = command.controller.accounting.database
        self.database = deepcopy(self.original)

    @property
    def by_operator(self) -> bool:
        """Whether the caller may change accounts and users."""
        user = self.original.users.get(self.command.user.name)
        if not self.command.by_operator and user and user.other.get("Coordinator"):
            self.command.not_modelled("by a coordinator", "It is treated as a command of an ordinary user.")
        return self.command.by_operator

    @property
    def by_administrator(self) -> bool:
        """Whether the caller may also change a QOS or the cluster."""
        return self.command.controller.is_administrator(self.command.user)

    def deny(self) -> NoReturn:
        self.command.log.error("Your user doesn't have privilege to perform this action")
        self.command.abort(" Error with request: Access/permission denied")

    def fail(self, *lines: str) -> NoReturn:
        """Print lines to standard output, where sacctmgr prints many of its errors, and exit."""
        self.command.print(*lines)
        raise CommandExit(1)

    def apply(self, record: Record, settings: Settings) -> None:
        """Apply those of the settings that this kind of record has."""
        for key, value in settings:
            name = setting_name(type(record), key)
            if name in ("QOS", "DefaultQOS"):
                self._check_qos_names(name, value)
            try:
                apply_setting(record, key, value.lower())
            except InvalidSetting as error:
                self._report_invalid(error, f"{key}={value}")
        if isinstance(record, Association | Qos):
            self._check_tres(record)

    def _check_qos_names(self, setting: str, text: str) -> None:
        for name in (item.lstrip("+-") for item in split_commas(text.lower()) if item != "-1"):
            if name not in self.database.qos:
                if setting == "QOS":
                    valid = ",".join(self.database.qos)
                    self.command.log.error(f"You gave a bad qos '{name}'. Valid QOS's are {valid}")
                kind = "qos" if setting == "QOS" else "default qos"
                self.command.abort(f"You gave a bad {kind} '{name}'.  Use 'list qos' to get complete list.")

    def _check_tres(self, record: Association | Qos) -> None:
        """Reject a limit on a TRES that the cluster does not track and that no stored limit uses."""
        stored: list[Association | Qos] = [*self.original.qos.values(), *self.original.associations.values()]
        known = {"", *STANDARD_TRES, *self.command.controller.conf.options("AccountingStorageTRES")}
        for _, tres in record.limits:
            if tres not in known and not any(tres == key[1] for each in stored for key in each.limits):
                self.command.fail(f"slurmdb_format_tres_str: no TRES known by type {tres}")

    def _report_invalid(self, error: InvalidSetting, word: str) -> None:
        if error.name == "Flags":
            valid = ",".join(flag for flag in QOS_FLAGS if flag != "PartQOS")
            self.fail(
                " Unknown QOS flag used in:", f"  '{error.value}'", " Valid QOS flags are", f"  '{valid}'"
            )
        if "Wall" in error.name:
            self.command.abort(f" Bad {error.name[:7]} time format: {word}")
        if "TRES" in error.name or error.name == "AdminLevel":
            self.command.fail_not_modelled(word)
        # sacctmgr ignores an invalid number, and continues.
        name = _NAMES_IN_ERRORS.get(error.name, error.name)
        self.command.log.error(f"Invalid value for {name} ({error.value})")

    def without_default_qos(self) -> list[Association]:
        """Return the user associations that this change leaves without access to their default QOS."""
        return [
            association
            for association in self.database.sorted_associations()
            if association.user
            and (name := self.database.default_qos(association))
            and name not in self.database.allowed_qos(association)
        ]

    def describe(self, associations: Iterable[Association], account_width: int = 20) -> list[str]:
        """Return the lines with which sacctmgr lists associations."""
        lines = []
        for each in associations:
            line = f"  C = {self.cluster:10} A = {each.account:{account_width}}"
            line += f" U = {each.user:9}" if each.user else ""
            lines.append(line + f" P = {each.partition}" if each.partition else line.rstrip())
        return lines

    def finish(self, immediate: bool) -> None:
        """Commit the change. Without `-i`, sacctmgr asks first, and a simulated command has no terminal."""
        if immediate:
            controller = self.command.controller
            controller.accounting.commit(self.database)
            for job in controller.queue.jobs:
                refresh_time_limit(controller, job)
            controller.queue.request_pass()
            return
        self.command.print(
            "Would you like to commit changes? (You have 30 seconds to decide)",
            "(N/y): ",
            "error: Inappropriate ioctl for device",
            " Changes Discarded",
        )
        consequence = "The change is discarded, as it is in Slurm without a terminal. Add -i to commit it."
        self.command.not_modelled("asking for confirmation", consequence)
