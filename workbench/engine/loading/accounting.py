"""Builds the accounting state with which a run starts."""

from collections.abc import Mapping

from workbench.cluster.model.accounting import Accounting, uses_slurmdbd
from workbench.project.accounting.database import AccountingDatabase
from workbench.project.accounting.dump_file import ACCOUNTING_FILE, read_accounting_file
from workbench.project.scenario.scenario import CommandStep, Scenario
from workbench.project.settings import SlurmConf


class InitialAccounting:
    """The records of accounting.cfg and of a scenario. An invalid file raises BadInput."""

    def __init__(self, files: Mapping[str, bytes], scenario: Scenario, conf: SlurmConf | None) -> None:
        stored = files.get(ACCOUNTING_FILE)
        self._database = AccountingDatabase() if stored is None else read_accounting_file(stored)
        priorities = {name: qos.priority for name, qos in scenario.qos.items()}
        self._database.add_scenario_records(scenario.users, priorities)
        # A scenario that uses sacctmgr and defines no records expects to start with a new database.
        starts_empty = (
            conf is not None
            and uses_slurmdbd(conf)
            and not (priorities or any(user.accounts or user.qos for user in scenario.users))
            and any(
                isinstance(step, CommandStep) and step.run.startswith("sacctmgr ") for step in scenario.steps
            )
        )
        self._complete = stored is not None or starts_empty
        self._has_qos = bool(priorities)

    def new_state(self) -> Accounting:
        return Accounting(self._database, self._complete, self._has_qos)
