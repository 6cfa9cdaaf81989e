"""Runs a scenario on a real Slurm and in the simulation, and compares the results."""
