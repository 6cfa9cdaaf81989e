#!/bin/sh
#SBATCH --job-name=solver
#SBATCH --nodes=2
srun sleep 60
