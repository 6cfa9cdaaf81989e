import shlex

import pytest

from workbench.impact.importing.submit_line import WRAP_HEADER, Evidence, split_submit_line
from workbench.slurm.releases import DEFAULT_RELEASE


@pytest.mark.parametrize(
    ("typed", "evidence"),
    [
        ("sbatch --wrap 'echo hello' -t 5", Evidence(script=f"{WRAP_HEADER}echo hello\n")),
        ("sbatch --wrap 'echo  hello -t 5'", Evidence(script=f"{WRAP_HEADER}echo  hello -t 5\n")),
        ("sbatch '-Jfit -t 5' a.sh", Evidence(name="fit -t 5")),
        ("sbatch --comment 'use -p long' -J x a.sh", Evidence(name="x", comment="use -p long")),
        ("sbatch -o 'my log' -t 5 a.sh", Evidence(name="a.sh")),
        ("sbatch 'my job.sh' -t 5", Evidence(name="my job.sh")),
        ("sbatch --part short -Ht5 --exclusive a.sh", Evidence()),
        ("sbatch -n1 : -n2 a.sh", Evidence(name="a.sh")),
        ("srun -p long ls -t", Evidence(name="ls")),
    ],
)
def test_the_evidence_leaves_only_the_typed_words(typed, evidence):
    words = tuple(shlex.split(typed))
    assert [line.words for line in split_submit_line(" ".join(words), evidence, DEFAULT_RELEASE)] == [words]


def test_without_the_script_a_wrapped_command_has_two_readings():
    lines = split_submit_line("/usr/bin/sbatch --wrap echo hello -t 5", Evidence(), DEFAULT_RELEASE)
    assert [line.value("time") for line in lines] == ["5", None]
