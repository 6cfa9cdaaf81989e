import pytest

from workbench.debugger.job_references import with_job_ids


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
        "srun --jobid @ -n 9 sleep 9",
    ],
)
def test_only_job_ids_are_replaced(marked):
    assert with_job_ids(marked.replace("@", "9"), {9: 12}) == marked.replace("@", "12")
