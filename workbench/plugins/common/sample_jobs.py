"""Chooses the options and the user with which a generated job can start on a site's own configuration."""

import shlex
from collections.abc import Collection, Mapping
from typing import NamedTuple

from workbench.cluster.slurmctld.accounting.partition_access import listed_names
from workbench.cluster.slurmctld.memory_limits import configured_number
from workbench.plugins.kind import command_step
from workbench.project.accounting.database import NORMAL_QOS, ROOT_ACCOUNT, AccountingDatabase
from workbench.project.accounting.dump_file import ACCOUNTING_FILE, read_accounting_file
from workbench.project.settings import NodeConf, PartitionConf, SlurmConf
from workbench.slurm.states import PartitionState
from workbench.util.text import split_commas

_UNAVAILABLE_STATES = ("DOWN", "DRAIN", "FAIL", "FUTURE")
_MEMORY_MB = 1000


class SampleJob(NamedTuple):
    """Where a generated job runs, and who submits it."""

    options: str
    user: str  # This is empty for the default user.
    node: str  # A node of the partition that can run jobs.
    memory_mb: int

    def step(self, arguments: str) -> str:
        return command_step(f"sbatch {self.options} {arguments}", self.user)


def sample_job(
    conf: SlurmConf, files: Mapping[str, bytes], on_nodes: Collection[str] | None = None
) -> SampleJob:
    """Prefer a partition that can start a job on `on_nodes`, then an open one, and then the default."""
    usable = {
        node.name: node
        for node in conf.nodes
        if node.state.upper() not in _UNAVAILABLE_STATES and (on_nodes is None or node.name in on_nodes)
    }

    def usable_nodes(partition: PartitionConf) -> list[NodeConf]:
        return [usable[name] for name in partition.nodes if name in usable]

    def preference(partition: PartitionConf) -> tuple[bool, ...]:
        is_up = partition.state == PartitionState.UP and not partition.flag("ReqResv")
        has_nodes = len(usable_nodes(partition)) >= max(partition.min_nodes, 1)
        needs_account = any(listed_names(partition, key) for key in ("allowaccounts", "allowqos"))
        return is_up and has_nodes, not partition.flag("RootOnly"), not needs_account, partition.default

    partition = max(conf.partitions, key=preference, default=PartitionConf("", (), default=True))
    node = next(iter(usable_nodes(partition)), conf.nodes[0])
    limits = (configured_number(key, conf, partition) for key in ("MaxMemPerNode", "MaxMemPerCPU"))
    memory_mb = min(_MEMORY_MB, node.memory_mb, *filter(None, limits))
    options = [] if partition.default else [f"-p {shlex.quote(partition.name)}"]
    options += ["-t 1", f"--mem={memory_mb}"]
    if _enforced_records(conf, files):
        for option, key in (("-A", "allowaccounts"), ("-q", "allowqos")):
            options += [f"{option} {shlex.quote(name)}" for name in listed_names(partition, key)[:1]]
    return SampleJob(" ".join(options), "root" if partition.flag("RootOnly") else "", node.name, memory_mb)


def sample_user(conf: SlurmConf, files: Mapping[str, bytes]) -> dict[str, list[str]]:
    """Return the groups, accounts and QOS that alice needs to use the partitions, by their scenario key."""

    def allowed(key: str) -> list[str]:
        return [name for partition in conf.partitions for name in listed_names(partition, key)[:1]]

    groups = (partition.values.get("allowgroups", "ALL") for partition in conf.partitions)
    user = {"groups": [name for text in groups if text.upper() != "ALL" for name in split_commas(text)[:1]]}
    records = _enforced_records(conf, files)
    if records and records.default_account("alice") is None:
        account = next((name for name in records.accounts if name != ROOT_ACCOUNT), ROOT_ACCOUNT)
        user["accounts"] = [account, *allowed("allowaccounts")]
        if qos := [name for name in allowed("allowqos") if name in records.qos]:
            user["qos"] = [NORMAL_QOS, *qos]
    return {key: list(dict.fromkeys(names)) for key, names in user.items() if names}


def _enforced_records(conf: SlurmConf, files: Mapping[str, bytes]) -> AccountingDatabase | None:
    is_enforced = ACCOUNTING_FILE in files and conf.get("AccountingStorageEnforce")
    return read_accounting_file(files[ACCOUNTING_FILE]) if is_enforced else None
