#!/bin/sh
#SBATCH --job-name=hybrid
#SBATCH --nodes=2
#SBATCH --time=10
srun sleep 30
