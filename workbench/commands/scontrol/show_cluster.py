"""Builds the output lines of `scontrol show node`, `partition`, `license` and `config`."""

from workbench.cluster.model.node import Node, Partition
from workbench.cluster.model.resources import PLAIN_LICENSE, Layer, Resource
from workbench.cluster.slurmctld.controller import Controller
from workbench.commands.output import record_values
from workbench.commands.output.gres_usage import node_gres_used
from workbench.commands.output.record_values import format_tres, or_null
from workbench.commands.parsing.value_types import format_size
from workbench.project.conf import conf_keys
from workbench.sim import EPOCH, SECOND
from workbench.slurm.constants import INFINITE
from workbench.slurm.hostlist import compress
from workbench.slurm.times import format_minutes, format_timestamp


def node_lines(controller: Controller, node: Node, detailed: bool) -> list[str]:
    conf, boot = node.conf, format_timestamp(EPOCH)
    features = or_null(",".join(conf.features))
    partitions = ",".join(
        partition.name for partition in controller.partitions.values() if partition.mask & node.bit
    )
    used = [f"cpu={node.cpus_used}"] * bool(node.cpus_used)
    used += [f"mem={format_size(node.memory_used)}"] * bool(node.memory_used)
    reason = f"Reason={node.reason} [{node.reason_user}@{format_timestamp(node.reason_time or EPOCH)}]"
    shows_usage = detailed and bool(controller.conf.get("GresTypes"))
    return [
        f"NodeName={node.name} Arch=x86_64 CoresPerSocket={conf.cores_per_socket} ",
        f"CPUAlloc={node.cpus_used} CPUEfctv={conf.cpus} CPUTot={conf.cpus} CPULoad=0.00",
        f"AvailableFeatures={features}",
        f"ActiveFeatures={features}",
        f"Gres={record_values.gres_of(node)}",
        *["GresDrain=N/A", f"GresUsed={node_gres_used(node)}"] * shows_usage,
        f"NodeAddr={node.name} NodeHostName={node.name} Version={controller.release.version}",
        "OS=Linux ",
        f"RealMemory={conf.memory_mb} AllocMem={node.memory_used} "
        f"FreeMem={conf.memory_mb - node.memory_used} Sockets={conf.sockets} Boards=1",
        f"State={record_values.full_state(node)} ThreadsPerCore={conf.threads_per_core} "
        f"TmpDisk={conf.tmp_disk_mb} Weight={conf.weight} Owner=N/A MCS_label=N/A",
        *[f"Partitions={partitions} "] * bool(partitions),
        f"BootTime={boot} SlurmdStartTime={boot}",
        f"LastBusyTime={boot} ResumeAfterTime=None SuspendTime=INFINITE",
        f"CfgTRES={format_tres(conf.cpus, conf.memory_mb, None)}",
        f"AllocTRES={','.join(used)}",
        "CurrentWatts=0 AveWatts=0",
        *[reason] * bool(node.reason),
    ]


def partition_lines(controller: Controller, partition: Partition) -> list[str]:
    conf, nodes = partition.conf, list(controller.nodes.members(partition.mask))
    cpus, memory_mb = sum(node.conf.cpus for node in nodes), sum(node.conf.memory_mb for node in nodes)

    def pairs(**defaults: object) -> str:
        return " ".join(f"{key}={conf.values.get(key.lower(), value)}" for key, value in defaults.items())

    def flags(*keys: str) -> str:
        return " ".join(f"{key}={'YES' if conf.flag(key) else 'NO'}" for key in keys)

    def first_set(*keys: str, default: str) -> str:
        return pairs(**{next((key for key in keys if key.lower() in conf.values), keys[0]): default})

    sharing = conf.values.get("oversubscribe", "NO").upper()
    default_time = "NONE" if conf.default_minutes is None else format_minutes(conf.default_minutes)
    return [
        f"PartitionName={conf.name}",
        f"{pairs(AllowGroups='ALL')} {first_set('AllowAccounts', 'DenyAccounts', default='ALL')} "
        f"{first_set('AllowQos', 'DenyQos', default='ALL')}",
        f"{pairs(AllocNodes='ALL')} Default={'YES' if conf.default else 'NO'} {pairs(QoS='N/A')}",
        f"DefaultTime={default_time} {flags('DisableRootJobs')} "
        f"Exclusive={'NODE' if sharing == 'EXCLUSIVE' else 'NO'} {pairs(GraceTime=0)} {flags('Hidden')}",
        f"MaxNodes={'UNLIMITED' if conf.max_nodes == INFINITE else conf.max_nodes} "
        f"MaxTime={format_minutes(conf.max_minutes)} MinNodes={conf.min_nodes} {flags('LLN')} "
        f"{pairs(MaxCPUsPerNode='UNLIMITED', MaxCPUsPerSocket='UNLIMITED')}",
        f"Nodes={or_null(compress(node.name for node in nodes))}",
        f"{pairs(PriorityJobFactor=1, PriorityTier=1)} {flags('RootOnly', 'ReqResv')} "
        f"OverSubscribe={'NO' if sharing == 'EXCLUSIVE' else sharing}",
        pairs(OverTimeLimit="NONE", PreemptMode="OFF"),
        f"State={conf.state} TotalCPUs={cpus} TotalNodes={len(nodes)} {pairs(SelectTypeParameters='NONE')}",
        "JobDefaults=(null)",
        f"{first_set('DefMemPerNode', 'DefMemPerCPU', default='UNLIMITED')} "
        f"{first_set('MaxMemPerNode', 'MaxMemPerCPU', default='UNLIMITED')}",
        f"TRES={format_tres(cpus, memory_mb, len(nodes)) if nodes else '(null)'}",
    ]


def license_lines(resource: Resource, layer: Layer) -> list[str]:
    lines = [
        f"LicenseName={resource.name}",
        f"Total={layer.total} Used={layer.used} Free={layer.free} Reserved=0 Remote=no",
    ]
    if resource.mode == PLAIN_LICENSE or resource.conf is None:
        return lines
    placement = f"Nodes={or_null(layer.nodes)} Mode={resource.mode}"
    if not resource.conf.named:
        return [*lines, placement]
    parent = f"ParentName={layer.parent.name} " if layer.parent else ""
    return [
        *lines,
        f"LayerName={layer.name} {parent}{placement} DisableHRES={str(resource.disabled).lower()} "
        f"DisableLayer={str(layer.disabled).lower()} ConfTotal={layer.count} BaseUsage={layer.base_usage}",
        f"Base={or_null(','.join(f'{name}:{amount}' for name, amount in layer.base))}",
    ]


def config_lines(controller: Controller) -> list[str]:
    conf, user = controller.conf, controller.process.user
    values = conf.values | {
        "boot_time": format_timestamp(EPOCH + controller.started_us // SECOND),
        "maxnodecount": str(len(conf.nodes)),
        "next_job_id": str(controller.next_job_id),
        "selecttypeparameters": conf.get("SelectTypeParameters").upper(),
        "slurm_version": controller.release.version,
        "slurmuser": f"{user.name}({user.uid})",
    }
    shown = {}
    for key, default in conf_keys.displayed_defaults().items():
        value = values.get(key.lower())
        if key.lower().endswith("pass") or key == "SlurmctldHost":
            value = None
        if value is not None and value.isdecimal() and default[:1].isdecimal() and " " in default:
            value += default[default.index(" ") :]  # Append the unit.
        if value is not None or default != "-":
            shown[key] = default if value is None else value
    return [
        f"Configuration data as of {format_timestamp(controller.now)}",
        *(f"{key:23} = {value}" for key, value in shown.items()),
        "",
    ]
