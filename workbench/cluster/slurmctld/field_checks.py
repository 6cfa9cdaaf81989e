"""Checks the fields of a submission after job_submit has run, and derives the counts that are not set."""

import re

from workbench.cluster.model.gres_request import TRES_FIELDS
from workbench.cluster.model.request import JobRequest, SlurmError
from workbench.cluster.slurmctld.controller import Controller
from workbench.cluster.slurmctld.features import check_features
from workbench.cluster.slurmctld.requirements import is_arbitrary, named_nodes, requested_gres
from workbench.project.settings import SlurmConf
from workbench.slurm.hostlist import compress, expand, node_sort_key
from workbench.slurm.job_flags import JobFlag
from workbench.slurm.releases import Behaviour
from workbench.slurm.tres import InvalidTres, TresItem, is_valid_binding, is_valid_frequency, tres_items
from workbench.util.text import split_commas

_MAX_LENGTHS = {
    **dict.fromkeys(
        (
            "account", "comment", "extra", "features", "mail_user", "mcs_label", "name", "network",
            "partition", "prefer", "qos", "reservation", "tres_bind", "tres_freq", "wckey", *TRES_FIELDS,
        ),
        1024,
    ),
    **dict.fromkeys(("array_inx", "std_err", "std_in", "std_out", "work_dir"), 4096),
    "burst_buffer": 8 * 1024,
    "dependency": 128 * 1024,
}  # fmt: skip
_DEFAULT_MAX_SCRIPT_SIZE = 4 * 2**20
_DEFAULT_MAX_SWITCH_WAIT_S = 300
_ALWAYS_TRACKED_TRES = ("cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages")


def _scheduler_number(conf: SlurmConf, name: str, default: int) -> int:
    text = conf.options("SchedulerParameters").get(name, "")
    return int(text) if text.isdecimal() else default


def check_text_fields(controller: Controller, request: JobRequest, messages: list[str]) -> None:
    """Make the first checks after job_submit, which do not depend on the job's partition."""
    conf = controller.conf
    if is_arbitrary(request) and request.num_tasks is None:
        messages.append("task count required for arbitrary distribution")
        raise SlurmError("ESLURM_BAD_TASK_COUNT")
    check_features(request, conf, controller.nodes)
    check_lengths(conf, request)


def check_lengths(conf: SlurmConf, request: JobRequest) -> None:
    limits = _MAX_LENGTHS | {"script": _scheduler_number(conf, "max_script_size", _DEFAULT_MAX_SCRIPT_SIZE)}
    for name, limit in limits.items():
        if len((request.text(name) or "").encode(errors="replace")) > limit:
            raise SlurmError("ESLURM_PATHNAME_TOO_LONG")


def check_site_options(conf: SlurmConf, request: JobRequest) -> None:
    """Reject what slurm.conf does not enable, and convert the account and the wckey to lower case."""
    if request.number("x11") and "x11" not in conf.options("PrologFlags"):
        raise SlurmError("ESLURM_X11_NOT_AVAIL")
    for name in ("account", "wckey"):
        request.set(name, (request.text(name) or "").lower() or None)
    if (request.text("wckey") or "").startswith("*"):
        raise SlurmError("ESLURM_INVALID_WCKEY")
    if request.has_flag(JobFlag.EXPEDITED_REQUEUE) and "enable_expedited_requeue" not in conf.options(
        "SlurmctldParameters"
    ):
        raise SlurmError("ESLURM_NOT_SUPPORTED")


def derive_counts(controller: Controller, request: JobRequest) -> None:
    """Fill in the node, task and CPU counts. A CPU count changes only if it is below the task count."""
    if request.min_nodes is None:
        request.min_nodes = named_nodes(request.req_nodes, controller.nodes).bit_count() or 1
    counts_per_gpu = controller.release.has(Behaviour.TASKS_PER_GPU_SETS_NUM_TASKS)
    per_gpu = request.number("ntasks_per_tres") if counts_per_gpu else None
    per_node = request.ntasks_per_node if per_gpu is None else per_gpu
    if request.num_tasks is None and per_node is not None:
        request.num_tasks = request.min_nodes * per_node % 2**32
    too_few_cpus = request.min_cpus is None or (request.num_tasks or 0) > request.min_cpus
    if too_few_cpus and not request.number("overcommit"):
        tasks = request.min_nodes if request.num_tasks is None else request.num_tasks
        request.min_cpus = tasks * (1 if request.cpus_per_task is None else request.cpus_per_task) % 2**32
        if (max_cpus := request.number("max_cpus")) is not None:
            request.set("max_cpus", max(max_cpus, request.min_cpus))
    if request.number("reboot"):
        request.shared = 0


def check_job_description(conf: SlurmConf, request: JobRequest) -> None:
    """Check that the job has what it needs to run. Slurm does this after it has checked the partitions."""
    if request.has_flag(JobFlag.EXTERNAL_JOB) and request.script:
        raise SlurmError("ESLURM_INVALID_EXTERNAL_JOB")
    if not (request.work_dir or request.text("container") or request.text("container_id")):
        raise SlurmError("ESLURM_MISSING_WORK_DIR")
    signals_before_reservation = "R" in (request.text("signal") or "").rpartition(":")[0]
    needs_preemption = signals_before_reservation and conf.release.has(
        Behaviour.RESERVATION_SIGNAL_NEEDS_PREEMPTION
    )
    if needs_preemption and conf.get("PreemptMode", "off").lower() == "off":
        raise SlurmError("ESLURM_PREEMPTION_REQUIRED")


def _task_sampling_interval(text: str) -> int | None:
    found = re.search(r"(?:^|task=)\s*([0-9]{1,9})", text, re.IGNORECASE)
    return int(found[1]) if found else None


def check_sampling_interval(conf: SlurmConf, request: JobRequest) -> None:
    """Check --acctg-freq for a job with a memory limit. It may not sample less often than the default."""
    interval = _task_sampling_interval(request.text("acctg_freq") or "")
    longest = _task_sampling_interval(conf.get("JobAcctGatherFrequency", "30"))
    if interval is not None and longest != 0 and not 0 < interval <= (longest or interval):
        raise SlurmError("ESLURMD_INVALID_ACCT_FREQ")


def check_tres(conf: SlurmConf, request: JobRequest) -> None:
    """Check the GRES and other TRES of the request, and store the counts that they imply in it."""
    selection = conf.options("SelectTypeParameters")
    if request.has_flag(JobFlag.GRES_ONE_TASK_PER_SHARING) and "multiple_sharing_gres_pj" not in selection:
        raise SlurmError("ESLURM_INVALID_GRES")
    if conf.get("SelectType").lower().endswith("linear") and _needs_cons_tres(request):
        raise SlurmError("ESLURM_UNSUPPORTED_GRES")
    requested_gres(request, conf)
    check_tres_names(conf, request)


def check_tres_names(conf: SlurmConf, request: JobRequest) -> None:
    try:
        known = all(
            _is_known(conf, item)
            for name in TRES_FIELDS
            for item in tres_items(request.text(name), release=conf.release)
        )
    except InvalidTres:
        known = False
    if not conf.release.has(Behaviour.TRES_ITEM_CAN_LACK_COLON):
        known &= all(":" in item for name in TRES_FIELDS for item in split_commas(request.text(name)))
    if not (
        known
        and is_valid_binding(request.text("tres_bind"), conf.release)
        and is_valid_frequency(request.text("tres_freq"))
    ):
        raise SlurmError("ESLURM_INVALID_TRES")


def _needs_cons_tres(request: JobRequest) -> bool:
    per_task = any(not item.startswith("cpu") for item in split_commas(request.tres_per_task))
    fields = ("cpus_per_tres", "mem_per_tres", "tres_per_job", "tres_per_socket")
    return per_task or any(map(request.text, fields))


def _is_known(conf: SlurmConf, item: TresItem) -> bool:
    if item.kind == "gres":
        return item.name in split_commas(conf.get("GresTypes"))
    name = f"{item.kind}/{item.name}".removesuffix("/").lower()
    return name in _ALWAYS_TRACKED_TRES or name in conf.options("AccountingStorageTRES")


def check_node_counts(request: JobRequest) -> None:
    min_nodes = request.min_nodes or 0
    if 0 < (request.max_nodes or 0) < min_nodes:
        raise SlurmError("ESLURM_INVALID_NODE_COUNT")
    if 0 < (request.num_tasks or 0) < min_nodes:
        raise SlurmError("ESLURM_BAD_TASK_COUNT")
    if is_arbitrary(request) and (listed := list(expand(request.req_nodes or ""))):
        if len(set(listed)) != min_nodes:
            raise SlurmError("ESLURM_INVALID_NODE_COUNT")
        if len(listed) != request.num_tasks:
            raise SlurmError("ESLURM_BAD_TASK_COUNT")


def allows_specialized_cores(conf: SlurmConf) -> bool:
    return conf.get("AllowSpecResourcesUsage").lower() in ("yes", "true", "1")


def max_switch_wait(conf: SlurmConf) -> int:
    return _scheduler_number(conf, "max_switch_wait", _DEFAULT_MAX_SWITCH_WAIT_S)


def normalise_fields(controller: Controller, request: JobRequest) -> None:
    """Change the fields of an accepted request to the values that Slurm stores in the job's record."""
    conf = controller.conf
    request.name = request.name or "(null)"
    request.requeue = conf.number("JobRequeue", 1) if request.requeue is None else min(request.requeue, 1)
    request.set("reboot", 1 if request.number("reboot") else None)
    if (request.begin_time or 0) <= controller.now:
        request.begin_time = None
    if request.number("deadline") and request.time_limit is None and request.time_min is None:
        request.time_min = 1
    if not allows_specialized_cores(conf):
        request.set("core_spec", None)
        request.set("thread_spec", None)
    one_task_per_core = "cr_one_task_per_core" in conf.options("SelectTypeParameters")
    if one_task_per_core and request.number("ntasks_per_core") is None:
        request.set("ntasks_per_core", 1)
    longest_wait = max_switch_wait(conf)
    wait = request.number("wait4switch")
    wait = longest_wait if wait is None else min(wait, longest_wait)
    request.set("wait4switch", None if request.number("req_switch") is None else wait)
    for name in ("exc_nodes",) if is_arbitrary(request) else ("exc_nodes", "req_nodes"):
        if hostlist := request.text(name):
            request.set(name, compress(sorted(set(expand(hostlist)), key=node_sort_key)))


def store_cpus_per_task(request: JobRequest, cpus: int) -> None:
    """Correct the CPU count in `tres_per_task`, after a script or MaxMemPerCPU has changed the job's."""
    if request.tres_per_task and request.cpus_per_task is not None:
        request.tres_per_task = re.sub(r"(^|,)(cpu[:=])[0-9]+", rf"\g<1>\g<2>{cpus}", request.tres_per_task)
