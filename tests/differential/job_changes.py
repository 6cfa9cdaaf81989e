"""Generates updates of jobs, and sequences of commands that take a job through its states."""

import shlex

from tests.differential.cases import FAILING_NODE, Case, Command

_SETTINGS = {
    "Account": "Physics;chem",
    "AdminComment": "note",
    "ArrayTaskThrottle": "0;2",
    "Comment": "hi;two words;",
    "Contiguous": "yes;no",
    "CoresPerSocket": "4",
    "CPUsPerTask": "2;4;64",
    "Deadline": "2036-06-01",
    "Dependency": ";0;afterany:1:2;afterok:2;afterok:9999;singleton",
    "EndTime": "2036-01-01",
    "ExcNodeList": ";c3;c9",
    "Extra": "note",
    "Features": ";intel;intel|amd;bogus",
    "Gres": "gpu:0;gpu:1;gpu:a100:1;gres/gpu:2;gpu:9",
    "JobName": "new",
    "Licenses": ";matlab:1;matlab:99;foo",
    "MailType": "END;NONE;BEGIN,FAIL",
    "MailUser": "a@example.org",
    "MinCPUsNode": "4;64",
    "MinMemoryCPU": "500;4000",
    "MinMemoryNode": "0;2000;4G;999999",
    "MinTmpDiskNode": "100",
    "Name": "new",
    "Nice": "-10;0;100",
    "NodeList": "c1",
    "NumCPUs": "2;8;4-8;999",
    "NumNodes": "1;2;1-2;9",
    "NumTasks": "2;8",
    "OverSubscribe": "yes;no",
    "Partition": "debug;gpu;long;batch,long;nosuch",
    "Prefer": "amd;bogus",
    "Priority": "0;1000",
    "QOS": "normal;high",
    "Reboot": "no",
    "ReqNodeList": ";c2;c[1-2];c9",
    "Requeue": "0;1",
    "ReservationName": ";course",
    "SiteFactor": "5",
    "StartTime": "2036-01-01T08:00:00",
    "StdErr": "/tmp/e-%j",
    "StdOut": "/tmp/o-%j",
    "Switches": "1",
    "TasksPerNode": "2",
    "ThreadsPerCore": "1",
    "TimeLimit": "10;30;00:05:00;2:00:00;1-00:00:00;8-0;UNLIMITED;+30;-10;soon",
    "TimeMin": "5;500",
    "WCKey": "key1",
    "WorkDir": "/tmp",
}
_COMMON_KEYS = ["TimeLimit"] * 8 + ["Partition"] * 4 + ["Dependency", "NumNodes", "Gres", "MinMemoryNode"]
# Any two of these are accepted together, so that the job ids are the same on both clusters.
_REQUESTS = [
    "-t 45", "-n 4", "-N 2", "-c 2", "--mem=2G", "-A physics", "--mail-type=END", "--comment=old",
    "-q normal", "-o o-%j.txt", "-L matlab:1", "--nice=50", "--no-requeue",
]  # fmt: skip
_PLACEMENTS = ["", "", "", "-p debug", "-C intel", "-p batch,long", "-p gpu --gres=gpu:2", "-a 1-4"]
_ACTIONS = [
    "scancel {job}", "scancel --signal=KILL {job}", "scancel --state=PENDING {job}", "scontrol hold {job}",
    "scontrol uhold {job}", "scontrol release {job}", "scontrol release {job}", "scontrol requeue {job}",
    "scontrol requeue {job}", "scontrol requeuehold {job}", "scontrol suspend {job}", "scontrol resume {job}",
    "scontrol update JobId={job} TimeLimit=20", "scontrol update JobId={job} Dependency=",
    "scontrol requeuehold State=SpecialExit {job}",
]  # fmt: skip


def update_case(random):
    running = random.random() < 0.3
    if running:
        requests = random.sample(
            [r for r in _REQUESTS if r[:2] not in ("-n", "-N", "-L") and "mem" not in r], 2
        )
        words = [f"-w c{random.randint(1, 4)} --mem=100", *requests, "wait.sh"]
    else:
        waiting = random.choice(["-H", "-d afterok:1", "--begin=2035-01-01", "-d afterok:1 -H"])
        words = [
            waiting,
            random.choice(_PLACEMENTS),
            *random.sample(_REQUESTS, random.randint(0, 2)),
            "job.sh",
        ]
    settings = []
    for key in dict.fromkeys(random.choices([*_SETTINGS, *_COMMON_KEYS], k=random.choice([1, 1, 1, 2, 3]))):
        if key != "Dependency" or "-d afterok:1" not in words:  # The job would start and end unobserved.
            value = random.choice(_SETTINGS[key].split(";"))
        else:
            value = random.choice(["afterany:1:2", "afterok:2", "afterok:9999"])
        settings.append(shlex.quote(f"{key.lower() if random.random() < 0.3 else key}={value}"))
    target = random.choice(["JobId={job}"] * 4 + ["jobid={job}", "job={job}", "job {job}"])
    user = random.choices(["alice", "root", "bob"], [12, 8, 1])[0]
    command = Command(user, f"scontrol update {target} {' '.join(settings)}")
    return Case(
        "update", [command], setup=" ".join(["sbatch -J target", *filter(None, words)]), running=running
    )


def lifecycle_case(random):
    waiting = random.choice(["", "", "", "-H", "-d afterok:1"])
    script = random.choice(["wait.sh"] * 4 + ["job.sh", "--wrap 'exit 3'", "--wrap 'srun sleep 3000'"])
    node = random.choice(["c1", "c2", FAILING_NODE])
    words = ["sbatch -J target --mem=100 -w", node, waiting, random.choice(["", "", "--no-requeue"]), script]
    users = ["alice"] * 4 + ["root"] * 5 + ["bob"]
    commands = [Command(random.choice(users), action) for action in random.choices(_ACTIONS, k=3)]
    running = not waiting and script == "wait.sh"
    if running and random.random() < 0.2:  # For a job that is not running, scancel retries for 95 seconds.
        commands[0] = Command(random.choice(users), "scancel --batch --signal=USR1 {job}")
    return Case("lifecycle", commands, setup=" ".join(filter(None, words)), running=running)
