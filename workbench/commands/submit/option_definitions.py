"""Every option of sbatch (b), srun (r) and salloc (a), declared once."""

from workbench.commands.parsing import value_types as v
from workbench.commands.parsing.command_line import Flag, parse_flag_specs
from workbench.slurm.constants import NO_VAL16

COMMAND_LETTERS = {"sbatch": "b", "srun": "r", "salloc": "a"}
INVALID_CONTEXT = "invalid-context"


class SubmitOption(Flag, frozen=True):
    kind: v.ValueType = v.TEXT
    field: str = ""  # The field of job_desc that takes the value as it is.
    commands: str = "bra"
    unset: str | None = None  # What a cli_filter reads while it is not given.
    in_other_commands: str | None = INVALID_CONTEXT  # What it reads in a command that lacks the option.
    slot: str = ""  # The option whose value it shares.


def _options(
    specs: str,
    kind: v.ValueType = v.TEXT,
    field: str = "",
    help: str = "",
    of: str = "bra",
    unset: str | None = None,
    foreign: str | None = INVALID_CONTEXT,
    slot: str = "",
) -> list[SubmitOption]:
    """`specs` as for `left_out`. A `field` of = is the option's name with underscores."""
    return [
        SubmitOption(
            name=flag.name,
            short=flag.short,
            value=flag.value,
            help=help,
            kind=kind if flag.value or kind is not v.TEXT else v.SWITCH,
            field=flag.name.replace("-", "_") if field == "=" else field,
            commands=of,
            unset=unset or (None if flag.value or kind is not v.TEXT else "unset"),
            in_other_commands=foreign,
            slot=slot or flag.name,
        )
        for flag in parse_flag_specs(specs)
    ]


_o = _options
_SIMULATED = (
    *_o("account/A=NAME", field="=", help="Charge this account."),
    *_o("array/a=INDEXES", field="array_inx", help="Submit an array, such as 1-9:2%3.", of="b"),
    *_o("bb=TEXT", field="burst_buffer", help="Burst buffer directives."),
    *_o("bbf=FILE", help="A file of burst buffer directives."),
    *_o("begin/b=TIME", v.TIMESTAMP, "begin_time", "Start no sooner, such as now+1hour.", unset="Unknown"),
    *_o("chdir/D=FOLDER", help="The job's working directory."),
    *_o("comment=TEXT", field="=", help="A free text."),
    *_o("constraint/C=FEATURES", field="features", help="Features that the nodes must have."),
    *_o("cpu-bind=HOW cpu_bind=HOW", help="Shown to task plugins.", of="r", slot="cpu-bind"),
    *_o("cpus-per-task/c=N", v.COUNT, "=", "CPUs for each task.", unset="0"),
    *_o("dependency/d=LIST", field="=", help="Wait for other jobs, such as afterok:1."),
    *_o("error/e=FILE", v.FILE, help="Kept in the job's record; no file is written.", of="br", foreign=None),
    *_o("exclude/x=HOSTS", field="exc_nodes", help="Nodes to stay off."),
    *_o("exclusive=[HOW]", v.EXCLUSIVE, "shared", "Take whole nodes.", unset="unset"),
    *_o("export=LIST", help="ALL, NONE, or the variables that tasks get.", of="br"),
    *_o("extra=TEXT", field="=", help="A free text."),
    *_o("gpus/G=N", help="GPUs in all."),
    *_o("gpus-per-node=N", help="GPUs on each node."),
    *_o("gpus-per-task=N", help="GPUs for each task."),
    *_o("gres=LIST", v.GRES, help="Generic resources on each node, such as gpu:2."),
    *_o("help/h usage", v.SWITCH, help="Show the options."),
    *_o("hold/H", help="Submit the job held."),
    *_o(
        "immediate/I=[SECONDS]",
        v.WAIT_SECONDS,
        help="Give up unless it starts soon.",
        of="ra",
        unset="0",
        foreign="0",
    ),
    *_o("input/i=FILE", v.FILE, help="Kept in the job's record; no file is read.", of="br", foreign=None),
    *_o("job-name/J=NAME", field="name", help="The job's name."),
    *_o("jobid=ID", v.COUNT, help="Start a step in this job.", of="r", foreign=None),
    *_o("licenses/L=LIST", help="Licenses and resources, such as qpu:2[mode=fast]."),
    *_o("mem=SIZE", v.MEGABYTES, "min_mem_per_node", "Memory on each node; 0 for all."),
    *_o("mem-per-cpu=SIZE", v.MEGABYTES, "min_mem_per_cpu", "Memory for each CPU."),
    *_o("mincpus=N", v.COUNT, "pn_min_cpus", "CPUs on each node, at least.", unset="-1"),
    *_o("network=TEXT", field="=", help="Shown to the switch plugin."),
    *_o("nice=[N]", v.NICE, "=", "Lower the job's priority.", unset="-2"),
    *_o("no-requeue", v.NO_REQUEUE, "requeue", "Never requeue the job.", "b", "unset", slot="requeue"),
    *_o("no-shell", help="Keep the allocation and exit.", of="a"),
    *_o("nodefile/F=FILE", help="A file that lists the nodes to have."),
    *_o("nodelist/w=HOSTS", help="Nodes to have."),
    *_o("nodes/N=MIN[-MAX]", v.NODE_RANGE, help="How many nodes.", unset="1-0"),
    *_o("ntasks/n=N", v.COUNT, "num_tasks", "How many tasks.", unset="1"),
    *_o("ntasks-per-node=N", v.COUNT, "=", "Tasks on each node.", unset="-2"),
    *_o("tasks-per-node=N", v.COUNT, "ntasks_per_node", "The same.", unset="-2", slot="ntasks-per-node"),
    *_o("output/o=FILE", v.FILE, help="Kept in the job's record; no file is written.", of="br", foreign=None),
    *_o("overlap=[HOW]", help="Share CPUs with other steps, as all steps do here.", of="r", unset="unset"),
    *_o("parsable", help="Print only the job's id.", of="br"),
    *_o("partition/p=NAMES", field="=", help="The partition, or several."),
    *_o("priority=N", v.PRIORITY, help="The job's priority.", unset="0"),
    *_o("qos/q=NAME", field="=", help="The quality of service."),
    *_o("quiet/Q", v.LEVEL, help="Print only errors.", unset="0"),
    *_o("requeue=[HOW]", v.REQUEUE, "=", "The job may be requeued.", "b", "unset"),
    *_o("reservation=NAME", field="=", help="A reservation; the scheduler ignores it."),
    *_o("resources=LIST", help="The same as --licenses."),
    *_o("test-only", help="Check the request and submit nothing.", of="br"),
    *_o("time/t=TIME", v.MINUTES, "time_limit", "The time limit, such as 30 or 1:00:00."),
    *_o("time-min=TIME", v.MINUTES, "=", "The shortest time limit that will do."),
    *_o("tres-per-task=LIST", help="Resources for each task, such as cpu=2,gres/gpu=1."),
    *_o("verbose/v", v.LEVEL, help="Show the verbose lines of a cli_filter.", unset="0"),
    *_o("version/V", v.SWITCH, help="Show the version."),
    *_o("wait/W", help="Exit when the job ends, with its status.", of="b"),
    *_o("wckey=KEY", field="=", help="A workload key."),
    *_o("wrap=COMMAND", help="Make a script of this command.", of="b"),
)
# Scripts see these in their options and in job_desc, but the cluster does not act on them.
_PASSED_ON = (
    *_o("acctg-freq=X container=X container-id=X mail-user=X mcs-label=X prefer=X tres-bind=X", field="="),
    *_o("batch=X", field="batch_features", of="b"),
    *_o("clusters/M=X cluster=X", field="clusters", slot="clusters"),
    *_o("context=X", field="req_context"),
    *_o("contiguous reboot", field="="),
    *_o("core-spec/S=N thread-spec=N", v.NUMBER, "=", unset="unset"),
    *_o("cores-per-socket=N sockets-per-node=N threads-per-core=N", v.COUNT, "=", unset="-2"),
    *_o("cpus-per-gpu=N", v.COUNT, unset="0"),
    *_o("deadline=TIME", v.TIMESTAMP, "=", unset="Unknown"),
    *_o("delay-boot=TIME", v.SECONDS, "="),
    *_o("gpu-bind=X gpu-freq=X gpus-per-socket=X"),
    *_o("gres-flags=X switches=X", unset="unset"),
    *_o("kill-on-invalid-dep=X", v.one_of("yes", "no"), of="b", unset="unset", foreign="unset"),
    *_o("mail-type=LIST", v.MAIL_TYPE, "=", unset="NONE"),
    *_o("mem-per-gpu=SIZE", v.MEGABYTES),
    *_o("ntasks-per-core=N ntasks-per-socket=N ntasks-per-tres=N", v.COUNT, "=", unset="-2"),
    *_o("ntasks-per-gpu=N", v.COUNT, "ntasks_per_tres", unset="-2"),
    *_o("overcommit/O spread-job use-min-nodes"),
    *_o("oversubscribe/s", v.OVERSUBSCRIBE, "shared", unset="unset", slot="exclusive"),
    *_o("segment=N", v.NUMBER, "segment_size", unset="unset"),
    *_o("tmp=SIZE", v.MEGABYTES, "pn_min_tmp_disk"),
)
_OPTIONS_ONLY = (
    *_o("autocomplete=X cluster-constraint=X cpu-freq=X distribution/m=X hint=X runtime=X"),
    *_o("consolidate-segments spread-segments stepmgr"),
    *_o("extra-node-info/B=X mem-bind=X mem-update=X oom-kill-step=[X] resv-ports=[X]", unset="unset"),
    *_o("no-kill/k=[X]", v.one_of("set", "off", "no", bare="set"), unset="unset"),
    *_o("profile=X", unset="NotSet"),
    *_o("signal=X", unset="0@0"),
    *_o("export-file=X ignore-pbs", of="b"),
    *_o("external get-user-env", of="b", foreign="unset"),
    *_o("gid=X uid=X", of="b", unset="99", foreign="99"),
    *_o("open-mode=X", v.OPEN_MODE, of="br", foreign=None),
    *_o("propagate=[X]", of="br"),
    *_o("wait-all-nodes=N", v.one_of("0", "1"), of="ba", unset=str(NO_VAL16)),
    *_o("x11=[X]", of="ra", unset="unset", foreign="unset"),
    *_o("bell no-bell", of="a"),
    *_o("kill-command/K=[X]", of="a", foreign=None),
    *_o("debugger-test kill-on-bad-exit/K=[X]", of="r", foreign=None),
    *_o("ignore-signals=X", of="r", unset="unset", foreign="unset"),
    *_o(
        "accel-bind=X async bcast=[X] bcast-exclude=X compress=[X] disable-status/X epilog=X exact "
        "external-launcher=[X] het-group=X interactive label/l mpi=X msg-timeout=X multi-prog no-allocate/Z "
        "pack-group=X preserve-env/E prolog=X pty=[X] quit-on-interrupt relative/r=X send-libs=[X] "
        "slurmd-debug=X task-epilog=X task-prolog=X threads/T=X treewidth=X unbuffered/u wait/W=X "
        "wait-for-children whole",
        of="r",
    ),
)
SUBMIT_OPTIONS = (*_SIMULATED, *_PASSED_ON, *_OPTIONS_ONLY)


def options_of(command: str) -> list[SubmitOption]:
    return [option for option in SUBMIT_OPTIONS if COMMAND_LETTERS[command] in option.commands]
