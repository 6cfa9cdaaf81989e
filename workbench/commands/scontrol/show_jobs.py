"""Builds the output lines of `scontrol show job` and `scontrol show step`."""

import re
from collections import Counter

from workbench.cluster.model.job import Allocation, Job
from workbench.cluster.model.step import Step
from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.output import record_values
from workbench.commands.output.record_values import format_tres, or_null, requested_tres
from workbench.commands.parsing.value_types import SHARING_MODES, format_mail_type, format_size
from workbench.project.settings import CONTROLLER_HOST
from workbench.slurm.constants import INFINITE
from workbench.slurm.states import JobState
from workbench.slurm.times import format_minutes, format_seconds, format_timestamp


def job_lines(controller: Controller, job: Job, detailed: bool) -> list[str]:
    lines = [
        *_identity_lines(job, detailed),
        *_time_lines(controller, job),
        *_size_lines(controller, job),
        *(_per_node_lines(job.allocation) if detailed and job.allocation and job.active else []),
        *_request_lines(job),
    ]
    return [line for line in lines if line]


def _if_set(key: str, value: object) -> str:
    return f"{key}={value}" if value else ""


def _identity_lines(job: Job, detailed: bool) -> list[str]:
    request, user = job.request, job.user
    array = ""
    if job.array_job_id:
        tasks = record_values.array_tasks(job) if job.array_tasks else job.array_task_id
        array = f"ArrayJobId={job.array_job_id} ArrayTaskId={tasks} "
        array += f"ArrayTaskThrottle={job.array_limit} " if job.array_limit else ""
    reason = re.sub(r"\s", "_", job.description or job.reason)
    step_statuses = [
        step.status
        for step in (job.allocation.steps if job.allocation else ())
        if step.done and step.id != "batch"
    ]
    return [
        f"JobId={job.id} {array}JobName={request.name}",
        f"SLUID={job.sluid}" * detailed,
        f"UserId={user.name}({user.uid}) GroupId={user.name}({user.gid}) "
        f"MCS_label={request.other.get('mcs_label', 'N/A')}",
        f"Priority={job.priority} Nice={request.nice or 0} Account={or_null(request.account)} "
        f"QOS={or_null(request.qos)}",
        f"JobState={job.display_state} Reason={reason} Dependency={record_values.dependency(job)}",
        f"Requeue={request.requeue or 0} Restarts={job.restarts} BatchFlag={int(job.batch)} "
        f"Reboot={request.other.get('reboot', 0)} ExitCode={record_values.exit_code(job.exit_status)}",
        f"DerivedExitCode={record_values.exit_code(max(step_statuses, default=0))}" * detailed,
    ]


def _time_lines(controller: Controller, job: Job) -> list[str]:
    limit = record_values.time_limit(controller, job)
    used = record_values.time_used(controller, job)
    time_min = job.request.time_min
    eligible = format_timestamp(job.eligible_time or (job.begin_time if job.priority else 0))
    waiting = job.state == JobState.PENDING
    end = 0 if (waiting and not job.completing) or (limit == INFINITE and job.active) else job.end_time
    used_before_suspend = used - (controller.now - job.suspend_time if job.state == JobState.RUNNING else 0)
    return [
        f"RunTime={format_seconds(used)} TimeLimit={format_minutes(limit)} "
        f"TimeMin={format_minutes(time_min) if time_min else 'N/A'}",
        f"SubmitTime={format_timestamp(job.submit_time)} EligibleTime={eligible}",
        f"AccrueTime={eligible}",
        f"StartTime={format_timestamp(job.start_time)} EndTime={format_timestamp(end)} "
        f"Deadline={format_timestamp(int(job.request.other.get('deadline', 0)), 'N/A')}",
        f"SuspendTime={format_timestamp(job.suspend_time, 'None')} "
        f"SecsPreSuspend={used_before_suspend if job.suspend_time else 0} "
        f"LastSchedEval={format_timestamp(job.last_sched_eval or job.submit_time)} "
        f"Scheduler={'Backfill' if job.backfilled else 'Main'}",
    ]


def _size_lines(controller: Controller, job: Job) -> list[str]:
    request, requirements, allocation = job.request, job.requirements, job.allocation
    nodes = (
        f"{requirements.min_nodes}-{max(requirements.min_nodes, requirements.max_nodes)}"
        if allocation is None
        else record_values.node_count(job)
    )
    allocated = allocation and format_tres(allocation.cpus, allocation.memory_mb, len(allocation.by_node))
    cores, threads, sockets, per_socket, per_core = (
        request.other.get(name, "*")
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
        _if_set("BatchHost", allocation and allocation.batch_host),
        f"NumNodes={nodes} NumCPUs={record_values.cpu_count(job)} NumTasks={record_values.task_count(job)} "
        f"CPUs/Task={requirements.cpus_per_task} ReqB:S:C:T=0:0:{cores}:{threads}",
        f"ReqTRES={requested_tres(controller, job)}",
        f"AllocTRES={or_null(allocated)}",
        f"Socks/Node={sockets} NtasksPerN:B:S:C={request.ntasks_per_node or 0}:0:{per_socket}:{per_core} "
        f"CoreSpec={request.other.get('core_spec', '*')}",
    ]


def _format_gres(counts: dict[str, int]) -> str:
    return ",".join(f"{name}:{count}" for name, count in counts.items())


def _per_node_lines(allocation: Allocation) -> list[str]:
    """Describe the job's share of each node. CPU ids are not simulated, so they follow the order of jobs."""
    total: Counter[str] = Counter()
    lines = []
    for name, share in allocation.by_node.items():
        total.update(share.gres)
        allocations = list(share.node.allocations)
        first = sum(other.by_node[name].cpus for other in allocations[: allocations.index(allocation)])
        ids = record_values.format_ranges(range(first, first + share.cpus))
        lines.append(f"  Nodes={name} CPU_IDs={ids} Mem={share.memory_mb} GRES={_format_gres(share.gres)}")
    return [f"JOB_GRES={or_null(_format_gres(total))}", *lines]


def _request_lines(job: Job) -> list[str]:
    request, requirements, other = job.request, job.requirements, job.request.other
    per_cpu = requirements.memory_per_node is None
    memory = format_size(
        requirements.memory_per_cpu if requirements.memory_per_node is None else requirements.memory_per_node
    )
    sharing = dict(enumerate(SHARING_MODES)).get(-1 if request.shared is None else request.shared, "")
    exclusive = (
        "NODE" if requirements.exclusive else sharing.upper() if sharing in ("user", "mcs", "topo") else "NO"
    )
    mail = other.get("mail_type")
    return [
        f"MinCPUsNode={requirements.cpus_per_node} MinMemory{'CPU' if per_cpu else 'Node'}={memory} "
        f"MinTmpDiskNode={format_size(int(other.get('pn_min_tmp_disk', 0)))}",
        f"Features={or_null(request.features)} DelayBoot={format_seconds(int(other.get('delay_boot', 0)))}",
        _if_set("Prefer", other.get("prefer")),
        f"OverSubscribe={'YES' if sharing == 'oversubscribe' else 'NO'} Exclusive={exclusive} "
        f"Contiguous={other.get('contiguous', 0)} Licenses={or_null(request.licenses)} "
        f"LicensesAlloc={record_values.licenses_allocated(job)} Network={or_null(request.network)}",
        f"Command={or_null(next(iter(request.argv), None))}",
        f"SubmitLine={request.submit_line}",
        f"WorkDir={request.work_dir}",
        _if_set("AdminComment", request.admin_comment),
        _if_set("SystemComment", job.system_comment),
        _if_set("Comment", request.comment),
        _if_set("Extra", other.get("extra")),
        f"StdErr={record_values.output_path(job, request.std_err) if request.std_err else ''}" * job.batch,
        f"StdIn={request.std_in or '/dev/null'}" * job.batch,
        f"StdOut={record_values.output_path(job, request.std_out)}" * job.batch,
        *(
            _if_set(key, value)
            for key, value in ({"BurstBuffer": request.burst_buffer} | job.show_job_fields).items()
        ),
        _if_set("CpusPerTres", other.get("cpus_per_tres")),
        _if_set("MemPerTres", other.get("mem_per_tres")),
        _if_set("TresBind", other.get("tres_bind")),
        _if_set("TresPerJob", request.tres_per_job),
        _if_set("TresPerNode", request.tres_per_node),
        _if_set("TresPerSocket", request.tres_per_socket),
        _if_set("TresPerTask", request.tres_per_task),
        f"MailUser={other.get('mail_user', job.user.name)} MailType={format_mail_type(int(mail))}"
        if mail
        else "",
    ]


def step_lines(step: Step) -> list[str]:
    allocation, client, tasks = step.allocation, step.client, step.task_count
    cpus = tasks * step.cpus_per_task if client else 0
    memory = format_size(sum(allocation.by_node[name].memory_mb for name in step.tasks))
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
