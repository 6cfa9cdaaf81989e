"""The lists of the accounts, QOS and groups that may use a partition, and the QOS that a partition names."""

from msgspec.structs import replace

from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld.controller import Controller
from workbench.project.accounting.database import Qos
from workbench.project.conf.slurm_conf import SLURM_CONF_FILE
from workbench.project.settings import ConfigRejected, PartitionConf, SlurmConf, User
from workbench.slurm.constants import INFINITE
from workbench.slurm.releases import Behaviour
from workbench.util.text import split_commas

_QOS_KEYS = {"allowqos": "AllowQOS", "denyqos": "DenyQOS", "qos": "qos"}
_LIMITS_LIFTED_BY_FLAGS = (
    ("PartitionTimeLimit", "max_minutes", INFINITE),
    ("PartitionMaxNodes", "max_nodes", INFINITE),
    ("PartitionMinNodes", "min_nodes", 0),
)


def listed_names(conf: PartitionConf, key: str) -> list[str]:
    """Return the names in one of a partition's accounting settings. The value ALL stands for no list."""
    text = conf.values.get(key, "").lower()
    return [] if text == "all" and key.startswith("allow") else split_commas(text)


def restriction_error(
    controller: Controller, partition: Partition, request: JobRequest, user: User
) -> str | None:
    """Return the name of the error for a request that ReqResv, RootOnly or DisableRootJobs excludes."""
    conf = partition.conf
    if conf.flag("ReqResv") and not request.reservation:
        return "ESLURM_ACCESS_DENIED"
    if conf.flag("RootOnly") and not controller.is_operator(user):
        return "ESLURM_ACCESS_DENIED"
    if conf.flag("DisableRootJobs") and user.uid == 0:
        return "ESLURM_USER_ID_MISSING"
    if allows_group(partition, user) or controller.release.has(Behaviour.ALLOW_GROUPS_LEAVES_JOB_PENDING):
        return None
    return "ESLURM_JOB_MISSING_REQUIRED_PARTITION_GROUP"


def access_error(controller: Controller, partition: Partition, request: JobRequest, user: User) -> str | None:
    """Return the name of the error with which EnforcePartLimits rejects a job that the lists exclude."""
    qos_list = controller.accounting.find_qos(request.qos) or (None,)
    if any(qos_denial(controller, partition, qos) for qos in qos_list):
        return "ESLURM_INVALID_QOS"
    if not allows_group(partition, user):
        return "ESLURM_JOB_MISSING_REQUIRED_PARTITION_GROUP"
    return None if allows_account(controller, partition, request.account) else "ESLURM_INVALID_ACCOUNT"


def with_qos_exemptions(controller: Controller, partition: Partition, request: JobRequest) -> Partition:
    """Return the partition without the limits that the job's QOS lifts, as with PartitionTimeLimit."""
    if not (found := controller.accounting.find_qos(request.qos)):
        return partition
    flags = found[0].flags
    lifted = {field: value for flag, field, value in _LIMITS_LIFTED_BY_FLAGS if flag in flags}
    return Partition(replace(partition.conf, **lifted), partition.mask) if lifted else partition


def allows_group(partition: Partition, user: User) -> bool:
    groups = partition.conf.values.get("allowgroups", "ALL")
    return (
        user.uid == 0
        or groups.upper() == "ALL"
        or not {user.name, *user.groups}.isdisjoint(groups.split(","))
    )


def allows_account(controller: Controller, partition: Partition, account: str | None) -> bool:
    """Whether the partition's lists allow an account. A listed account stands for its sub-accounts too."""
    if not controller.accounting.is_active(controller.conf):
        return True
    allowed, denied = (listed_names(partition.conf, key) for key in ("allowaccounts", "denyaccounts"))
    if not (allowed or denied):
        return True
    if not controller.release.has(Behaviour.ACCOUNT_LISTS_INCLUDE_SUB_ACCOUNTS):
        accounts = {account or ""}
    elif controller.accounting.enforces(controller.conf, "associations"):
        database = controller.accounting.database
        association = database.associations.get((account or "", "", ""))
        accounts = {level.account for level in database.lineage(association)} if association else set()
    else:
        return True
    return not accounts.isdisjoint(allowed) if allowed else accounts.isdisjoint(denied)


def account_denial(partition: Partition, account: str | None) -> str:
    """Return the explanation that Slurm 22.05 gives when the partition's lists exclude an account."""
    conf, refusal = partition.conf, "Job's account not permitted to use this partition"
    if not listed_names(conf, "allowaccounts"):
        return f"{refusal} ({conf.name} denies {conf.values['denyaccounts']} including {account})"
    rule = f"{conf.name} allows {conf.values['allowaccounts']}"
    if not account:
        return f"Job's account not known, so it can't use this partition ({rule})"
    return f"{refusal} ({rule} not {account})"


def qos_denial(controller: Controller, partition: Partition, qos: Qos | None) -> str:
    """Return Slurm's explanation if the partition's lists exclude a QOS, or else an empty string."""
    if not controller.accounting.is_active(controller.conf):
        return ""
    conf, refusal = partition.conf, "Job's QOS not permitted to use this partition"
    if allowed := listed_names(conf, "allowqos"):
        rule = f"{conf.name} allows {conf.values['allowqos']}"
        if qos is None:
            return f"Job's QOS not known, so it can't use this partition ({rule})"
        return "" if qos.name in allowed else f"{refusal} ({rule} not {qos.name})"
    if qos and qos.name in listed_names(conf, "denyqos"):
        return f"{refusal} ({conf.name} denies {conf.values['denyqos']} including {qos.name})"
    return ""


def unknown_qos(controller: Controller, conf: PartitionConf) -> list[tuple[str, str]]:
    """Return the key and the name of each QOS that a partition names and the database does not have."""
    known = controller.accounting.database.qos
    return [(key, name) for key in _QOS_KEYS for name in listed_names(conf, key) if name not in known]


def check_configuration(controller: Controller, conf: SlurmConf) -> None:
    """Raise ConfigRejected if a partition names a QOS that the complete database does not have."""
    for partition in conf.partitions if controller.accounting.complete else ():
        for key, name in unknown_qos(controller, partition):
            if _is_ignored(controller, key):
                controller.log.error(f"Ignoring invalid Allow/DenyQOS value: {name}")
                continue
            fatal = (
                f"Partition {partition.name} has an invalid {_QOS_KEYS[key]} ({partition.values[key]}), "
                "please check your configuration"
            )
            errors = [] if key == "qos" else [("error", f"Invalid Allow/DenyQOS value: {name}")]
            raise ConfigRejected(
                f"Partition `{partition.name}` names the QOS `{name}`, which the accounting database does "
                "not have, so slurmctld does not start.",
                SLURM_CONF_FILE,
                fix="Correct the name, or define the QOS in accounting.cfg.",
            ).with_log(*errors, ("fatal", fatal))


def check_partition_update(controller: Controller, old: PartitionConf, new: PartitionConf) -> None:
    """Raise SlurmError if `scontrol update` gives a partition a QOS that does not exist."""
    added = set(unknown_qos(controller, new)) - set(unknown_qos(controller, old))
    if not all(_is_ignored(controller, key) for key, _name in added):
        raise SlurmError("ESLURM_INVALID_QOS")


def _is_ignored(controller: Controller, key: str) -> bool:
    """Whether slurmctld goes on if the partition setting `key` names a QOS that does not exist."""
    return key != "qos" and not controller.release.has(Behaviour.UNKNOWN_QOS_IN_LIST_IS_FATAL)
