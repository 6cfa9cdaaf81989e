"""The commands that submit jobs: sbatch, srun and salloc."""
