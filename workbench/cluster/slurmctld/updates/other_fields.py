"""The steps of a job update for the fields that do not affect the job's size, nodes or times."""

from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld.updates.context import JobUpdate


def change_mcs_label(update: JobUpdate) -> None:
    if not update.given("mcs_label"):
        return
    update.require_pending()
    if update.controller.conf.get("MCSPlugin", "mcs/none") != "mcs/none":
        update.controller.report_not_modelled(
            "The checks of the MCS plugin are not simulated. The job's `mcs_label` is changed, although "
            "Slurm may reject the update."
        )
        update.store("mcs_label")


def change_comments(update: JobUpdate) -> None:
    if update.given("admin_comment"):  # Even a script cannot set it in the update of an ordinary user.
        update.require_operator()
    for field in filter(update.given, ("admin_comment", "comment", "extra")):
        update.job.request.set(field, update.change.text(field))  # These keep an empty text.


def change_requeue_and_delay_boot(update: JobUpdate) -> None:
    update.store("delay_boot")
    if update.change.requeue is not None:
        update.job.request.requeue = min(update.change.requeue, 1)


def reject_federation_fields(update: JobUpdate) -> None:
    if update.given("clusters") or update.given("cluster_features"):
        raise SlurmError(-1)


def change_name_and_paths(update: JobUpdate) -> None:
    if update.change.name is not None:
        update.job.request.name = update.change.name
    update.store_if_pending(*filter(update.differs, ("work_dir", "std_err", "std_in", "std_out", "wckey")))


def change_reboot_and_network(update: JobUpdate) -> None:
    if update.given("reboot") and not update.by_operator:
        update.deferred_error = "ESLURM_ACCESS_DENIED"
    elif update.given("reboot"):
        update.require_pending()
        update.job.request.set(
            "reboot", (update.change.number("reboot") or 0) & 0xFF
        )  # Slurm keeps one byte.
    if update.change.network == "none":
        update.job.request.network = None
    else:
        update.store("network")


def change_mail(update: JobUpdate) -> None:
    update.store("mail_type", "mail_user")
