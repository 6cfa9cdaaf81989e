"""Classifies the keys of slurm.conf: each is simulated, reported as not simulated, or ignored."""

from functools import cache

from workbench.slurm.tables import slurm_table


def _keys(names: str) -> frozenset[str]:
    return frozenset(names.lower().split())


NUMERIC_KEYS = _keys(
    "DefCPUPerGPU DefMemPerGPU MaxMemPerCPU MaxMemPerNode "
    "DefMemPerCPU DefMemPerNode EpilogTimeout FirstJobId JobRequeue KillWait MaxArraySize MaxBatchRequeue "
    "MinJobAge "
    "MessageTimeout OverTimeLimit PrologEpilogTimeout PrologTimeout SlurmdTimeout UnkillableStepTimeout"
)
MODELLED = NUMERIC_KEYS | _keys(
    "AccountingStorageEnforce AccountingStorageTRES AccountingStorageType "
    "BurstBufferType CliFilterParameters CliFilterPlugins ClusterName DebugFlags EnforcePartLimits GresTypes "
    "JobCompParams JobCompType JobSubmitPlugins Licenses ProctrackType PrologFlags SchedulerParameters "
    "SchedulerType SelectType SelectTypeParameters SlurmUser SlurmctldDebug SlurmctldParameters SlurmdDebug "
    "DependencyParameters PriorityType SwitchParameters SwitchType TaskPlugin"
)
# These keys only set a path on the simulated controller, so a template placeholder in them needs no finding.
PATH_KEYS = _keys("StateSaveLocation")

_PROGRAM_NOT_RUN = "the program is not run"
_SIMPLE_PRIORITY = "jobs are scheduled in order of their nice value and their age"
# Keys that affect jobs on a real cluster, each with what the simulation does instead.
UNMODELLED = {
    **dict.fromkeys(
        _keys(
            "Prolog Epilog PrologSlurmctld EpilogSlurmctld TaskProlog TaskEpilog SrunProlog SrunEpilog "
            "HealthCheckProgram"
        ),
        _PROGRAM_NOT_RUN,
    ),
    **dict.fromkeys(
        _keys(
            "PriorityWeightAge PriorityWeightAssoc PriorityWeightFairshare PriorityWeightJobSize "
            "PriorityWeightPartition PriorityWeightQOS PriorityWeightTRES"
        ),
        _SIMPLE_PRIORITY,
    ),
    "completewait": "scheduling does not wait for completing jobs",
    "disablerootjobs": "root may submit jobs",
    "killonbadexit": "a failed task does not end its step",
    "plugstackconfig": "no SPANK plugin is loaded",
    "preemptmode": "no job is preempted",
    "preempttype": "no job is preempted",
    "privatedata": "all information is visible to every user",
    "requeueexit": "no exit status requeues a job",
    "requeueexithold": "no exit status requeues a job",
    "suspendprogram": "nodes are never powered down",
    "topologyplugin": "nodes are chosen without regard to the network topology",
}
_UNMODELLED_IN_PARTITION = {
    "allocnodes": "jobs may be submitted from any host",
    "exclusive": "jobs share nodes unless they request exclusive access",
    "exclusiveuser": "jobs of different users may share a node",
    "lln": "the least loaded nodes are not preferred",
    "maxcpuspernode": "a job may use all CPUs of a node",
    "maxcpuspersocket": "a job may use all CPUs of a socket",
    "prioritytier": _SIMPLE_PRIORITY,
    "oversubscribe": "no CPU is shared between jobs",
    "preemptmode": "no job is preempted",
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
    "dependencyparameters": _keys("kill_invalid_depend"),
    "jobsubmitplugins": _keys("lua none"),
    "schedulerparameters": _keys(
        "disable_job_shrink kill_invalid_depend whole_hetjob nohold_on_prolog_fail requeue_delay "
        "max_array_tasks max_script_size"
    ),
    "selecttypeparameters": _keys(
        "cr_core cr_core_memory cr_cpu cr_cpu_memory cr_memory cr_one_task_per_core "
        "cr_core_default_dist_block"
    ),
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
# Maps a line's first key to the keys that are valid on the line, and those that are not simulated.
KEYS_BY_LINE_TYPE = {
    "nodename": ({key.lower(): key for key in _NODE_KEYS.split()}, _UNMODELLED_IN_NODE),
    "partitionname": ({key.lower(): key for key in _PARTITION_KEYS.split()}, _UNMODELLED_IN_PARTITION),
}
_OFF_VALUES = _keys(
    "0 no none off false all exclusive unlimited preempt/none topology/none topology/default topology/flat"
)


def is_off(value: str) -> bool:
    """Whether the value turns the feature off, so that it does not matter that it is not simulated."""
    return not value or value.lower() in _OFF_VALUES


@cache
def displayed_defaults() -> dict[str, str]:
    """Return each current or former key with its default in `scontrol show config` ("-" if not shown)."""
    return {row[0]: row[1] for row in slurm_table("conf-keys")}


@cache
def known_keys() -> dict[str, str]:
    """Return Slurm's spelling of each key, indexed by the key in lower case."""
    return {key.lower(): key for key in displayed_defaults()}
