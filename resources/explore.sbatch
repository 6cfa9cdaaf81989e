#!/bin/sh
#SBATCH --job-name=explore
#SBATCH --array=0-7
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --output=explore-%A_%a.out
#
# Splits one exploration over a job array. PROJECT and OUT must be on a file system that the nodes share.
#
#     sbatch [--array=0-N] [--cpus-per-task=C] explore.sbatch PROJECT OUT RUNS [OPTION...]
#     slurm-workbench explore --merge OUT
#
# To run only some shards again, give the total number of shards: SHARDS=8 sbatch --array=2,5 ...
# Set WORKBENCH to the path of slurm-workbench if it is not on the PATH of the nodes.

set -eu

if [ $# -lt 3 ] || [ -z "${SLURM_ARRAY_TASK_ID:-}" ]; then
    echo "usage: sbatch [--array=0-N] explore.sbatch PROJECT OUT RUNS [OPTION...]" >&2
    exit 2
fi
project=$1 out=$2 runs=$3
shift 3

exec "${WORKBENCH:-slurm-workbench}" explore "$project" --out "$out" --runs "$runs" \
    --shard "$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" --jobs "${SLURM_CPUS_PER_TASK:-1}" "$@"
