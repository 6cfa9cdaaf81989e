"""Generates the slurm.conf of a batch. The names of nodes and partitions are the same in all of them."""

# Each table maps a key to its possible values. An empty value leaves the key out.
_CLUSTER = {
    "EnforcePartLimits": "ALL;ALL;ANY;ANY;NO;",
    "SelectTypeParameters": (
        "CR_Core_Memory;CR_Core_Memory;CR_Core_Memory;CR_CPU_Memory;CR_CPU_Memory;CR_Core;CR_CPU;"
        "CR_Socket_Memory;CR_Core_Memory,CR_ONE_TASK_PER_CORE;CR_Core_Memory,CR_Pack_Nodes"
    ),
    "Licenses": "matlab:10,ansys:4;matlab:1,ansys:4;matlab:20,foo;",
    "JobRequeue": ";;0",
    "MaxArraySize": ";;10;50;4001",
    "DefCpuPerGPU": ";;;;;4",
}
_DEFAULT_MEMORY = "DefMemPerCPU=1000;DefMemPerCPU=2000;DefMemPerNode=2000;"
_MAX_MEMORY = ";;;MaxMemPerCPU=4000;MaxMemPerCPU=2000;MaxMemPerNode=60000"
_LAYOUTS = (
    "Sockets=2 CoresPerSocket=16 ThreadsPerCore=1;Sockets=2 CoresPerSocket=16 ThreadsPerCore=2;"
    "Sockets=2 CoresPerSocket=8 ThreadsPerCore=2;Sockets=1 CoresPerSocket=8 ThreadsPerCore=1;"
    "Sockets=4 CoresPerSocket=6 ThreadsPerCore=1;CPUs=16 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2;CPUs=32"
)
_NODE = {
    "RealMemory": "16000;64000;128000;128000;256000;1500000",
    "TmpDisk": "100000;100000;2000;",
    "Features": "intel,avx512,ib;intel,ib;amd,ib;amd;intel,skylake;",
    "Weight": ";;;10",
}
_GRES = "gpu:a100:4;gpu:a100:4;gpu:a100:2;gpu:v100:8;gpu:4;gpu:1;gpu:a100:2,gpu:v100:2;gpu:a100:4,fpga:2"
_PARTITION_NODES = {
    "batch": "c[1-4],g[1-2];c[1-4],g[1-2];c[1-4]",
    "debug": "c[1-2];c[1-2];c1;c4,g1",
    "gpu": "g[1-2];g[1-2];g2",
    "long": "c[1-4];c[2-4];ALL",
}
_TIME_LIMITS = (
    ";MaxTime=2:00:00;MaxTime=2-0;MaxTime=7-0 DefaultTime=60;MaxTime=30 DefaultTime=10;DefaultTime=1-0"
)
_SIZE_LIMITS = [
    "MaxNodes=1", "MaxNodes=2", "MaxNodes=2", "DefMemPerCPU=500", "DefMemPerNode=1500", "DefMemPerGPU=8000",
    "DefCpuPerGPU=2", "MaxMemPerCPU=3000", "MaxMemPerNode=8000", "OverSubscribe=EXCLUSIVE", "Hidden=YES",
]  # fmt: skip
# The default partition gets none of these, because it must accept the jobs that dependencies name.
_RESTRICTIONS = [
    "MinNodes=2", "RootOnly=YES", "ReqResv=YES", "AllowGroups=alice", "DisableRootJobs=YES", "State=DRAIN",
    "State=INACTIVE", "State=DRAIN Alternate=batch", "State=INACTIVE Alternate=batch",
]  # fmt: skip
_WAITING_RESTRICTIONS = ["State=DOWN", "State=DOWN"]
_NODE_STATES = ";;;;;;State=DOWN;State=DRAIN"


def _pick(random, values):
    return random.choice(values.split(";"))


def _settings(random, table):
    return [f"{key}={value}" for key, values in table.items() if (value := _pick(random, values))]


def _node_lines(random, jobs_may_wait):
    groups = random.choice([["c[1-4]"], ["c[1-2]", "c[3-4]"]]) + random.choice([["g[1-2]"], ["g1", "g2"]])
    for names in groups:
        words = [f"NodeName={names}", _pick(random, _LAYOUTS), *_settings(random, _NODE)]
        if names.startswith("g"):
            words.append(f"Gres={_pick(random, _GRES)}")
        if jobs_may_wait and names != groups[0]:
            words.append(_pick(random, _NODE_STATES))
        yield " ".join(filter(None, words))


def _partition_lines(random, jobs_may_wait):
    restrictions = _RESTRICTIONS + _WAITING_RESTRICTIONS * jobs_may_wait
    for name, nodes in _PARTITION_NODES.items():
        limits = random.sample(_SIZE_LIMITS, random.randint(0, 2))
        if name == "batch":
            limits.append("Default=YES")
        elif random.random() < 0.35:
            limits.append(random.choice(restrictions))
        # Slurm allows only one default and one maximum for memory, and one value for any other key.
        limits = {limit.partition("=")[0].partition("Per")[0]: limit for limit in limits}.values()
        words = [f"PartitionName={name} Nodes={_pick(random, nodes)}", _pick(random, _TIME_LIMITS), *limits]
        yield " ".join(filter(None, words))


def random_configuration(random, jobs_may_wait):
    """Return a slurm.conf. Unless `jobs_may_wait`, a job on the idle cluster either starts or is rejected."""
    lines = [
        "JobSubmitPlugins=lua",
        "CliFilterPlugins=lua",
        "GresTypes=gpu,fpga",
        *_settings(random, _CLUSTER if jobs_may_wait else _CLUSTER | {"EnforcePartLimits": "ALL"}),
        _pick(random, _DEFAULT_MEMORY),
        _pick(random, _MAX_MEMORY),
        *_node_lines(random, jobs_may_wait),
        *_partition_lines(random, jobs_may_wait),
    ]
    return "".join(f"{line}\n" for line in lines if line)


def varied_configuration(random, standard):
    """Return the standard slurm.conf with only such changes that it still accepts every `setup` command."""
    table = {key: _CLUSTER[key] for key in ("EnforcePartLimits", "JobRequeue")}
    kept = [line for line in standard.splitlines() if not line.startswith(tuple(table))]
    return "".join(f"{line}\n" for line in [*_settings(random, table), *kept])
