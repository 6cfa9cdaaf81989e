#!/bin/sh
#SBATCH -w n1
#SBATCH hetjob
#SBATCH -w n[2-3]
srun true : true && srun --het-group=1 true && exit 3
