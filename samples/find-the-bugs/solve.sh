#!/bin/sh
#SBATCH --job-name=solve
sleep 15
