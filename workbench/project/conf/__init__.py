"""Reads slurm.conf and resources.yaml, and rejects what slurmctld would reject."""
