"""Finds the keys of slurm.conf with which the slurmctld of a given release does not start."""

from collections.abc import Mapping

from workbench.project.conf import conf_keys
from workbench.project.conf.slurm_conf import SLURM_CONF_FILE
from workbench.project.conf.syntax import ConfFile, ConfPair
from workbench.project.settings import ConfigRejected
from workbench.slurm.releases import Release
from workbench.slurm.releases.names import availability

_TABLE = "slurm.conf"
_FAST_SCHEDULE = "The FastSchedule option has been removed. "
# Slurm still recognizes these keys, but only to exit with an explanation.
_FATAL_MESSAGES = {
    "accountingstorageloc": "The AccountingStorageLoc option has been removed. It is safe to remove from "
    "your configuration.",
    "accountingstorejobcomment": "The AccountingStoreJobComment option has been removed, please use "
    "AccountingStoreFlags=job_comment option instead.",
    "fastschedule": f"{_FAST_SCHEDULE}Please update your configuration.",
    "sallocdefaultcommand": "SallocDefaultCommand has been removed. Please consider setting "
    "LaunchParameters=use_interactive_step instead.",
}


def check_keys(files: Mapping[str, bytes], release: Release) -> None:
    """Raise ConfigRejected for a key that this release has retired, or that only a later release has."""
    conf = ConfFile(files, SLURM_CONF_FILE)
    if conf.has_template_logic:  # The template may write such a key only for the releases that have it.
        return
    pairs = [pair for line in conf.lines for pair in line[:1]]
    for pair in pairs:
        name = conf_keys.known_keys().get(pair.key, "")
        if not release.has_name(_TABLE, name):
            raise _rejection(pair, release, availability(_TABLE, name)).with_log(
                ("error", f"_parse_next_key: Parsing error at unrecognized key: {pair.spelling}"),
                ("fatal", "Unable to process configuration file"),
            )
    for pair in pairs:
        if message := _fatal_message(pair):
            raise _rejection(pair, release, "It has been retired.").with_log(("fatal", message))


def _fatal_message(pair: ConfPair) -> str | None:
    if pair.key == "fastschedule" and pair.value == "1":
        return None
    if pair.key == "fastschedule" and pair.value == "2":
        return (
            f"{_FAST_SCHEDULE}The FastSchedule=2 functionality is available through the "
            "SlurmdParameters=config_overrides option."
        )
    return _FATAL_MESSAGES.get(pair.key)


def _rejection(pair: ConfPair, release: Release, explanation: str) -> ConfigRejected:
    message = f"slurmctld of Slurm {release} does not start with the key `{pair.spelling}`. {explanation}"
    fix = "Remove the line, or choose the release that your cluster runs with --slurm or in workbench.yaml."
    return ConfigRejected(message, pair.file, pair.line, fix)
