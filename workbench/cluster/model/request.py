"""The requests that commands send to the controller, and the error with which it rejects one."""

from msgspec import Struct, field
from msgspec.structs import replace

from workbench.slurm.codes import code_text, codes_by_name
from workbench.slurm.constants import INFINITE
from workbench.slurm.releases import DEFAULT_RELEASE, Release
from workbench.slurm.tres import TresItem

# These errors mean that the controller was down or too busy to respond.
_TRANSIENT_ERRORS = (
    "SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR",
    "SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT",
    "SLURM_PROTOCOL_SOCKET_ZERO_BYTES_SENT",
)


class SlurmError(Exception):
    """A request to the controller failed with a Slurm error code."""

    def __init__(self, code: int | str, release: Release = DEFAULT_RELEASE) -> None:
        self.code = codes_by_name()[code] if isinstance(code, str) else code
        super().__init__(code_text(self.code, release))
        self.transient = code in _TRANSIENT_ERRORS


class JobRequest(Struct, eq=False):
    """A job submission or update, with the field names of Slurm's job_desc. None means "not set"."""

    user_id: int
    group_id: int
    name: str | None = None
    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    comment: str | None = None
    admin_comment: str | None = None
    licenses: str | None = None
    network: str | None = None
    reservation: str | None = None
    dependency: str | None = None
    features: str | None = None
    req_nodes: str | None = None
    exc_nodes: str | None = None
    array_inx: str | None = None
    burst_buffer: str | None = None
    tres_per_job: str | None = None
    tres_per_node: str | None = None
    tres_per_socket: str | None = None
    tres_per_task: str | None = None
    min_nodes: int | None = None
    max_nodes: int | None = None
    num_tasks: int | None = None
    ntasks_per_node: int | None = None
    cpus_per_task: int | None = None
    min_cpus: int | None = None
    pn_min_cpus: int | None = None
    min_mem_per_node: int | None = None  # In MiB. 0 requests all memory of the node.
    min_mem_per_cpu: int | None = None
    time_limit: int | None = None  # Minutes, or INFINITE.
    time_min: int | None = None
    begin_time: int | None = None  # Unix time.
    priority: int | None = None  # 0 holds the job. In an update, INFINITE releases it.
    nice: int | None = None  # Without NICE_OFFSET.
    requeue: int | None = None
    shared: int | None = None  # 0 means --exclusive.
    immediate: int | None = None
    script: str | None = None  # None for srun and salloc.
    argv: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)
    work_dir: str | None = None
    std_in: str | None = None
    std_out: str | None = None
    std_err: str | None = None
    other: dict[str, str | int] = field(default_factory=dict)  # The other fields of job_desc that are set.
    submit_line: str = ""
    typed: dict[str, str] = field(default_factory=dict)  # The option that set each field, as it was typed.

    def get(self, name: str) -> object:
        """Return a field of job_desc by Slurm's name for it, wherever it is stored."""
        return getattr(self, name) if name in REQUEST_FIELDS else self.other.get(name)

    def number(self, name: str) -> int | None:
        return value if isinstance(value := self.get(name), int) else None

    def text(self, name: str) -> str | None:
        return value if isinstance(value := self.get(name), str) else None

    def set(self, name: str, value: str | int | None) -> None:
        if name in REQUEST_FIELDS:
            setattr(self, name, value)
        elif value is None:
            self.other.pop(name, None)
        else:
            self.other[name] = value

    def copy(self) -> "JobRequest":
        return replace(self, other=dict(self.other))

    @property
    def computed_priority(self) -> int:
        """The priority that slurmctld computes for the job. All priority weights count as 0."""
        return min(max(1, (self.number("site_factor") or 0) - (self.nice or 0)), INFINITE)

    def has_flag(self, flag: int) -> bool:
        return bool((self.number("bitflags") or 0) & flag)


REQUEST_FIELDS = frozenset(JobRequest.__struct_fields__)


class GresCounts(Struct):
    """The requested counts for one GRES name and type. 0 means "not requested"."""

    name: str
    type: str = ""
    per_job: int = 0
    per_node: int = 0
    per_socket: int = 0
    per_task: int = 0
    cpus: int = 0  # This field and the next are for each one of the GRES.
    memory: int = 0
    total: int = 0

    @property
    def key(self) -> str:
        """The name under which nodes count this GRES, such as "gpu" or "gpu:a100"."""
        return f"{self.name}:{self.type}" if self.type else self.name


class FeatureNodes(Struct, frozen=True):
    """The node masks that a feature expression selects."""

    alternatives: tuple[int, ...] = (-1,)  # All of the job's nodes must come from one of these masks.
    counts: tuple[tuple[int, int], ...] = ()  # The job needs this many nodes from each of these masks.


class NodeLayout(Struct, frozen=True):
    """A job's options about the sockets, cores and threads of its nodes. None means "any number"."""

    sockets_per_node: int | None = None
    cores_per_socket: int | None = None
    threads_per_core: int | None = None
    ntasks_per_socket: int | None = None
    ntasks_per_core: int | None = None
    ntasks_per_tres: int | None = None


class ResourceRequirements(Struct, frozen=True):
    """The nodes, CPUs, memory and GRES that a job needs, with the defaults applied."""

    min_nodes: int
    max_nodes: int  # 0 if there is no maximum. It defaults to the task count.
    prefers_max_nodes: bool  # Whether the job gets as many nodes as it can, and not only as many as it needs.
    min_cpus: int  # Nodes are selected by this number, which a script can set apart from the task count.
    tasks: int | None  # If None, each node runs `tasks_per_node` tasks, or one task.
    tasks_per_node: int | None
    cpus_per_task: int
    cpus_per_node: int  # The minimum.
    memory_per_node: int | None  # 0 means all memory of the node. If None, `memory_per_cpu` applies.
    memory_per_cpu: int
    counts_memory: bool
    whole_cores: bool  # Whether the job gets all threads of each core that it uses.
    exclusive: bool
    overcommit: bool
    contiguous: bool
    tmp_disk_mb: int
    layout: NodeLayout
    gres: tuple[GresCounts, ...]
    required_nodes: int  # This field and the next are node masks.
    allowed_nodes: int
    features: FeatureNodes
    exceeds_memory_limit: bool = False
    whole_sockets: bool = False  # Whether the job gets all cores of each socket that it uses.
    arbitrary_tasks: dict[str, int] = field(default_factory=dict)  # By node, for `-m arbitrary`.


class StepRequest(Struct, frozen=True):
    """A request for a job step in an allocation. A field that is None defaults to the job's value."""

    argv: tuple[str, ...]
    environment: dict[str, str]
    name: str = ""
    nodes: int | None = None
    tasks: int | None = None
    tasks_per_node: int | None = None
    cpus_per_task: int | None = None
    node_list: tuple[str, ...] = ()
    cpu_bind: str | None = None
    memory_mb: int | None = None  # Per node.
    overcommit: bool = False
    gres: tuple[TresItem, ...] = ()
    prints_output: bool = False  # srun prints the output of the tasks, and does not write it to a file.
    labels_output: bool = False  # Each line of output starts with the task's rank.
    shared_id: str = ""  # In a step across a heterogeneous job, the id that its first part was given.


class Reservation(Struct, frozen=True):
    """A reservation from `scontrol create reservation`. Scripts can read it, but the scheduler ignores it."""

    name: str
    start_time: int
    end_time: int
    nodes: tuple[str, ...]
    duration: int | None = None  # In minutes, if a duration was given.
    flags: int = 0
    users: str | None = None
    accounts: str | None = None
    partition: str | None = None
    features: str | None = None
    licenses: str | None = None

    def allows(self, user: str, account: str | None) -> bool:
        lists = ((self.users, user), (self.accounts, account))
        return all(
            (f"-{name}" not in names.split(",")) if names.startswith("-") else name in names.split(",")
            for names, name in lists
            if names
        )
