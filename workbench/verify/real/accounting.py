"""Prepares the commands that enter a project's accounts and QOS in the real cluster's database."""

from workbench.engine.loading.plan import RunPlan, read_conf
from workbench.project.accounting.database import NORMAL_QOS, AccountingDatabase
from workbench.project.accounting.dump_file import (
    ACCOUNTING_FILE,
    format_accounting_file,
    read_accounting_file,
)
from workbench.project.accounting.settings import format_flags, format_limit
from workbench.verify.real.protocol import RUNTIME_FOLDER, FileEntry


def project_database(plan: RunPlan) -> AccountingDatabase | None:
    """Return the records that slurmdbd must have, or None if the project does not need slurmdbd."""
    conf = read_conf(plan.setup.files)
    database = read_accounting_file(plan.setup.files.get(ACCOUNTING_FILE, b""))
    database.add_scenario_records(plan.scenario.users, plan.qos_priorities)
    has_records = database.has_accounts or database.qos != AccountingDatabase().qos
    return database if conf and (has_records or "slurmdbd" in conf.get("AccountingStorageType")) else None


def loading_commands(database: AccountingDatabase, cluster: str) -> tuple[FileEntry, list[list[str]]]:
    """Return a dump file, and the arguments of the sacctmgr commands that fill the database."""
    commands = []
    for qos in database.qos.values():  # Older releases cannot load a QOS from a dump.
        settings = {"Flags": format_flags(qos.flags), "Priority": str(qos.priority or "")} | qos.other
        settings |= {name: format_limit(qos.limits, name) for name, _ in qos.limits}
        words = [f"{key}={value}" for key, value in settings.items() if value]
        if qos.name != NORMAL_QOS:
            commands.append(["add", "qos", qos.name, f"Description={qos.description}", *words])
        elif words:
            commands.append(["modify", "qos", qos.name, "set", *words])
    lines = format_accounting_file(database, cluster).splitlines(keepends=True)
    content = "".join(line for line in lines if not line.startswith("QOS")).encode()
    dump = FileEntry(f"{RUNTIME_FOLDER}/{ACCOUNTING_FILE}", "file", content, 0o644)
    return dump, [*commands, ["load", f"file={dump.path}"]] if database.has_accounts else commands
