"""The rules that sbatch, srun and salloc share for the components of a heterogeneous job."""

SEPARATOR = ":"
# Each component starts without these options. It inherits all others from the component before it.
NOT_INHERITED = """
    accel-bind bb bcast bcast-exclude compress consolidate-segments constraint contiguous core-spec
    cores-per-socket cpu-bind cpu-freq cpus-per-gpu cpus-per-task distribution exclusive external
    extra-node-info gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task gres gres-flags
    het-group hint ignore-signals licenses mail-type mail-user mem-bind mem-per-cpu mem-per-gpu mincpus
    network nodefile nodelist nodes ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket
    ntasks-per-tres overcommit oversubscribe partition relative resources resv-ports segment send-libs
    sockets-per-node spread-job spread-segments switches thread-spec threads-per-core tmp tres-bind
    tres-per-task use-min-nodes
""".split()  # noqa: SIM905


def split_at_separator(words: list[str]) -> tuple[list[str], list[str] | None]:
    """Return the words before the first `:`, and those after it, or None if there is no `:`."""
    if SEPARATOR not in words:
        return words, None
    position = words.index(SEPARATOR)
    return words[:position], words[position + 1 :]
