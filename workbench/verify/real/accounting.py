"""Prepares the commands that enter a project's accounts and QOS in the real cluster's database."""

from workbench.cluster.model.accounting import uses_slurmdbd
from workbench.engine.loading.plan import RunPlan, read_conf
from workbench.project.accounting.database import NORMAL_QOS, AccountingDatabase
from workbench.project.accounting.dump_file import ACCOUNTING_FILE, format_accounting_file
from workbench.project.accounting.settings import format_flags, format_limit
from workbench.verify.real.protocol import RUNTIME_FOLDER, AccountingSetup, FileEntry


def project_database(plan: RunPlan) -> AccountingDatabase | None:
    """Return the records that slurmdbd must have, or None if the project does not need slurmdbd."""
    conf, database = read_conf(plan.setup.files), plan.accounting.new_state().database
    has_records = database.has_accounts or database.qos != AccountingDatabase().qos
    return database if conf and (has_records or uses_slurmdbd(conf)) else None


def accounting_setup(database: AccountingDatabase, cluster: str) -> tuple[FileEntry, AccountingSetup]:
    """Return a dump file, and the sacctmgr commands that fill the database."""
    setup = AccountingSetup()
    for qos in database.qos.values():  # Older releases cannot load a QOS from a dump.
        if qos.name != NORMAL_QOS:
            setup.before_controller.append(["add", "qos", qos.name, f"Description={qos.description}"])
        settings = {"Flags": format_flags(qos.flags), "Priority": str(qos.priority or "")} | qos.other
        settings |= {name: format_limit(qos.limits, name) for name, _ in qos.limits}
        if words := [f"{key}={value}" for key, value in settings.items() if value]:
            setup.after_controller.append(["modify", "qos", qos.name, "set", *words])
    lines = format_accounting_file(database, cluster).splitlines(keepends=True)
    content = "".join(line for line in lines if not line.startswith("QOS")).encode()
    dump = FileEntry(f"{RUNTIME_FOLDER}/{ACCOUNTING_FILE}", "file", content, 0o644)
    if database.root.qos and database.root.qos != {NORMAL_QOS}:
        # When an older release loads this list, it drops the QOS that the cluster already had.
        names = ",".join(sorted(database.root.qos))
        setup.after_controller.append(["modify", "account", "root", "set", f"QOS={names}"])
    if database.has_accounts:
        setup.after_controller.append(["load", f"file={dump.path}"])
    return dump, setup
