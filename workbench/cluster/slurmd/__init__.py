"""The daemons on the compute nodes: slurmd and slurmstepd."""
