#!/bin/sh
#SBATCH --job-name=anneal
#SBATCH --time=10
sleep 20
