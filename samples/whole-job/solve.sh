#!/bin/sh
#SBATCH --nodes=2 --licenses=solver:2 --network=private
#BB_LUA pool=flash capacity=200GB
srun sleep 20
