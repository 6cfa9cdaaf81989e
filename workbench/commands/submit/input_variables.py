"""The environment variables that sbatch, srun and salloc read as options."""


def slurm_variable(option: str) -> str:
    """Return the variable that has an option's name, such as SLURM_CPUS_PER_TASK for `cpus-per-task`."""
    return "SLURM_" + option.upper().replace("-", "_")


def _variables(prefix: str, specs: str) -> dict[str, str]:
    """Map variables to option names. A spec is `SUFFIX=option`, or only the option if both have one name."""
    pairs = (spec.rpartition("=") for spec in specs.split())
    return {prefix + (suffix or name.upper().replace("-", "_")): name for suffix, _, name in pairs}


_ALL_COMMANDS = """
    account acctg-freq BURST_BUFFER=bb cluster-constraint clusters consolidate-segments constraint core-spec
    CPU_FREQ_REQ=cpu-freq cpus-per-gpu delay-boot exclusive gpus gpu-bind gpu-freq gpus-per-node
    gpus-per-socket gpus-per-task gres gres-flags hint mem-bind mem-per-cpu mem-per-gpu MEM_PER_NODE=mem
    network no-kill overcommit partition profile qos REQ_SWITCH=switches reservation signal spread-job
    spread-segments thread-spec threads-per-core TIMELIMIT=time tres-bind tres-per-task use-min-nodes wckey
"""
_OWN_PREFIX = "container container-id runtime SEGMENT_SIZE=segment"  # srun reads these with `SRUN_`.
_SBATCH = """
    ARRAY_INX=array batch distribution error export get-user-env ignore-pbs input job-name no-requeue
    open-mode output requeue wait wait-all-nodes
"""
_SALLOC = "bell immediate KILL_CMD=kill-command no-bell wait-all-nodes"
_SRUN = """
    bcast bcast-exclude compress cpus-per-task cpu-bind dependency disable-status distribution epilog exact
    EXPORT_ENV=export external-launcher JOB_ID=jobid job-name
    JOB_NUM_NODES=nodes KILL_BAD_EXIT=kill-on-bad-exit
    LABELIO=label MPI_TYPE=mpi NCORES_PER_SOCKET=cores-per-socket NPROCS=ntasks ntasks
    NSOCKETS_PER_NODE=sockets-per-node ntasks-per-core ntasks-per-node ntasks-per-gpu ntasks-per-tres
    oom-kill-step open-mode overlap prolog REMOTE_CWD=chdir resv-ports send-libs SRUN_MULTI=multi-prog
    STDERRMODE=error STDINMODE=input STDOUTMODE=output task-epilog task-prolog threads
    UNBUFFEREDIO=unbuffered wait WORKING_DIR=chdir
"""
# The variables of each command. If two variables set the same option, the later one takes precedence.
INPUT_VARIABLES = {
    "sbatch": _variables("SLURM_", "hint")
    | _variables("SBATCH_", f"{_ALL_COMMANDS} {_OWN_PREFIX} {_SBATCH}")
    | _variables("SLURM_", "clusters"),
    "salloc": _variables("SALLOC_", f"{_ALL_COMMANDS} {_OWN_PREFIX} {_SALLOC}")
    | _variables("SLURM_", "clusters hint"),
    "srun": _variables("SLURM_", f"{_ALL_COMMANDS} {_SRUN}")
    | _variables("SRUN_", f"{_OWN_PREFIX} EXPORT_ENV=export error input output"),
}
