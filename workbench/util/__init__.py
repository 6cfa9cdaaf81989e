"""Small general-purpose helpers that know nothing about Slurm."""
