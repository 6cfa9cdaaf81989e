"""Generates writes to the fields of `job_desc`, at submission and in an update."""

import re
import shlex

from tests.differential.cases import Case, Command
from workbench.plugins.common.job_fields import job_fields

_TEXTS = {
    "account": "Chem;physics",
    "acctg_freq": "task=5;often",
    "array_inx": "1-9%2;3;1-5000;x",
    "batch_features": "intel;skylake",
    "burst_buffer": "#BB_LUA x",
    "clusters": "cluster;other",
    "container": "/tmp/bundle",
    "cpus_per_tres": "gres/gpu:2;gpu:2",
    "dependency": "afterany:2;afterok:99999;singleton,afterok:1;soon",
    "exc_nodes": "c[1-2];c9",
    "features": "intel;intel|amd;intel&amd;skylake",
    "licenses": "matlab:2;matlab:99;foo",
    "mem_per_tres": "gres/gpu:1024;gpu:1024",
    "partition": "gpu;debug;debug,long;nosuch",
    "prefer": "amd;skylake",
    "qos": "normal;high",
    "req_nodes": "c[1-2];g1;c9",
    "script": "#!/bin/sh\\ntrue\\n",
    "std_err": "e-%j;/tmp/e",
    "std_in": "/tmp/in",
    "std_out": "o-%j;/tmp/o",
    "tres_bind": "gres/gpu:closest;gpu:closest",
    "tres_freq": "gpu:high;high",
    "work_dir": "/tmp;rel",
} | dict.fromkeys(
    ("gres", "tres_per_job", "tres_per_node", "tres_per_socket", "tres_per_task"),
    "gres/gpu:1;gres/gpu:2;gres/gpu:a100:1;gres/gpu:9;gres/gpu=1;gres:gpu:1;gpu:1;gpu:2",
)
_NUMBERS = {
    "begin_time": [2100000000],
    "bitflags": [1, 256, 16384],
    "delay_boot": [60],
    "end_time": [2100000000],
    "mail_type": [6, 15],
    "min_mem_per_cpu": [2048, 8000, 500000],
    "min_mem_per_node": [2048, 200000, 500000],
    "nice": [2147483748, 2147483548],
    "pn_min_memory": [2048, 500000],
    "pn_min_tmp_disk": [500, 500000],
    "priority": [500],
    "site_factor": [10, 2147483658],
    "time_limit": [90, 180, 20000],
    "time_min": [10, 500],
    "wait4switch": [60],
}
_REQUESTS = [
    "-n 4", "-N 2", "-c 4", "-t 30", "-p debug", "-p gpu --gres=gpu:1", "--mem=2G", "--mem-per-cpu=500",
    "-N 2 --ntasks-per-node=2", "-G 2", "--exclusive", "-A physics --comment=old", "-C intel",
]  # fmt: skip


def writable_fields():
    return [
        field for field in job_fields().values() if field.in_request == "w" and field.name != "environment"
    ]


def _assignment(random, field):
    if field.is_text:
        usual = [f'"{text}"' for text in _TEXTS.get(field.name, "note;a b").split(";")]
        unusual = ['""', "7", "nil", "true", "{}"]
    else:
        usual = _NUMBERS.get(field.name, [1, 2, 2, 4, 64])
        unusual = ["0", "1", "-1", f"{usual[0]}.5", f'"{usual[0]}"', '"many"', "nil", "true", "slurm.NO_VAL"]
    return f"WRITE={field.name}={random.choice(usual if random.random() < 0.6 else unusual)}"


def write_cases(random, count):
    """Return writes to every writable field in turn."""
    fields, cases = writable_fields(), []
    random.shuffle(fields)
    for number in range(count):
        assignment = shlex.quote(_assignment(random, fields[number % len(fields)]))
        words = ["env", assignment, "sbatch", *random.sample(_REQUESTS, random.randint(0, 1))]
        waiting = random.choice(["-d afterok:1", "-d afterok:1", "-H"])
        if re.search("=(priority|dependency)=", assignment):  # The write must not let the job start.
            waiting = "-H" if "=dependency=" in assignment else "-d afterok:1"
        line = " ".join([*words, waiting, "job.sh"])
        cases.append(Case("write", [Command("alice", line)]))
    return cases


def update_write_case(random):
    comment = shlex.quote(_assignment(random, random.choice(writable_fields())))
    command = Command(random.choice(["alice", "root"]), "scontrol update JobId={job} MailUser=new")
    return Case("update-write", [command], setup=f"sbatch -J target -H --comment={comment} job.sh")
