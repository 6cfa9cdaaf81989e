from types import SimpleNamespace

import pytest

from workbench.debugger.job_references import SubmittedJobs, with_job_ids


@pytest.mark.parametrize(
    "marked",
    [
        "scancel -s 9 @ @_9 @.9 @_[9,9]",
        "scancel --signal 9 --signal=9 -f @,@",
        "squeue -j @,@ -i 9",
        "sacct --jobs=@.9",
        "scontrol update JobId=@ TimeLimit=9 Dependency=afterok:@",
        "scontrol -d show job @",
        "scontrol requeue @,@",
        "sbatch -t 9 --dependency=afterok:@:@+9,afterany:@ job.sh 9",
        "scontrol hold @ @,@",
        "scontrol notify @ 9",
        "sbatch -t 9 -d @ job.sh -d 9",
        'sbatch --wrap "make -j 9"',
        'sbatch --wrap="make -d 9"',
        "sbatch -J 'my job' --wrap \"sleep 9\" -d @",
        r"sbatch -J it\'s -d @ job.sh",
        r'sbatch --wrap "echo \"a -d 9 b\""',
        "sbatch --dependency @ job.sh",
        "srun make -j9 -d 9",
        "srun --jobid @ -n 9 sleep 9",
    ],
)
def test_only_job_ids_are_replaced(marked):
    assert with_job_ids(marked.replace("@", "9"), {9: 12}) == marked.replace("@", "12")


def submitted(jobs_by_line):
    history = SimpleNamespace(
        user_commands={command: ("alice", line) for command, line in enumerate(jobs_by_line)},
        submitted_by={job: command for command, job in enumerate(jobs_by_line.values()) if job},
    )
    history.update = lambda: history
    return SubmittedJobs(history)


def test_a_job_is_followed_although_its_dependency_was_renumbered():
    before = submitted({"sbatch a": 1, "sbatch b": 2, "sbatch -d afterok:2 c": 3, "sbatch d": 4})
    after = submitted({"sbatch a": None, "sbatch b": 1, "sbatch -d afterok:1 c": 2, "sbatch d": 3})
    (reference,) = before.references({3})
    assert after.current_id(reference) == 2
