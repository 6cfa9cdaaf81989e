"""What commands ask of the controller, and how it says no."""

from msgspec import Struct, field

from workbench.slurm.codes import code_text, codes_by_name

# The controller was away or too busy to answer.
_TRANSIENT_ERRORS = (
    "SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR",
    "SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT",
    "SLURM_PROTOCOL_SOCKET_ZERO_BYTES_SENT",
)


class SlurmError(Exception):
    """The controller answered with an error code."""

    def __init__(self, code: int | str) -> None:
        self.code = codes_by_name()[code] if isinstance(code, str) else code
        super().__init__(code_text(self.code))
        self.transient = code in _TRANSIENT_ERRORS


class JobRequest(Struct, eq=False):
    """Slurm's job_desc, under its names: a submission, or the changes of an update. None is "not given"."""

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
    min_mem_per_node: int | None = None  # MiB; 0 is the whole node.
    min_mem_per_cpu: int | None = None
    time_limit: int | None = None  # Minutes, or INFINITE.
    time_min: int | None = None
    begin_time: int | None = None  # Unix time.
    priority: int | None = None  # 0 holds; in an update, INFINITE releases.
    nice: int | None = None  # Without Slurm's offset.
    requeue: int | None = None
    shared: int | None = None  # 0 is --exclusive.
    immediate: int | None = None
    script: str | None = None  # None for srun and salloc.
    argv: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)
    work_dir: str | None = None
    std_in: str | None = None
    std_out: str | None = None
    std_err: str | None = None
    other: dict[str, str | int] = field(default_factory=dict)  # Fields that the cluster does not act on.
    submit_line: str = ""
    typed: dict[str, str] = field(default_factory=dict)  # By field: the option that filled it, as given.


class ResourceRequirements(Struct, frozen=True):
    """The nodes, CPUs, memory and GRES that a job needs, with the defaults applied."""

    min_nodes: int
    max_nodes: int
    tasks: int | None  # None: `tasks_per_node`, or else one, on each node.
    tasks_per_node: int | None
    cpus_per_task: int
    cpus_per_node: int  # At least.
    memory_per_node: int | None  # 0 is the whole node; None, that it is counted by CPU.
    memory_per_cpu: int
    counts_memory: bool
    exclusive: bool
    gres_per_node: dict[str, int]
    gres_per_task: dict[str, int]
    required_nodes: int  # Sets of nodes.
    allowed_nodes: int

    @property
    def min_cpus(self) -> int:
        return (self.tasks or self.min_nodes * (self.tasks_per_node or 1)) * self.cpus_per_task

    @property
    def min_cpus_per_node(self) -> int:
        return max(self.cpus_per_node, self.cpus_per_task * (self.tasks_per_node or 1))


class StepRequest(Struct, frozen=True):
    """An srun inside an allocation. None takes the job's value."""

    argv: tuple[str, ...]
    environment: dict[str, str]
    name: str = ""
    nodes: int | None = None
    tasks: int | None = None
    tasks_per_node: int | None = None
    cpus_per_task: int | None = None
    node_list: tuple[str, ...] = ()
    cpu_bind: str | None = None
    memory_mb: int | None = None  # For each node.


class Reservation(Struct, frozen=True):
    """What `scontrol create reservation` made. Scripts see it; the scheduler does not act on it."""

    name: str
    start_time: int
    end_time: int
    nodes: tuple[str, ...]
    duration: int | None = None  # Minutes, if they were given.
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
