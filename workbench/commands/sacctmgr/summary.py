"""The lines in which sacctmgr repeats the settings that it was given."""

from workbench.project.accounting.database import Association, Limits, Qos
from workbench.project.accounting.settings import format_flags, format_limit, format_own_qos

_ASSOCIATION_LABELS = {
    "MaxJobsAccrue": "MaxJobsPrioAcc",
    "MaxTRESPerJob": "MaxTRES",
    "MaxTRESMinsPerJob": "MaxTRESMins",
    "MaxTRESRunMins": "MaxTRESRUNMins",
    "MaxWallDurationPerJob": "MaxWall",
    "MinPrioThreshold": "MinPrioThresh",
}
_QOS_LABELS = _ASSOCIATION_LABELS | {"MaxTRESPerJob": "MaxTRESPerJob"}


def association_lines(association: Association, parent: str = "") -> list[str]:
    values = {"Fairshare": association.other.get("Fairshare", "")}
    values |= _limit_values(association.limits, _ASSOCIATION_LABELS)
    values |= {"Parent": parent, "Priority": association.other.get("Priority", "")}
    values |= {"QOS": format_own_qos(association), "DefQOS": association.default_qos}
    values |= {"Comment": association.comment}
    return [f"  {label:14}= {value}" for label, value in values.items() if value]


def qos_lines(qos: Qos) -> list[str]:
    values = {"Flags": format_flags(qos.flags), "GraceTime": qos.other.get("GraceTime", "")}
    values |= _limit_values(qos.limits, _QOS_LABELS)
    values |= {name: value for name, value in qos.other.items() if name.startswith("Preempt")}
    values |= {"Priority": str(qos.priority or "")}
    for name in ("UsageFactor", "UsageThreshold", "LimitFactor"):
        if qos.other.get(name, "").replace(".", "", 1).isdecimal():
            values[name] = f"{float(qos.other[name]):.4f}"
    lines = [f"  Description    = {qos.description}"]
    # Slurm does not align the line of MaxJobsPerUser.
    widths = {"MaxJobsPerUser": 0}
    return lines + [f"  {name.ljust(widths.get(name, 24))} = {text}" for name, text in values.items() if text]


def _limit_values(limits: Limits, labels: dict[str, str]) -> dict[str, str]:
    return {labels.get(name, name): format_limit(limits, name) for name, _ in sorted(limits)}
