"""Generates sbatch, srun and salloc commands, with `#SBATCH` lines and input variables."""

import re
import shlex

from tests.differential.cases import Case, Command
from tests.differential.option_values import ABBREVIATIONS, OPTIONAL_VALUE, OPTIONS, PBS_DIRECTIVES

_VARIABLE_PREFIXES = {"sbatch": "SBATCH_", "srun": "SLURM_", "salloc": "SALLOC_"}
# Half of the `record` cases combine only these options, which decide whether a job fits the nodes.
_SIZE_OPTIONS = {o.name for o in OPTIONS if re.search("task|node|cpus|gpus|gres$|mem$|mem-per|exclu", o.name)}
_COMMENTS = ["", "", "", "", " ", "   # a comment", "\t# it's needed"]


def choose_options(random, program, count, may_wait=True, names=None):
    """Return pairs of an option and its value. An option is sometimes given twice."""
    usable = [o for o in OPTIONS if program[1] in o.commands and (may_wait or not o.waits)]
    usable = [option for option in usable if names is None or option.name in names]
    chosen = random.choices(usable, [option.weight for option in usable], k=count)
    if random.random() < 0.9:
        chosen = list({option.name: option for option in chosen}.values())
    return [(option, random.choice(option.values)) for option in chosen]


def spell(random, option, value):
    """Return an option in one of the forms that a user may type."""
    name = ABBREVIATIONS.get(option.name, option.name) if random.random() < 0.08 else option.name
    short = option.letter and random.random() < 0.5
    if not value:
        return f"-{option.letter}" if short else f"--{name}"
    quoted = value if shlex.quote(value) == value else f'"{value}"'
    separate = option.name not in OPTIONAL_VALUE and random.random() < (0.7 if short else 0.15)
    return (
        f"-{option.letter}{' ' * separate}{quoted}"
        if short
        else f"--{name}{' ' if separate else '='}{quoted}"
    )


def _command_start(random, program, options, variables=()):
    """Return the start of a command line, which gives some options as input variables."""
    words, variables, use_variables = [], list(variables), random.random() < 0.2
    for option, value in options:
        if use_variables and option.variable and random.random() < 0.6:
            variables.append(f"{_VARIABLE_PREFIXES[program]}{option.variable}={value}")
        else:
            words.append(spell(random, option, value))
    return " ".join([*(["env", *map(shlex.quote, variables)] if variables else []), program, *words])


def _batch_script(random):
    lines = [random.choice(["#!/bin/bash"] * 4 + ["#!/bin/bash -l", "#!/usr/bin/env bash", "#!/bin/sh"])]
    options = [spell(random, *pair) for pair in choose_options(random, "sbatch", random.randint(1, 8))]
    while options:
        if random.random() < 0.12:
            lines.append(
                random.choice(["", "# SBATCH -N 9", "##SBATCH -p gpu", " #SBATCH -n 7", "#sbatch -c 3"])
            )
        count = random.choice([1, 1, 1, 1, 2])
        lines.append(f"#SBATCH {' '.join(options[:count])}{random.choice(_COMMENTS)}")
        del options[:count]
    if random.random() < 0.08:
        lines[1:1] = [f"#PBS {directive}" for directive in random.sample(PBS_DIRECTIVES, 2)]
    lines += ["", "echo hello", *["#SBATCH --time=5"] * (random.random() < 0.1), ""]
    return "\n".join(lines)


def sbatch_case(random):
    user = random.choice(["alice", "bob"])
    if random.random() < 0.45:
        start = _command_start(random, "sbatch", choose_options(random, "sbatch", random.randint(0, 3)))
        line = f"{start} {{script}}{random.choice(['', '', '', ' in.dat'])}"
        return Case("sbatch", [Command(user, line)], script=_batch_script(random))
    start = _command_start(random, "sbatch", choose_options(random, "sbatch", random.randint(1, 8)))
    if random.random() < 0.03:  # A heterogeneous job.
        start += " : " + " ".join(spell(random, *pair) for pair in choose_options(random, "sbatch", 2))
    end = random.choice(["job.sh", "job.sh", "./job.sh a b", "--wrap hostname", '--wrap="echo hi"'])
    return Case("sbatch", [Command(user, f"{start} {end}")])


def interactive_case(random):
    """alice's jobs run. job_submit.lua rejects bob's, so they can have options that make a job wait."""
    program, user = random.choice(["srun", "srun", "salloc"]), random.choice(["alice", "bob"])
    options = choose_options(random, program, random.randint(1, 7), may_wait=user == "bob")
    no_shell = any(option.name == "no-shell" for option, _ in options)
    end = "" if no_shell else random.choice([" true", " /bin/true", " sleep 0"])
    return Case("interactive", [Command(user, _command_start(random, program, options) + end)])


def record_case(random):
    """Submit a job that cannot start, to compare the record that slurmctld stores."""
    names = random.choice([None, _SIZE_OPTIONS])
    options = [
        (option, value)
        for option, value in choose_options(random, "sbatch", random.randint(1, 6), names=names)
        if option.name not in ("quiet", "export", "dependency")
    ]
    start = _command_start(random, "sbatch", options, ["QUIET=1"])
    return Case("record", [Command("alice", f"{start} {random.choice(['-H', '-d afterok:1'])} job.sh")])


def option_write_case(random):
    """Let cli_filter.lua set one option."""
    ((option, value),) = choose_options(random, "sbatch", 1)
    expression = value if value.isdecimal() and random.random() < 0.5 else f'"{value}"'
    if random.random() < 0.15:
        expression = random.choice(["nil", "true", "false", '""'])
    options = choose_options(random, "sbatch", random.randint(0, 3))
    start = _command_start(random, "sbatch", options, [f"OPTION_WRITE={option.name}={expression}"])
    return Case("option-write", [Command("alice", f"{start} job.sh")])
