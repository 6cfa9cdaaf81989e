"""The `slurm` table that Slurm gives to every script."""
