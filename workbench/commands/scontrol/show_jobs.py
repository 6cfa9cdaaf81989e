"""Builds the output lines of `scontrol show job` and `scontrol show step`."""

import re
from itertools import groupby, takewhile

from workbench.cluster.model.job import Allocation, Job
from workbench.cluster.model.step import Step
from workbench.cluster.slurmctld import job_counts
from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.output import gres_usage, record_values
from workbench.commands.output.record_values import format_tres, or_null, requested_tres
from workbench.commands.parsing.value_types import SHARING_MODES, format_mail_type, format_size
from workbench.commands.scontrol.older_job_format import convert_job_lines
from workbench.commands.submit.cpu_frequency import frequency_name
from workbench.project.settings import CONTROLLER_HOST
from workbench.slurm.constants import INFINITE, INFINITE16
from workbench.slurm.hostlist import compress
from workbench.slurm.job_flags import JobFlag
from workbench.slurm.states import JobState
from workbench.slurm.times import format_minutes, format_seconds, format_timestamp

_SEGMENT_FLAGS = {
    JobFlag.SPREAD_SEGMENTS: "SpreadSegments=Yes",
    JobFlag.CONSOLIDATE_SEGMENTS: "ConsolidateSegments=Yes",
}
_OPTION_FLAGS = {
    JobFlag.GRES_ALLOW_TASK_SHARING: "GresAllowTaskSharing=Yes",
    JobFlag.GRES_DISABLE_BIND: "GresEnforceBind=No",
    JobFlag.GRES_ENFORCE_BIND: "GresEnforceBind=Yes",
    JobFlag.GRES_MULT_TASKS_PER_SHARING: "GresOneTaskPerSharing=No",
    JobFlag.GRES_ONE_TASK_PER_SHARING: "GresOneTaskPerSharing=Yes",
    JobFlag.KILL_INV_DEP: "KillOnInvalidDependent=Yes",
    JobFlag.NO_KILL_INV_DEP: "KillOnInvalidDependent=No",
    JobFlag.SPREAD_JOB: "SpreadJob=Yes",
}
_FREQUENCY_FIELDS = {
    "CPU_min_freq": "cpu_freq_min",
    "CPU_max_freq": "cpu_freq_max",
    "Governor": "cpu_freq_gov",
}
_TRES_FIELDS = {
    "CpusPerTres": "cpus_per_tres",
    "MemPerTres": "mem_per_tres",
    "TresBind": "tres_bind",
    "TresFreq": "tres_freq",
    "TresPerJob": "tres_per_job",
    "TresPerNode": "tres_per_node",
    "TresPerSocket": "tres_per_socket",
    "TresPerTask": "tres_per_task",
}


def job_lines(controller: Controller, job: Job, detailed: bool) -> list[str]:
    lines = [
        *_identity_lines(job, detailed),
        *_time_lines(controller, job),
        *_size_lines(controller, job),
        *(_per_node_lines(job.allocation) if detailed and job.allocation and job.active else []),
        *_request_lines(controller, job),
        *_option_lines(controller, job),
    ]
    return convert_job_lines([line for line in lines if line], job, controller.release)


def _if_set(key: str, value: object) -> str:
    return f"{key}={value}" if value else ""


def _join(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _identity_lines(job: Job, detailed: bool) -> list[str]:
    request, user = job.request, job.user
    array = ""
    if job.array_job_id:
        tasks = record_values.array_tasks(job) if job.array_tasks else job.array_task_id
        array = f"ArrayJobId={job.array_job_id} ArrayTaskId={tasks} "
        array += f"ArrayTaskThrottle={job.array_limit} " if job.array_limit else ""
    elif job.components:
        array = f"HetJobId={job.het_job_id} HetJobOffset={job.het_job_offset} "
    reason = re.sub(r"\s", "_", job.description or job.reason)
    return [
        f"JobId={job.id} {array}JobName={request.name}",
        f"SLUID={job.sluid}" * detailed,
        _if_set("HetJobIdSet", record_values.component_ids(job)),
        f"UserId={user.name}({user.uid}) GroupId={user.name}({user.gid}) "
        f"MCS_label={request.other.get('mcs_label', 'N/A')}",
        f"Priority={job.priority} Nice={request.nice or 0} Account={or_null(request.account)} "
        f"QOS={or_null(record_values.qos_of(job))}",
        _join(
            f"JobState={record_values.state_name(job)} Reason={reason}",
            _if_set("FailedNode", job.failed_node),
            f"Dependency={record_values.dependency(job)}",
        ),
        f"Requeue={request.requeue or 0} Restarts={job.restarts} BatchFlag={int(job.batch)} "
        f"Reboot={request.other.get('reboot', 0)} ExitCode={record_values.exit_code(job.exit_status)}",
        f"DerivedExitCode={record_values.exit_code(job.derived_status)}" * detailed,
    ]


def _time_lines(controller: Controller, job: Job) -> list[str]:
    limit = record_values.time_limit(controller, job)
    used = record_values.time_used(controller, job)
    time_min = job.request.time_min
    start, end = record_values.planned_times(controller, job)
    end = 0 if limit == INFINITE and end > controller.now else end
    used_before_suspend = used - (controller.now - job.suspend_time if job.state == JobState.RUNNING else 0)
    return [
        f"RunTime={format_seconds(used)} TimeLimit={format_minutes(limit)} "
        f"TimeMin={format_minutes(time_min) if time_min else 'N/A'}",
        f"SubmitTime={format_timestamp(job.submit_time)} EligibleTime={format_timestamp(job.begin_time)}",
        f"AccrueTime={format_timestamp(record_values.accrue_time(job))}",
        _if_set("ResizeTime", format_timestamp(job.resize_time, "")),
        f"StartTime={format_timestamp(start)} EndTime={format_timestamp(end)} "
        f"Deadline={format_timestamp(int(job.request.other.get('deadline', 0)), 'N/A')}",
        f"SuspendTime={format_timestamp(job.suspend_time, 'None')} "
        f"SecsPreSuspend={used_before_suspend if job.suspend_time else 0} "
        f"LastSchedEval={format_timestamp(job.last_sched_eval or job.submit_time)} "
        f"Scheduler={'Backfill' if job.backfilled else 'Main'}",
    ]


def _size_lines(controller: Controller, job: Job) -> list[str]:
    request, requirements, allocation = job.request, job.requirements, job.allocation
    nodes, max_nodes = job_counts.node_range(controller, job)
    if job.state != JobState.PENDING:
        max_nodes = 0
    node_sizes = request.text("job_size_str") if job.state == JobState.PENDING else None
    cpus = _format_range(job_counts.cpu_count(job), 0 if allocation else request.number("max_cpus"))
    threads_kept = request.number("thread_spec")
    used = job_counts.allocated_amounts(job)
    allocated = used and format_tres(used.cpus, used.memory_mb, used.nodes)
    cores, threads, sockets, per_socket, per_core = (
        "*"
        if request.number(name) is None or (request.number(name) == INFINITE16 and "ntasks" in name)
        else request.number(name)
        for name in (
            "cores_per_socket",
            "threads_per_core",
            "sockets_per_node",
            "ntasks_per_socket",
            "ntasks_per_core",
        )
    )
    return [
        f"Partition={record_values.partition_of(job)} AllocNode:Sid={CONTROLLER_HOST}:0",
        f"ReqNodeList={or_null(request.req_nodes)} ExcNodeList={or_null(request.exc_nodes)}",
        f"NodeList={record_values.nodes_of(job)}",
        _join(
            _if_set("BatchFeatures", request.text("batch_features")),
            _if_set("BatchHost", allocation and allocation.batch_host),
        ),
        f"NumNodes={node_sizes or _format_range(min(nodes, max_nodes or nodes), max_nodes)} "
        f"NumCPUs={cpus} NumTasks={job_counts.task_count(job)} "
        f"CPUs/Task={requirements.cpus_per_task} ReqB:S:C:T=0:0:{cores}:{threads}",
        f"ReqTRES={or_null(requested_tres(controller, job))}",
        f"AllocTRES={or_null(allocated)}",
        f"Socks/Node={sockets} NtasksPerN:B:S:C={request.ntasks_per_node or 0}:0:{per_socket}:{per_core} "
        + (
            f"CoreSpec={request.other.get('core_spec', '*')}"
            if threads_kept is None
            else f"ThreadSpec={threads_kept}"
        ),
    ]


def _format_range(low: int, high: int | None) -> str:
    return f"{low}-{high}" if high else str(low)


def _per_node_lines(allocation: Allocation) -> list[str]:
    """Describe the job's share of each node. CPU ids are not simulated, so they follow the order of jobs."""

    def details(name: str) -> str:
        share = allocation.by_node[name]
        earlier = takewhile(lambda other: other is not allocation, share.node.allocations)
        first = sum(other.by_node[name].cpus for other in earlier)
        ids = record_values.format_ranges(range(first, first + share.cpus))
        return f"CPU_IDs={ids} Mem={share.memory_mb} GRES={gres_usage.share_gres(share)}"

    lines = (
        f"  Nodes={compress(list(names))} {text}" for text, names in groupby(allocation.by_node, details)
    )
    return [f"JOB_GRES={gres_usage.job_gres(allocation)}", *lines]


def _sharing(controller: Controller, job: Job) -> str:
    """Return the fields OverSubscribe and Exclusive. The job's options take precedence over its partition."""
    partition = controller.partitions.get(record_values.partition_of(job).partition(",")[0])
    settings = partition.conf.values if partition else {}
    policy = settings.get("oversubscribe", "no").lower()
    mode = dict(enumerate(SHARING_MODES)).get(-1 if job.request.shared is None else job.request.shared)
    if mode == "oversubscribe":
        return "OverSubscribe=YES Exclusive=NO"
    if mode in ("user", "mcs", "topo"):
        exclusive = mode.upper()
    elif partition and partition.conf.flag("ExclusiveUser") and mode != "exclusive":
        exclusive = "USER"
    else:
        exclusive = "NODE" if job.requirements.exclusive else "NO"
    allowed = mode != "exclusive" and policy.startswith(("yes", "force"))
    return f"OverSubscribe={'OK' if allowed else 'NO'} Exclusive={exclusive}"


def _request_lines(controller: Controller, job: Job) -> list[str]:
    request, needs, other = job.request, job.requirements, job.request.other
    memory_kind, memory = record_values.min_memory(controller, job)
    delay_boot = request.number("delay_boot") or 0
    comments = {
        "AdminComment": request.admin_comment,
        "SystemComment": job.system_comment or None,
        "Comment": request.comment,
        "Extra": request.text("extra"),
    }
    paths = {
        "StdErr": request.std_err,
        "StdIn": request.std_in or "/dev/null",
        "StdOut": record_values.output_pattern(job),
    }
    return [
        f"MinCPUsNode={needs.cpus_per_node} MinMemory{memory_kind}={format_size(memory)} "
        f"MinTmpDiskNode={format_size(request.number('pn_min_tmp_disk') or 0)}",
        f"Features={or_null(request.features)} "
        f"DelayBoot={'UNLIMITED' if delay_boot == INFINITE else format_seconds(delay_boot)}",
        _if_set("ClusterFeatures", other.get("cluster_features")),
        _if_set("Prefer", job.state == JobState.PENDING and other.get("prefer")),
        _if_set("Reservation", request.reservation),
        f"{_sharing(controller, job)} Contiguous={other.get('contiguous', 0)} "
        f"Licenses={or_null(request.licenses)} LicensesAlloc={record_values.licenses_allocated(job)} "
        f"Network={or_null(request.network)}",
        f"Command={or_null(next(iter(request.argv), None))}",
        f"SubmitLine={request.submit_line}",
        f"WorkDir={or_null(request.work_dir)}",
        *(f"{key}={text}" for key, text in comments.items() if text is not None),
        *(f"{key}={record_values.expand_path(job, path)}" for key, path in paths.items() if job.batch),
    ]


def _option_lines(controller: Controller, job: Job) -> list[str]:
    """Return the lines that scontrol prints only for the options that a job has."""
    request, text, number = job.request, job.request.text, job.request.number

    def flags(names: dict[JobFlag, str]) -> str:
        return _join(*(name for flag, name in names.items() if request.has_flag(flag)))

    segment, switches, mail = number("segment_size"), number("req_switch"), number("mail_type")
    domain = controller.conf.get("MailDomain")
    mail_user = text("mail_user") or f"{job.user.name}@{domain}".removesuffix("@")
    containers = [text(name) for name in ("runtime", "container", "container_id")]
    plugin_fields = {"BurstBuffer": request.burst_buffer} | job.show_job_fields
    return [
        _join(f"SegmentSize={segment}", flags(_SEGMENT_FLAGS)) if segment else "",
        f"Switches={switches}@{format_seconds(number('wait4switch') or 0)}" if switches else "",
        *(_if_set(key, value) for key, value in plugin_fields.items()),
        _join(
            *(
                _if_set(key, frequency_name(field, number(field) or 0))
                for key, field in _FREQUENCY_FIELDS.items()
            )
        ),
        flags(_OPTION_FLAGS),
        "" if number("oom_kill_step") is None else f"OOMKillStep={number('oom_kill_step')}",
        *(_if_set(key, text(field)) for key, field in _TRES_FIELDS.items()),
        f"MailUser={mail_user} MailType={format_mail_type(mail)}" if mail else "",
        _if_set("NtasksPerTRES", number("ntasks_per_tres")),
        "Runtime={} Container={} ContainerID={}".format(*map(or_null, containers)) * any(containers),
        _if_set("SELinuxContext", text("selinux_context")),
    ]


def step_lines(step: Step) -> list[str]:
    allocation, client, tasks = step.allocation, step.client, step.task_count
    cpus = tasks * step.cpus_per_task if client else 0
    memory = format_size(sum(allocation.share_of(name).memory_mb for name in step.tasks))
    return [
        f"StepId={allocation.job.id}.{step.id} UserId={allocation.job.user.uid} "
        f"StartTime={format_timestamp(step.start_time)} TimeLimit=UNLIMITED",
        f"State={JobState.SUSPENDED if step.suspended else JobState.RUNNING} "
        f"Partition={allocation.partition} NodeList={step.nodes}",
        f"Nodes={len(step.tasks)} CPUs={cpus} Tasks={tasks} Name={step.request.name} "
        f"Network={or_null(allocation.job.request.network)}",
        f"TRES=cpu={cpus},mem={memory},node={len(step.tasks)}" if client else "TRES=(null)",
        "ResvPorts=(null)",
        "CPUFreqReq=Default" + " Dist=Cyclic" * bool(client),
        f"SrunHost:Pid={client.host}:{client.pid}" if client else "SrunHost:Pid=(null):0",
    ]
