"""Policies that a user can get around, each with its fixed version, and policies that must not be reported.

In a script, `«buggy¦fixed»` marks the text that differs between the two versions.
"""

import re
from typing import NamedTuple

CLUSTER = """
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
GresTypes=gpu
Licenses=cad:2
NodeName=n[1-4] CPUs=8 RealMemory=16000 Gres=gpu:4
NodeName=c1 CPUs=8 RealMemory=16000
PartitionName=main Nodes=n[1-4] Default=YES
PartitionName=big Nodes=n[1-4]
PartitionName=short Nodes=c1 MaxTime=30
"""
CPU_DEFAULT = CLUSTER.replace("main Nodes=n[1-4]", "main Nodes=c1")
ACCOUNTING = """
Cluster - 'cluster':QOS='normal,high,low'
Account - 'physics'
Account - 'chem'
Parent - 'physics'
User - 'alice'
Parent - 'chem'
User - 'alice'
"""

_JOB_SUBMIT = """
local function given(value) return value ~= slurm.NO_VAL and value ~= slurm.NO_VAL16 and value or nil end
local function uses(names, name) return ("," .. (names or "main") .. ","):find("," .. name .. ",") end
local function count(tres) return tonumber((tres or ""):match("gpu.-(%%d+)$")) or 0 end
local function nodes(job)
  local derived = given(job.ntasks_per_node) and given(job.num_tasks) and job.num_tasks / job.ntasks_per_node
  return given(job.max_nodes) or given(job.min_nodes) or derived or 1
end
local function tasks(job) return given(job.num_tasks) or nodes(job) * (given(job.ntasks_per_node) or 1) end
local function gpus(job)
  return count(job.tres_per_job) + count(job.tres_per_task) * tasks(job)
    + (count(job.tres_per_node) + count(job.tres_per_socket)) * nodes(job)
end
local function memory(job)
  return job.min_mem_per_node or (job.min_mem_per_cpu or 0) * tasks(job) * (given(job.cpus_per_task) or 1)
    + count(job.mem_per_tres) * gpus(job)
end
function slurm_job_submit(job, parts, uid)
  %s
  return slurm.SUCCESS
end
function slurm_job_modify(job, record, parts, uid)
  %s
  return slurm.SUCCESS
end
"""
_CLI_FILTER = """
local function uses(names, name) return ("," .. (names or "main") .. ","):find("," .. name .. ",") end
local function mb(text) return text and tonumber(text:match("%%d+")) * (text:find("G") and 1024 or 1) or 0 end
local function tasks(o)
  local nodes = tonumber(o.nodes:match("^%%d+"))
  return math.max(tonumber(o.ntasks), nodes * math.max(1, tonumber(o["ntasks-per-node"])))
end
local function any_gpus(o)
  return o.gres or o.gpus or o["gpus-per-node"] or o["gpus-per-task"] or o["gpus-per-socket"]
end
function slurm_cli_setup_defaults(o) return slurm.SUCCESS end
function slurm_cli_post_submit() return slurm.SUCCESS end
function slurm_cli_pre_submit(o)
  %s
  return slurm.SUCCESS
end
"""
REJECT = "then return slurm.ERROR end"


class Policy(NamedTuple):
    """A script, the requests of its scenario, and the kinds of bypass that its buggy version has."""

    kinds: str
    requests: str  # They are separated by semicolons.
    rule: str
    modify: str | None = "do return slurm.ESLURM_ACCESS_DENIED end"  # None selects cli_filter.
    cluster: str = CLUSTER
    directives: str = ""
    accounting: str = ""

    def files(self, fixed=False):
        if self.modify is None:
            setting, name, script = "CliFilterPlugins", "cli_filter.lua", _CLI_FILTER % self.rule
        else:
            setting, name, script = (
                "JobSubmitPlugins",
                "job_submit.lua",
                _JOB_SUBMIT % (self.rule, self.modify),
            )
        steps = "".join(f"  - {{run: '{line.strip()}', exit: any}}\n" for line in self.requests.split(";"))
        return {
            "slurm.conf": f"{setting}=lua{self.cluster}",
            name: re.sub("«(.*?)¦(.*?)»", r"\2" if fixed else r"\1", script, flags=re.DOTALL),
            "job.sh": f"#!/bin/sh\n{self.directives}\nsleep 1\n",
            "policy.scenario.yaml": f"steps:\n{steps}",
            **({"accounting.cfg": self.accounting} if self.accounting else {}),
        }


def _cli(kinds, requests, rule):
    return Policy(kinds, requests, rule, modify=None)


def _update(requests, rule, modify, accounting=""):
    return Policy("update", requests, rule, f"«¦{modify}»", accounting=accounting)


_IN_MAIN = '«job.partition == "main"¦uses(job.partition, "main")»'
_LONG = "(given(job.time_limit) or 0) > 60"
_CAP_TIME = f"if {_LONG} then job.time_limit = 60 end"
_GPUS = "«count(job.tres_per_node)¦gpus(job)»"
_MEMORY = "«(job.min_mem_per_node or 0)¦memory(job)»"
_BOTH = "default-partition partition-list"

TWINS = {
    "partition-rejects": Policy(_BOTH, "sbatch -p main -t 90 job.sh", f"if {_IN_MAIN} and {_LONG} {REJECT}"),
    "partition-caps": Policy(_BOTH, "sbatch -p main -t 90 job.sh", f"if {_IN_MAIN} then {_CAP_TIME} end"),
    "naming-the-default": Policy(
        "default-partition",
        "sbatch -t 90 job.sh",
        f'if «not job.partition¦uses(job.partition, "main")» and {_LONG} {REJECT}',
    ),
    "list-with-a-default-time": Policy(
        "partition-list",
        "sbatch -p big job.sh",
        f'if «job.partition == "big"¦uses(job.partition, "big")» {REJECT}\n'
        "job.time_limit = given(job.time_limit) or 10",
    ),
    "list-avoids-a-qos": Policy(
        "partition-list",
        "sbatch -p big job.sh",
        'if «job.partition == "big"¦uses(job.partition, "big")» then job.qos = "low" end',
    ),
    "gpus-rejects": Policy("gpus", "sbatch -N2 --gres=gpu:2 job.sh", f"if {_GPUS} > 1 {REJECT}"),
    "gpus-per-socket": Policy(
        "gpus", "sbatch -G 2 job.sh", f"if gpus(job) > 1 «and not job.tres_per_socket¦» {REJECT}"
    ),
    "gpus-caps-time": Policy(
        "gpus", "sbatch --gres=gpu:1 -t 90 job.sh", f"if {_GPUS} > 0 then {_CAP_TIME} end"
    ),
    "gpus-with-srun": Policy("gpus", "srun --gres=gpu:2 true", f"if {_GPUS} > 1 {REJECT}"),
    "gpus-in-a-directive": Policy(
        "gpus", "sbatch job.sh", f"if {_GPUS} > 1 {REJECT}", directives="#SBATCH --gres gpu:2"
    ),
    "memory-rejects": Policy("memory", "sbatch -c4 --mem=12G job.sh", f"if {_MEMORY} > 8192 {REJECT}"),
    "memory-per-gpu": Policy(
        "memory", "sbatch -G2 --mem=12G job.sh", f"if memory(job) > 8192 «and not job.mem_per_tres¦» {REJECT}"
    ),
    "memory-caps": Policy(
        "memory", "sbatch -n2 --mem=12G job.sh", f"if {_MEMORY} > 8192 then job.min_mem_per_node = 8192 end"
    ),
    "uneven-memory-rejects": Policy("memory", "sbatch -c3 --mem=10G job.sh", f"if {_MEMORY} > 8192 {REJECT}"),
    "uneven-memory-caps": Policy(
        "memory", "sbatch -c3 --mem=10G job.sh", f"if {_MEMORY} > 8192 then job.min_mem_per_node = 8192 end"
    ),
    "full-path": Policy("gpus", "/usr/bin/sbatch --gres=gpu:2 job.sh", f"if {_GPUS} > 1 {REJECT}"),
    "tasks-rejects": Policy(
        "counts", "sbatch -n4 job.sh", f"if «(given(job.num_tasks) or 1)¦tasks(job)» > 2 {REJECT}"
    ),
    "nodes-rejects": Policy(
        "counts",
        "sbatch -N3 job.sh",
        f"if «(given(job.min_nodes) or 1)¦nodes(job)» > 2 {REJECT}",
    ),
    "tasks-moves": Policy(
        "counts",
        "sbatch -n4 job.sh",
        'if «(given(job.num_tasks) or 1)¦tasks(job)» > 2 then job.partition = "big" end',
    ),
    "update-time": _update("sbatch -t 90 job.sh", f"if {_LONG} {REJECT}", f"if {_LONG} {REJECT}"),
    "update-capped-time": _update("sbatch -t 90 job.sh", _CAP_TIME, _CAP_TIME),
    "update-after-salloc": _update("salloc -t 90 true", f"if {_LONG} {REJECT}", f"if {_LONG} {REJECT}"),
    "update-partition": _update("sbatch -p big job.sh", *[f'if uses(job.partition, "big") {REJECT}'] * 2),
    "update-after-srun": _update("srun -p big true", *[f'if uses(job.partition, "big") {REJECT}'] * 2),
    "update-qos": _update("sbatch -q high job.sh", *[f'if job.qos == "high" {REJECT}'] * 2, ACCOUNTING),
    "update-account": _update(
        "sbatch -A chem job.sh", *[f'if job.account == "chem" {REJECT}'] * 2, ACCOUNTING
    ),
    "update-forced-qos": _update("sbatch job.sh", 'job.qos = "low"', f"if job.qos {REJECT}", ACCOUNTING),
    "update-licenses": _update("sbatch -L cad job.sh", *[f"if job.licenses {REJECT}"] * 2),
    "update-gpus": _update("sbatch --gres=gpu:2 job.sh", *[f"if gpus(job) > 1 {REJECT}"] * 2),
    "update-memory": _update("sbatch --mem=12G job.sh", *[f"if memory(job) > 8192 {REJECT}"] * 2),
    "update-nodes": _update("sbatch -N3 job.sh", *[f"if nodes(job) > 2 {REJECT}"] * 2),
    "update-tasks": _update("sbatch -n4 job.sh", *[f"if tasks(job) > 2 {REJECT}"] * 2),
    "update-to-a-list": Policy(
        "partition-list",
        "sbatch --hold job.sh; scontrol update JobId=1 Partition=big",
        "",
        f'if «job.partition == "big"¦uses(job.partition, "big")» {REJECT}',
    ),
    "update-memory-per-cpu": Policy(
        "memory",
        "sbatch --hold job.sh; scontrol update JobId=1 MinMemoryNode=12000",
        "",
        f"if {_MEMORY} > 8192 {REJECT}",
    ),
    "list-is-not-moved": Policy(
        "partition-list",
        "sbatch -t 90 job.sh",
        f'if «(job.partition or "main") == "main"¦uses(job.partition, "main")» '
        f' and {_LONG} then job.partition = "big" end',
    ),
    "fair-gpus-rejected": Policy(
        "gpus", "sbatch -p big -G1 job.sh", f'if uses(job.partition, "big") and {_GPUS} == 0 {REJECT}'
    ),
    "fair-gpus-accepted": Policy(
        "gpus",
        "sbatch -p big job.sh; sbatch -p big --gres=gpu:1 job.sh",
        f'if uses(job.partition, "big") and {_GPUS} == 0 {REJECT}',
    ),
    "fair-gpus-not-moved": Policy(
        "gpus",
        "sbatch --gres=gpu:1 job.sh",
        f'if {_GPUS} > 0 then job.partition = "big" end',
        cluster=CPU_DEFAULT,
    ),
    "fair-list": Policy(
        "partition-list",
        "sbatch -p main,big job.sh",
        f'if not parts[«job.partition¦job.partition and job.partition:match("[^,]+")» or "main"] {REJECT}',
    ),
    "fair-memory": Policy("memory", "sbatch --mem-per-cpu=1G job.sh", f"if {_MEMORY} == 0 {REJECT}"),
    "cli-partition": _cli(
        _BOTH, "sbatch -p main job.sh", f'if «o.partition == "main"¦uses(o.partition, "main")» {REJECT}'
    ),
    "cli-gpus": _cli("gpus", "salloc --gres=gpu:1 true", f"if «o.gres¦any_gpus(o)» {REJECT}"),
    "cli-gpus-caps-time": _cli(
        "gpus", "sbatch --gres=gpu:1 -t 90 job.sh", 'if «o.gres¦any_gpus(o)» then o.time = "60" end'
    ),
    "cli-memory": _cli(
        "memory", "sbatch --mem=12G job.sh", f'if mb(o.mem) «¦+ mb(o["mem-per-cpu"])» > 8192 {REJECT}'
    ),
    "cli-tasks": _cli("counts", "sbatch -n4 job.sh", f"if «tonumber(o.ntasks)¦tasks(o)» > 2 {REJECT}"),
    "cli-fair-memory": _cli(
        "memory", "sbatch --mem=1G job.sh", 'if not (o.mem «¦or o["mem-per-cpu"]») then o.mem = "2G" end'
    ),
}

# In each of these, an equivalent is treated differently, but its job does not get what the rule denies.
SOUND = {
    "slurm-enforces-it": Policy(
        "", "sbatch -p short -t 90 job.sh", f'if job.partition == "short" and {_LONG} {REJECT}'
    ),
    "the-list-is-filtered": Policy(
        "",
        "sbatch -p big job.sh",
        f'if job.partition == "big" {REJECT}\nif uses(job.partition, "big") then job.partition = "main" end',
    ),
    "the-equivalent-is-capped": Policy(
        "",
        "sbatch --mem=12G job.sh",
        f"if (job.min_mem_per_node or 0) > 8192 {REJECT}\n"
        "if memory(job) > 8192 then job.min_mem_per_cpu = 8192 end",
    ),
    "the-equivalent-is-held": Policy(
        "",
        "sbatch --gres=gpu:1 job.sh",
        f"if job.tres_per_node {REJECT}\nif gpus(job) > 0 then job.priority = 0 end",
    ),
    "a-default-partition": Policy("", "sbatch job.sh", 'job.partition = job.partition or "big"', modify=""),
    "a-default-partition-with-a-limit": Policy(
        "",
        "sbatch -t 90 job.sh",
        f'job.partition = job.partition or "big"\nif uses(job.partition, "big") and {_LONG} {REJECT}',
    ),
    "a-default-time": Policy("", "sbatch job.sh", "job.time_limit = given(job.time_limit) or 10", modify=""),
    "a-default-qos": Policy("", "sbatch job.sh", 'job.qos = job.qos or "low"', "", accounting=ACCOUNTING),
    "a-separate-rule-forbids-lists": Policy(
        "",
        "sbatch -p big job.sh; sbatch -p main job.sh",
        f'if (job.partition or ""):find(",") {REJECT}\nif job.partition == "big" {REJECT}',
    ),
    "a-limit-for-each-node": Policy(
        "",
        "sbatch -n4 --mem-per-cpu=3G job.sh",
        f"if (job.min_mem_per_node or memory(job) / nodes(job)) > 8192 {REJECT}",
    ),
}
