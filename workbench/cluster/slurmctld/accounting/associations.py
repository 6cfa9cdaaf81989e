"""Chooses and validates the account and the QOS of a job."""

from msgspec.structs import replace

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld.accounting import notes
from workbench.cluster.slurmctld.controller import Controller
from workbench.project.accounting.database import NORMAL_QOS, AccountingDatabase, Association
from workbench.project.settings import User
from workbench.slurm.releases import Behaviour
from workbench.util.text import split_commas


def assign_account_and_qos(controller: Controller, request: JobRequest, user: User) -> None:
    """Fill in the account and the QOS of a submission whose partition is set, or raise SlurmError."""
    notes.report_unchecked_settings(controller, request)
    if not controller.accounting.is_active(controller.conf):
        request.account = request.account or next(iter(user.accounts), None)
        request.qos = request.qos or next(iter(user.qos), None)
        return
    association = _checked_association(controller, request, user, "_job_create")
    request.account = association.account if association else request.account
    request.qos = _checked_qos(controller, request, association, any_qos=False)


def updated_account(controller: Controller, job: Job, request: JobRequest) -> str | None:
    """Return a job's account after an update of its account or partition, or raise SlurmError.

    `request` is the job's request with the update applied.
    """
    if not controller.accounting.is_active(controller.conf):
        return request.account or None if _has_scenario_records(job.user) else job.request.account
    association = _checked_association(controller, request, job.user, "_retrieve_new_assoc")
    return association.account if association else job.request.account


def updated_qos(controller: Controller, job: Job, request: JobRequest, by_operator: bool) -> str | None:
    """Return a job's QOS after an update of its QOS, or raise SlurmError. An operator may set any QOS."""
    if not controller.accounting.is_active(controller.conf):
        return request.qos if _has_scenario_records(job.user) else job.request.qos
    association = find_association(controller, request, job.user)
    names = _checked_qos(controller, request, association, any_qos=by_operator)
    return names if controller.accounting.find_qos(names) else job.request.qos


def qos_name(controller: Controller, request: JobRequest, user: User) -> str | None:
    """Return the name of the QOS that is in effect for a request. Of a list, it has the highest priority."""
    if not controller.accounting.is_active(controller.conf):
        return request.qos if _has_scenario_records(user) else None
    return next((qos.name for qos in controller.accounting.find_qos(request.qos)), None)


def accepts_accounting_updates(controller: Controller, user: User) -> bool:
    """Without any accounting records, Slurm accepts a new account or QOS and then ignores it."""
    return controller.accounting.is_active(controller.conf) or _has_scenario_records(user)


def _has_scenario_records(user: User) -> bool:
    return bool(user.accounts or user.qos)


def find_association(controller: Controller, request: JobRequest, user: User) -> Association | None:
    partition = (request.partition or "").partition(",")[0]
    return controller.accounting.database.find_association(user.name, request.account, partition)


def is_missing(controller: Controller, request: JobRequest, user: User) -> bool:
    """Whether Slurm has no association for a request, not even that of the user's default account."""
    if not controller.accounting.is_active(controller.conf):
        return not _has_scenario_records(user)
    return find_association(controller, request, user) is None and (
        find_association(controller, replace(request, account=None), user) is None
    )


def _checked_association(
    controller: Controller, request: JobRequest, user: User, function: str
) -> Association | None:
    """Return the request's association. `function` is the name that Slurm's log gives the check."""
    database, partitions = controller.accounting.database, split_commas(request.partition)
    association = find_association(controller, request, user)
    if association is None and controller.accounting.enforces(controller.conf, "associations"):
        account = request.account or database.default_account(user.name) or "(null)"
        controller.log.info(
            f"{function}: invalid account or partition for user {user.uid}, account '{account}', "
            f"and partition '{partitions[0]}'"
        )
        raise SlurmError("ESLURM_INVALID_ACCOUNT")
    association = association or database.find_association(user.name, None, partitions[0])
    keys = [(association.account, user.name, name) for name in partitions] if association else []
    if len(keys) > 1 and any(key in database.associations for key in keys):
        raise SlurmError("ESLURM_PARTITION_ASSOC")
    return association


def _checked_qos(
    controller: Controller, request: JobRequest, association: Association | None, any_qos: bool
) -> str:
    """Return the requested QOS as it was typed, or the default QOS if none was requested."""
    database = controller.accounting.database
    enforced = controller.accounting.enforces(controller.conf, "qos")
    text = request.qos or _default_qos(database, association)
    is_list = "," in text and controller.release.has(Behaviour.QOS_CAN_BE_A_LIST)
    names = split_commas(text.lower()) if is_list else [text.lower()]
    for name in names:
        qos = database.qos.get(name)
        if qos is None:
            error = f"Invalid qos ({name})" if enforced or is_list else ""
        elif enforced and association and not any_qos and name not in database.allowed_qos(association):
            number = list(database.associations).index(association.key) + 1
            error = (
                f"This association {number}(account='{association.account}', user='{association.user}', "
                f"partition='{association.partition or '(null)'}') does not have access to qos {name}"
            )
        elif "RequiresReservation" in qos.flags and not request.reservation:
            error = f"qos {name} can only be used in a reservation"
        else:
            error = ""
        if error:
            controller.log.error(error)
            if enforced or not is_list:
                raise SlurmError("ESLURM_INVALID_QOS")
    if enforced and is_list and len(set(names)) < 2:
        controller.log.error(f"_get_qos_ptr_list: Invalid qos ({text}), it appears there is a trailing comma")
        raise SlurmError("ESLURM_INVALID_QOS")
    return text


def _default_qos(database: AccountingDatabase, association: Association | None) -> str:
    if association and (name := database.default_qos(association)):
        return name
    allowed = database.allowed_qos(association) if association else set()
    return allowed.pop() if len(allowed) == 1 else database.root.default_qos or NORMAL_QOS
