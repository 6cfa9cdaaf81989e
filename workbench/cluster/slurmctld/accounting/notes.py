"""Reports the accounting settings that affect a job on a real cluster, but not in the simulation."""

from collections.abc import Iterable

from workbench.cluster.model.accounting import enforced_checks
from workbench.cluster.model.node import Partition
from workbench.cluster.model.request import JobRequest
from workbench.cluster.slurmctld.accounting.tres import is_counted
from workbench.cluster.slurmctld.controller import Controller
from workbench.project.accounting.database import Limits, Qos
from workbench.util.text import split_commas

_PARTITION_KEYS = {"allowqos": "AllowQos", "denyqos": "DenyQos", "qos": "QOS"}
_USAGE_LIMITS = (
    "GrpWall", "GrpTRESMins", "GrpTRESRunMins", "MaxTRESRunMinsPerUser", "MaxTRESRunMinsPerAccount",
)  # fmt: skip
_UNMODELLED_FLAGS = {
    "EnforceUsageThreshold": "A job starts even if its fair share is below the threshold.",
    "Relative": "The limits are applied as counts, not as percentages.",
    "UsageFactorSafe": "The usage factor does not change the time that counts against a limit.",
}


def report_once(controller: Controller, message: str, fix: str = "") -> None:
    if message not in controller.accounting.reported:
        controller.accounting.reported.add(message)
        controller.report_not_modelled(message, fix)


def report_unchecked_settings(controller: Controller, request: JobRequest) -> None:
    """Report the settings of slurm.conf that are not applied to a submission."""
    accounting, conf = controller.accounting, controller.conf
    active = accounting.is_active(conf)
    fix = "Copy the output of `sacctmgr dump` to accounting.cfg, or list accounts in the scenario's `users`."
    if "associations" in enforced_checks(conf) and not active:
        message = (
            f"`AccountingStorageEnforce={conf.get('AccountingStorageEnforce')}` is not applied, because the "
            "project defines no account. Slurm may reject or hold jobs that run here."
        )
        report_once(controller, message, fix)
    if accounting.enforces(conf, "wckeys"):
        report_once(controller, "Wckeys are not simulated. Slurm may reject a job for its wckey.")
    for partition in filter(None, map(controller.partitions.get, split_commas(request.partition))):
        for key, spelling in _PARTITION_KEYS.items():
            text = partition.conf.values.get(key, "")
            setting = f"`{spelling}={text}` of partition `{partition.name}`"
            if text.lower() in ("", "all"):
                continue
            if not active:
                message = f"{setting} is not applied, because the project has no accounting database."
                report_once(controller, message, fix)
            elif not accounting.database.qos.keys() >= set(split_commas(text.lower())):
                message = (
                    f"{setting} names a QOS that the project does not define, so that QOS has no limits "
                    "here. If the real database does not have it either, slurmctld may not start."
                )
                report_once(controller, message, "Define it in accounting.cfg or in the scenario's `qos`.")


def report_heterogeneous_job(controller: Controller) -> None:
    if controller.accounting.enforces(controller.conf, "limits"):
        message = (
            "The accounting limits are applied to each component of a heterogeneous job separately. Slurm "
            "also applies them to the sum, so it may reject or hold a job that runs here."
        )
        report_once(controller, message)


def report_unchecked_limits(
    controller: Controller, partition: Partition, qos_list: Iterable[Qos], limits: Limits
) -> None:
    """Report what is not simulated among `limits`, which apply to a job, and in the job's QOS."""
    for name, tres in limits:
        if name in _USAGE_LIMITS:
            message = (
                f"The limit {name} is checked only at submission, because usage over time is not simulated. "
                "Slurm may keep a job pending that starts here."
            )
            report_once(controller, message)
        if not is_counted(tres):
            report_once(controller, f"Limits on `{tres}` are not simulated. Slurm may reject or hold a job.")
        if tres == "billing" and "tresbillingweights" in partition.conf.values:
            message = "TRESBillingWeights is not simulated, so a limit on `billing` counts a job's CPUs."
            report_once(controller, message)
    for qos in qos_list:
        for flag in sorted(qos.flags & _UNMODELLED_FLAGS.keys()):
            message = f"The flag {flag} of QOS `{qos.name}` is not simulated. {_UNMODELLED_FLAGS[flag]}"
            report_once(controller, message)
        if qos.other.get("LimitFactor"):
            message = f"The LimitFactor of QOS `{qos.name}` is not simulated, so no limit is scaled."
            report_once(controller, message)
