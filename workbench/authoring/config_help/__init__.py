"""Completion and hover text for scenarios, resources.yaml and slurm.conf."""
