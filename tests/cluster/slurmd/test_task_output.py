"""srun prints the output of simple commands, and a note says when it cannot."""

import pytest

from tests.plugins.common.sample_site import Site, job_submit


@pytest.mark.parametrize(
    ("command", "lines", "has_note"),
    [
        ("srun -N 2 hostname", ["n1", "n2"], False),
        ("srun -l -N 2 hostname", ["0: n1", "1: n2"], False),
        ("salloc -N 2 srun hostname", ["n1", "n2"], False),
        ("srun -n 2 sh -c 'echo rank $SLURM_PROCID'", ["rank 0", "rank 1"], False),
        ("srun sh -c 'hostname >/dev/null; hostname | true; echo done'", ["done"], False),
        ("srun -o out.txt hostname", [], False),
        ("srun date", [], True),
        ("srun sh -c 'echo $RANDOM'", [], True),
        ("sbatch --quiet --wait --wrap 'srun date'", [], False),
    ],
)
def test_output_of_tasks(command, lines, has_note):
    site = Site(job_submit(), command)
    assert sorted(site.last.stdout.splitlines()) == lines
    assert any("output" in problem.message for problem in site.trace.findings) == has_note
