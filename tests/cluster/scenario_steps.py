"""Builds scenario steps as Python data, for tables of test cases that run on a two-node cluster."""

import json

import pytest

from tests.support import failures, log_of, simulate_project

NODES = "NodeName=n[1-2] CPUs=4 RealMemory=4000\nPartitionName=main Nodes=n[1-2] Default=YES\n"
# `T(1, nil, "a")` logs `T 1 nil a;`. These helpers are put on a script's first line to keep its line numbers.
LUA_HELPERS = (
    "local function T(...) local words = {...} "
    'for i = 1, select("#", ...) do words[i] = tostring(words[i]) end '
    'slurm.log_info("T %s;", table.concat(words, " ")) end '
    'local function sleep(seconds) os.execute("sleep " .. seconds) end '
    'local function output(command) return io.popen(command):read("*l") end '
)
RESTART, CRASH = {"restart": "slurmctld"}, {"crash": "slurmctld"}


def run(command, **expected):
    return {"run": command, **expected}


def as_root(command, **expected):
    return run(command, user="root", **expected)


def fails(command, *messages, user="alice"):
    return run(command, exit=1, stderr_has=messages, user=user)


def sleep(seconds):
    return {"sleep": seconds}


def until(state, reason=None, job=1, within=200):
    return {"until": {"job": job, "state": state, "within": within} | ({"reason": reason} if reason else {})}


def still(state, reason=None, job=1):
    return until(state, reason, job, within=0)


def shows(*texts, job=1):
    return run(f"scontrol show job {job}", stdout_has=texts)


def node_is(state_and_reason, node="n1"):
    return run(f"sinfo -h -n {node} -o '%T %E'", stdout=state_and_reason)


def copy(source, target):
    return {"copy": {"from": source, "to": target}}


def has(*texts):
    return {"log_has": texts}


def lacks(*texts):
    return {"log_lacks": texts}


def count(text, times):
    return {"log_count": {text: times}}


def run_steps(files, steps, conf="", job="sleep 20", **options):
    """Run the steps and assert that their expectations pass. Each Lua file starts with LUA_HELPERS."""
    project = {
        "slurm.conf": f"SelectTypeParameters=CR_CPU\n{NODES}{conf}\n",
        "job.sh": f"#!/bin/sh\n{job}\n",
        "test.scenario.yaml": "steps:\n" + "".join(f"  - {json.dumps(step)}\n" for step in steps),
    }
    project |= {name: LUA_HELPERS * name.endswith(".lua") + text for name, text in files.items()}
    trace = simulate_project(project, settle=False, **options)
    assert not failures(trace), "\n".join([*failures(trace), "The log:", *log_of(trace)[-40:]])
    return trace


def case(name, script, *steps, **options):
    return pytest.param(script, steps, options, id=name.replace(" ", "-"))


def cases(*rows):
    """Parametrize a test that takes `script`, `steps` and `options`."""
    return pytest.mark.parametrize(("script", "steps", "options"), rows)


def rules_of(trace):
    return sorted({finding.rule for finding in trace.findings})
