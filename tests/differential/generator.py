"""Generates the batches of cases for a seed."""

from random import Random

from tests.differential import field_writes, job_changes, submissions
from tests.differential.cases import PROJECT, build_batch
from tests.differential.configurations import random_configuration, varied_configuration


def _repeated(make_case):
    return lambda random, count: [make_case(random) for _ in range(count)]


# For each kind: its share of the cases in percent, the most cases on one cluster, and its generator.
KINDS = {
    "sbatch": (32, 40, _repeated(submissions.sbatch_case)),
    "interactive": (16, 40, _repeated(submissions.interactive_case)),
    "record": (12, 20, _repeated(submissions.record_case)),
    "write": (17, 45, field_writes.write_cases),
    "option-write": (4, 160, _repeated(submissions.option_write_case)),
    "update": (13, 65, _repeated(job_changes.update_case)),
    "update-write": (3, 130, _repeated(field_writes.update_write_case)),
    "lifecycle": (3, 30, _repeated(job_changes.lifecycle_case)),
}


def _configuration(random, case):
    if not case.setup:
        return random_configuration(random, jobs_may_wait=case.kind != "interactive")
    text = varied_configuration(random, (PROJECT / "slurm.conf").read_text())
    return text + "JobCompType=jobcomp/lua\n" * (case.kind == "lifecycle")


def generate(seed, count, kinds=tuple(KINDS)):
    """Yield batches with about `count` cases in all. Each batch has its own slurm.conf."""
    total = sum(KINDS[kind][0] for kind in kinds)
    for kind in kinds:
        share, size, make_cases = KINDS[kind]
        cases = make_cases(Random(f"{seed} {kind}"), round(count * share / total))
        for number, case in enumerate(cases, 1):
            case.name = f"{kind}-{seed}-{number}"
        for start in range(0, len(cases), size):
            slurm_conf = _configuration(Random(f"{seed} {kind} {start}"), cases[start])
            yield build_batch(cases[start : start + size], slurm_conf)
