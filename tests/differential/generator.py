"""Generates the batches of cases for a seed."""

from random import Random

from tests.differential import field_writes, job_changes, submissions
from tests.differential.cases import CONFIGURATIONS, build_batch


def _repeated(make_case):
    return lambda random, count: [make_case(random) for _ in range(count)]


# For each kind: its share of the cases in percent, the most cases on one cluster, and its generator.
KINDS = {
    "sbatch": (32, 160, _repeated(submissions.sbatch_case)),
    "interactive": (16, 80, _repeated(submissions.interactive_case)),
    "record": (12, 30, _repeated(submissions.record_case)),
    "write": (17, 170, field_writes.write_cases),
    "option-write": (4, 160, _repeated(submissions.option_write_case)),
    "update": (13, 130, _repeated(job_changes.update_case)),
    "update-write": (3, 130, _repeated(field_writes.update_write_case)),
    "lifecycle": (3, 30, _repeated(job_changes.lifecycle_case)),
}


def generate(seed, count, kinds=tuple(KINDS)):
    """Yield batches with about `count` cases in all. Only `record` cases use more than one slurm.conf."""
    total = sum(KINDS[kind][0] for kind in kinds)
    for kind in kinds:
        share, size, make_cases = KINDS[kind]
        cases = make_cases(Random(f"{seed} {kind}"), round(count * share / total))
        for number, case in enumerate(cases, 1):
            case.name = f"{kind}-{seed}-{number}"
        names = list(CONFIGURATIONS) if kind == "record" else ["standard"]
        for number, start in enumerate(range(0, len(cases), size)):
            yield build_batch(cases[start : start + size], names[number % len(names)])
