"""Declares every option of sbatch, srun and salloc."""

from functools import cache

from msgspec.structs import replace

from workbench.commands.parsing import compound_types
from workbench.commands.parsing import value_types as v
from workbench.commands.parsing.command_line import Flag, parse_flag_specs
from workbench.commands.submit import special_types
from workbench.slurm.constants import NO_VAL16
from workbench.slurm.releases import DEFAULT_RELEASE, Behaviour, Release

COMMAND_LETTERS = {"sbatch": "b", "srun": "r", "salloc": "a"}
INVALID_CONTEXT = "invalid-context"
_DEFAULT_BELL = "bell-after-delay"
_IMPLIED_VALUES = {
    "exclusive": "exclusive", "immediate": "1", "kill-command": "TERM", "kill-on-bad-exit": "1",
    "nice": "100", "no-kill": "set", "oom-kill-step": "1", "propagate": "ALL", "resv-ports": "0",
}  # fmt: skip
# If --kill-on-invalid-dep is given with both values, Slurm keeps both flags and shows "yes".
_KILL_ON_INVALID = v.ValueType(v.one_of("yes", "no").read, lambda words: words.partition(",")[0])
_POWER_FLAGS = v.ValueType(
    lambda text, _now: int("level" in text.lower().split(",")), lambda flags: "LEVEL" if flags else "unset"
)


class SubmitOption(Flag, frozen=True):
    """An option of sbatch, srun or salloc."""

    kind: v.ValueType = v.TEXT
    field: str = ""  # The job_desc field that gets the value unchanged.
    commands: str = "bra"  # The commands that have the option, as letters from COMMAND_LETTERS.
    unset: str | None = None  # The value that a cli_filter script reads if the option is not given.
    in_other_commands: str | None = INVALID_CONTEXT  # The value that it reads in the other commands.
    implied: str = ""  # The value that it has if its value is optional and is left out.
    slot: str = ""  # The key under which the value is stored. Aliases share a slot.


def _opts(
    specs: str,
    kind: v.ValueType = v.TEXT,
    field: str = "",
    help: str = "",
    only_in: str = "bra",
    unset: str | None = None,
    elsewhere: str | None = INVALID_CONTEXT,
    slot: str = "",
) -> list[SubmitOption]:
    """Define one option for each spec (see `parse_flag_specs`).

    A `field` of "=" means that the job_desc field has the option's name, with underscores for hyphens.
    """
    return [
        SubmitOption(
            name=flag.name,
            short=flag.short,
            value=flag.value,
            help=help,
            kind=kind if flag.value or kind is not v.TEXT else v.SWITCH,
            field=flag.name.replace("-", "_") if field == "=" else field,
            commands=only_in,
            unset=unset or (None if flag.value or kind is not v.TEXT else "unset"),
            in_other_commands=elsewhere,
            implied=_IMPLIED_VALUES.get(flag.name, ""),
            slot=slot or flag.name,
        )
        for flag in parse_flag_specs(specs)
    ]


_SIMULATED = (
    *_opts("account/A=NAME", field="=", help="Charge this account."),
    *_opts("array/a=INDEXES", field="array_inx", help="Submit an array, such as 1-9:2%3.", only_in="b"),
    *_opts("bb=TEXT", field="burst_buffer", help="Burst buffer directives."),
    *_opts("bbf=FILE", help="A file of burst buffer directives."),
    *_opts(
        "begin/b=TIME",
        v.TIMESTAMP,
        "begin_time",
        "The earliest start time, such as now+1hour.",
        unset="Unknown",
    ),
    *_opts("chdir/D=FOLDER", help="The job's working directory."),
    *_opts("comment=TEXT", field="=", help="Free-form text."),
    *_opts("constraint/C=FEATURES", field="features", help="Features that the nodes must have."),
    *_opts("contiguous", field="=", help="Use consecutive nodes."),
    *_opts("cores-per-socket=N", v.COUNT, "=", "The fewest cores that a socket must have.", unset="-2"),
    *_opts("cpus-per-gpu=N", v.COUNT, help="CPUs for each GPU.", unset="0"),
    *_opts("mem-per-gpu=SIZE", v.MEGABYTES, help="Memory for each GPU."),
    *_opts("overcommit/O", help="Allow more than one task on a CPU."),
    *_opts("sockets-per-node=N", v.COUNT, "=", "The fewest sockets that a node must have.", unset="-2"),
    *_opts("threads-per-core=N", v.COUNT, "=", "The threads to use on each core.", unset="-2"),
    *_opts("tmp=SIZE", v.MEGABYTES, "pn_min_tmp_disk", "The temporary disk space that a node must have."),
    *_opts("use-min-nodes", help="Prefer the smallest node count of a range."),
    *_opts("cpu-bind=HOW cpu_bind=HOW", help="Passed to task plugins.", only_in="r", slot="cpu-bind"),
    *_opts("cpus-per-task/c=N", v.COUNT, "=", "CPUs for each task.", unset="0"),
    *_opts("dependency/d=LIST", field="=", help="Wait for other jobs, such as afterok:1."),
    *_opts(
        "error/e=FILE",
        v.FILE,
        help="Stored in the job's record; no file is written.",
        only_in="br",
        elsewhere=None,
    ),
    *_opts("exclude/x=HOSTS", field="exc_nodes", help="Nodes that the job must not use."),
    *_opts("exclusive=[HOW]", v.EXCLUSIVE, "shared", "Allocate whole nodes.", unset="unset"),
    *_opts("export=LIST", help="ALL, NONE, or the variables that tasks get.", only_in="br"),
    *_opts("extra=TEXT", field="=", help="Free-form text."),
    *_opts("gpus/G=N", help="The total number of GPUs."),
    *_opts("gpus-per-node=N", help="GPUs on each node."),
    *_opts("gpus-per-task=N", help="GPUs for each task."),
    *_opts("gres=LIST", v.GRES, help="Generic resources on each node, such as gpu:2."),
    *_opts("help/h usage", v.SWITCH, help="List the options."),
    *_opts("ignore-pbs", help="Ignore the script's #PBS and #BSUB lines.", only_in="b"),
    *_opts("hold/H", help="Submit the job held."),
    *_opts(
        "immediate/I=[SECONDS]",
        v.NUMBER,
        help="Give up if the job does not start soon.",
        only_in="ra",
        unset="0",
        elsewhere="0",
    ),
    *_opts(
        "input/i=FILE",
        v.FILE,
        help="Stored in the job's record; no file is read.",
        only_in="br",
        elsewhere=None,
    ),
    *_opts("job-name/J=NAME", field="name", help="The job's name."),
    *_opts("jobid=ID", v.COUNT, help="Start a step in this job.", only_in="r", unset="unset", elsewhere=None),
    *_opts("licenses/L=LIST", help="Licenses and resources, such as qpu:2[mode=fast]."),
    *_opts("mem=SIZE", v.MEGABYTES, "min_mem_per_node", "Memory on each node; 0 for all."),
    *_opts("mem-per-cpu=SIZE", v.MEGABYTES, "min_mem_per_cpu", "Memory for each CPU."),
    *_opts("mincpus=N", v.COUNT, "pn_min_cpus", "The minimum number of CPUs on each node.", unset="-1"),
    *_opts("network=TEXT", field="=", help="Passed to the switch plugin."),
    *_opts("nice=[N]", v.NICE, "=", "Lower the job's priority.", unset="-2"),
    *_opts(
        "no-requeue",
        v.NO_REQUEUE,
        "requeue",
        "Never requeue the job.",
        only_in="b",
        unset="unset",
        slot="requeue",
    ),
    *_opts("no-shell", help="Keep the allocation and exit.", only_in="a"),
    *_opts("nodefile/F=FILE", help="A file that lists the nodes that the job must use."),
    *_opts("nodelist/w=HOSTS", help="Nodes that the job must use."),
    *_opts("nodes/N=MIN[-MAX]", v.NODE_RANGE, help="The number of nodes.", unset="1-0"),
    *_opts("ntasks/n=N", v.COUNT, "num_tasks", "The number of tasks.", unset="1"),
    *_opts("ntasks-per-node=N", v.COUNT, "=", "Tasks on each node.", unset="-2"),
    *_opts(
        "tasks-per-node=N",
        v.COUNT,
        "ntasks_per_node",
        "The same as --ntasks-per-node.",
        unset="-2",
        slot="ntasks-per-node",
    ),
    *_opts(
        "output/o=FILE",
        v.FILE,
        help="Stored in the job's record; no file is written.",
        only_in="br",
        elsewhere=None,
    ),
    *_opts(
        "overlap=[HOW]",
        v.SWITCH,
        help="Share CPUs with other steps, which all simulated steps do.",
        only_in="r",
        unset="unset",
    ),
    *_opts("parsable", help="Print only the job's id.", only_in="br", elsewhere="unset"),
    *_opts("partition/p=NAMES", field="=", help="The partition, or several."),
    *_opts("priority=N", v.PRIORITY, help="The job's priority.", unset="0"),
    *_opts("qos/q=NAME", field="=", help="The quality of service."),
    *_opts("quiet/Q", v.LEVEL, help="Print only errors.", unset="0"),
    *_opts("requeue=[HOW]", v.REQUEUE, "=", "The job may be requeued.", only_in="b", unset="unset"),
    *_opts("reservation=NAME", field="=", help="A reservation; the scheduler ignores it."),
    *_opts("resources=LIST", help="The same as --licenses."),
    *_opts("test-only", help="Check the request and submit nothing.", only_in="br"),
    *_opts("time/t=TIME", v.MINUTES, "time_limit", "The time limit, such as 30 or 1:00:00."),
    *_opts("time-min=TIME", v.MINUTES, "=", "The shortest acceptable time limit."),
    *_opts("tres-per-task=LIST", help="Resources for each task, such as cpu=2,gres/gpu=1."),
    *_opts("verbose/v", v.LEVEL, help="Show the verbose lines of a cli_filter.", unset="0"),
    *_opts("version/V", v.SWITCH, help="Show the version."),
    *_opts("wait/W", help="Exit when the job ends, with its status.", only_in="b"),
    *_opts("wckey=KEY", field="=", help="The workload characterization key."),
    *_opts("wrap=COMMAND", help="Run this command as the batch script.", only_in="b"),
)
# Scripts see these in `options` and in `job_desc`, but they do not affect how a job runs.
_PASSED_TO_JOB_DESC = (
    *_opts("acctg-freq=X", special_types.SAMPLING_INTERVALS, "="),
    *_opts("container=X container-id=X mail-user=X mcs-label=X prefer=X tres-bind=X", field="="),
    *_opts("batch=X", field="batch_features", only_in="b"),
    *_opts("clusters/M=X cluster=X", field="clusters", slot="clusters"),
    *_opts("context=X", field="req_context"),
    *_opts("reboot", field="="),
    *_opts("core-spec/S=N thread-spec=N", v.NUMBER, "=", unset="unset"),
    *_opts(
        "deadline=TIME",
        v.TIMESTAMP,
        "=",
        "End the job if it can no longer finish by this time.",
        unset="Unknown",
    ),
    *_opts("delay-boot=TIME", v.SECONDS, "="),
    *_opts("gpu-bind=X gpus-per-socket=X"),
    *_opts("gpu-freq=X", special_types.GPU_FREQUENCY),
    *_opts("gres-flags=X", compound_types.GRES_FLAGS, unset="unset"),
    *_opts("switches=X", compound_types.SWITCHES, unset="unset"),
    *_opts("extra-node-info/B=X", compound_types.NODE_LAYOUT, unset="unset"),
    *_opts("cpu-freq=X hint=X"),
    *_opts(
        "kill-on-invalid-dep=X",
        _KILL_ON_INVALID,
        help="Cancel the job if its dependency fails.",
        only_in="b",
        unset="unset",
        elsewhere="unset",
    ),
    *_opts("mail-type=LIST", v.MAIL_TYPE, "=", unset="NONE"),
    *_opts("ntasks-per-core=N ntasks-per-socket=N ntasks-per-tres=N", v.COUNT, "=", unset="-2"),
    *_opts("ntasks-per-gpu=N", v.COUNT, "ntasks_per_tres", unset="-2"),
    *_opts("spread-job"),
    *_opts("oversubscribe/s", v.OVERSUBSCRIBE, "shared", unset="unset", slot="exclusive"),
    *_opts("power=FLAGS", _POWER_FLAGS, "power_flags", unset="unset"),
    *_opts("segment=N", special_types.SEGMENT_SIZE, "segment_size", unset="unset"),
)
# These do not affect how a job runs either. The simulation puts at most a flag bit into `job_desc`.
_WITHOUT_FIELD = (
    *_opts("autocomplete=X cluster-constraint=X container-type=X"),
    *_opts("runtime=X", special_types.RUNTIME),
    *_opts("distribution/m=X", compound_types.DISTRIBUTION),
    *_opts("consolidate-segments spread-segments stepmgr"),
    *_opts("mem-bind=X", special_types.MEMORY_BINDING, unset="unset"),
    *_opts("mem-update=X", special_types.MEMORY_UPDATE, unset="unset"),
    *_opts("oom-kill-step=[X]", special_types.OOM_KILL_STEP, unset="unset"),
    *_opts("resv-ports=[X]", v.NUMBER, unset="unset"),
    *_opts("no-kill/k=[X]", special_types.NO_KILL, unset="unset"),
    *_opts("profile=X", special_types.PROFILE, unset="NotSet"),
    *_opts("signal=X", compound_types.SIGNAL, unset="0@0"),
    *_opts("export-file=X", only_in="b"),
    *_opts("external get-user-env", only_in="b", elsewhere="unset"),
    *_opts("gid=X uid=X", only_in="b", unset="99", elsewhere="99"),
    *_opts("open-mode=X", v.OPEN_MODE, only_in="br", elsewhere=None),
    *_opts("propagate=[X]", only_in="br"),
    *_opts("wait-all-nodes=N", special_types.ZERO_OR_ONE, only_in="ba", unset=str(NO_VAL16)),
    *_opts("x11=[X]", only_in="ra", unset="unset", elsewhere="unset"),
    *_opts("bell", v.ValueType(lambda *_: "bell-always"), only_in="a", unset=_DEFAULT_BELL),
    *_opts("no-bell", v.ValueType(lambda *_: "bell-never"), only_in="a", unset=_DEFAULT_BELL, slot="bell"),
    *_opts("kill-command/K=[X]", only_in="a", unset="0", elsewhere=None),
    *_opts("debugger-test", only_in="r", elsewhere=None),
    *_opts("kill-on-bad-exit/K=[X]", v.NUMBER, only_in="r", unset="-2", elsewhere=None),
    *_opts("bcast-exclude=X", only_in="r", unset="/lib,/usr/lib,/lib64,/usr/lib64"),
    *_opts("compress=[X]", only_in="r", unset="none"),
    *_opts("external-launcher=[X]", only_in="r", unset="unset"),
    *_opts("msg-timeout=X", only_in="r", unset="10"),
    *_opts("relative/r=X", only_in="r", unset="-2"),
    *_opts("slurmd-debug=X", only_in="r", unset="error"),
    *_opts("het-group=LIST", help="Run the step in these components of a heterogeneous job.", only_in="r"),
    *_opts("threads/T=X", only_in="r", unset="60"),
    *_opts("treewidth=X", only_in="r", unset="0"),
    *_opts("wait/W=X", only_in="r", unset=INVALID_CONTEXT),  # Slurm looks up sbatch's option of this name.
    *_opts("ignore-signals=X", only_in="r", unset="unset", elsewhere="unset"),
    *_opts(
        "accel-bind=X async bcast=[X] disable-status/X epilog=X exact interactive label/l mpi=X "
        "multi-prog no-allocate/Z pack-group=X preserve-env/E prolog=X pty=[X] quit-on-interrupt "
        "send-libs=[X] task-epilog=X task-prolog=X unbuffered/u wait-for-children whole",
        only_in="r",
    ),
)
SUBMIT_OPTIONS = (*_SIMULATED, *_PASSED_TO_JOB_DESC, *_WITHOUT_FIELD)


@cache
def options_of(command: str, release: Release = DEFAULT_RELEASE) -> tuple[SubmitOption, ...]:
    """Return the options that a command has in a release."""
    unset = {
        name: value.strip('"') or None
        for behaviour in Behaviour
        for name, attribute, value in behaviour.value.declared_before
        if attribute == "unset" and not release.has(behaviour)
    }
    return tuple(
        replace(option, unset=unset.get(option.name, option.unset))
        for option in sorted(
            SUBMIT_OPTIONS, key=lambda option: option.name
        )  # The order of getopt's messages.
        if _has_option(command, option, release)
    )


def _has_option(command: str, option: SubmitOption, release: Release) -> bool:
    if span := release.span("options", option.name):
        return command in span.value.split()
    return release.has_name("options", option.name) and COMMAND_LETTERS[command] in option.commands


def value_in_other_commands(name: str, release: Release) -> str | None:
    """Return what a cli_filter script reads for an option that the running command does not have."""
    if span := release.span("option in other commands", name):
        return span.value or None
    return next((option.in_other_commands for option in SUBMIT_OPTIONS if option.name == name), None)
