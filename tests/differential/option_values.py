# ruff: noqa: E501 (The table has one line for each option.)
"""The options of sbatch, srun and salloc that the generator uses, with typical and invalid values."""

from typing import NamedTuple


class Option(NamedTuple):
    name: str
    letter: str
    values: list[str]  # An empty string stands for the option without a value.
    weight: int
    commands: str  # The first letters of batch, run and alloc.
    variable: str  # The name of its input variable, without the prefix.
    waits: bool  # Whether it can make a job wait, so that srun and salloc would not return.


def option(name, letter, values, weight=2, commands="bra", variable="", waits=False):
    return Option(name, letter, values.split(";"), weight, commands, variable, waits)


TIMES = (
    "10;60;0;90:30;00:00:30;00:10:00;01:00:00;1:30:00;2:00:00;04:00:00;24:00:00;0-01:00;1-12;2-0;1-00:00:00"
)
OPTIONS = [
    option("time", "t", f"{TIMES};10-0;infinite;UNLIMITED;1h;2:00:01", 30, variable="TIMELIMIT"),
    option("partition", "p", "batch;debug;gpu;gpu;long;batch,long;debug,batch;gpu,debug;nosuch", 26, variable="PARTITION"),
    option("ntasks", "n", "1;1;2;3;4;4;5;8;16;32;33;64;200", 24),
    option("nodes", "N", "1;1;1;2;2;3;4;8;1-1;1-2;2-4;3-2;0", 22),
    option("cpus-per-task", "c", "1;2;2;3;4;6;8;16;32;48", 20),
    option("mem", "", "0;100;2000;100mb;1G;1.5G;2G;4gb;16G;16GB;64G;120G;200G;1T;500K", 18, variable="MEM_PER_NODE"),
    option("job-name", "J", "test;bash;md.eq;my job;run-01;train_model", 14, variable="JOB_NAME"),
    option("account", "A", "physics;chem_lab;def-smith;Proj-123", 12, variable="ACCOUNT"),
    option("gres", "", "gpu;gpu:0;gpu:1;gpu:1;gpu:2;gpu:4;gpu:8;gpu:a100;gpu:a100:1;gpu:a100:2;gpu:v100:1;gres/gpu:1;none;fpga:1", 12, variable="GRES"),
    option("ntasks-per-node", "", "1;2;4;8;16;32;40", 11),
    option("output", "o", "%j.out;%x-%j.out;%x.%N.o%j;./run.log;/dev/null;out_%A_%a.txt;/tmp/%u-%j", 10, "b", "OUTPUT"),
    option("mem-per-cpu", "", "0;500;1000;3900;100M;2048M;1G;2gb;4G;8G", 9, variable="MEM_PER_CPU"),
    option("array", "a", "7;0-9;1-5;1-10;1,3,5;0-15:4;0-3,8-9;1-5%1;1-100%10;1-2000;5-1", 7, "b", "ARRAY_INX"),
    option("gpus", "G", "0;1;2;4;8;9;a100:1;a100:2", 6, variable="GPUS"),
    option("mail-type", "", "ALL;all;NONE;END;FAIL;REQUEUE;BEGIN,END;END,FAIL;TIME_LIMIT_80;end,ARRAY_TASKS;never", 6),
    option("constraint", "C", "intel;amd;ib;intel&ib;intel|amd;avx512,ib;(intel|amd)&ib;[intel|amd];intel*1;intel&amd;skylake", 6, variable="CONSTRAINT"),
    option("error", "e", "%j.err;%x-%j.err;/dev/null;err_%A_%a.txt", 5, "b", "ERROR"),
    option("dependency", "d", "2;afterok:1;afterok:1:2;afterany:2;afternotok:3;aftercorr:2;after:1+5;afterok:1,afterany:2;afterok:1?afterok:2;singleton;afterok:99999;before:1", 5, waits=True),
    option("qos", "q", "normal;high;debug", 5, variable="QOS"),
    option("gpus-per-node", "", "1;2;4;5;a100:1;a100:4", 5, variable="GPUS_PER_NODE"),
    option("exclusive", "", ";;;user;mcs", 5, variable="EXCLUSIVE"),
    option("mail-user", "", "alice;alice@example.org", 4),
    option("gpus-per-task", "", "1;2;a100:1", 4, variable="GPUS_PER_TASK"),
    option("begin", "b", "now;now+1hour;now+30minutes;tomorrow;midnight;noon;teatime;4pm;16:00;2035-01-01;2035-01-20T12:34:00;later", 4, waits=True),
    option("export", "", "ALL;NONE;NIL;USER;ALL,FOO=bar;FOO=1,OMP_NUM_THREADS=4", 4, "br", "EXPORT"),
    option("nodelist", "w", "c1;c2;g1;c1,c3;c[1-2];c9", 4),
    option("licenses", "L", "matlab;matlab:2;matlab:20;ansys:1,matlab:1;foo", 3),
    option("exclude", "x", "c1;c[3-4];g1,g2;c9", 3),
    option("chdir", "D", ".;./;/tmp;/tmp/", 3),
    option("signal", "", "USR1@60;SIGUSR1@90;10@30;B:USR1@120;R:INT", 3, variable="SIGNAL"),
    option("hint", "", "nomultithread;multithread;compute_bound;memory_bound", 3, variable="HINT"),
    option("hold", "H", "", 3, waits=True),
    option("mem-per-gpu", "", "4000;8G;16G;100G", variable="MEM_PER_GPU"),
    option("cpus-per-gpu", "", "1;4;8;40", variable="CPUS_PER_GPU"),
    option("ntasks-per-gpu", "", "1;2"),
    option("ntasks-per-core", "", "1;2"),
    option("ntasks-per-socket", "", "1;2;8"),
    option("tasks-per-node", "", "1;2;8;32"),
    option("threads-per-core", "", "1;2", variable="THREADS_PER_CORE"),
    option("sockets-per-node", "", "1;2;4"),
    option("distribution", "m", "block;cyclic;block:block;cyclic:cyclic;plane=2", variable="DISTRIBUTION"),
    option("comment", "", "x;a=b;paper 2"),
    option("nice", "", ";0;100;10000;-5"),
    option("time-min", "", "10;00:30:00;3-0"),
    option("tmp", "", "500;10G;1T"),
    option("mincpus", "", "2;8;64"),
    option("requeue", "", "", commands="b", variable="REQUEUE"),
    option("no-requeue", "", "", commands="b", variable="NO_REQUEUE"),
    option("oversubscribe", "s", ""),
    option("overcommit", "O", "", variable="OVERCOMMIT"),
    option("parsable", "", "", commands="b"),
    option("test-only", "", "", commands="br"),
    option("no-shell", "", "", 6, "a"),
    option("deadline", "", "2035-01-01;now+3days;now+5minutes", 1, waits=True),
    option("reservation", "", "course", 1, variable="RESERVATION"),
    option("cores-per-socket", "", "8;16;32", 1),
    option("extra-node-info", "B", "2:8:1;1:4;2", 1),
    option("gpus-per-socket", "", "1;2", 1),
    option("gpu-bind", "", "closest;none;single:1", 1, variable="GPU_BIND"),
    option("gpu-freq", "", "high", 1, "b", "GPU_FREQ"),
    option("gres-flags", "", "enforce-binding;disable-binding", 1, variable="GRES_FLAGS"),
    option("tres-per-task", "", "cpu=2;gres/gpu:1;cpu=4,gres/gpu=1", 1, variable="TRES_PER_TASK"),
    option("prefer", "", "intel;amd;skylake", 1),
    option("acctg-freq", "", "task=10;30", 1, variable="ACCTG_FREQ"),
    option("cpu-freq", "", "high;2400000", 1, "b"),
    option("mem-bind", "", "local;none", 1, "b", "MEM_BIND"),
    option("kill-on-invalid-dep", "", "yes;no", 1, "b"),
    option("open-mode", "", "append;truncate", 1, "br", "OPEN_MODE"),
    option("input", "i", "/dev/null", 1, "br"),
    option("propagate", "", ";STACK;NONE", 1, "br"),
    option("switches", "", "1;1@10:00", 1),
    option("wckey", "", "key1", 1, variable="WCKEY"),
    option("wait-all-nodes", "", "0;1", 1, "ba", "WAIT_ALL_NODES"),
    option("get-user-env", "", "", 1, "b"),
    option("spread-job", "", "", 1, variable="SPREAD_JOB"),
    option("use-min-nodes", "", "", 1, variable="USE_MIN_NODES"),
    option("contiguous", "", "", 1),
    option("no-kill", "k", "", 1, variable="NO_KILL"),
    option("quiet", "Q", "", 1),
    option("priority", "", "0;100;TOP", 1, waits=True),
    option("core-spec", "S", "2", 1, waits=True),
    option("mcs-label", "", "lab", 1),
    option("extra", "", "note", 1),
    option("profile", "", "task;none", 1, variable="PROFILE"),
    option("delay-boot", "", "5", 1, variable="DELAY_BOOT"),
    option("batch", "", "intel;amd", 1, "b", "BATCH"),
    option("immediate", "I", ";30", 2, "ra", waits=True),
    option("cpu-bind", "", "cores;none", 2, "r"),
    option("mpi", "", "none;pmi2", 2, "r"),
    option("label", "l", "", 2, "r"),
    option("unbuffered", "u", "", 2, "r"),
    option("exact", "", "", 1, "r"),
    option("overlap", "", "", 1, "r"),
    option("kill-on-bad-exit", "K", ";1", 1, "r"),
    option("pty", "", "", 2, "r", waits=True),
]  # fmt: skip
# The value of these options is optional, so it cannot be a separate word.
OPTIONAL_VALUE = {"exclusive", "nice", "propagate", "immediate", "kill-on-bad-exit"}
ABBREVIATIONS = {
    "account": "acco",
    "array": "arr",
    "cpus-per-task": "cpus-per-t",
    "dependency": "dep",
    "gpus-per-node": "gpus-per-n",
    "job-name": "job-n",
    "licenses": "lic",
    "mail-type": "mail-t",
    "mem-per-cpu": "mem-per-c",
    "ntasks-per-node": "ntasks-per",  # This one is ambiguous.
    "output": "out",
    "partition": "part",
}
PBS_DIRECTIVES = [
    "-N name", "-q debug", "-A physics", "-l walltime=01:00:00", "-l nodes=2:ppn=4", "-l mem=2gb", "-j oe",
    "-m abe", "-M alice@example.org", "-o pbs.out", "-l select=1:ncpus=4", "-t 1-3", "-V",
]  # fmt: skip
