"""What the workbench makes of each key of slurm.conf: it acts on it, reports it, or ignores it."""

from functools import cache

from workbench.slurm.tables import slurm_table


def _keys(names: str) -> frozenset[str]:
    return frozenset(names.lower().split())


NUMERIC_KEYS = _keys(
    "DefMemPerCPU DefMemPerNode EpilogTimeout FirstJobId JobRequeue KillWait MaxArraySize MaxBatchRequeue "
    "MessageTimeout OverTimeLimit PrologEpilogTimeout PrologTimeout UnkillableStepTimeout"
)
MODELLED = NUMERIC_KEYS | _keys(
    "BurstBufferType CliFilterParameters CliFilterPlugins ClusterName DebugFlags EnforcePartLimits GresTypes "
    "JobCompParams JobCompType JobSubmitPlugins Licenses ProctrackType PrologFlags SchedulerParameters "
    "SchedulerType SelectType SelectTypeParameters SlurmUser SlurmctldDebug SlurmctldParameters SlurmdDebug "
    "SwitchParameters SwitchType TaskPlugin"
)

_PROGRAM = "the program is not run"
_WEIGHT = "jobs are taken in the order of their nice value and their age"
_MEMORY = "a job may ask for all the memory of a node"
# Keys that change what happens to jobs on a real cluster, and what happens here in their place.
UNMODELLED = {
    **dict.fromkeys(
        _keys(
            "Prolog Epilog PrologSlurmctld EpilogSlurmctld TaskProlog TaskEpilog SrunProlog SrunEpilog "
            "HealthCheckProgram"
        ),
        _PROGRAM,
    ),
    **dict.fromkeys(
        _keys(
            "PriorityWeightAge PriorityWeightAssoc PriorityWeightFairshare PriorityWeightJobSize "
            "PriorityWeightPartition PriorityWeightQOS PriorityWeightTRES"
        ),
        _WEIGHT,
    ),
    "accountingstorageenforce": "no association or QOS limit is enforced",
    "completewait": "scheduling does not wait for completing jobs",
    "dependencyparameters": "dependencies follow the default rules",
    "disablerootjobs": "root may submit jobs",
    "killonbadexit": "a failed task does not end its step",
    "maxmempercpu": _MEMORY,
    "maxmempernode": _MEMORY,
    "plugstackconfig": "no SPANK plugin is loaded",
    "preemptmode": "no job is preempted",
    "preempttype": "no job is preempted",
    "privatedata": "every user sees everything",
    "requeueexit": "no exit status requeues a job",
    "requeueexithold": "no exit status requeues a job",
    "suspendprogram": "nodes are never powered down",
    "topologyplugin": "nodes are chosen without regard to the network",
}
_UNMODELLED_IN_PARTITION = {
    "allocnodes": "jobs may come from any host",
    "alternate": "no job moves to another partition",
    "exclusive": "jobs share nodes unless they ask otherwise",
    "exclusiveuser": "users share nodes",
    "lln": "the least loaded nodes are not preferred",
    "maxcpuspernode": "a job may use all CPUs of a node",
    "maxmempercpu": _MEMORY,
    "maxmempernode": _MEMORY,
    "prioritytier": _WEIGHT,
    "oversubscribe": "no CPU is shared between jobs",
    "preemptmode": "no job is preempted",
    "qos": "no QOS limit is enforced",
    "reqresv": "jobs need no reservation",
    "shared": "no CPU is shared between jobs",
}
_UNMODELLED_IN_NODE = {
    "corespeccount": "jobs may use every core",
    "cpuspeclist": "jobs may use every core",
    "memspeclimit": "jobs may use all the memory",
}
# Keys whose value is a list, with the items that are simulated.
MODELLED_ITEMS = {
    "burstbuffertype": _keys("lua none"),
    "clifilterplugins": _keys("lua none"),
    "jobsubmitplugins": _keys("lua none"),
    "schedulerparameters": _keys("nohold_on_prolog_fail requeue_delay"),
}
_NODE_KEYS = (
    "NodeName BcastAddr Boards CoreSpecCount CoresPerSocket CpuBind CPUs CpuSpecList Feature Features Gres "
    "GresConf MemSpecLimit NodeAddr NodeHostname Parameters Port Procs RealMemory Reason "
    "RestrictedCoresPerGPU Sockets SocketsPerBoard State SuspendTime ThreadsPerCore TmpDisk Topology "
    "TRESWeights Weight"
)
_PARTITION_KEYS = (
    "PartitionName AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind Default DefaultTime "
    "DefCpuPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode DenyAccounts DenyQos DisableRootJobs Exclusive "
    "ExclusiveTopo ExclusiveUser GraceTime Hidden LLN MaxCPUsPerNode MaxCPUsPerSocket MaxMemPerCPU "
    "MaxMemPerNode MaxNodes MaxTime MinNodes Nodes OverSubscribe OverTimeLimit PowerDownOnIdle PreemptMode "
    "Priority PriorityJobFactor PriorityTier QOS ReqResv ResumeTimeout RootOnly SelectTypeParameters Shared "
    "State SuspendTime SuspendTimeout Topology TRESBillingWeights"
)
# By a line's first key: Slurm's spelling of the keys that it may hold, and those that are not simulated.
KEYS_BY_LINE_TYPE = {
    "nodename": ({key.lower(): key for key in _NODE_KEYS.split()}, _UNMODELLED_IN_NODE),
    "partitionname": ({key.lower(): key for key in _PARTITION_KEYS.split()}, _UNMODELLED_IN_PARTITION),
}
_OFF = _keys(
    "0 no none off false all exclusive unlimited preempt/none topology/none topology/default topology/flat"
)


def is_off(value: str) -> bool:
    """Whether the value asks for nothing that is left out."""
    return not value or value.lower() in _OFF


@cache
def displayed_defaults() -> dict[str, str]:
    """Every key that Slurm has or had, with what `scontrol show config` prints for it; - for no line."""
    return {row[0]: row[1] for row in slurm_table("conf-keys")}


@cache
def known_keys() -> dict[str, str]:
    """Slurm's spelling of each key, by its lower case."""
    return {key.lower(): key for key in displayed_defaults()}
