"""Facts about Slurm and Linux that the simulation relies on: constants, codes, states and text formats."""
