#!/bin/sh
#SBATCH --resources=fpga:1
#SBATCH --time=10
srun sleep 20
